
-- Unprompted messages. Each waits here, out of its lane and out of sight of a replica of format 1,
-- until it is due. It then becomes items of its outbox, and its row stays as the record of its key.
CREATE TABLE turnkit_scheduled (
    id SERIAL_KEY,
    queue BIGINT NOT NULL,
    key NAME_TEXT NOT NULL,
    lane NAME_TEXT NOT NULL,
    -- The `parent` of its items: negative, and its own.
    parent BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    -- Both are set when it becomes items, and its body is then erased.
    pieces BIGINT,
    expires_at BIGINT,
    body TEXT,
    UNIQUE (queue, key)
);
CREATE INDEX turnkit_scheduled_due ON turnkit_scheduled (queue, due_at, id) WHERE expires_at IS NULL;
CREATE INDEX turnkit_scheduled_expiry ON turnkit_scheduled (expires_at) WHERE expires_at IS NOT NULL;
