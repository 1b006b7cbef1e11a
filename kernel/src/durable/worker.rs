//! Works through one queue: claims what is ready, and gives each claim a task.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::{
    sync::{Notify, Semaphore},
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::backoff::store_pauses;
use crate::{
    error::Result,
    store::{
        StoreHandle,
        queue::{Claim, ClaimRequest, Item, Recovery, Settlement},
        random_id,
    },
    types::ErrorCode,
};

/// How soon a worker sees a dead neighbour, or a change that no signal announced.
pub(super) const TICK: Duration = Duration::from_secs(1);

/// Keeps a transaction short, however high the concurrency.
const MOST_CLAIMS: usize = 256;

/// Starts work on an item. It is called in the order of the claims.
pub(super) type Handler = Box<dyn Fn(Item, Hold) -> BoxFuture<'static, ()> + Send + Sync>;

pub(super) struct Worker {
    pub store: StoreHandle,
    pub queue: i64,
    pub concurrency: usize,
    pub debounce_ms: Option<i64>,
    pub recovery: Recovery,
    /// Lets one suspected item run at a time, among the workers that share it.
    pub suspects: Arc<Semaphore>,
    pub handler: Handler,
    pub controls: Controls,
}

/// How a worker is stopped and watched from outside.
#[derive(Clone, Default)]
pub(super) struct Controls {
    /// Claim nothing more.
    pub stop: CancellationToken,
    /// Abort what is still running.
    pub halt: CancellationToken,
    /// Is notified when the worker finds nothing to do.
    pub idle: Arc<Notify>,
}

/// A task's hold on its item.
#[derive(Clone)]
pub(super) struct Hold {
    pub store: StoreHandle,
    pub claim: Claim,
    /// The queue is closing and its grace is over.
    pub halt: CancellationToken,
    /// The item may be running elsewhere by now.
    pub lost: CancellationToken,
}

impl Hold {
    pub(super) async fn settle(&self, settlement: Settlement) {
        self.persist(|| self.store.settle(self.claim.clone(), settlement.clone())).await;
    }

    /// Repeats `operation` until the store does it, the claim is lost or the queue is halted.
    pub(super) async fn persist<T, F: Future<Output = Result<T>>>(
        &self,
        operation: impl Fn() -> F,
    ) -> Option<T> {
        for pause in store_pauses() {
            let is_last = self.halt.is_cancelled();
            match self.lost.run_until_cancelled(operation()).await? {
                Ok(output) => return Some(output),
                Err(_) if is_last => break,
                Err(error) => tracing::warn!(%error, "could not update a claimed item"),
            }
            self.halt.run_until_cancelled(sleep(pause)).await;
        }
        None
    }
}

impl Worker {
    /// Runs until it is stopped and its tasks have ended. It outlasts any failure of the store.
    pub(super) async fn run(self) {
        let stop = &self.controls.stop;
        let mut pauses = store_pauses();
        let mut id = random_id();
        while !stop.is_cancelled() {
            match self.store.enrol(self.queue, id).await {
                Ok(lease) => {
                    self.serve(id, lease.lost.child_token()).await;
                    self.retire(id, lease.lost).await;
                    (id, pauses) = (random_id(), store_pauses());
                }
                Err(error) if *error.code() == ErrorCode::Closed => return,
                Err(error) => {
                    tracing::warn!(%error, "could not start work on a queue");
                    stop.run_until_cancelled(sleep(pauses.next().unwrap_or(TICK))).await;
                }
            }
        }
    }

    async fn serve(&self, id: i64, lost: CancellationToken) {
        let Controls { stop, idle, .. } = &self.controls;
        let mut work = self.store.listen_for_work(self.queue);
        let mut shift = Shift {
            id,
            lost,
            tasks: JoinSet::new(),
            tidy_at: Instant::now(),
            doubtful: None,
            has_suspects: true,
        };
        let mut pauses = store_pauses();
        while !stop.is_cancelled() && !shift.lost.is_cancelled() {
            while shift.tasks.try_join_next().is_some() {}
            let wake_at = match self.step(&mut shift).await {
                Ok(wake_at) => wake_at,
                Err(error) => {
                    tracing::warn!(%error, "could not claim from a queue");
                    stop.run_until_cancelled(sleep(pauses.next().unwrap_or(TICK))).await;
                    continue;
                }
            };
            pauses = store_pauses();
            if shift.tasks.is_empty() {
                idle.notify_waiters();
            }
            tokio::select! {
                () = stop.cancelled() => {}
                () = shift.lost.cancelled() => {}
                () = work.raised() => {}
                Some(_) = shift.tasks.join_next() => {}
                () = sleep_until(wake_at) => {}
            }
        }
        while shift.tasks.join_next().await.is_some() {}
    }

    /// Starts what is ready, and returns when to look again.
    async fn step(&self, shift: &mut Shift) -> Result<Instant> {
        if let Some(request) = shift.doubtful {
            self.store.unclaim(request).await?;
            shift.doubtful = None;
        }
        if shift.tidy_at <= Instant::now() {
            let has_more = self.store.tidy(self.queue, self.recovery).await?;
            shift.tidy_at = Instant::now() + if has_more { Duration::ZERO } else { TICK };
        }

        // A busy worker that always took the slot would keep it from those that need it.
        let take_slot = || Arc::clone(&self.suspects).try_acquire_owned().ok();
        let mut suspect_slot = shift.has_suspects.then(take_slot).flatten();
        let request = ClaimRequest {
            queue: self.queue,
            worker: shift.id,
            token: random_id(),
            room: self.concurrency.saturating_sub(shift.tasks.len()).min(MOST_CLAIMS),
            takes_suspect: suspect_slot.is_some(),
            debounce_ms: self.debounce_ms,
        };
        let claimed = self.store.claim(request).await;
        let Some(claimed) = claimed.inspect_err(|_| shift.doubtful = Some(request))? else {
            shift.lost.cancel();
            return Ok(Instant::now());
        };

        shift.has_suspects = claimed.has_suspects;
        let next_in_ms =
            if claimed.items.len() >= MOST_CLAIMS { Some(0) } else { claimed.next_in_ms };
        for item in claimed.items {
            let slot = suspect_slot.take_if(|_| item.suspect);
            let hold = Hold {
                store: self.store.clone(),
                claim: item.claim.clone(),
                halt: self.controls.halt.clone(),
                lost: shift.lost.clone(),
            };
            let task = (self.handler)(item, hold);
            shift.tasks.spawn(async move {
                task.await;
                drop(slot);
            });
        }
        let wait = next_in_ms.map_or(TICK, |ms| Duration::from_millis(ms.unsigned_abs()));
        Ok(shift.tidy_at.min(Instant::now() + wait.min(TICK)))
    }

    /// Leaves no lane behind. Once the lease is lost, the next worker sees to that.
    async fn retire(&self, id: i64, lease_lost: CancellationToken) {
        let (store, queue, recovery) = (self.store.clone(), self.queue, self.recovery);
        let retire = lease_lost.run_until_cancelled(store.retire(queue, id, recovery)).await;
        if let Some(Err(_)) = retire {
            tokio::spawn(lease_lost.run_until_cancelled_owned(async move {
                while store.retire(queue, id, recovery).await.is_err() {
                    sleep(TICK).await;
                }
            }));
        }
    }
}

/// A worker's time under one lease.
struct Shift {
    id: i64,
    lost: CancellationToken,
    tasks: JoinSet<()>,
    tidy_at: Instant,
    has_suspects: bool,
    /// A request that failed, and yet may have been committed.
    doubtful: Option<ClaimRequest>,
}
