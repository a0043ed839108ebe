-- When a pass was first used. `is_spent` counts its uses, since a refresh token works again for a short while.
ALTER TABLE passes ADD COLUMN spent_at BIGINT;

-- The last good copy of each metadata document that an OAuth client has published.
CREATE TABLE client_documents (
    -- Its address, which is the client's id.
    id TEXT PRIMARY KEY,
    -- JSON, as in `clients`.
    metadata TEXT NOT NULL,
    fetched_at BIGINT NOT NULL
);
