//! Hands replies to the plugin's `deliver`, one piece at a time.

use tokio::time::{Instant, timeout_at};

use super::{
    Conversation, Draft, Reply, ReplyHost, ReplySetup, Rewrite, draft::Piece, echo::Sending,
    retry_window::RetryWindow,
};
use crate::{
    durable::{Attempt, OutboxRoute},
    error::{Error, Result, log_secondary},
    transcript::AnswerNotes,
    types::{
        ChannelDeliveryInfo, ChannelDeliveryResult, ChunkOptions, DeliveryTarget, ErrorCode,
        MessageReceipt, ReplyCounts, ReplyKind, ReplyPayload,
    },
};

/// What went out in one turn.
#[derive(Default)]
pub struct Deliveries {
    /// The pieces that the platform took.
    pub sent: u64,
    /// Of those, the ones that went through the outbox.
    pub stored: u64,
    /// The pieces that failed.
    pub failed: u64,
    /// The agent chose to say nothing, with a silent token.
    pub silenced: bool,
    /// The ids that `deliver` returned.
    pub message_ids: Vec<String>,
    /// The receipts that `deliver` returned.
    pub receipts: Vec<MessageReceipt>,
}

pub(crate) struct Deliverer<'a, H> {
    pub(super) host: &'a H,
    pub(super) chunk: Option<&'a ChunkOptions>,
    /// A host's own dispatcher does not say which final is its last.
    pub(super) finals_come_singly: bool,
    pub(super) target: Option<DeliveryTarget>,
    /// Replies are counted, but no delivery hook is called.
    pub(super) muted: bool,
    /// The outbox has taken some of the replies.
    pub(super) has_stored: bool,
    pub(super) deliveries: &'a mut Deliveries,
    pub(super) counts: ReplyCounts,
    pub(super) failed_counts: ReplyCounts,
    pub(super) turn: TurnParts<'a>,
    pub draft: Draft<'a, H>,
}

/// What a turn lends to the delivery of its replies.
#[derive(Clone, Default)]
pub(crate) struct TurnParts<'a> {
    /// Present under an inbox.
    pub attempt: Option<&'a Attempt>,
    /// Absent outside a turn.
    pub outbox: Option<&'a OutboxRoute<'a>>,
    /// Where replies are remembered, to know their echoes. Absent if nothing names the conversation.
    pub conversation: Option<Conversation<'a>>,
    /// Present if the replies go into a transcript.
    pub answer: Option<&'a AnswerNotes>,
}

pub(super) fn zero_counts() -> ReplyCounts {
    ReplyCounts::new(0u64, 0u64, 0u64)
}

fn count(counts: &mut ReplyCounts, kind: ReplyKind) {
    match kind {
        ReplyKind::Tool => counts.tool += 1,
        ReplyKind::Block => counts.block += 1,
        ReplyKind::Final => counts.final_ += 1,
    }
}

impl<'a, H: ReplyHost> Deliverer<'a, H> {
    pub fn new(
        host: &'a H,
        setup: &'a ReplySetup,
        target: Option<DeliveryTarget>,
        muted: bool,
        deliveries: &'a mut Deliveries,
        turn: TurnParts<'a>,
    ) -> Result<Self> {
        let chunk = setup.chunk.as_ref();
        if chunk.is_some_and(|chunk| chunk.limit == 0) {
            return Err(Error::invalid("delivery.chunk.limit", "must be at least 1"));
        }
        let (counts, failed_counts) = (zero_counts(), zero_counts());
        let draft = Draft::new(host, setup, target.as_ref(), turn.clone());
        Ok(Self {
            host,
            chunk,
            finals_come_singly: setup.own_dispatcher,
            target,
            muted,
            deliveries,
            counts,
            failed_counts,
            has_stored: false,
            draft,
            turn,
        })
    }

    pub(super) fn info(&self, kind: ReplyKind) -> ChannelDeliveryInfo {
        let mut info = ChannelDeliveryInfo::new(kind);
        info.target = self.target.clone();
        info
    }

    pub(super) fn follow_draft_into_thread(&mut self) {
        if let (Some(target), Some(thread_id)) = (&mut self.target, self.draft.thread_id()) {
            target.thread_id = Some(thread_id.clone());
        }
    }

    pub(super) fn piece_info(&self, kind: ReplyKind, piece: &Reply) -> ChannelDeliveryInfo {
        let mut info = self.info(kind);
        info.piece.clone_from(&piece.piece);
        info
    }

