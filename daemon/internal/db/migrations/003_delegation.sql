-- A child has a row for as long as its task is open. It may not start while held.
ALTER TABLE agents ADD COLUMN parent TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN dir TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN held INTEGER NOT NULL DEFAULT 0;

-- Once results are at stake in a turn, its breaks are charged to their budget.
ALTER TABLE turns ADD COLUMN result_budget INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN result_failures INTEGER NOT NULL DEFAULT 0;

CREATE TRIGGER message_withdrawn AFTER DELETE ON messages WHEN old.lane IS NOT NULL BEGIN
    UPDATE agents SET owed = owed - 1, front = front - (old.lane < 2) WHERE name = old.agent;
END;

CREATE TABLE results (
    id          INTEGER PRIMARY KEY,
    agent       TEXT NOT NULL,
    -- The id of a task or a workflow.
    source      INTEGER NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('expected', 'owed', 'batched', 'landed', 'answered', 'dropped')),
    -- The message that carries it, while it is batched.
    message     INTEGER NOT NULL DEFAULT 0 CHECK ((message <> 0) = (state = 'batched')),
    -- The way in that it is on, and those whose budget is used up.
    way         TEXT NOT NULL DEFAULT 'timed' CHECK (way IN ('timed', 'wake')),
    timed_spent INTEGER NOT NULL DEFAULT 0,
    wake_spent  INTEGER NOT NULL DEFAULT 0,
    -- When a tool call printed it, until that is known to be in the transcript.
    printed_at  INTEGER NOT NULL DEFAULT 0,
    settled_at  INTEGER NOT NULL DEFAULT 0 CHECK ((settled_at <> 0) = (state IN ('answered', 'dropped'))),
    title       TEXT NOT NULL DEFAULT '',
    text        TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE INDEX results_by_source ON results (source);
CREATE INDEX results_unsettled ON results (agent) WHERE settled_at = 0;

CREATE TABLE delegations (
    id         INTEGER PRIMARY KEY,
    key        TEXT UNIQUE,
    state      TEXT NOT NULL CHECK (state IN ('queued', 'running', 'succeeded', 'failed', 'interrupted', 'cancelled')),
    parent     TEXT NOT NULL,
    -- The parent's turn that asked for it, or '' if the request came from outside.
    turn       TEXT NOT NULL,
    depth      INTEGER NOT NULL,
    silent     INTEGER NOT NULL,
    worktree   INTEGER NOT NULL,
    -- Set while the child's last answer left background work running.
    background INTEGER NOT NULL DEFAULT 0,
    reminders  INTEGER NOT NULL DEFAULT 0,
    paused     INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL DEFAULT 0 CHECK ((ended_at = 0) = (state IN ('queued', 'running'))),
    reason     TEXT NOT NULL DEFAULT '',
    preview    TEXT NOT NULL,
    prompt     TEXT NOT NULL,
    answer     TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE INDEX delegations_open ON delegations (parent, state) WHERE ended_at = 0;
CREATE INDEX delegations_by_turn ON delegations (parent, turn) WHERE turn <> '';

CREATE TABLE sandboxes (
    -- Its task's id.
    id         INTEGER PRIMARY KEY,
    intent     TEXT NOT NULL CHECK (intent IN ('running', 'stopped', 'deleted')),
    -- Rises with each change of intent, and generation with each attempt to make it.
    epoch      INTEGER NOT NULL DEFAULT 0,
    generation INTEGER NOT NULL DEFAULT 0,
    operation  TEXT NOT NULL DEFAULT '' CHECK (operation IN ('', 'repair', 'remove')),
    -- Sound is cleared by each boot. Used is set for good once a child may have written there.
    sound      INTEGER NOT NULL DEFAULT 0,
    used       INTEGER NOT NULL DEFAULT 0,
    failures   INTEGER NOT NULL DEFAULT 0,
    problem    TEXT NOT NULL DEFAULT '',
    -- The repository's git directory, the commit that it starts from, and the child's place in it.
    repo       TEXT NOT NULL,
    base       TEXT NOT NULL,
    subdir     TEXT NOT NULL
) STRICT;
