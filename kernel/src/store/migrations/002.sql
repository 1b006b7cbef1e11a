-- This only adds, so a replica that knows format 1 alone can go on working beside newer ones.
-- Such a replica inserts into most tables without naming their columns: add none to those.

-- None of an outbox's sends starts between these times.
ALTER TABLE turnkit_queues ADD COLUMN paused_since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE turnkit_queues ADD COLUMN paused_until BIGINT NOT NULL DEFAULT 0;

-- Requests for claims that their worker has given up on. One that lands late then claims nothing.
CREATE TABLE turnkit_void_claims (
    worker BIGINT NOT NULL,
    token BIGINT NOT NULL,
    PRIMARY KEY (worker, token)
);

-- Counts the writes under the present claim, so that one that lands late cannot undo a newer one.
ALTER TABLE turnkit_items ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
-- When an event was first put off by RetryLater, or a send first failed.
ALTER TABLE turnkit_items ADD COLUMN failing_since BIGINT;
-- When its wait for `ready_at` began. If that is in the future, the clock was set back.
ALTER TABLE turnkit_items ADD COLUMN waits_since BIGINT NOT NULL DEFAULT 0;
-- When the operator last queued it again.
ALTER TABLE turnkit_items ADD COLUMN requeued_at BIGINT;
-- With an `answered` of 3: the event has failed for good, and its failure reply may have gone out.
ALTER TABLE turnkit_items ADD COLUMN given_up BIGINT NOT NULL DEFAULT 0;

-- The waiting events that an admitted interrupt may end.
CREATE INDEX turnkit_items_failing ON turnkit_items (queue, lane)
    WHERE failing_since IS NOT NULL AND ended_at IS NULL;

-- Written and emptied again, to find out whether a store that failed takes writes.
CREATE TABLE turnkit_probes (filler TEXT NOT NULL);
