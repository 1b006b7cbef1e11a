-- The values that plugins keep.
CREATE TABLE turnkit_state (
    id SERIAL_KEY,
    channel NAME_TEXT NOT NULL,
    account NAME_TEXT NOT NULL,
    key NAME_TEXT NOT NULL,
    expires_at BIGINT,
    value TEXT NOT NULL,
    UNIQUE (channel, account, key)
);
CREATE INDEX turnkit_state_expiry ON turnkit_state (expires_at) WHERE expires_at IS NOT NULL;
