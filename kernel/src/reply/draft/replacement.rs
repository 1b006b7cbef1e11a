//! Puts the pieces of the final replies in the place of a draft's messages, from the top.

use super::{
    Draft, Piece, draft_info,
    request::{REQUEST_LIMIT, no_answer},
};
use crate::{
    durable::{Delivering, Replaced},
    error::{Result, log_secondary},
    reply::{ReplyHost, retry_window::RetryWindow},
    store::queue::{DraftMessage, StoredDraft},
    types::ChannelDeliveryResult,
};

impl<'a, H: ReplyHost> Draft<'a, H> {
    pub(in crate::reply) fn has_messages(&self) -> bool {
        !self.messages.is_empty()
    }

    pub(in crate::reply) fn is_in_use(&self) -> bool {
        self.has_messages() || self.request.is_some()
    }

    /// The message that `piece` is to be edited into. Without one, the piece and all after it go
    /// out as new messages, below the rest of the draft.
    fn message_for(&mut self, piece: &Piece) -> Option<DraftMessage> {
        let message = self.messages.current.first()?;
        let can_edit =
            message.is_senders || (self.platform.setup.can_edit && message.editable_id().is_some());
        if can_edit && piece.fits(message) && !piece.reply.has_attachment() {
            return Some(message.clone());
        }
        self.retire_from(0);
        None
    }

    fn shows(&self, message: &DraftMessage, piece: &Piece) -> bool {
        self.shown.get(&message.send_id).is_some_and(|shown| shown.looks_like(piece))
    }

    /// Edits a piece in that is not durable. Gives `None` if it has to be sent as a new message.
    /// The guard is to be held until the piece is counted.
    pub(in crate::reply) async fn replace(
        &mut self,
        piece: Piece,
    ) -> Option<(ChannelDeliveryResult, Option<Delivering<'a>>)> {
        let message = self.message_for(&piece)?;
        let delivering = match self.last_edit(&message, &piece).await {
            Ok(delivering) => delivering,
            Err(error) => {
                self.retire_from(0);
                self.save().await;
                let info = draft_info(message.target);
                log_secondary("onError", self.platform.host.on_error(&error, &info).await);
                return None;
            }
        };
        self.messages.current.remove(0);
        if let Some(attempt) = self.platform.attempt {
            attempt.save_draft(&self.messages, true).await;
        }
        let post = self.posts.remove(&message.send_id).unwrap_or_default();
        Some((post.with_message_ids(message.ids), delivering))
    }

    async fn last_edit(
        &mut self,
        message: &DraftMessage,
        piece: &Piece,
    ) -> Result<Option<Delivering<'a>>> {
        let (host, mut retry_window) = (self.platform.host, RetryWindow::new());
        loop {
            let delivering = match self.platform.attempt {
                Some(attempt) => Some(attempt.begin_last_edit().await),
                None => None,
            };
            if self.shows(message, piece) {
                return Ok(delivering);
            }
            // As the request in flight, it is waited for after an abort.
            self.begin_request(message.clone(), piece.clone(), false, None);
            let Some(request) = &mut self.request else { continue };
            let edited = tokio::select! {
                biased;
                edited = &mut request.call => edited,
                _ = host.sleep(REQUEST_LIMIT) => Err(no_answer("the last edit of a draft")),
            };
            self.request = None;
            let Err(error) = edited else { return Ok(delivering) };
            drop(delivering);
            if !retry_window.wait(host, &error).await {
                return Err(error);
            }
        }
    }

    /// Hands a message over to the stored send of a durable piece.
    pub(in crate::reply) fn hand_over(&mut self, piece: &Piece) -> Option<Replaced> {
        let message = self.message_for(piece)?;
        self.messages.current.remove(0);
        Some(Replaced { is_shown: self.shows(&message, piece), message, follows: None })
    }

    pub(in crate::reply) fn messages(&mut self) -> &mut StoredDraft {
        &mut self.messages
    }
}
