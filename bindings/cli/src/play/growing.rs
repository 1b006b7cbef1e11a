//! Shows a streamed answer on one line that grows.

use std::{
    future::ready,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use turnkit::{
    AgentTurn, Delivery,
    types::{ChannelDeliveryResult, ReplyPayload, StreamOptions},
};

use crate::terminal;

const PACE: Duration = Duration::from_millis(60);

/// The rest of a long answer comes at once.
const SLOW_WORDS: usize = 25;

pub async fn say_word_by_word(turn: &AgentTurn, answer: &str) {
    for (end, _) in answer.match_indices(' ').take(SLOW_WORDS) {
        turn.on_partial_reply(&answer[..end]);
        tokio::time::sleep(PACE).await;
    }
}

/// Holds what is on the screen so far.
#[derive(Clone, Default)]
pub struct GrowingLine(Arc<Mutex<String>>);

impl GrowingLine {
    pub fn delivery(&self) -> Delivery {
        let (posted, edited) = (self.clone(), self.clone());
        let post = move |reply, _| {
            posted.show(reply);
            ready(Ok(ChannelDeliveryResult::default().with_message_ids(vec!["draft".to_owned()])))
        };
        let edit = move |_, reply, _| {
            edited.show(reply);
            ready(Ok(()))
        };
        let options = StreamOptions::default().with_min_interval_ms(20u64);
        Delivery::new(post).with_edit(edit).with_stream(options)
    }

    pub fn end(&self) {
        if !self.shown().is_empty() {
            terminal::note("\n");
        }
    }

    fn show(&self, reply: ReplyPayload) {
        let (text, mut shown) = (format!("bot> {}", reply.text.unwrap_or_default()), self.shown());
        match text.strip_prefix(&*shown) {
            Some(rest) => terminal::note(terminal::escape(rest)),
            None => terminal::note(format!("\n{}", terminal::escape(&text))),
        }
        *shown = text;
    }

    fn shown(&self) -> MutexGuard<'_, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
