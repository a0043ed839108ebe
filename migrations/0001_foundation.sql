-- Every migration runs unchanged on SQLite and PostgreSQL. Columns are BIGINT, TEXT or BYTEA.
-- Times of record are milliseconds since 1970; times of events and due times are seconds.

CREATE TABLE counters (
    name TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);

CREATE TABLE leases (
    name TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- The audit log. The two states are JSON that only the owning domain reads, for undo.
CREATE TABLE changes (
    id BIGINT PRIMARY KEY,
    made_at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    surface TEXT NOT NULL,
    tool TEXT NOT NULL,
    summary TEXT NOT NULL,
    target TEXT,
    state_before TEXT,
    state_after TEXT,
    undone_by BIGINT
);
CREATE INDEX changes_by_target ON changes (target, id);
CREATE INDEX changes_by_age ON changes (made_at);
