//! A platform whose messages can be edited and removed.

use std::{
    future::ready,
    sync::{Arc, Mutex},
};

use super::lock;
use crate::{
    Delivery, HookResult, OutboundSender, SendError,
    types::{
        ChannelDeliveryResult, MessageReceipt, ReplyPayload, SendInfo, SenderOptions, StreamOptions,
    },
};

/// A chat in which drafts can be posted, edited and removed. Clones share it.
///
/// It is an [`OutboundSender`] too, which ignores a second send with the same id.
#[derive(Clone, Default)]
pub struct EditablePlatform(Arc<Mutex<Chat>>);

#[derive(Default)]
struct Chat {
    /// The send's id and the text of each message. A removed one has no text.
    messages: Vec<(Option<String>, Option<String>)>,
    requests: Vec<String>,
}

impl EditablePlatform {
    /// An empty chat.
    pub fn new() -> Self {
        Self::default()
    }

    /// What to give to a turn. It streams with no least interval.
    pub fn delivery(&self) -> Delivery {
        let [poster, editor, remover] = [(); 3].map(|()| self.clone());
        let post = move |reply, _| {
            ready(Ok(
                ChannelDeliveryResult::default().with_message_ids(vec![poster.post(reply, None)])
            ))
        };
        Delivery::new(post)
            .with_edit(move |id, reply, _| ready(editor.change(&id, Some(reply))))
            .with_remove(move |id, _| ready(remover.change(&id, None)))
            .with_stream(StreamOptions::default().with_min_interval_ms(0u64))
    }

    /// What to register it with, as the sender of `channel`.
    pub fn sender_options(channel: impl Into<String>) -> SenderOptions {
        SenderOptions::new(channel).with_idempotent(true).with_can_edit(true).with_can_remove(true)
    }

    /// The text of each message that can be seen now, from the top.
    pub fn visible(&self) -> Vec<String> {
        lock(&self.0).messages.iter().filter_map(|(_, text)| text.clone()).collect()
    }

    /// Each request so far, such as `post 1: Hel`, `edit 1: Hello` and `remove 1`.
    pub fn requests(&self) -> Vec<String> {
        lock(&self.0).requests.clone()
    }

    fn post(&self, reply: ReplyPayload, send_id: Option<String>) -> String {
        let (chat, text) = (&mut *lock(&self.0), reply.text.unwrap_or_default());
        let earlier = chat.messages.iter().position(|(id, _)| id.is_some() && *id == send_id);
        let id = earlier.unwrap_or(chat.messages.len()) + 1;
        chat.requests.push(format!("post {id}: {text}"));
        if earlier.is_none() {
            chat.messages.push((send_id, Some(text)));
        }
        id.to_string()
    }

    fn change(&self, id: &str, reply: Option<ReplyPayload>) -> HookResult {
        let (chat, text) = (&mut *lock(&self.0), reply.map(|it| it.text.unwrap_or_default()));
        let place = id.parse::<usize>().ok().and_then(|id| id.checked_sub(1));
        let message = place.and_then(|place| chat.messages.get_mut(place));
        let Some((_, shown)) = message.filter(|(_, shown)| shown.is_some() || text.is_none())
        else {
            return Err(SendError::permanent(format!("there is no message {id}")).into());
        };
        chat.requests.push(match &text {
            Some(text) => format!("edit {id}: {text}"),
            None => format!("remove {id}"),
        });
        *shown = text;
        Ok(())
    }
}

impl OutboundSender for EditablePlatform {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        Ok(MessageReceipt::new(vec![self.post(payload, Some(info.id))]))
    }

    async fn edit(&self, message_id: String, payload: ReplyPayload, _: SendInfo) -> HookResult {
        self.change(&message_id, Some(payload))
    }

    async fn remove(&self, message_id: String, _: SendInfo) -> HookResult {
        self.change(&message_id, None)
    }
}
