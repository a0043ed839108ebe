CREATE TABLE tokens (
    -- SHA-256 of the secret.
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at IS NULL;

-- Replies to writes that carried an Idempotency-Key. `reply` is null while the write runs.
CREATE TABLE replies (
    -- A hash of the caller's name and the key.
    request_key TEXT PRIMARY KEY,
    -- A hash of the operation and its arguments.
    request TEXT NOT NULL,
    made_at BIGINT NOT NULL,
    reply TEXT
);
CREATE INDEX replies_by_age ON replies (made_at);