    /// Delivers replies in order. A turn's finals come as one batch.
    pub(super) async fn send(&mut self, kind: ReplyKind, replies: Vec<Reply>) {
        if !replies.is_empty() && self.draft.is_in_use() {
            Box::pin(self.draft.finish_before_reply()).await;
            self.follow_draft_into_thread();
        }
        let outbox = self.turn.outbox.filter(|_| kind == ReplyKind::Final && !self.muted);
        if let Some(outbox) = outbox.filter(|outbox| outbox.has_sender()) {
            return Box::pin(self.send_finals(outbox, replies)).await;
        }
        for reply in replies {
            if self.muted {
                count(&mut self.counts, kind);
                continue;
            }
            match self.pieces(&self.info(kind), reply).await {
                Ok(pieces) => {
                    for piece in &pieces {
                        if let Some(outbox) = outbox {
                            self.check_for_lack_of_sender(outbox, piece).await;
                        }
                        self.deliver(kind, piece).await;
                    }
                }
                Err(error) => self.fail(self.info(kind), &error).await,
            }
        }
    }

    /// Delivers a text of the kernel's own as a final reply, with no prefix.
    pub(crate) async fn send_notice(&mut self, text: String, deadline: Instant) -> Result<()> {
        let sending = self.send(ReplyKind::Final, vec![ReplyPayload::from(text).into()]);
        if timeout_at(deadline, sending).await.is_ok() || self.has_stored {
            return Ok(());
        }
        let info = self.info(ReplyKind::Final);
        let cause = "the failure reply was not delivered in time";
        self.host.on_error(&Error::new(ErrorCode::SendUnknown, cause), &info).await
    }

    /// A copy of `reply` for the transcript, if it belongs there.
    pub(super) fn copy_for_transcript(
        &self,
        info: &ChannelDeliveryInfo,
        reply: &Reply,
    ) -> Option<Box<ReplyPayload>> {
        let is_part = info.kind != ReplyKind::Tool && info.draft != Some(true);
        (is_part && self.turn.answer.is_some()).then(|| Box::new(reply.payload.clone()))
    }

    /// Splitting comes after `preparePayload`, so that the limit holds for what is really sent.
    pub(super) async fn pieces(
        &self,
        info: &ChannelDeliveryInfo,
        mut reply: Reply,
    ) -> Result<Vec<Reply>> {
        let said = reply.said.take();
        let Some(reply) = self.host.rewrite(Rewrite::Prepare, reply, info).await? else {
            return Ok(Vec::new());
        };
        if let (Some(answer), Some(said)) = (self.turn.answer, said) {
            answer.add(&said);
        }
        match self.chunk {
            Some(options) => reply.split(options),
            None => Ok(vec![reply]),
        }
    }

    /// Later pieces wait behind one that is to be tried again, so that they keep their order.
    pub(super) async fn deliver(&mut self, kind: ReplyKind, piece: &Reply) {
        let info = self.piece_info(kind, piece);
        self.draft.wait_as_asked().await;
        if kind == ReplyKind::Final && self.draft.has_messages() {
            let whole = Piece { reply: piece.clone(), info: info.clone(), durable: None };
            if let Some((result, _delivering)) = self.draft.replace(whole).await {
                self.host.note_stored(piece, &info, &result);
                return self.delivered(piece, &info, result, None).await;
            }
        }
        let mut retry_window = RetryWindow::new();
        loop {
            let delivering = match self.turn.attempt {
                None => None,
                Some(attempt) => Some(attempt.begin_delivery().await),
            };
            let sending = self.begin_send(piece);
            let error = match self.host.deliver(piece, &info).await {
                Ok(result) => return self.delivered(piece, &info, result, sending).await,
                Err(error) => error,
            };
            drop(sending);
            if retry_window.allows::<H>(&error).is_none() {
                return self.fail(info, &error).await;
            }
            // Nothing is on its way now, so an interrupt need not wait.
            drop(delivering);
            retry_window.wait(self.host, &error).await;
        }
    }

    pub(super) fn begin_send(&self, piece: &Reply) -> Option<Sending<'a>> {
        self.turn.conversation.as_ref().map(|conversation| conversation.begin_send(piece.text()))
    }

    pub(super) async fn delivered(
        &mut self,
        piece: &Reply,
        info: &ChannelDeliveryInfo,
        result: ChannelDeliveryResult,
        sending: Option<Sending<'_>>,
    ) {
        if let Some(sending) = sending {
            sending.arrived(result.message_ids.as_deref().unwrap_or(&[]), result.receipt.as_ref());
        }
        count(&mut self.counts, info.kind);
        self.deliveries.sent += 1;
        self.deliveries.message_ids.extend(result.message_ids.iter().flatten().cloned());
        self.deliveries.receipts.extend(result.receipt.clone());
        if let (Some(target), Some(thread_id)) = (&mut self.target, &result.thread_id) {
            target.thread_id = Some(thread_id.clone());
        }
        // The reply is out, whatever this hook does.
        log_secondary("onDelivered", self.host.on_delivered(piece, info, &result).await);
    }

    pub(super) async fn fail(&mut self, info: ChannelDeliveryInfo, error: &Error) {
        count(&mut self.failed_counts, info.kind);
        self.deliveries.failed += 1;
        self.turn.attempt.inspect(|attempt| attempt.delivery_failed(error));
        if !self.muted {
            log_secondary("onError", self.host.on_error(error, &info).await);
        }
    }
}
