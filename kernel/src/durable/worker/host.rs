//! Keeps a replica whose hooks cannot run just now from claiming what others could run.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::time::{Instant, timeout};

/// Resolves once the thread that runs the hooks, such as Node's event loop, has had a turn.
pub type HostPing = Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

/// A host that answered this recently is not asked again before a claim.
const FRESH: Duration = Duration::from_millis(10);

/// How long claimed items wait for their host before they are given back.
const SHORTEST_LIMIT: Duration = Duration::from_millis(250);

pub(super) struct HostCheck {
    ping: Option<HostPing>,
    answered_at: Option<Instant>,
    /// It doubles with each miss, so that a host that is always slow still gets work.
    limit: Duration,
}

impl HostCheck {
    pub(super) fn new(ping: Option<HostPing>) -> Self {
        Self { ping, answered_at: None, limit: SHORTEST_LIMIT }
    }

    /// Waits until the host is ready for work.
    pub(super) async fn before_claim(&mut self) {
        if self.answered_at.is_none_or(|at| at.elapsed() > FRESH) {
            self.ask().await;
        }
    }

    /// Whether the host is still ready, now that items have been claimed for it.
    pub(super) async fn after_claim(&mut self) -> bool {
        if self.ping.is_none() {
            return true;
        }
        let (limit, asked_at) = (self.limit, Instant::now());
        let is_ready = timeout(limit, self.ask()).await.is_ok();
        if !is_ready {
            self.limit = limit.saturating_mul(2);
        } else if asked_at.elapsed() < SHORTEST_LIMIT {
            self.limit = SHORTEST_LIMIT;
        }
        is_ready
    }

    async fn ask(&mut self) {
        if let Some(ping) = &self.ping {
            ping().await;
            self.answered_at = Some(Instant::now());
        }
    }
}
