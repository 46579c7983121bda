-- Times are microseconds since the epoch, and 0 until they happen.

CREATE TABLE agents (
    name  TEXT PRIMARY KEY,
    -- Unsettled messages, and those of them ahead of the ordinary lane.
    owed  INTEGER NOT NULL DEFAULT 0 CHECK (owed >= 0),
    front INTEGER NOT NULL DEFAULT 0 CHECK (front >= 0)
) STRICT, WITHOUT ROWID;

CREATE TABLE messages (
    id          INTEGER PRIMARY KEY,
    agent       TEXT NOT NULL,
    key         TEXT,
    -- Delivery goes by lane, then id: 0 begun, 1 urgent, 2 ordinary. NULL once settled.
    lane        INTEGER CHECK (lane BETWEEN 0 AND 2),
    -- A long IN list would build a temporary index on every write.
    state       TEXT NOT NULL DEFAULT 'queued' CHECK (CASE WHEN lane IS NULL
                    THEN state = 'answered' OR state = 'interrupted' OR state = 'failed' OR state = 'cancelled'
                    ELSE state = 'queued' OR state = 'sent' OR state = 'received' END),
    created_at  INTEGER NOT NULL,
    received_at INTEGER NOT NULL DEFAULT 0,
    settled_at  INTEGER NOT NULL DEFAULT 0,
    preview     TEXT NOT NULL,
    -- Last, so that reading the other columns does not page through them.
    text        TEXT NOT NULL,
    answer      TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE UNIQUE INDEX messages_by_key ON messages (agent, key) WHERE key IS NOT NULL;
CREATE INDEX messages_owed ON messages (agent, lane) WHERE lane IS NOT NULL;

CREATE TRIGGER message_added AFTER INSERT ON messages WHEN new.lane IS NOT NULL BEGIN
    UPDATE agents SET owed = owed + 1, front = front + (new.lane < 2) WHERE name = new.agent;
END;

CREATE TRIGGER message_moved AFTER UPDATE OF lane ON messages WHEN new.lane IS NOT old.lane BEGIN
    UPDATE agents
    SET owed = owed - (new.lane IS NULL), front = front - (old.lane < 2) + coalesce(new.lane < 2, 0)
    WHERE name = new.agent;
END;

CREATE TABLE turns (
    agent         TEXT NOT NULL,
    id            TEXT NOT NULL,
    state         TEXT NOT NULL CHECK (state IN ('running', 'parked', 'answered', 'interrupted', 'failed', 'cancelled')),
    attempt       INTEGER NOT NULL CHECK (attempt >= 1),
    continuation  INTEGER NOT NULL,
    landed        INTEGER NOT NULL,
    awaited       INTEGER NOT NULL,
    stop          TEXT NOT NULL CHECK (stop IN ('', 'interrupted', 'cancelled')),
    deliveries    INTEGER NOT NULL,
    losses        INTEGER NOT NULL,
    continuations INTEGER NOT NULL,
    since         INTEGER NOT NULL,
    ended_at      INTEGER NOT NULL CHECK ((ended_at = 0) = (state IN ('running', 'parked'))),
    -- The park marker of a pause. The next boot adopts the turn and clears it.
    paused        INTEGER NOT NULL DEFAULT 0,
    reason        TEXT NOT NULL,
    last_break    TEXT NOT NULL,
    PRIMARY KEY (agent, id)
) STRICT;

CREATE INDEX turns_open ON turns (agent) WHERE ended_at = 0;

CREATE TABLE tool_calls (
    agent      TEXT NOT NULL,
    turn       TEXT NOT NULL,
    id         TEXT NOT NULL,
    state      TEXT NOT NULL CHECK (state IN ('running', 'done', 'interrupted')),
    started_at INTEGER NOT NULL,
    tool       TEXT NOT NULL,
    input      TEXT NOT NULL,
    PRIMARY KEY (agent, turn, id)
) STRICT;

CREATE TRIGGER turn_removed AFTER DELETE ON turns BEGIN
    DELETE FROM tool_calls WHERE agent = old.agent AND turn = old.id;
END;

-- An alert is stored with its cause, and removed once it has been raised.
CREATE TABLE owed_alerts (
    id     INTEGER PRIMARY KEY,
    agent  TEXT NOT NULL,
    turn   TEXT NOT NULL,
    reason TEXT NOT NULL
) STRICT;
