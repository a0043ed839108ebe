-- When a page's comments and files were last indexed, or 0 if they never were. DocMost does not say when they change.
ALTER TABLE wiki_pages ADD COLUMN annexes_at BIGINT NOT NULL DEFAULT 0;

CREATE INDEX wiki_pages_by_annexes ON wiki_pages (annexes_at);
