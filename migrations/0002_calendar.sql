CREATE TABLE feeds (
    -- A hash of the name, address, user and zone, so that processes with different settings can share a database.
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    -- A new random number whenever the feed's events change.
    revision BIGINT NOT NULL DEFAULT 0,
    -- A hash of all settings last tried. The address itself is a secret and is not stored.
    source BIGINT NOT NULL DEFAULT 0,
    attempted_at BIGINT NOT NULL DEFAULT 0,
    refreshed_at BIGINT,
    next_at BIGINT NOT NULL DEFAULT 0,
    -- The origin's Retry-After, which a manual refresh obeys too.
    hold_until BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0,
    error TEXT,
    -- JSON about the last import: validators, layer, counts, horizon and warnings.
    import TEXT
);

CREATE TABLE series (
    -- A hash of the feed's id and the uid.
    id BIGINT PRIMARY KEY,
    feed BIGINT NOT NULL,
    -- A hash of this row and its occurrences, so that a refresh writes only what changed.
    digest BIGINT NOT NULL,
    -- What `occurrences` holds of it: 0 all, 1 those in the feed's horizon, 2 none.
    coverage BIGINT NOT NULL,
    -- Rough bounds on when it happens, and its folded text, for search.
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    search_title TEXT NOT NULL,
    search_text TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX series_by_feed ON series (feed, coverage, id, digest);

CREATE TABLE occurrences (
    series BIGINT NOT NULL,
    feed BIGINT NOT NULL,
    -- A class of length. It bounds how long before a window an overlapping row can start.
    lane BIGINT NOT NULL,
    -- Instants, or for floating times and dates wall-clock seconds.
    start_at BIGINT NOT NULL,
    end_at BIGINT NOT NULL,
    -- JSON with all that a list shows of it.
    body TEXT NOT NULL
);
CREATE INDEX occurrences_by_start ON occurrences (lane, start_at);
CREATE INDEX occurrences_by_series ON occurrences (series);
