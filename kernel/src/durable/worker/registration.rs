//! A worker's row in the store, and whether its claims can be relied on just now.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::{
    durable::backoff::store_pauses,
    error::Result,
    store::{LEASE_TERM, Lease, queue::Queue},
    watched::Watched,
};

/// After an outage that all replicas shared, the others get this long to come back.
const RETURN_GRACE: Duration = Duration::from_secs(3);

pub(super) struct Registration {
    pub id: i64,
    pub lease: Lease,
    /// Its items may be running elsewhere by now.
    pub lost: CancellationToken,
    /// Another replica works on the queue, and would take over.
    pub has_neighbours: AtomicBool,
    /// The generation of the lease in which the row was last seen, and when the lease came back.
    checked: Watched<(u64, Option<Instant>)>,
}

impl Registration {
    pub(super) async fn new(queue: &Queue, id: i64) -> Result<Self> {
        let lease = queue.lease().await?;
        // A lapse from here on is noticed by `follow_lease`.
        let generation = lease.held().await;
        queue.register_worker(id, &lease).await?;
        let checked = Watched::new((generation, (generation > 0).then(Instant::now)));
        let (lost, has_neighbours) = (lease.ended.child_token(), AtomicBool::new(false));
        Ok(Self { id, lease, lost, has_neighbours, checked })
    }

    /// Waits until no other replica can have taken over.
    pub(super) async fn confirmed(&self) {
        loop {
            let generation = self.lease.held().await;
            self.checked.wait_until(|(checked, _)| *checked >= generation).await;
            if self.lease.generation() == Some(generation) {
                return;
            }
        }
    }

    /// Whether the other replicas have had time to take their leases again too.
    pub(super) fn may_take_over(&self) -> bool {
        self.checked
            .read(|(_, returned_at)| returned_at.is_none_or(|at| at.elapsed() >= RETURN_GRACE))
    }

    /// Each time that the lease lapses, finds out whether the claims are still this worker's.
    /// Returns when they are not.
    pub(super) async fn follow_lease(&self, queue: &Queue) {
        loop {
            let confirmed_at = self.lease.lapsed(self.checked.read(|(checked, _)| *checked)).await;
            // Alone, it can wait for as long as the outage lasts. Otherwise its turns must end
            // before the database gives them to another replica.
            let must_give_up = async {
                sleep_until(confirmed_at + LEASE_TERM - Duration::from_secs(1)).await;
                if !self.has_neighbours.load(Ordering::Relaxed) {
                    std::future::pending::<()>().await;
                }
            };
            tokio::select! {
                biased;
                kept = self.check(queue) => match kept {
                    Some(generation) => self.checked.update(|it| *it = (generation, Some(Instant::now()))),
                    None => return,
                },
                () = must_give_up => return,
            }
        }
    }

    /// The lease's new generation, if the worker's row has outlived the lapse.
    async fn check(&self, queue: &Queue) -> Option<u64> {
        for pause in store_pauses() {
            let generation = self.lease.held().await;
            match queue.is_registered(self.id).await {
                Ok(is_registered) => return is_registered.then_some(generation),
                Err(_) => sleep(pause).await,
            }
        }
        None
    }
}
