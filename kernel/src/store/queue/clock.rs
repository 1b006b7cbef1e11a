//! Keeps waits at their length when the store's clock is set back.

use super::{Queue, lanes::head};
use crate::{
    error::Result,
    store::sql::{LONG_WORK, Script, Tx, params},
};

impl Queue {
    /// Moves the queue's times back by `step_ms`, or by as much as any of them lies in the future.
    /// The latter finds a step that was made while no worker was watching.
    pub(crate) async fn follow_clock(&self, step_ms: i64) -> Result<()> {
        let queue = self.id;
        self.store.write((), move |tx, ()| Box::pin(follow_clock(tx, queue, step_ms))).await
    }
}

async fn follow_clock(tx: &mut Tx<'_>, queue: i64, step_ms: i64) -> Result<()> {
    let ahead = concat!(
        "SELECT count(*), coalesce(max((SELECT greatest(created_at, waits_since)
                                        FROM turnkit_items WHERE id = ",
        head!("id"),
        ")) - $now, 0)
         FROM turnkit_lanes WHERE queue = $1 AND worker = 0 AND ready_at > $now"
    );
    let items = "UPDATE turnkit_items SET ready_at = greatest(ready_at - $2, 0),
                     waits_since = least(waits_since - $2, $now),
                     created_at = least(created_at - $2, $now),
                     failing_since = failing_since - $2, requeued_at = requeued_at - $2
                 WHERE queue = $1 AND ended_at IS NULL";
    tx.allow(LONG_WORK);
    let (waiting_lanes, ahead_ms) = tx.one::<(u64, i64)>(ahead, params![queue]).await?;
    let step_ms = step_ms.max(ahead_ms);
    if step_ms <= 0 && waiting_lanes == 0 {
        return Ok(());
    }
    let mut script = Script::default();
    if step_ms > 0 {
        let pause = "UPDATE turnkit_queues SET paused_until = greatest(paused_until - $2, 0)
                     WHERE id = $1";
        script.add(pause, params![queue, step_ms]);
        let lock = "SELECT 1 FROM turnkit_lanes WHERE queue = $1 ORDER BY name FOR UPDATE";
        script.lock(lock, params![queue]);
        script.add(items, params![queue, step_ms]);
    }
    // A lane's time is only a hint: claiming puts it off again if its next item is not ready.
    let look_again = "UPDATE turnkit_lanes SET ready_at = $now WHERE queue = $1 AND name = ANY (ARRAY(
                          SELECT name FROM turnkit_lanes
                          WHERE queue = $1 AND worker = 0 AND ready_at > $now FOR UPDATE SKIP LOCKED))";
    script.add(look_again, params![queue]);
    tx.finish(script).await.map(drop)
}
