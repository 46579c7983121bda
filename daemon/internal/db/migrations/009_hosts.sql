-- Messages for agents on other hosts. The server may lose one, so it is kept
-- here and sent again until that host has said that it has it.
CREATE TABLE remote_messages (
    id          INTEGER PRIMARY KEY,
    host        TEXT NOT NULL,
    agent       TEXT NOT NULL,
    key         TEXT,
    -- Counts up along the queued messages of a host.
    place       INTEGER NOT NULL,
    -- Rises each time that it is sent again.
    round       INTEGER NOT NULL DEFAULT 0,
    urgent      INTEGER NOT NULL,
    cancel      INTEGER NOT NULL DEFAULT 0,
    state       TEXT NOT NULL DEFAULT 'queued' CHECK (CASE WHEN settled_at = 0
                    THEN state = 'queued' OR state = 'sent' OR state = 'received'
                    ELSE state = 'answered' OR state = 'interrupted' OR state = 'failed' OR state = 'cancelled' END),
    created_at  INTEGER NOT NULL,
    received_at INTEGER NOT NULL DEFAULT 0,
    settled_at  INTEGER NOT NULL DEFAULT 0,
    text        TEXT NOT NULL,
    -- The answer, or else the reason.
    outcome     TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE UNIQUE INDEX remote_messages_by_key ON remote_messages (host, agent, key) WHERE key IS NOT NULL;
CREATE INDEX remote_messages_open ON remote_messages (host, state) WHERE settled_at = 0;

-- What came of each message from another host: a local one, or an end at once.
CREATE TABLE remote_taken (
    host     TEXT NOT NULL,
    id       TEXT NOT NULL,
    message  INTEGER NOT NULL,
    state    TEXT NOT NULL CHECK ((state = '') = (message <> 0)),
    reason   TEXT NOT NULL,
    taken_at INTEGER NOT NULL,
    PRIMARY KEY (host, id)
) STRICT;

CREATE INDEX remote_taken_by_message ON remote_taken (message);
