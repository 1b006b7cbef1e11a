//! Brings a draft closer to the agent's newest text, one request in each interval.

use std::time::Duration;

use sync_wrapper::SyncFuture;

use super::{Draft, HASTE, Piece, draft_info, request::Request};
use crate::{
    durable::DraftSender,
    error::{Error, Result, log_secondary},
    reply::{Partial, Reply, ReplyHost, retry_window::SHORTEST_WAIT},
    store::queue::DraftMessage,
    types::{ChannelDeliveryInfo, DeliveryTarget, ErrorCode},
};

const DEFAULT_INTERVAL_MS: u64 = 1000;

/// Each update splits the whole text. A longer text is updated less often, so that this takes a
/// bounded share of the time, and a stream costs time linear in its text.
const BYTES_FOR_EACH_MS: usize = 4096;

/// What an update did.
#[derive(PartialEq)]
pub(in crate::reply) enum Updated {
    /// The draft shows the text, or never will.
    Wholly,
    /// It needs another update, even if the text stays as it is.
    Partly,
}

impl<'a, H: ReplyHost> Draft<'a, H> {
    pub(super) fn interval(&self) -> Duration {
        let given = self.platform.setup.stream.as_ref().and_then(|it| it.min_interval_ms);
        Duration::from_millis(given.unwrap_or(DEFAULT_INTERVAL_MS))
    }

    pub(in crate::reply) fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Waits until an update may start, and there is a text `newer_than` a version. Dropping this loses nothing.
    pub(in crate::reply) async fn next_text(&mut self, newer_than: u64) -> Result<Partial> {
        self.finish_request().await;
        self.pause_ended().await;
        self.platform.host.partial(newer_than).await
    }

    /// Lets the next update wait for the interval, unless it already waits.
    pub(in crate::reply) fn rest(&mut self) {
        self.pause_for(self.interval());
    }

    /// As [`Self::rest`], after a look at a text of `bytes` that led to no request.
    pub(in crate::reply) fn rest_after_reading(&mut self, bytes: usize) {
        self.pause_for(time_to_read(bytes));
    }

    pub(super) fn rest_after_request(&mut self) {
        self.pause_for(self.interval().max(time_to_read(self.bytes)));
    }

    /// Makes the one request that the first message which differs from `pieces` needs.
    pub(in crate::reply) async fn update(
        &mut self,
        pieces: Vec<Reply>,
        target: Option<DeliveryTarget>,
    ) -> Updated {
        self.bytes = pieces.iter().map(|piece| piece.text().len()).sum();
        match self.make_request(pieces, target.clone()).await {
            Ok(updated) => updated,
            // The store has told of its outage, and a draft is not worth waiting for it.
            Err(error) if *error.code() == ErrorCode::StoreFailed => {
                self.pause_for(self.interval().max(SHORTEST_WAIT));
                Updated::Partly
            }
            Err(error) => {
                self.failed(&error, target).await;
                self.rest();
                Updated::Wholly
            }
        }
    }

    async fn make_request(
        &mut self,
        pieces: Vec<Reply>,
        target: Option<DeliveryTarget>,
    ) -> Result<Updated> {
        let count = pieces.len();
        for (place, reply) in pieces.into_iter().enumerate() {
            let shown = self.messages.current.get(place).and_then(|it| self.shown.get(&it.send_id));
            if !shown.is_some_and(|shown| shown.reply.has_same_content(&reply)) {
                let piece = self.piece(reply, target).await?;
                return self.show(place, piece).await;
            }
        }
        if self.messages.current.len() <= count {
            return Ok(Updated::Wholly);
        }
        self.retire_from(self.messages.current.len() - 1);
        self.remove_obsolete(HASTE).await;
        self.rest();
        Ok(Updated::Partly)
    }

    async fn piece(&self, reply: Reply, target: Option<DeliveryTarget>) -> Result<Piece> {
        let mut info = draft_info(target);
        info.piece.clone_from(&reply.piece);
        match self.platform.outbox.is_some_and(|outbox| outbox.has_sender()) {
            true => Piece::new(self.platform.host, reply, info).await,
            false => Ok(Piece { reply, info, durable: None }),
        }
    }

    async fn show(&mut self, place: usize, piece: Piece) -> Result<Updated> {
        let sender = self.platform.sender().await?;
        let known = self.messages.current.get(place).cloned();
        let can_edit = match &piece.durable {
            Some(_) => sender.as_ref().is_some_and(DraftSender::can_edit),
            None => self.platform.setup.can_edit,
        };
        let can_go_on = |message: &DraftMessage| match message.ids.len() {
            0 => sender.as_ref().is_some_and(DraftSender::is_idempotent),
            ids => ids == 1,
        };
        if !can_edit
            || piece.reply.has_attachment()
            || known.as_ref().is_some_and(|message| !piece.fits(message) || !can_go_on(message))
        {
            self.is_stopped = true;
            return Ok(Updated::Wholly);
        }
        let is_new = known.is_none();
        let message = known.unwrap_or_else(|| new_message(&piece, sender.as_ref()));
        if let (Some((_, to)), Some(sender)) = (&piece.durable, &sender)
            && let Some(wait) = sender.wait(to, is_new).await?
        {
            self.pause_for(wait.max(self.interval()).max(SHORTEST_WAIT));
            return Ok(Updated::Partly);
        }
        // With the id stored first, a later attempt can ask the platform what became of the post.
        if is_new && message.is_senders {
            self.messages.current.push(message.clone());
            self.unposted = Some(message.send_id.clone());
            self.save().await;
        }
        self.platform.confirm_claim().await;
        self.unposted = None;
        self.begin_request(message, piece, is_new, sender);
        Ok(if self.finish_request().await { Updated::Partly } else { Updated::Wholly })
    }

    pub(super) fn begin_request(
        &mut self,
        message: DraftMessage,
        piece: Piece,
        is_new: bool,
        sender: Option<DraftSender>,
    ) {
        self.shown.remove(&message.send_id);
        let call = SyncFuture::new(self.platform.show(&message, piece.clone(), sender));
        self.request = Some(Request { message, piece, is_new, call });
    }

    /// Tells `onError` of a hook that failed on a draft.
    pub(in crate::reply) async fn hook_failed(
        &mut self,
        error: &Error,
        info: &ChannelDeliveryInfo,
    ) {
        self.rest();
        log_secondary("onError", self.platform.host.on_error(error, info).await);
    }
}

fn time_to_read(bytes: usize) -> Duration {
    Duration::from_millis((1 + bytes / BYTES_FOR_EACH_MS) as u64)
}

fn new_message(piece: &Piece, sender: Option<&DraftSender>) -> DraftMessage {
    let target = piece.durable.as_ref().map(|(_, to)| to).or(piece.info.target.as_ref());
    DraftMessage {
        send_id: uuid::Uuid::new_v4().to_string(),
        ids: Vec::new(),
        target: target.cloned(),
        is_senders: piece.durable.is_some(),
        wait_ms: None,
        outbox: sender.zip(target).and_then(|(sender, target)| sender.removal_lane(target)),
    }
}
