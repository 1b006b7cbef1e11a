//! Who works on a queue, and what happens to their claims when they leave or die.

use tokio::time::Instant;

use super::{Queue, lanes::free_lanes};
use crate::{
    error::Result,
    store::{
        Lease,
        backend::{Access, InboxLock},
        signals::Topic,
        sql::{Script, Tx, params},
    },
};

/// How a queue treats the items that a dead worker was running.
#[derive(Clone, Copy)]
pub(crate) struct Recovery {
    pub max_attempts: u32,
    pub delay_ms: i64,
}

impl Queue {
    /// Gives `None` if the store allows an inbox only one process, and this one has it.
    pub(crate) async fn lock_inbox(&self) -> Result<Option<InboxLock>> {
        let backend = self.store.backend()?;
        backend.store.lock_inbox(self.id).await.map_err(|error| backend.explain(error))
    }

    /// This process's lease.
    pub(crate) async fn lease(&self) -> Result<Lease> {
        let began = Instant::now();
        let taken = self.store.backend()?.store.lease().await;
        taken.or_else(|error| self.store.note_result(Access::Write, began, Err(error)))
    }

    /// Adds `worker`, whose claims then last as long as `lease`.
    pub(crate) async fn register_worker(&self, worker: i64, lease: &Lease) -> Result<()> {
        let sql = "INSERT INTO turnkit_workers VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        let (queue, lease) = (self.id, lease.id);
        let register_worker = self
            .store
            .write((), move |tx, ()| Box::pin(tx.run(sql, params![worker, queue, lease])));
        register_worker.await.map(drop)
    }

    /// Whether nobody has taken `worker` for dead.
    pub(crate) async fn is_registered(&self, worker: i64) -> Result<bool> {
        let sql = "SELECT id FROM turnkit_workers WHERE id = $1";
        let found =
            self.store.read((), move |tx, ()| Box::pin(tx.first::<i64>(sql, params![worker])));
        Ok(found.await?.is_some())
    }

    /// Undoes the request for claims with `token`, whether it has been committed or is yet to land.
    pub(crate) async fn void_request(&self, worker: i64, token: i64) -> Result<()> {
        let queue = self.id;
        let void = self.store.write((), move |tx, ()| {
            Box::pin(async move {
                let note = "INSERT INTO turnkit_void_claims SELECT id, $2 FROM turnkit_workers
                            WHERE id = $1 ON CONFLICT DO NOTHING";
                let mut script = Script::default();
                script.lock(
                    "SELECT 1 FROM turnkit_workers WHERE id = $1 FOR UPDATE",
                    params![worker],
                );
                script.add(note, params![worker, token]);
                script.lock(LOCK_LANES, params![queue, worker]);
                script.add(UNCLAIM, params![queue, token]);
                script.add(FREE_LANES, params![queue, worker]);
                tx.signal(Topic::Work(queue));
                tx.finish(script).await.map(drop)
            })
        });
        void.await
    }

    /// Removes a worker that is leaving. `void` is a request for claims that it never acted on.
    pub(crate) async fn retire(
        &self,
        worker: i64,
        void: Option<i64>,
        recovery: Recovery,
    ) -> Result<()> {
        let queue = self.id;
        let retire = self.store.write((), move |tx, ()| {
            Box::pin(async move {
                let mut script = Script::default();
                add_retirement(&mut script, queue, worker, Leaving::ByItself { void }, recovery);
                // This also passes on the lanes that it freed last.
                tx.signal(Topic::Work(queue));
                tx.finish(script).await.map(drop)
            })
        });
        retire.await
    }

    /// Takes back the lanes of the workers whose leases, other than `own`, are not held.
    /// Gives how many live ones with another lease there are.
    pub(crate) async fn retire_dead(&self, own: &Lease, recovery: Recovery) -> Result<usize> {
        let (queue, own) = (self.id, own.id);
        self.store.write((), move |tx, ()| Box::pin(retire_dead(tx, queue, own, recovery))).await
    }
}

const LOCK_LANES: &str =
    "SELECT 1 FROM turnkit_lanes WHERE queue = $1 AND worker = $2 ORDER BY name FOR UPDATE";

const UNCLAIM: &str =
    "UPDATE turnkit_items SET state = 'waiting', claim = NULL WHERE queue = $1 AND claim = $2";

const FREE_LANES: &str = free_lanes!("", " WHERE queue = $1 AND worker = $2");

async fn retire_dead(tx: &mut Tx<'_>, queue: i64, own: i64, recovery: Recovery) -> Result<usize> {
    let others =
        "SELECT id, lease FROM turnkit_workers WHERE queue = $1 AND lease <> $2 ORDER BY id";
    let (workers, leases): (Vec<i64>, Vec<i64>) =
        tx.all::<(i64, i64)>(others, params![queue, own]).await?.into_iter().unzip();
    // A lease that is found free cannot be taken again until this transaction has ended.
    let held = tx.are_held(&leases).await?;
    let mut script = Script::default();
    for (&worker, _) in workers.iter().zip(&held).filter(|(_, is_held)| !**is_held) {
        add_retirement(&mut script, queue, worker, Leaving::Died, recovery);
        tx.signal(Topic::Work(queue));
    }
    tx.finish(script).await.map(|_| held.into_iter().filter(|is_held| *is_held).count())
}

#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    Died,
    /// Anything that it still runs was cut off by the store, and so spends no attempt.
    ByItself {
        void: Option<i64>,
    },
}

/// Removes a worker. Whatever it still runs has crashed.
fn add_retirement(
    script: &mut Script<'_>,
    queue: i64,
    worker: i64,
    leaving: Leaving,
    recovery: Recovery,
) {
    // One crash is a restart. After two, or before the last attempt, the item may be the cause, and
    // runs apart from the others that were running beside it.
    let suspect = "UPDATE turnkit_lanes SET suspect = CASE WHEN EXISTS (
                       SELECT 1 FROM turnkit_items WHERE queue = $1 AND lane = name
                         AND claim IS NOT NULL AND (crashes >= 1 OR attempts + 2 = $3))
                       THEN 1 ELSE 0 END
                   WHERE queue = $1 AND worker = $2";
    let crash = "UPDATE turnkit_items SET state = 'waiting', claim = NULL, ready_at = $now + $3,
                     waits_since = $now, attempts = attempts + $4, crashes = crashes + 1
                 WHERE queue = $1 AND claim IS NOT NULL AND lane = ANY (ARRAY(
                     SELECT name FROM turnkit_lanes WHERE queue = $1 AND worker = $2))";
    script.add("DELETE FROM turnkit_workers WHERE id = $1", params![worker]);
    script.add("DELETE FROM turnkit_void_claims WHERE worker = $1", params![worker]);
    script.lock(LOCK_LANES, params![queue, worker]);
    if let Leaving::ByItself { void: Some(token) } = leaving {
        script.add(UNCLAIM, params![queue, token]);
    }
    script.add(suspect, params![queue, worker, recovery.max_attempts]);
    script.add(crash, params![queue, worker, recovery.delay_ms, leaving == Leaving::Died]);
    script.add(FREE_LANES, params![queue, worker]);
}
