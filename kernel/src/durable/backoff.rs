//! How long to wait before trying again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(300);

/// How often an item is tried, and at what pace.
#[derive(Clone, Copy)]
pub(super) struct Retries {
    pub max_attempts: u32,
    pub first_delay: Duration,
}

impl Retries {
    /// The wait after attempt number `attempt` has failed, or `None` if that was the last.
    pub(super) fn delay_after(self, attempt: u32) -> Option<i64> {
        let delays = ExponentialBuilder::new()
            .with_min_delay(self.first_delay)
            .with_max_delay(LONGEST_RETRY_DELAY.max(self.first_delay))
            .without_max_times();
        // By the 64th doubling every delay is at the cap.
        let delay = delays.build().nth(attempt.clamp(1, 64) as usize - 1)?;
        (attempt < self.max_attempts).then(|| millis(delay))
    }
}

/// The pauses between tries at a store that is failing. They never run out.
pub(super) fn store_pauses() -> impl Iterator<Item = Duration> + Send {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(Duration::from_secs(1))
        .with_jitter()
        .without_max_times()
        .build()
}

pub(super) fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_five_minutes_until_the_attempts_are_spent() {
        let retries = Retries { max_attempts: 100, first_delay: Duration::from_millis(500) };
        let delays = [1, 2, 3, 99, 100].map(|attempt| retries.delay_after(attempt));
        assert_eq!(delays, [Some(500), Some(1000), Some(2000), Some(300_000), None]);
    }
}
