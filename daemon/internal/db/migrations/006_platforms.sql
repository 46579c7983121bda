-- Where a message came from. Only the envelope is believed; the other columns
-- serve to find it, and must agree with it.
CREATE TABLE envelopes (
    message    INTEGER PRIMARY KEY,
    platform   TEXT NOT NULL,
    room       TEXT NOT NULL,
    -- Set if the room said something new while this message's turn could not be resumed.
    superseded INTEGER NOT NULL DEFAULT 0,
    envelope   TEXT NOT NULL
) STRICT;

CREATE TRIGGER message_removed AFTER DELETE ON messages BEGIN
    DELETE FROM envelopes WHERE message = old.id;
END;

-- All that was taken from a platform, commands too, by the platform's own id.
CREATE TABLE inbox (
    platform TEXT NOT NULL,
    id       TEXT NOT NULL,
    taken_at INTEGER NOT NULL,
    PRIMARY KEY (platform, id)
) STRICT;

-- A parcel is stored with its cause, and removed once its platform has it.
CREATE TABLE outbox (
    id          INTEGER PRIMARY KEY,
    platform    TEXT NOT NULL,
    room        TEXT NOT NULL,
    reader      TEXT NOT NULL,
    in_reply_to TEXT NOT NULL,
    not_before  INTEGER NOT NULL DEFAULT 0,
    body        TEXT NOT NULL
) STRICT;

CREATE INDEX outbox_by_platform ON outbox (platform);

-- The agent that a chat has chosen to talk to.
CREATE TABLE rooms (
    platform TEXT NOT NULL,
    room     TEXT NOT NULL,
    agent    TEXT NOT NULL,
    PRIMARY KEY (platform, room)
) STRICT, WITHOUT ROWID;

-- The last boot that was announced, or belonged to a burst that was.
CREATE TABLE announced (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    at INTEGER NOT NULL
) STRICT;
