-- Work to be done later, by whichever process can do it.
CREATE TABLE jobs (
    kind TEXT NOT NULL,
    -- What it is about, such as a feed's id. A kind has one job for each subject.
    subject TEXT NOT NULL,
    -- For whom it is done, and which server it asks. Each has a share of the jobs that run at once.
    owner TEXT NOT NULL,
    host TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    -- It is not put off beyond this.
    ends_at BIGINT,
    -- How often it has been queued. A run that began in an earlier round leaves the row alone.
    round BIGINT NOT NULL DEFAULT 0,
    -- How many runs in a row have failed, and why the last did.
    failures BIGINT NOT NULL DEFAULT 0,
    error TEXT,
    PRIMARY KEY (kind, subject)
);
CREATE INDEX jobs_by_due_time ON jobs (due_at);

INSERT INTO jobs (kind, subject, owner, host, due_at, ends_at)
SELECT 'settle', CAST(id AS TEXT), actor, '', made_at, made_at + 2592000000
FROM changes WHERE status IN ('pending', 'unknown') AND inverse IS NOT NULL;

-- Until when a write that ended in doubt may run again under its Idempotency-Key.
ALTER TABLE replies ADD COLUMN repeat_until BIGINT;
