-- The search index. All of it can be rebuilt from DocMost.

-- JSON values by name, such as when the index was last complete.
CREATE TABLE wiki_state (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE wiki_pages (
    -- The short number that postings use.
    number BIGINT PRIMARY KEY,
    page_id TEXT NOT NULL UNIQUE,
    slug_id TEXT NOT NULL,
    space_id TEXT NOT NULL,
    space_slug TEXT NOT NULL,
    title TEXT NOT NULL,
    -- DocMost's own updatedAt.
    updated_at TEXT NOT NULL,
    -- JSON: each passage's heading and text.
    passages TEXT NOT NULL
);

-- Where a term occurs among one shard of pages, packed as src/wiki/index/postings.rs describes.
CREATE TABLE wiki_postings (
    term TEXT NOT NULL,
    shard BIGINT NOT NULL,
    postings BYTEA NOT NULL,
    PRIMARY KEY (term, shard)
);
