//! Proof that a process is alive. Its claims count for as long as it holds its lease.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::watched::Watched;

/// How long a database keeps the lease of a process that has fallen silent.
pub(crate) const LEASE_TERM: Duration = Duration::from_secs(8);

/// How long a lease is relied on after the database last confirmed it.
const TRUSTED_FOR: Duration = Duration::from_secs(5);

/// Clones share it.
#[derive(Clone)]
pub(crate) struct Lease {
    pub id: i64,
    /// The store is closed, and the lease will not be taken again.
    pub ended: CancellationToken,
    status: Arc<Watched<Status>>,
}

#[derive(Clone, Copy)]
struct Status {
    /// Counts how often the lease was taken. In between, others may have taken over its claims.
    generation: u64,
    is_held: bool,
    /// Absent where the lease cannot lapse.
    confirmed_at: Option<Instant>,
}

impl Status {
    fn trusted_generation(&self) -> Option<u64> {
        let is_fresh = self.confirmed_at.is_none_or(|at| at.elapsed() < TRUSTED_FOR);
        (self.is_held && is_fresh).then_some(self.generation)
    }
}

impl Lease {
    /// A lease that has just been taken.
    pub(super) fn new(id: i64, ended: CancellationToken) -> Self {
        let status = Status { generation: 0, is_held: true, confirmed_at: None };
        Self { id, ended, status: Arc::new(Watched::new(status)) }
    }

    /// The database held the lease at some time after `asked_at`.
    pub(super) fn confirm(&self, asked_at: Instant) {
        self.status.update(|status| {
            status.generation += u64::from(!status.is_held);
            (status.is_held, status.confirmed_at) = (true, Some(asked_at));
        });
    }

    /// The connection that held the lease is gone.
    pub(super) fn lapse(&self) {
        self.status.update(|status| status.is_held = false);
    }

    /// Its generation, if it is held now.
    pub(crate) fn generation(&self) -> Option<u64> {
        self.status.read(Status::trusted_generation)
    }

    /// Waits until it is held, and gives its generation.
    pub(crate) async fn held(&self) -> u64 {
        self.status.wait_for(Status::trusted_generation).await
    }

    /// Waits until `generation` is over, and gives the time of the last confirmation.
    pub(crate) async fn lapsed(&self, generation: u64) -> Instant {
        let is_over = |status: &Status| !status.is_held || status.generation != generation;
        let confirmed_at = self.status.wait_for(|it| is_over(it).then_some(it.confirmed_at)).await;
        confirmed_at.unwrap_or_else(Instant::now)
    }
}
