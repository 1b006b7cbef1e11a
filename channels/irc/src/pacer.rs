//! Spaces the bot's lines, since servers drop a client that floods them.

use std::time::Duration;

use tokio::time::Instant;

/// So many lines go out at once after a quiet time.
const BURST_LINES: u32 = 3;

pub(crate) struct Pacer {
    interval: Duration,
    /// When all the lines so far would have gone out, had there been no burst.
    idle_at: Instant,
}

impl Pacer {
    pub fn new(interval: Duration, now: Instant) -> Self {
        Self { interval, idle_at: now }
    }

    pub fn is_idle(&self, now: Instant) -> bool {
        self.idle_at <= now
    }

    /// Counts a line, and gives the time at which it may go out.
    pub fn reserve(&mut self, now: Instant) -> Instant {
        self.idle_at = self.idle_at.max(now) + self.interval;
        now + (self.idle_at - now).saturating_sub(self.interval * BURST_LINES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_one_line_in_each_interval() {
        let start = Instant::now();
        let mut pacer = Pacer::new(Duration::from_secs(2), start);
        let times = [0, 0, 0, 0, 2, 4, 60, 60, 60, 60]
            .map(|seconds| (pacer.reserve(start + Duration::from_secs(seconds)) - start).as_secs());
        assert_eq!(times, [0, 0, 0, 2, 4, 6, 60, 60, 60, 62]);
    }
}
