//! Posts, edits and removes the bot's messages.

use reqwest::StatusCode;
use ruma_common::{OwnedEventId, OwnedRoomId};
use turnkit::{BoxError, Delivery, HookResult, OutboundSender, SendError, types::*};
use turnkit_channel::reply_markdown;
use uuid::Uuid;

use crate::{
    client::{ApiError, Client},
    content,
};

#[derive(Clone)]
pub(crate) struct Sender(pub Client);

impl Sender {
    /// The way out for what is not stored, such as a block.
    pub fn delivery(&self) -> Delivery {
        let [posting, editing, removing] = [self, self, self].map(Clone::clone);
        Delivery::new(move |reply, info| {
            let sender = posting.clone();
            async move {
                let ids = sender.send(reply, one_attempt(info)?).await?.platform_message_ids;
                Ok(ChannelDeliveryResult::default().with_message_ids(ids))
            }
        })
        .with_edit(move |id, reply, info| {
            let sender = editing.clone();
            async move { sender.edit(id, reply, one_attempt(info)?).await }
        })
        .with_remove(move |id, info| {
            let sender = removing.clone();
            async move { sender.remove(id, one_attempt(info)?).await }
        })
    }
}

impl OutboundSender for Sender {
    async fn send(&self, reply: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        let target = &info.target;
        let thread = match &target.thread_id {
            Some(ThreadId::String(root)) => Some(event_id(root)?),
            Some(_) => return Err(SendError::permanent("a thread's id must be an event id").into()),
            None => None,
        };
        // The agent may have made this id up, which is no reason to lose its answer.
        let reply_to = reply.reply_to_id.as_ref().or(target.reply_to_id.as_ref());
        let reply_to = reply_to.and_then(|id| event_id(id).ok());
        let content = content::message(&reply_markdown(&reply), thread, reply_to);
        let id = self.0.send(&room(target)?, &info.id, &content).await.map_err(for_outbox)?;
        Ok(MessageReceipt::new([id.into()]))
    }

    async fn edit(&self, message_id: String, reply: ReplyPayload, info: SendInfo) -> HookResult {
        let content = content::edit(&reply_markdown(&reply), event_id(&message_id)?);
        self.0.send(&room(&info.target)?, &info.id, &content).await.map(drop).map_err(for_outbox)
    }

    async fn remove(&self, message_id: String, info: SendInfo) -> HookResult {
        match self.0.redact(&room(&info.target)?, &info.id, &event_id(&message_id)?).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(()),
            removed => removed.map_err(for_outbox),
        }
    }
}

/// Nothing repeats a direct delivery that is in doubt, so any transaction id will do.
fn one_attempt(info: ChannelDeliveryInfo) -> HookResult<SendInfo> {
    Ok(SendInfo::new(Uuid::new_v4().to_string(), "", info.target.ok_or("the reply has no room")?))
}

fn room(target: &DeliveryTarget) -> Result<OwnedRoomId, SendError> {
    let to = &*target.to;
    to.try_into().map_err(|_| SendError::permanent(format!("{to:?} is no room id, as `!…` is")))
}

fn event_id(id: &str) -> Result<OwnedEventId, SendError> {
    id.try_into().map_err(|_| SendError::permanent(format!("{id:?} is no event id, as `$…` is")))
}

/// Only a failure that certainly posted nothing is a `SendError`.
fn for_outbox(error: ApiError) -> BoxError {
    let (wait, may_pass) = (error.retry_after(), error.may_pass());
    let refusal = match error.status() {
        Some(StatusCode::TOO_MANY_REQUESTS) => {
            SendError::new(error).with_scope(SendErrorScope::Account)
        }
        Some(status) if status.is_server_error() => return error.into(),
        None if !matches!(error, ApiError::Unreachable(_)) => return error.into(),
        _ if may_pass => SendError::new(error),
        _ => SendError::permanent(error),
    };
    wait.into_iter().fold(refusal, SendError::with_retry_after).into()
}
