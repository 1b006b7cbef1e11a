-- The turns of all transcripts. A turn gets its row before its agent runs, so that a reset or a
-- retraction finds it, and is read only once it is kept.
CREATE TABLE turnkit_turns (
    id SERIAL_KEY,
    -- The id of its event or send. It is negative for a turn outside an inbox.
    source BIGINT NOT NULL UNIQUE,
    -- The session's set and key, as a JSON array.
    session NAME_TEXT NOT NULL,
    -- 0: it has yet to end. 1: it is kept. 2: its session was reset before it ended.
    state BIGINT NOT NULL,
    aborted BIGINT NOT NULL DEFAULT 0,
    began_at BIGINT NOT NULL,
    ended_at BIGINT,
    expires_at BIGINT NOT NULL,
    question TEXT,
    answer TEXT
);
CREATE INDEX turnkit_turns_session ON turnkit_turns (session, state, id);
CREATE INDEX turnkit_turns_expiry ON turnkit_turns (expires_at);

-- The pending history that a turn was given, with the event that each entry came from.
CREATE TABLE turnkit_turn_history (
    source BIGINT NOT NULL REFERENCES turnkit_turns (source) ON DELETE CASCADE,
    place BIGINT NOT NULL,
    event BIGINT,
    entry TEXT NOT NULL,
    PRIMARY KEY (source, place)
);
CREATE INDEX turnkit_turn_history_event ON turnkit_turn_history (event) WHERE event IS NOT NULL;

-- A replica of format 1 names its columns when it adds to this table.
ALTER TABLE turnkit_history ADD COLUMN event BIGINT;
CREATE INDEX turnkit_history_event ON turnkit_history (event) WHERE event IS NOT NULL;

-- The keys of events that their inbox has forgotten, while their text may still be in the above.
CREATE TABLE turnkit_former_keys (
    id SERIAL_KEY,
    queue BIGINT NOT NULL,
    key NAME_TEXT NOT NULL,
    event BIGINT NOT NULL,
    check_at BIGINT NOT NULL
);
CREATE INDEX turnkit_former_keys_key ON turnkit_former_keys (queue, key);
CREATE INDEX turnkit_former_keys_check ON turnkit_former_keys (check_at);
