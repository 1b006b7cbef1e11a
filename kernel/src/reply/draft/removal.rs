//! Takes the messages of a draft out of the chat.

use std::time::Duration;

use super::{
    Draft,
    request::{REQUEST_LIMIT, no_answer},
};
use crate::{
    durable::millis,
    error::{Result, log_secondary},
    reply::{ReplyHost, retry_window::RETRY_WINDOW},
    store::queue::DraftMessage,
};

/// How long each last step may take once a turn has failed. An aborted one has five seconds for each.
pub(in crate::reply) const HASTE: Duration = Duration::from_secs(4);

/// The pauses after a removal that fails, where no outbox can take it over.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

impl<H: ReplyHost> Draft<'_, H> {
    /// Removes all that is left. Later text starts a new draft.
    pub(in crate::reply) async fn remove(&mut self) {
        self.retire_from(0);
        self.remove_obsolete(RETRY_WINDOW).await;
    }

    /// Removes what earlier turns have left, and no outbox has taken over.
    pub(in crate::reply) async fn remove_inherited(&mut self) {
        if self.messages.obsolete.iter().any(|message| message.outbox.is_none()) {
            Box::pin(self.remove_obsolete(HASTE)).await;
        }
    }

    /// Removes what the final replies have not replaced.
    pub(in crate::reply) async fn finish(&mut self) {
        // Only the answer to a post tells what there is to remove.
        if self.request.as_ref().is_some_and(|it| !it.message.ids.is_empty()) {
            self.finish_before_reply().await;
        } else {
            self.finish_request_within(RETRY_WINDOW).await;
        }
        self.request = None;
        self.remove().await;
    }

    /// Ends the draft of a turn that has failed, and whose event will not run again.
    pub(crate) async fn remove_in_haste(&mut self) {
        self.retire_from(0);
        self.remove_obsolete(HASTE).await;
    }

    /// Notes what a request or a write that the failure of the turn has overtaken came to.
    pub(in crate::reply) async fn settle(&mut self) {
        let has_request = self.request.is_some() || self.unposted.is_some();
        if let Some(attempt) = self.platform.attempt
            && (has_request || self.messages != attempt.draft())
        {
            // The failure may have cut a write off. The store knows whether that was made.
            attempt.before_draft_request().await;
            self.messages = attempt.draft();
        }
        if !has_request {
            return;
        }
        if !self.finish_request_within(HASTE).await {
            self.give_up_on_request();
            self.request = None;
        }
        self.save().await;
    }

    /// What is left goes to the outbox: at once, or under an inbox when the event ends.
    pub(super) async fn remove_obsolete(&mut self, limit: Duration) {
        if self.messages.obsolete.is_empty() {
            return self.save().await;
        }
        // Stored first, so that no later attempt edits a message that is gone.
        self.save().await;
        let out_of_time = self.platform.host.sleep(limit);
        let is_late = tokio::select! {
            biased;
            () = self.remove_each(limit) => false,
            _ = out_of_time => true,
        };
        let wait_ms = self.refusal_left().map(millis);
        self.messages.obsolete.iter_mut().for_each(|message| message.wait_ms = wait_ms);
        self.save().await;
        let stays = self.messages.obsolete.iter().find(|it| it.outbox.is_none());
        if let Some(message) = stays.filter(|_| is_late) {
            self.failed(&no_answer("the removal of a draft"), message.target.clone()).await;
        }
        if self.platform.attempt.is_none() {
            let left = std::mem::take(&mut self.messages.obsolete);
            log_secondary("removing a draft", self.remove_later(left).await);
        }
    }

    async fn remove_each(&mut self, limit: Duration) {
        let (mut place, mut failures) = (0, 0);
        while let Some(message) = self.messages.obsolete.get(place).cloned() {
            match self.refusal_left() {
                Some(left) if left > limit && message.outbox.is_some() => return,
                Some(_) => self.pause_ended().await,
                None => {}
            }
            match self.remove_last_id(&message).await {
                Ok(true) if message.ids.len() > 1 => drop(self.messages.obsolete[place].ids.pop()),
                Ok(true) => drop(self.messages.obsolete.remove(place)),
                Ok(false) => place += 1,
                Err(error) if self.failed(&error, message.target).await => {}
                Err(error) => {
                    let is_final = H::refusal(&error).is_some_and(|it| it.is_permanent());
                    match RETRY_PAUSES.get(failures) {
                        Some(&pause) if message.outbox.is_none() && !is_final => {
                            failures += 1;
                            log_secondary("a timer", self.platform.host.sleep(pause).await);
                        }
                        _ => (place, failures) = (place + 1, 0),
                    }
                }
            }
        }
    }

    /// Gives `false` if that cannot be done from here.
    async fn remove_last_id(&mut self, message: &DraftMessage) -> Result<bool> {
        let Some(removal) = self.platform.removal(message).await? else { return Ok(false) };
        self.platform.confirm_claim().await;
        tokio::select! {
            biased;
            removed = removal => removed.map(|_| true),
            _ = self.platform.host.sleep(REQUEST_LIMIT) => Err(no_answer("the removal of a draft")),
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
