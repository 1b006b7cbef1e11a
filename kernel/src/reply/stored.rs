//! Hands a turn's durable finals to the outbox, and reports them as deliveries.

use serde_json::Value;

use super::{Courier, Reply, ReplyHost};
use crate::{
    durable::OutboxRoute,
    error::Result,
    types::{ChannelDeliveryResult, DeliveryTarget, MessageReceipt, ReplyKind::Final},
};

/// The pieces of a turn's finals, by how they go out.
#[derive(Default)]
struct Finals {
    /// Direct pieces that come before the first durable one.
    before: Vec<Reply>,
    durable: Vec<Reply>,
    stored: Vec<(Value, DeliveryTarget)>,
    after: Vec<Reply>,
}

impl<H: ReplyHost> Courier<'_, H> {
    pub(super) async fn send_finals(&mut self, outbox: &OutboxRoute<'_>, replies: Vec<Reply>) {
        let mut finals = Finals::default();
        for reply in replies {
            if let Err(error) = self.sort(reply, &mut finals).await {
                self.fail(Final, &error).await;
            }
        }
        for piece in &finals.before {
            self.deliver(Final, piece).await;
        }
        if !finals.durable.is_empty() {
            let mut sends = outbox.store(&finals.stored, self.ticket).await;
            for (piece, (_, target)) in finals.durable.iter().zip(finals.stored) {
                let sent = match &mut sends {
                    Ok(sends) => sends.next().await,
                    Err(error) => Err(error.clone()),
                };
                match sent {
                    Ok(receipt) => self.sent(piece, target, receipt).await,
                    Err(error) => self.fail(Final, &error).await,
                }
            }
        }
        for piece in &finals.after {
            self.deliver(Final, piece).await;
        }
    }

    async fn sort(&self, reply: Reply, finals: &mut Finals) -> Result<()> {
        let info = self.info(Final);
        for piece in self.pieces(Final, reply).await? {
            let may_be_stored = piece.payload.sensitive_media != Some(true);
            let durable =
                if may_be_stored { self.host.durable(&piece, &info).await? } else { None };
            match durable.and_then(|it| it.target(info.target.as_ref()).map(|to| (it.payload, to)))
            {
                Some(stored) => {
                    finals.durable.push(piece);
                    finals.stored.push(stored);
                }
                None if finals.durable.is_empty() => finals.before.push(piece),
                None => finals.after.push(piece),
            }
        }
        Ok(())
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
        let info = self.info(Final).with_target(target);
        self.deliveries.stored += 1;
        self.host.note_stored(piece, &info, &result);
        self.delivered(piece, &info, result).await;
    }
}
