CREATE TABLE boots (
    id         INTEGER PRIMARY KEY,
    started_at INTEGER NOT NULL,
    -- The PauseSummary, as JSON. It stays null if that daemon crashed.
    pause      TEXT NOT NULL DEFAULT 'null'
) STRICT;

CREATE TABLE tasks (
    id          INTEGER PRIMARY KEY,
    key         TEXT UNIQUE,
    state       TEXT NOT NULL CHECK (state IN ('running', 'succeeded', 'failed', 'interrupted', 'cancelled')),
    -- Set by a pause that found the task running.
    unparkable  INTEGER NOT NULL DEFAULT 0,
    -- The identity of its first process, as JSON, until that is known to be gone.
    process     TEXT CHECK (process IS NOT NULL OR state <> 'running'),
    exit_status INTEGER,
    reason      TEXT NOT NULL DEFAULT '',
    started_at  INTEGER NOT NULL,
    ended_at    INTEGER NOT NULL DEFAULT 0 CHECK ((ended_at = 0) = (state = 'running')),
    dropped     INTEGER NOT NULL DEFAULT 0,
    dir         TEXT NOT NULL,
    command     TEXT NOT NULL,
    output      BLOB
) STRICT;

CREATE INDEX tasks_with_process ON tasks (state) WHERE process IS NOT NULL;
