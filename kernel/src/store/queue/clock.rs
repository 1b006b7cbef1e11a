//! Keeps waits at their length when the store's clock is set back.

use super::{Queue, lanes::head};
use crate::{
    error::Result,
    store::sql::{Script, Tx, params},
};

impl Queue {
    /// Moves the queue's times back by `step_ms`, which may be 0. A wait that began in the future
    /// is moved to begin now, which finds a step that no worker has seen.
    pub(crate) async fn follow_clock(&self, step_ms: i64) -> Result<()> {
        let queue = self.id;
        self.store.write((), move |tx, ()| Box::pin(follow_clock(tx, queue, step_ms))).await
    }
}

/// The waiting lanes of queue `$1` that the clock has left ahead of it.
macro_rules! lanes_ahead {
    () => {
        concat!(
            "SELECT name FROM turnkit_lanes
             WHERE queue = $1 AND worker = 0 AND suspect IN (0, 1) AND ready_at > $now
               AND (ready_at > ",
            head!("ready_at"),
            " OR $now < ",
            head!("waits_since"),
            ") ORDER BY name FOR UPDATE"
        )
    };
}

async fn follow_clock(tx: &mut Tx<'_>, queue: i64, step_ms: i64) -> Result<()> {
    let move_pause = "UPDATE turnkit_queues SET paused_since = least(paused_since - $2, $now),
                          paused_until = paused_until - greatest($2, paused_since - $now)
                      WHERE id = $1 AND paused_until > $now AND ($2 > 0 OR paused_since > $now)";
    // Each replica does this for the same step. That may end a wait early, but must age nothing.
    let move_all = "UPDATE turnkit_items SET ready_at = greatest(ready_at - $2, 0),
                        waits_since = waits_since - $2, created_at = least(created_at, $now),
                        failing_since = CASE WHEN failing_since > $now THEN $now ELSE failing_since END,
                        requeued_at = CASE WHEN requeued_at > $now THEN $now ELSE requeued_at END
                    WHERE queue = $1 AND ended_at IS NULL";
    let begin_now = concat!(
        "UPDATE turnkit_items SET ready_at = greatest(ready_at - (waits_since - $now), 0),
             waits_since = $now
         WHERE queue = $1 AND ended_at IS NULL AND waits_since > $now AND lane = ANY (ARRAY(",
        lanes_ahead!(),
        "))"
    );
    // A lane's time is only a hint: claiming puts it off again if its next item is not ready.
    let look_again = concat!(
        "UPDATE turnkit_lanes SET ready_at = $now WHERE queue = $1 AND name = ANY (ARRAY(",
        lanes_ahead!(),
        "))"
    );
    let mut script = Script::default();
    if step_ms > 0 {
        // This takes as long as the backlog is.
        tx.allow(std::time::Duration::from_secs(60));
        let lock = "SELECT 1 FROM turnkit_lanes WHERE queue = $1 ORDER BY name FOR UPDATE";
        script.lock(lock, params![queue]);
        script.add(move_all, params![queue, step_ms]);
    }
    script.add(begin_now, params![queue]);
    script.add(look_again, params![queue]);
    script.add(move_pause, params![queue, step_ms]);
    tx.finish(script).await.map(drop)
}
