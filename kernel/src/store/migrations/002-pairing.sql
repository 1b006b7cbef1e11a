CREATE TABLE turnkit_pairing_requests (
    id SERIAL_KEY,
    channel NAME_TEXT NOT NULL,
    code NAME_TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    request TEXT NOT NULL,
    UNIQUE (channel, code)
);
CREATE INDEX turnkit_pairing_requests_expiry ON turnkit_pairing_requests (expires_at);

-- The approved ids. Those of one person have the same `person`, and are revoked together.
CREATE TABLE turnkit_approved (
    id SERIAL_KEY,
    channel NAME_TEXT NOT NULL,
    account NAME_TEXT NOT NULL,
    sender NAME_TEXT NOT NULL,
    person BIGINT NOT NULL,
    UNIQUE (channel, account, sender)
);
CREATE INDEX turnkit_approved_person ON turnkit_approved (person);
