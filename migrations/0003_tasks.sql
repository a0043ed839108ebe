-- `body` is the whole task as JSON. The other columns repeat what lists filter and sort on.
CREATE TABLE tasks (
    id BIGINT PRIMARY KEY,
    status TEXT NOT NULL,
    priority TEXT NOT NULL,
    area TEXT,
    event_uid TEXT,
    is_habit BIGINT NOT NULL,
    -- A due time, or a due day's midnight as wall-clock seconds. At most one is set.
    due_at BIGINT,
    due_day BIGINT,
    sort_key BIGINT NOT NULL,
    search_text TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX tasks_in_order ON tasks (sort_key, id);
CREATE INDEX tasks_by_event ON tasks (event_uid);
