//! How long to wait before trying again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

const LONGEST_RETRY_DELAY_MS: i64 = 300_000;

/// However soon a retry is asked for, one that spends no attempt must not spin.
pub(super) const SHORTEST_FREE_RETRY_MS: i64 = 20;

/// How often an item is tried, and at what pace.
#[derive(Clone, Copy, Debug)]
pub(super) struct Retries {
    pub max_attempts: u32,
    pub first_delay_ms: i64,
}

impl Retries {
    /// The wait after attempt number `attempt` has failed.
    pub(super) fn delay_after(self, attempt: u32) -> i64 {
        // By the 32nd doubling every delay is at the cap.
        self.capped(self.first_delay_ms.saturating_mul(1 << attempt.clamp(1, 32).saturating_sub(1)))
    }

    /// The wait after an outage has lasted `lasted_ms`. It doubles too, and needs no count.
    pub(super) fn delay_in_outage(self, lasted_ms: i64) -> i64 {
        self.capped(self.first_delay_ms.saturating_add(lasted_ms))
    }

    fn capped(self, delay_ms: i64) -> i64 {
        delay_ms.min(LONGEST_RETRY_DELAY_MS.max(self.first_delay_ms))
    }
}

/// The pauses between tries at a store that is failing. They never run out.
pub(super) fn store_pauses() -> impl Iterator<Item = Duration> + Send {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(Duration::from_secs(1))
        .without_max_times()
        .build()
}

/// Rounds up, so that a wait is never too short.
pub(crate) fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos().div_ceil(1_000_000)).unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_five_minutes() {
        let retries = Retries { max_attempts: 100, first_delay_ms: 500 };
        assert_eq!([1, 2, 3, 99].map(|it| retries.delay_after(it)), [500, 1000, 2000, 300_000]);
        let lasted = [0, 500, 1500, 3_600_000];
        assert_eq!(lasted.map(|it| retries.delay_in_outage(it)), [500, 1000, 2000, 300_000]);
    }
}
