-- Times are milliseconds since the Unix epoch, and flags are 0 or 1.

CREATE TABLE turnkit_format (version BIGINT NOT NULL, oldest_reader BIGINT NOT NULL);
INSERT INTO turnkit_format VALUES (0, 0);

CREATE TABLE turnkit_sessions (
    set_name NAME_TEXT NOT NULL,
    key NAME_TEXT NOT NULL,
    recorded_at BIGINT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (set_name, key)
);

-- The sets that have taken over a sessions.json.
CREATE TABLE turnkit_imports (set_name NAME_TEXT NOT NULL PRIMARY KEY, imported_at BIGINT NOT NULL);

CREATE TABLE turnkit_history (
    id SERIAL_KEY,
    key NAME_TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    entry TEXT NOT NULL
);
CREATE INDEX turnkit_history_key ON turnkit_history (key, id);
CREATE INDEX turnkit_history_expiry ON turnkit_history (expires_at);

-- The inbox or the outbox of one account.
CREATE TABLE turnkit_queues (
    id SERIAL_KEY,
    kind NAME_TEXT NOT NULL,
    channel NAME_TEXT NOT NULL,
    account NAME_TEXT NOT NULL,
    refused BIGINT NOT NULL DEFAULT 0,
    UNIQUE (kind, channel, account)
);

-- A queue's rows add up to its unfinished items. With one row, every commit would wait for it.
CREATE TABLE turnkit_tallies (
    queue BIGINT NOT NULL,
    shard BIGINT NOT NULL,
    pending BIGINT NOT NULL,
    PRIMARY KEY (queue, shard)
);

-- A ring of the latest keys that a full inbox turned away.
CREATE TABLE turnkit_refusals (
    queue BIGINT NOT NULL,
    slot BIGINT NOT NULL,
    key NAME_TEXT NOT NULL,
    refused_at BIGINT NOT NULL,
    PRIMARY KEY (queue, slot)
);

-- Who works on a queue. A worker is dead once nobody holds its lease.
CREATE TABLE turnkit_workers (id BIGINT PRIMARY KEY, queue BIGINT NOT NULL, lease BIGINT NOT NULL);

-- A lane has a row while it has unfinished items. Its worker is 0 while none of them runs.
CREATE TABLE turnkit_lanes (
    queue BIGINT NOT NULL,
    name NAME_TEXT NOT NULL,
    worker BIGINT NOT NULL DEFAULT 0,
    suspect BIGINT NOT NULL DEFAULT 0,
    ready_at BIGINT NOT NULL,
    PRIMARY KEY (queue, name)
);
CREATE INDEX turnkit_lanes_ready ON turnkit_lanes (queue, worker, suspect, ready_at);

-- An inbox's events and an outbox's sends. A finished row stays as the record of its key.
CREATE TABLE turnkit_items (
    id SERIAL_KEY,
    queue BIGINT NOT NULL,
    key NAME_TEXT NOT NULL,
    lane NAME_TEXT NOT NULL,
    state NAME_TEXT NOT NULL DEFAULT 'waiting',
    -- 0 for an interrupt, which goes first, else 1.
    place BIGINT NOT NULL,
    stops BIGINT NOT NULL,
    debounce_by TEXT,
    -- How many debounced events this one stands for. Past 1, its body is the array of theirs.
    parts BIGINT NOT NULL DEFAULT 1,
    -- The event that a send answers, or that a debounced event was joined to.
    parent BIGINT,
    claim BIGINT,
    -- Attempts that have ended, and how many of the last ones ended in a crash.
    attempts BIGINT NOT NULL DEFAULT 0,
    crashes BIGINT NOT NULL DEFAULT 0,
    admitted BIGINT NOT NULL DEFAULT 0,
    -- Something may have reached the platform.
    exposed BIGINT NOT NULL DEFAULT 0,
    -- Past 0, the event does not run again. 1: its final replies are in an outbox. 2: an interrupt
    -- has ended it. 3: only some of its final replies are in an outbox.
    answered BIGINT NOT NULL DEFAULT 0,
    delivered BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    ready_at BIGINT NOT NULL DEFAULT 0,
    ended_at BIGINT,
    expires_at BIGINT,
    result TEXT,
    error TEXT,
    body TEXT,
    UNIQUE (queue, key)
);
CREATE INDEX turnkit_items_live ON turnkit_items (queue, lane, place, id) WHERE ended_at IS NULL;
CREATE INDEX turnkit_items_running ON turnkit_items (queue, lane) WHERE claim IS NOT NULL;
CREATE INDEX turnkit_items_interrupts ON turnkit_items (queue, id)
    WHERE place = 0 AND ended_at IS NULL;
CREATE INDEX turnkit_items_parent ON turnkit_items (parent, id) WHERE parent IS NOT NULL;
CREATE INDEX turnkit_items_expiry ON turnkit_items (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX turnkit_items_dead ON turnkit_items (id)
    WHERE ended_at IS NOT NULL AND body IS NOT NULL;
