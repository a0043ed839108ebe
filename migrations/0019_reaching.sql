-- An `owner` or a `recipient` here is a person's name as a caller, or 'services:' for all services together.

CREATE TABLE inbox (
    -- In the order of the commits.
    id BIGINT PRIMARY KEY,
    recipient TEXT NOT NULL,
    -- Names what an item is about, where that could be noticed twice or may be put right.
    cause TEXT,
    made_at BIGINT NOT NULL,
    is_read BIGINT NOT NULL DEFAULT 0,
    -- JSON: what happened. It is put into words when it is read.
    matter TEXT NOT NULL,
    UNIQUE (cause, recipient)
);
CREATE INDEX inbox_by_recipient ON inbox (recipient, id);
CREATE INDEX inbox_unread ON inbox (recipient, id) WHERE is_read = 0;
CREATE INDEX inbox_by_age ON inbox (made_at);

-- The ways by which an inbox's items go out.
CREATE TABLE channels (
    -- A random number.
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON: its kind, the kinds of item that it takes, and its quiet hours.
    settings TEXT NOT NULL,
    -- JSON with its address and its key, sealed.
    secret TEXT NOT NULL,
    -- For mail, SHA-256 of the key in the link that stops it.
    stop_hash TEXT,
    -- The last item that it has sent or passed over.
    sent_to BIGINT NOT NULL,
    UNIQUE (owner, name)
);
CREATE INDEX channels_by_stop_hash ON channels (stop_hash);

CREATE TABLE routines (
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL,
    -- The hash of the token, or the id of the OAuth grant, with which it was last set. It ends with that.
    credential TEXT,
    -- JSON: its name, its schedule, what it does, and its last run.
    body TEXT NOT NULL
);
CREATE INDEX routines_by_owner ON routines (owner);

-- Where a job left off, such as a webhook in the news, or a person in DocMost's notifications.
CREATE TABLE bookmarks (
    name TEXT PRIMARY KEY,
    position BIGINT NOT NULL
);

CREATE INDEX jobs_by_owner ON jobs (owner, kind);
CREATE INDEX jobs_failing ON jobs (failures) WHERE failures > 0;

-- JSON: who has changed a meeting through Almanac since its guests were last told, and how.
ALTER TABLE meetings ADD COLUMN last_edit TEXT;

-- The uid of the event that a change is to, and the names of the fields that it changed, with commas between.
ALTER TABLE changes ADD COLUMN uid TEXT;
ALTER TABLE changes ADD COLUMN fields TEXT;

-- A briefing reads one person's tasks, and a whole team's briefings fall in one minute.
CREATE INDEX tasks_by_holder ON tasks ((COALESCE(assignee, creator, '')), sort_key, id);
