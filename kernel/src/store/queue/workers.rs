//! Who works on a queue, what happens when they die, and the removal of old rows.

use super::{QueueName, find_or_add_queue, release_lane};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        backend::{InboxLock, Lease},
        history,
        signals::{Listener, Topic},
        sql::{Tx, params},
    },
};

const SWEPT_AT_ONCE: usize = 256;

/// How a queue treats the items that a dead worker was running.
#[derive(Clone, Copy)]
pub(crate) struct Recovery {
    pub max_attempts: u32,
    pub delay_ms: i64,
}

impl StoreHandle {
    pub(crate) async fn queue_id(&self, name: &QueueName) -> Result<i64> {
        self.write(name.clone(), |tx, name| Box::pin(find_or_add_queue(tx, name))).await
    }

    /// Gives `None` if the store allows an inbox only one process, and this one has it.
    pub(crate) async fn lock_inbox(&self, queue: i64) -> Result<Option<InboxLock>> {
        let backend = self.backend()?;
        backend.store.lock_inbox(queue).await.map_err(|error| backend.explain(error))
    }

    pub(crate) fn listen_for_work(&self, queue: i64) -> Listener {
        self.0.signals.listen(Topic::Work(queue))
    }

    /// Enrols `worker`, whose claims then last as long as the returned lease.
    pub(crate) async fn enrol(&self, queue: i64, worker: i64) -> Result<Lease> {
        let backend = self.backend()?;
        let lease = backend.store.lease().await.map_err(|error| backend.explain(error))?;
        self.write(lease.id, move |tx, lease| {
            Box::pin(async move {
                let sql = "INSERT INTO turnkit_workers VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
                tx.run(sql, params![worker, queue, lease]).await
            })
        })
        .await?;
        Ok(lease)
    }

    pub(crate) async fn retire(&self, queue: i64, worker: i64, recovery: Recovery) -> Result<()> {
        self.write((), move |tx, ()| Box::pin(retire(tx, queue, worker, recovery))).await
    }

    /// Takes back the lanes of dead workers and removes some old rows.
    /// Gives `true` if more old rows are left.
    pub(crate) async fn tidy(&self, queue: i64, recovery: Recovery) -> Result<bool> {
        self.write((), move |tx, ()| {
            Box::pin(async move {
                let workers = "SELECT id, lease FROM turnkit_workers WHERE queue = $1 ORDER BY id";
                for (worker, lease) in tx.all(workers, params![queue]).await? {
                    if !tx.is_held(lease).await? {
                        retire(tx, queue, worker, recovery).await?;
                    }
                }
                sweep(tx).await
            })
        })
        .await
    }
}

/// Removes a worker. Whatever it still runs has crashed.
async fn retire(tx: &mut Tx<'_>, queue: i64, worker: i64, recovery: Recovery) -> Result<()> {
    tx.run("DELETE FROM turnkit_workers WHERE id = $1", params![worker]).await?;
    let lanes = "SELECT name FROM turnkit_lanes WHERE queue = $1 AND worker = $2 FOR UPDATE";
    let crash = "UPDATE turnkit_items SET state = 'waiting', claim = NULL, ready_at = $3,
                     attempts = attempts + 1, crashes = crashes + 1
                 WHERE queue = $1 AND lane = $2 AND claim IS NOT NULL RETURNING attempts, crashes";
    let ready_at = tx.now().saturating_add(recovery.delay_ms);
    for lane in tx.all::<String>(lanes, params![queue, worker]).await? {
        let crashed = tx.all::<(u32, u32)>(crash, params![queue, lane, ready_at]).await?;
        // One crash is a restart. After two, or before the last attempt, the item may be the
        // cause, and runs apart from the others that were running beside it.
        let suspect = crashed
            .iter()
            .any(|&(attempts, crashes)| crashes >= 2 || attempts + 1 == recovery.max_attempts);
        release_lane(tx, queue, &lane, suspect).await?;
    }
    // Also passes on the lanes that this worker freed last.
    tx.signal(Topic::Work(queue));
    Ok(())
}

async fn sweep(tx: &mut Tx<'_>) -> Result<bool> {
    let expired = "SELECT id FROM turnkit_items WHERE expires_at <= $1
                   LIMIT $2 FOR UPDATE SKIP LOCKED";
    let now = tx.now();
    let expired = tx.all::<i64>(expired, params![now, SWEPT_AT_ONCE]).await?;
    for &id in &expired {
        remove(tx, id).await?;
    }
    let history_rows = history::sweep(tx, SWEPT_AT_ONCE).await?;
    Ok(expired.len() == SWEPT_AT_ONCE || history_rows == SWEPT_AT_ONCE as u64)
}

/// Removes a finished item, and the events that were joined to it.
pub(super) async fn remove(tx: &mut Tx<'_>, id: i64) -> Result<()> {
    tx.run("DELETE FROM turnkit_items WHERE id = $1", params![id]).await?;
    let joined = "DELETE FROM turnkit_items WHERE parent = $1 AND state = 'joined'";
    tx.run(joined, params![id]).await.map(drop)
}
