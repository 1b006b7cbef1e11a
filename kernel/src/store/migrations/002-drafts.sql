
-- The messages that show an event's answer so far, as JSON. It holds their ids, and no text.
ALTER TABLE turnkit_items ADD COLUMN draft TEXT;
