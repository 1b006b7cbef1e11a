//! Posts, edits and removes the messages of a draft, through the delivery or the registered sender.

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    durable::{Attempt, DraftSender, OutboxRoute},
    error::Result,
    reply::{Conversation, Reply, ReplyHost, ReplySetup},
    store::queue::DraftMessage,
    types::{ChannelDeliveryInfo, ChannelDeliveryResult, DeliveryTarget, ReplyKind},
};

/// One piece of a draft or of a final reply.
#[derive(Clone)]
pub(in crate::reply) struct Piece {
    pub reply: Reply,
    pub info: ChannelDeliveryInfo,
    /// The payload and the target that the registered sender gets, if the piece is durable.
    pub durable: Option<(Value, DeliveryTarget)>,
}

impl Piece {
    /// Asks the delivery whether it is durable. The account must have a sender.
    pub(in crate::reply) async fn new(
        host: &impl ReplyHost,
        reply: Reply,
        info: ChannelDeliveryInfo,
    ) -> Result<Self> {
        let may_be_stored = reply.payload.sensitive_media != Some(true);
        let durable = if may_be_stored { host.durable(&reply, &info).await? } else { None };
        let durable =
            durable.and_then(|it| it.target(info.target.as_ref()).map(|to| (it.payload, to)));
        Ok(Self { reply, info, durable })
    }

    pub(super) fn looks_like(&self, other: &Self) -> bool {
        match (&self.durable, &other.durable) {
            (Some((payload, _)), Some((other, _))) => payload == other,
            _ => self.reply.has_same_content(&other.reply),
        }
    }

    /// Whether the message went the way that this piece would.
    pub(super) fn fits(&self, message: &DraftMessage) -> bool {
        match (&self.durable, &message.target) {
            (Some((_, target)), Some(posted)) => {
                message.is_senders && target.to == posted.to && target.thread_id == posted.thread_id
            }
            (durable, _) => durable.is_none() && !message.is_senders,
        }
    }
}

pub(super) struct Platform<'a, H> {
    pub host: &'a H,
    pub setup: &'a ReplySetup,
    pub attempt: Option<&'a Attempt>,
    pub outbox: Option<&'a OutboxRoute<'a>>,
    pub conversation: Option<Conversation<'a>>,
}

pub(super) type Call<'a> = BoxFuture<'a, Result<ChannelDeliveryResult>>;

pub(in crate::reply) fn draft_info(target: Option<DeliveryTarget>) -> ChannelDeliveryInfo {
    let mut info = ChannelDeliveryInfo::new(ReplyKind::Final).with_draft(true);
    info.target = target;
    info
}

impl<'a, H: ReplyHost> Platform<'a, H> {
    pub(super) async fn sender(&self) -> Result<Option<DraftSender>> {
        match self.outbox {
            Some(outbox) => outbox.draft_sender().await,
            None => Ok(None),
        }
    }

    /// Waits until it is certain that no other replica runs the event.
    pub(super) async fn confirm_claim(&self) {
        if let Some(attempt) = self.attempt {
            attempt.before_draft_request().await;
        }
    }

    /// Posts `piece` as `message`, or edits it in if the message has an id.
    pub(super) fn show(
        &self,
        message: &DraftMessage,
        Piece { reply, info, durable }: Piece,
        sender: Option<DraftSender>,
    ) -> Call<'a> {
        let (host, send_id) = (self.host, message.send_id.clone());
        let id = message.editable_id().map(str::to_owned);
        let edited = |id| ChannelDeliveryResult::default().with_message_ids(vec![id]);
        if let Some(((payload, target), sender)) = durable.zip(sender) {
            return Box::pin(async move {
                let Some(id) = id else {
                    let receipt = sender.post(&send_id, payload, target, info.piece).await?;
                    return Ok(ChannelDeliveryResult::default().with_receipt(receipt));
                };
                sender.edit(id.clone(), payload, target, info.piece).await.map(|()| edited(id))
            });
        }
        let sending = self.conversation.as_ref().map(|it| it.begin_send(reply.text()));
        Box::pin(async move {
            let result = match id {
                Some(id) => host.edit(&id, &reply, &info).await.map(|()| edited(id))?,
                None => host.deliver(&reply, &info).await?,
            };
            if let Some(sending) = sending {
                sending.arrived(&message_ids(&result), None);
            }
            Ok(result)
        })
    }

    /// Gives `None` if nothing here can remove the message.
    pub(super) async fn removal(&self, message: &DraftMessage) -> Result<Option<Call<'a>>> {
        let (host, Some(id)) = (self.host, message.ids.last().cloned()) else { return Ok(None) };
        let removed = |()| ChannelDeliveryResult::default();
        if !message.is_senders && self.setup.can_remove {
            let info = draft_info(message.target.clone());
            return Ok(Some(Box::pin(async move { host.remove(&id, &info).await.map(removed) })));
        }
        let sender = self.sender().await?.filter(DraftSender::can_remove);
        let Some((sender, target)) = sender.zip(message.target.clone()) else { return Ok(None) };
        if sender.wait(&target, false).await?.is_some() {
            return Ok(None);
        }
        Ok(Some(Box::pin(async move { sender.remove(id, target).await.map(removed) })))
    }
}

pub(super) fn message_ids(result: &ChannelDeliveryResult) -> Vec<String> {
    let of_receipt = || Some(result.receipt.as_ref()?.platform_message_ids.clone());
    result.message_ids.clone().filter(|ids| !ids.is_empty()).or_else(of_receipt).unwrap_or_default()
}
