//! Puts the pieces of the final replies in the place of a draft's messages, from the top.

use super::{Draft, Piece, REQUEST_LIMIT, draft_info};
use crate::{
    durable::Replaced,
    error::{Error, Result, log_secondary},
    reply::{ReplyHost, patience::Patience},
    store::queue::{DraftMessage, StoredDraft},
    types::{ChannelDeliveryResult, ErrorCode},
};

impl<H: ReplyHost> Draft<'_, H> {
    pub(in crate::reply) fn has_messages(&self) -> bool {
        !self.messages.is_empty()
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
    pub(in crate::reply) async fn replace(
        &mut self,
        piece: Piece,
    ) -> Option<ChannelDeliveryResult> {
        let message = self.message_for(&piece)?;
        if !self.shows(&message, &piece)
            && let Err(error) = self.last_edit(&message, &piece).await
        {
            self.retire_from(0);
            self.save().await;
            let info = draft_info(message.target);
            log_secondary("onError", self.platform.host.on_error(&error, &info).await);
            return None;
        }
        self.messages.current.remove(0);
        if let Some(ticket) = self.platform.ticket {
            ticket.save_draft(&self.messages, true).await;
        }
        let post = self.posts.remove(&message.send_id).unwrap_or_default();
        Some(post.with_message_ids(message.ids))
    }

    async fn last_edit(&mut self, message: &DraftMessage, piece: &Piece) -> Result<()> {
        let (host, mut patience) = (self.platform.host, Patience::new());
        loop {
            self.platform.confirm_claim().await;
            let error = tokio::select! {
                biased;
                edited = self.platform.show(message, piece.clone(), None) => match edited {
                    Ok(_) => return Ok(()),
                    Err(error) => error,
                },
                _ = host.sleep(REQUEST_LIMIT) => {
                    Error::new(ErrorCode::SendUnknown, "`edit` did not answer within 10 s")
                }
            };
            if !patience.wait(host, &error).await {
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
