//! The one request about a draft that may be in flight, and what its answer means.

use std::time::Duration;

use sync_wrapper::SyncFuture;

use super::{
    Draft, Piece,
    platform::{Call, message_ids},
};
use crate::{
    error::{Error, Result},
    reply::ReplyHost,
    store::queue::{DraftMessage, StoredDraft},
    types::{ChannelDeliveryResult, ErrorCode},
};

/// How long a reply waits for a request about the draft.
const REPLY_WAIT_LIMIT: Duration = Duration::from_secs(5);

/// How long the last edit, or a removal, may take.
pub(super) const REQUEST_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Request<'a> {
    pub message: DraftMessage,
    pub piece: Piece,
    /// It is the first try to post the message.
    pub is_new: bool,
    pub call: SyncFuture<Call<'a>>,
}

pub(super) fn no_answer(what: &str) -> Error {
    Error::new(ErrorCode::SendUnknown, format!("the platform did not answer {what} in time"))
}

impl<H: ReplyHost> Draft<'_, H> {
    /// Waits for the request in flight, if any. Gives `false` if it failed and is not worth repeating.
    pub(super) async fn finish_request(&mut self) -> bool {
        if let Some(send_id) = self.unposted.take() {
            self.put_in_place_of(&send_id, None);
        }
        let Some(request) = &mut self.request else { return true };
        let answer = (&mut request.call).await;
        let Some(Request { message, piece, is_new, .. }) = self.request.take() else { return true };
        self.rest_after_request();
        let target = message.target.clone();
        let noted = self.note_answer(message, piece, is_new, answer);
        self.save().await;
        match noted {
            Ok(()) => true,
            Err(error) => self.failed(&error, target).await,
        }
    }

    /// As [`Self::finish_request`]. Gives `false` if it is still in flight after `limit`.
    pub(super) async fn finish_request_within(&mut self, limit: Duration) -> bool {
        if self.request.is_none() && self.unposted.is_none() {
            return true;
        }
        let out_of_time = self.platform.host.sleep(limit);
        tokio::select! {
            biased;
            _ = self.finish_request() => {}
            _ = out_of_time => {}
        }
        self.request.is_none()
    }

    /// Lets the platform finish with the draft before a reply goes out.
    pub(in crate::reply) async fn finish_before_reply(&mut self) {
        if !self.is_overdue && !self.finish_request_within(REPLY_WAIT_LIMIT).await {
            self.give_up_on_request();
            let target = self.request.as_ref().and_then(|it| it.message.target.clone());
            self.failed(&no_answer("a request about a draft"), target).await;
        }
    }

    /// It may yet land on top of any later edit, so no message of the draft is edited again.
    pub(super) fn give_up_on_request(&mut self) {
        (self.is_stopped, self.is_overdue) = (true, true);
        self.retire_from(0);
    }

    fn note_answer(
        &mut self,
        mut message: DraftMessage,
        piece: Piece,
        is_new: bool,
        answer: Result<ChannelDeliveryResult>,
    ) -> Result<()> {
        let (send_id, is_post) = (message.send_id.clone(), message.ids.is_empty());
        let result = answer.inspect_err(|error| match H::refusal(error) {
            Some(refusal) => {
                self.is_stopped |= refusal.is_permanent();
                if is_new {
                    self.put_in_place_of(&send_id, None);
                }
            }
            // It may have arrived, and a second would be one that nobody can remove.
            None => self.is_stopped |= is_post && !message.is_senders,
        })?;
        // A repeated post leaves the text of the first.
        if is_new || !is_post {
            self.shown.insert(send_id.clone(), piece);
        }
        if !is_post {
            return Ok(());
        }
        message.ids = message_ids(&result);
        let is_editable = message.editable_id().is_some();
        self.put_in_place_of(&send_id, Some(message).filter(|it| !it.ids.is_empty()));
        self.messages.thread_id = result.thread_id.clone().or(self.messages.thread_id.take());
        self.posts.insert(send_id, result);
        self.is_stopped |= !is_editable;
        let problem = || Error::invalid("messageIds", "the post of a draft must give exactly one");
        is_editable.then_some(()).ok_or_else(problem)
    }

    /// Without a message that has `send_id`, `successor` goes below the others.
    fn put_in_place_of(&mut self, send_id: &str, successor: Option<DraftMessage>) {
        let StoredDraft { current, obsolete, .. } = &mut self.messages;
        let is_it = |message: &DraftMessage| message.send_id == send_id;
        let list = if self.is_overdue || obsolete.iter().any(is_it) { obsolete } else { current };
        let found = list.iter().position(is_it).map_or(list.len()..list.len(), |at| at..at + 1);
        list.splice(found, successor);
    }
}
