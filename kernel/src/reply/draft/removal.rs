//! Takes the messages of a draft out of the chat.

use std::time::Duration;

use super::{Draft, REQUEST_LIMIT};
use crate::{
    error::{Result, log_secondary},
    reply::{ReplyHost, patience::RETRY_WINDOW},
    store::queue::DraftMessage,
};

/// How long the removal may take once a turn has failed. An aborted one has five seconds in all.
const SHORT_REMOVAL: Duration = Duration::from_secs(3);

/// How long an aborted turn waits to hear the id of a post in flight.
const POST_GRACE: Duration = Duration::from_secs(2);

impl<H: ReplyHost> Draft<'_, H> {
    /// Removes all that is left. Later text starts a new draft.
    pub(in crate::reply) async fn remove(&mut self, limit: Duration) {
        self.retire_from(0);
        self.remove_obsolete(limit).await;
    }

    /// Removes what the final replies have not replaced.
    pub(in crate::reply) async fn finish(&mut self) {
        self.settle().await;
        self.remove(RETRY_WINDOW).await;
    }

    /// Ends the draft of a turn that has failed, and whose event will not run again.
    pub(crate) async fn remove_in_haste(&mut self) {
        self.remove(SHORT_REMOVAL).await;
    }

    /// Notes what a request that the end of the turn has overtaken came to.
    pub(in crate::reply) async fn settle(&mut self) {
        if self.request.is_none() {
            return;
        }
        if let Some(ticket) = self.platform.ticket {
            // An abort may have cut a write off. The store knows whether that was made.
            ticket.before_draft_request().await;
            self.messages = ticket.draft();
        }
        if self.answer(POST_GRACE).await.is_none() {
            self.retire_from(0);
            self.request = None;
        }
        self.save().await;
    }

    /// What is left goes to the outbox: at once, or under an inbox when the event ends.
    pub(super) async fn remove_obsolete(&mut self, limit: Duration) {
        if self.messages.obsolete.is_empty() {
            return;
        }
        // Stored first, so that no later attempt edits a message that is gone.
        self.save().await;
        let out_of_time = self.platform.host.sleep(limit);
        tokio::select! {
            biased;
            () = self.remove_each() => {}
            _ = out_of_time => {}
        }
        self.save().await;
        if self.platform.ticket.is_none() {
            let left = std::mem::take(&mut self.messages.obsolete);
            log_secondary("removing a draft", self.remove_later(left).await);
        }
    }

    async fn remove_each(&mut self) {
        let mut place = 0;
        while let Some(message) = self.messages.obsolete.get(place).cloned() {
            self.obey_refusal().await;
            match self.remove_last_id(&message).await {
                Ok(true) if message.ids.len() > 1 => drop(self.messages.obsolete[place].ids.pop()),
                Ok(true) => drop(self.messages.obsolete.remove(place)),
                Ok(false) => place += 1,
                Err(error) => place += usize::from(!self.failed(&error, message.target).await),
            }
        }
    }

    async fn remove_last_id(&mut self, message: &DraftMessage) -> Result<bool> {
        if self.refusal_left().is_some() {
            return Ok(false);
        }
        let Some(removal) = self.platform.removal(message).await? else { return Ok(false) };
        self.platform.confirm_claim().await;
        tokio::select! {
            biased;
            removed = removal => removed.map(|_| true),
            _ = self.platform.host.sleep(REQUEST_LIMIT) => Ok(false),
        }
    }

    async fn remove_later(&self, mut messages: Vec<DraftMessage>) -> Result<()> {
        messages.retain(|message| message.outbox.is_some());
        match self.platform.sender().await? {
            Some(sender) if !messages.is_empty() => sender.remove_later(messages).await,
            _ => Ok(()),
        }
    }
}
