//! How long a request that the platform turns down for now is tried again in place.

use std::time::Duration;

use tokio::time::Instant;

use super::ReplyHost;
use crate::{
    durable::SendError,
    error::{Error, log_secondary},
};

/// How long a piece is tried for, while the platform asks for waits.
pub(super) const RETRY_WINDOW: Duration = Duration::from_secs(60);

/// However soon the platform asks for the next try, it must not be flooded.
pub(super) const SHORTEST_WAIT: Duration = Duration::from_millis(50);

pub(super) struct RetryWindow {
    began: Instant,
    waited: Duration,
}

impl RetryWindow {
    pub(super) fn new() -> Self {
        Self { began: Instant::now(), waited: Duration::ZERO }
    }

    /// The wait that `error` asks for, if there is time for it.
    pub(super) fn allows<H: ReplyHost>(&self, error: &Error) -> Option<Duration> {
        // The host's timers may run on another clock than the kernel's.
        let left = RETRY_WINDOW.saturating_sub(self.waited.max(self.began.elapsed()));
        let asked = H::refusal(error).and_then(SendError::asked_wait);
        asked.map(|it| it.max(SHORTEST_WAIT)).filter(|it| *it <= left)
    }

    /// Waits as `error` asks. Gives `false` if the request is not to be tried again.
    pub(super) async fn wait<H: ReplyHost>(&mut self, host: &H, error: &Error) -> bool {
        let Some(wait) = self.allows::<H>(error) else { return false };
        log_secondary("a timer", host.sleep(wait).await);
        self.waited += wait;
        true
    }
}
