-- When a task was last written, an undo included. Like the next three, it repeats what lists filter on.
ALTER TABLE tasks ADD COLUMN written_at BIGINT;
ALTER TABLE tasks ADD COLUMN parent_id BIGINT;
-- The id of the page that has its checkbox.
ALTER TABLE tasks ADD COLUMN box_page TEXT;
-- A hash of the row or the to-do from which it was imported.
ALTER TABLE tasks ADD COLUMN import_key BIGINT;
CREATE INDEX tasks_by_parent ON tasks (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_by_box_page ON tasks (box_page) WHERE box_page IS NOT NULL;
CREATE INDEX tasks_by_import_key ON tasks (import_key) WHERE import_key IS NOT NULL;
CREATE INDEX tasks_by_page ON tasks (page_key) WHERE page_key IS NOT NULL;

-- Events that were made as time for a task. A row outlives both, so that an undo brings the link back.
CREATE TABLE task_blocks (
    task_id BIGINT NOT NULL,
    uid TEXT NOT NULL,
    PRIMARY KEY (task_id, uid)
);
CREATE INDEX task_blocks_by_uid ON task_blocks (uid);

-- Part of the wiki index: the checkboxes of each page that has any, as JSON.
CREATE TABLE wiki_boxes (
    number BIGINT PRIMARY KEY,
    boxes TEXT NOT NULL
);

-- The pages that have a checkbox for each list, such as one user's open ones.
CREATE TABLE wiki_box_lists (
    list TEXT NOT NULL,
    number BIGINT NOT NULL,
    PRIMARY KEY (list, number)
);
CREATE INDEX wiki_box_lists_by_page ON wiki_box_lists (number);
