//! Ends a conversation in which bots answer each other.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    sync::Arc,
    time::Duration,
};

use tokio::time::Instant;

const MAX_BOT_TURNS: usize = 20;
const WINDOW: Duration = Duration::from_secs(60);

/// The bot turns admitted within the last minute. Older ones take no memory.
#[derive(Default)]
pub(crate) struct BotLoops {
    admitted: VecDeque<(Instant, Arc<str>)>,
    counts: HashMap<Arc<str>, usize>,
}

impl BotLoops {
    pub(super) fn is_looping(&mut self, conversation: &str, now: Instant) -> bool {
        let expired = self.admitted.partition_point(|(at, _)| now.duration_since(*at) >= WINDOW);
        for (_, conversation) in self.admitted.drain(..expired) {
            if let Entry::Occupied(mut count) = self.counts.entry(conversation) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
        }
        self.counts.get(conversation).is_some_and(|count| *count >= MAX_BOT_TURNS)
    }

    pub(super) fn admit(&mut self, conversation: &str, now: Instant) {
        let conversation: Arc<str> = conversation.into();
        *self.counts.entry(conversation.clone()).or_default() += 1;
        self.admitted.push_back((now, conversation));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conversation_recovers_after_a_minute_and_is_then_forgotten() {
        let (mut loops, start) = (BotLoops::default(), Instant::now());
        for _ in 0..MAX_BOT_TURNS {
            assert!(!loops.is_looping("room", start));
            loops.admit("room", start);
        }
        assert!(loops.is_looping("room", start + Duration::from_secs(59)));
        assert!(!loops.is_looping("other room", start));
        assert!(!loops.is_looping("room", start + WINDOW));
        assert!(loops.counts.is_empty() && loops.admitted.is_empty());
    }
}
