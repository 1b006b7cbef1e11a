//! Hands a turn's durable finals to the outbox, and reports them as deliveries.

use super::{Deliverer, Reply, ReplyHost, draft::Piece};
use crate::{
    durable::{OutboxRoute, StoredReply, millis},
    error::Result,
    types::{ChannelDeliveryResult, DeliveryTarget, MessageReceipt, ReplyKind::Final},
};

impl<H: ReplyHost> Deliverer<'_, H> {
    /// Durable pieces are stored together, as far as no direct one comes between them.
    pub(super) async fn send_finals(&mut self, outbox: &OutboxRoute<'_>, replies: Vec<Reply>) {
        let mut pieces = Vec::new();
        for reply in replies {
            if let Err(error) = self.sort(reply, &mut pieces).await {
                self.fail(self.info(Final), &error).await;
            }
        }
        let mut run = Vec::new();
        for piece in pieces {
            if piece.durable.is_some() {
                run.push(piece);
            } else {
                self.store(outbox, std::mem::take(&mut run), false).await;
                self.deliver(Final, &piece.reply).await;
            }
        }
        self.store(outbox, run, !self.finals_come_singly).await;
    }

    /// A reply that was meant to be stored goes to `deliver` instead, which the host should know.
    pub(super) async fn check_for_lack_of_sender(&self, outbox: &OutboxRoute<'_>, piece: &Reply) {
        if self.host.may_be_durable()
            && !outbox.is_known_to_lack_sender()
            && let Ok(Some(_)) = self.host.durable(piece, &self.piece_info(Final, piece)).await
        {
            outbox.report_no_sender();
        }
    }

    async fn sort(&self, reply: Reply, sorted: &mut Vec<Piece>) -> Result<()> {
        for reply in self.pieces(&self.info(Final), reply).await? {
            let info = self.piece_info(Final, &reply);
            sorted.push(Piece::new(self.host, reply, info).await?);
        }
        Ok(())
    }

    async fn store(&mut self, outbox: &OutboxRoute<'_>, run: Vec<Piece>, is_last: bool) {
        if run.is_empty() {
            return;
        }
        let draft_before = self.draft.messages().clone();
        let (mut pieces, mut stored) = (Vec::new(), Vec::new());
        for piece in run {
            let replaces = self.draft.hand_over(&piece);
            let Some((payload, target)) = piece.durable else { continue };
            pieces.push((piece.reply, target.clone()));
            let wait_ms = self.draft.refusal_left().map_or(0, millis);
            stored.push(StoredReply {
                transcript: None,
                payload,
                target,
                piece: piece.info.piece,
                replaces,
                wait_ms,
            });
        }
        if is_last {
            self.draft.retire_from(0);
        }
        let has_draft = !draft_before.is_empty();
        let draft = Some(self.draft.messages()).filter(|_| has_draft);
        let mut sends = outbox.store(stored, draft, self.turn.attempt, is_last).await;
        self.has_stored |= sends.is_ok();
        if sends.is_err() {
            *self.draft.messages() = draft_before;
        }
        for (piece, target) in pieces {
            let sent = match &mut sends {
                Ok(sends) => sends.next().await,
                Err(error) => Err(error.clone()),
            };
            match sent {
                Ok(receipt) => self.sent(&piece, target, receipt).await,
                Err(error) => self.fail(self.piece_info(Final, &piece), &error).await,
            }
        }
        if let (Ok(sends), true) = (&mut sends, has_draft) {
            sends.removals_ended().await;
        }
    }

    async fn sent(
        &mut self,
        piece: &Reply,
        target: DeliveryTarget,
        receipt: Option<MessageReceipt>,
    ) {
        let mut result = ChannelDeliveryResult::default().with_visible_reply_sent(true);
        result.message_ids = receipt.as_ref().map(|it| it.platform_message_ids.clone());
        result.receipt = receipt;
        let info = self.piece_info(Final, piece).with_target(target);
        self.deliveries.stored += 1;
        self.host.note_stored(piece, &info, &result);
        // Another replica may have sent it.
        self.delivered(piece, &info, result, self.begin_send(piece)).await;
    }
}
