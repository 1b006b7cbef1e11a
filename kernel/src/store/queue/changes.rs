//! A worker's writes to its queue. Those that wait together share one transaction and round trip,
//! so the claim that follows a turn sees the lane that it freed.

use std::sync::Arc;

use super::{
    Claim, ClaimRequest, Claimed, NewSends, QueueName, Update, claim, debounce, find_or_add_queue,
    update::{self, Write},
};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        backend::Access,
        batch::{Batch, Batcher},
        random_id,
        signals::{Listener, Topic},
        sql::{Pending, Script, Tx, params},
        transcripts::TurnWrite,
    },
};

/// An inbox or an outbox in its store.
pub(crate) struct Queue {
    pub store: StoreHandle,
    pub id: i64,
    pub name: QueueName,
    changes: Batcher<Changes>,
}

impl StoreHandle {
    /// Finds a queue, or adds it.
    pub(crate) async fn queue(&self, name: &QueueName) -> Result<Queue> {
        let id = self.write(name.clone(), |tx, name| Box::pin(find_or_add_queue(tx, name))).await?;
        // Shard 0 is for `accept`.
        let changes = Batcher::new(Changes { queue: id, shard: 1 + random_id() % 15 });
        Ok(Queue { store: self.clone(), id, name: name.clone(), changes })
    }
}

impl Queue {
    /// Writes a claimed item, and stores `sends` in the same transaction. Each write under a claim
    /// has a higher `revision`, and is safe to repeat. Gives `false` if the claim has ended.
    ///
    /// The write is queued at once, ahead of any later call.
    pub(crate) fn update(
        &self,
        claim: &Claim,
        revision: i64,
        update: &Update,
        sends: Option<&Arc<NewSends>>,
    ) -> impl Future<Output = Result<bool>> + Send + use<> {
        let item = Some((claim.clone(), revision, update.clone()));
        let write = Change::Write(Write { item, sends: sends.cloned() });
        let changed = self.changes.call(&self.store, write);
        async { Ok(matches!(changed.await?, Changed::Written)) }
    }

    /// Stores the replies of a turn that has no event.
    pub(crate) async fn add_sends(&self, sends: NewSends) -> Result<()> {
        let write = Change::Write(Write { item: None, sends: Some(Arc::new(sends)) });
        self.changes.call(&self.store, write).await.map(drop)
    }

    /// Gives `None` if the worker has been taken for dead.
    pub(crate) async fn claim(&self, request: ClaimRequest) -> Result<Option<Claimed>> {
        Ok(match self.changes.call(&self.store, Change::Claim(request)).await? {
            Changed::Claimed(claimed) => Some(claimed),
            Changed::Written | Changed::Refused => None,
        })
    }

    pub(crate) fn listen_for_work(&self) -> Listener {
        self.store.0.signals.listen(Topic::Work(self.id))
    }

    pub(crate) fn listen_for_interrupts(&self) -> Listener {
        self.store.0.signals.listen(Topic::Interrupt(self.id))
    }
}

enum Change {
    Write(Write),
    Claim(ClaimRequest),
}

#[derive(Default)]
enum Changed {
    /// The claim or the worker is gone.
    #[default]
    Refused,
    Written,
    Claimed(Claimed),
}

struct Changes {
    queue: i64,
    /// This worker's row among the queue's tallies.
    shard: i64,
}

impl Batch for Changes {
    type Input = Change;
    type Output = Changed;
    const ACCESS: Access = Access::Write;

    fn run<'a>(
        &'a self,
        tx: &'a mut Tx<'_>,
        changes: &'a mut [Change],
    ) -> Pending<'a, Vec<Changed>> {
        Box::pin(self.apply(tx, changes))
    }

    fn bytes(change: &Change) -> usize {
        let Change::Write(write) = change else { return 0 };
        let sends = write.sends.iter().flat_map(|all| &all.sends);
        sends.map(|send| send.body.len()).chain(write.turn().map(TurnWrite::bytes)).sum()
    }
}

impl Changes {
    async fn apply(&self, tx: &mut Tx<'_>, changes: &[Change]) -> Result<Vec<Changed>> {
        let (mut writes, mut requests) = (Vec::new(), Vec::new());
        for change in changes {
            match change {
                Change::Write(write) => writes.push(write),
                Change::Claim(request) => requests.push((request, (request.room)())),
            }
        }
        let mut script = Script::default();
        for (request, _) in &requests {
            // Whoever retires the worker, or voids the request, waits here or is waited for.
            let lock = "SELECT 1 FROM turnkit_workers WHERE id = $1 FOR UPDATE";
            script.lock(lock, params![request.worker]);
        }
        let written = update::add(tx, &mut script, self.queue, self.shard, &writes);

        // Debouncing has to read the lanes first, which takes round trips of its own.
        let debounced = requests.iter().find_map(|(request, room)| {
            request.debounce.filter(|_| *room > 0).map(|debounce| (debounce, *room))
        });
        let mut early_answers = None;
        if let Some((debounce, room)) = debounced {
            early_answers = Some(tx.send(std::mem::take(&mut script)).await?);
            debounce::join_bursts(tx, self.queue, debounce, room).await?;
        }
        let claims =
            requests.iter().map(|(it, room)| claim::add(&mut script, self.queue, it, *room));
        let mut claims = Vec::from_iter(claims).into_iter();
        let mut answers = tx.finish(script).await?;

        let held = written.read(tx, early_answers.as_mut().unwrap_or(&mut answers))?;
        let outputs = changes.iter().map(|change| match change {
            Change::Write(Write { item: Some((claim, ..)), .. }) if !held.contains(&claim.item) => {
                Ok(Changed::Refused)
            }
            Change::Write(_) => Ok(Changed::Written),
            Change::Claim(_) => {
                let claimed = claims.next().map(|claim| claim.read(&mut answers)).transpose()?;
                Ok(claimed.flatten().map_or(Changed::Refused, Changed::Claimed))
            }
        });
        outputs.collect()
    }
}
