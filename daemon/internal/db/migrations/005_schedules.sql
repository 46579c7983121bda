CREATE TABLE schedules (
    id       INTEGER PRIMARY KEY,
    key      TEXT UNIQUE,
    -- The first slot that has not been used, or 0 if none is left. It never moves back.
    next     INTEGER NOT NULL,
    -- Set if that slot passed while the daemon was down.
    missed   INTEGER NOT NULL DEFAULT 0,
    skipped  INTEGER NOT NULL DEFAULT 0,
    kind     TEXT NOT NULL CHECK (kind IN ('message', 'delegate', 'command', 'workflow')),
    preview  TEXT NOT NULL,
    -- JSON, as are the rest. kept is PATH and HOME.
    times    TEXT NOT NULL,
    starter  TEXT NOT NULL,
    kept     TEXT NOT NULL,
    work     TEXT NOT NULL
) STRICT;

CREATE INDEX schedules_due ON schedules (next) WHERE next > 0;

CREATE TABLE scheduled_runs (
    schedule   INTEGER NOT NULL,
    slot       INTEGER NOT NULL,
    state      TEXT NOT NULL CHECK (state IN ('running', 'succeeded', 'failed', 'interrupted', 'cancelled')),
    kind       TEXT NOT NULL,
    -- The message, task or workflow. NULL if it could not be started.
    work       INTEGER CHECK (work IS NOT NULL OR state = 'failed'),
    -- Set while the owner has yet to be told of its end.
    notice     INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL DEFAULT 0 CHECK ((ended_at = 0) = (state = 'running')),
    reason     TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (schedule, slot)
) STRICT;

-- Runs do not overlap.
CREATE UNIQUE INDEX scheduled_runs_open ON scheduled_runs (schedule) WHERE ended_at = 0;
CREATE INDEX scheduled_runs_by_work ON scheduled_runs (work) WHERE ended_at = 0;
CREATE INDEX scheduled_runs_untold ON scheduled_runs (schedule) WHERE notice;

CREATE TRIGGER schedule_removed AFTER DELETE ON schedules BEGIN
    DELETE FROM scheduled_runs WHERE schedule = old.id;
END;
