CREATE TABLE workflows (
    id         INTEGER PRIMARY KEY,
    key        TEXT UNIQUE,
    retry_key  TEXT NOT NULL DEFAULT '',
    state      TEXT NOT NULL CHECK (state IN ('running', 'succeeded', 'failed', 'interrupted', 'cancelled')),
    -- The state that it ends in once its running steps have stopped.
    stop       TEXT NOT NULL DEFAULT '' CHECK (stop IN ('', 'failed', 'cancelled')),
    reason     TEXT NOT NULL DEFAULT '',
    -- The park marker of a pause.
    parked     INTEGER NOT NULL DEFAULT 0,
    -- The resumes that were spent since that many steps had succeeded.
    resumes    INTEGER NOT NULL DEFAULT 0,
    resumed_at INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL DEFAULT 0 CHECK ((ended_at = 0) = (state = 'running')),
    name       TEXT NOT NULL,
    dir        TEXT NOT NULL,
    -- JSON, as are kept (PATH and HOME) and plan.
    starter    TEXT NOT NULL,
    kept       TEXT NOT NULL,
    result     TEXT NOT NULL DEFAULT '',
    plan       TEXT NOT NULL
) STRICT;

CREATE INDEX workflows_open ON workflows (id) WHERE ended_at = 0;

-- The journal.
CREATE TABLE workflow_steps (
    workflow   INTEGER NOT NULL,
    place      INTEGER NOT NULL,
    -- Each change takes the next number within the workflow.
    version    INTEGER NOT NULL DEFAULT 1,
    -- A long IN list would build a temporary index on every write.
    state      TEXT NOT NULL DEFAULT 'pending' CHECK (state = 'pending' OR state = 'running' OR state = 'succeeded'
                   OR state = 'failed' OR state = 'interrupted' OR state = 'cancelled' OR state = 'skipped'),
    agent      INTEGER NOT NULL,
    idempotent INTEGER NOT NULL,
    -- Set if no step needs it, which makes its output part of the result.
    final      INTEGER NOT NULL,
    task       INTEGER,
    attempts   INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL DEFAULT 0,
    ended_at   INTEGER NOT NULL DEFAULT 0,
    dropped    INTEGER NOT NULL DEFAULT 0,
    name       TEXT NOT NULL COLLATE NOCASE,
    -- While it runs, a reason says that it has timed out.
    reason     TEXT NOT NULL DEFAULT '',
    log        TEXT NOT NULL DEFAULT '',
    output     BLOB,
    PRIMARY KEY (workflow, place)
) STRICT;

CREATE INDEX workflow_steps_by_version ON workflow_steps (workflow, version);
CREATE INDEX workflow_steps_delegated ON workflow_steps (task) WHERE agent AND state = 'running';

CREATE TRIGGER workflow_removed AFTER DELETE ON workflows BEGIN
    DELETE FROM workflow_steps WHERE workflow = old.id;
END;
