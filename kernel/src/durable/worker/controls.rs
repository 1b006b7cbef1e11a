//! How a worker is stopped, and watched from outside.

use std::{sync::Arc, time::Duration};

use tokio::{sync::Notify, time::sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// How long a queue that is closing waits for the store. What it could not write is recovered as
/// after a crash.
const CLOSING_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub(in crate::durable) struct Controls {
    /// Claim nothing more.
    pub stop: CancellationToken,
    /// Abort what is still running.
    pub halt: CancellationToken,
    /// The store has kept a closing queue waiting too long, so nobody waits for it any more.
    gave_up: CancellationToken,
    /// The tasks of the claimed items.
    pub tasks: TaskTracker,
    /// Is notified when the last of them has ended.
    pub idle: Arc<Notify>,
}

impl Controls {
    pub(in crate::durable) fn halt(&self) {
        self.stop.cancel();
        self.halt.cancel();
    }

    /// Runs `work` on the store, unless that holds up a queue whose grace is over.
    pub(in crate::durable) async fn unless_halted<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let output = self.until_grace_ends(&self.halt, work).await;
        if output.is_none() {
            self.gave_up.cancel();
        }
        output
    }

    /// Runs `work` on the store, unless that holds up a queue that has been told to stop.
    pub(in crate::durable) async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let output = self.until_grace_ends(&self.stop, work).await;
        if output.is_none() && self.tasks.is_empty() {
            self.gave_up.cancel();
        }
        output
    }

    async fn until_grace_ends<T>(
        &self,
        signal: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let out_of_time = async {
            signal.cancelled().await;
            sleep(CLOSING_GRACE).await;
        };
        tokio::select! {
            biased;
            output = work => Some(output),
            () = self.gave_up.cancelled() => None,
            () = out_of_time => None,
        }
    }
}
