//! Hands a turn's durable finals to the outbox, and reports them as deliveries.

use serde_json::Value;

use super::{Courier, Reply, ReplyHost};
use crate::{
    durable::OutboxRoute,
    error::Result,
    types::{ChannelDeliveryResult, DeliveryTarget, MessageReceipt, ReplyKind::Final, ReplyPiece},
};

/// A piece's payload as it is stored, where it goes, and its place in its reply.
type Stored = (Value, DeliveryTarget, Option<ReplyPiece>);

impl<H: ReplyHost> Courier<'_, H> {
    /// Durable pieces are stored together, as far as no direct one comes between them.
    pub(super) async fn send_finals(&mut self, outbox: &OutboxRoute<'_>, replies: Vec<Reply>) {
        let mut pieces = Vec::new();
        for reply in replies {
            if let Err(error) = self.sort(reply, &mut pieces).await {
                self.fail(self.info(Final), &error).await;
            }
        }
        let mut run = Vec::new();
        for (piece, stored) in pieces {
            if let Some(stored) = stored {
                run.push((piece, stored));
            } else {
                self.store(outbox, std::mem::take(&mut run), false).await;
                self.deliver(Final, &piece).await;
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

    async fn sort(&self, reply: Reply, sorted: &mut Vec<(Reply, Option<Stored>)>) -> Result<()> {
        for piece in self.pieces(Final, reply).await? {
            let info = self.piece_info(Final, &piece);
            let may_be_stored = piece.payload.sensitive_media != Some(true);
            let durable =
                if may_be_stored { self.host.durable(&piece, &info).await? } else { None };
            let stored = durable.and_then(|it| {
                it.target(info.target.as_ref()).map(|to| (it.payload, to, info.piece))
            });
            sorted.push((piece, stored));
        }
        Ok(())
    }

    async fn store(&mut self, outbox: &OutboxRoute<'_>, run: Vec<(Reply, Stored)>, is_last: bool) {
        if run.is_empty() {
            return;
        }
        let (pieces, stored): (Vec<_>, Vec<_>) = run.into_iter().unzip();
        let mut sends = outbox.store(&stored, self.ticket, is_last).await;
        for (piece, (_, target, _)) in pieces.iter().zip(stored) {
            let sent = match &mut sends {
                Ok(sends) => sends.next().await,
                Err(error) => Err(error.clone()),
            };
            match sent {
                Ok(receipt) => self.sent(piece, target, receipt).await,
                Err(error) => self.fail(self.piece_info(Final, piece), &error).await,
            }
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
