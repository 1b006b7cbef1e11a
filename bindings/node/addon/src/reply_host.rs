//! Asks JavaScript to call the agent, delivery and typing hooks of a dispatch.

use std::time::Duration;

use turnkit::{
    Error, Result, SendError,
    host::{
        ContextRoute, DurableReply, Partial, Prefix, Reply, ReplyHost, ReplySetup, Rewrite,
        no_agent,
    },
    types::{
        ChannelDeliveryInfo, ChannelDeliveryResult, ReplyKind, ResponsePrefixContext, SkipReason,
    },
};

use crate::{
    bridge::{call, notify},
    protocol::*,
    thrown::Thrown,
};

pub struct JsReplies {
    hooks: ReplyHooks,
}

impl JsReplies {
    pub fn open(given: DispatchSetup) -> (Self, ReplySetup) {
        let setup = ReplySetup {
            chat_type: given.chat_type,
            dispatcher_options: given.dispatcher_options,
            reply_options: given.reply_options,
            typing: given.reply_pipeline.typing,
            chunk: given.delivery.chunk,
            stream: given.delivery.stream,
            can_edit: given.hooks.edit,
            can_remove: given.hooks.remove,
            configured_prefix: given.configured_prefix,
            own_dispatcher: given.own_dispatcher,
        };
        (Self { hooks: given.hooks }, setup)
    }
}

impl From<&Reply> for ReplyRef {
    fn from(reply: &Reply) -> Self {
        Self { handle: reply.handle, text: reply.payload.text.clone(), text_only: reply.text_only }
    }
}

impl From<HeldReply> for Reply {
    fn from(HeldReply { handle, reply, other_keys }: HeldReply) -> Self {
        Self { handle, other_keys, ..reply.into() }
    }
}

impl ReplyHost for JsReplies {
    async fn run_agent(&self, prefix: &Prefix, muted: bool) -> Result<Vec<Reply>> {
        if !self.hooks.agent {
            return Err(no_agent());
        }
        let (prefix, prefix_context) = (prefix.template.clone(), prefix.context.clone());
        let finals: Vec<HeldReply> = call("", RunAgent { prefix, prefix_context, muted }).await?;
        Ok(finals.into_iter().map(Reply::from).collect())
    }

    fn make_room(&self, count: usize) {
        notify(MakeRoom { count: count as u64 });
    }

    async fn next_reply(&self) -> Result<Option<(ReplyKind, Reply)>> {
        if !self.hooks.agent {
            return Ok(None);
        }
        let next: Option<QueuedReply> = call("", NextReply {}).await?;
        Ok(next.map(|QueuedReply { kind, handle, reply }| (kind, Reply { handle, ..reply.into() })))
    }

    async fn partial(&self, newer_than: u64) -> Result<Partial> {
        let PartialAnswer { version, text, replies_before } =
            call("", AwaitPartial { newer_than }).await?;
        Ok(Partial { version, text, replies_before })
    }

    async fn remembered(&self) -> Result<Option<serde_json::Value>> {
        call("remember", ReadRemembered {}).await
    }

    async fn prefix_context(&self) -> Result<ResponsePrefixContext> {
        call("responsePrefixContext", ReadPrefixContext {}).await
    }

    async fn rewrite(
        &self,
        step: Rewrite,
        given: Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<Option<Reply>> {
        let is_present = match step {
            Rewrite::Transform => self.hooks.transform_reply_payload,
            Rewrite::BeforeDeliver => self.hooks.before_deliver,
            Rewrite::Prepare => self.hooks.prepare_payload,
        };
        if !is_present {
            return Ok(Some(given));
        }
        let (reply, info) = (ReplyRef::from(&given), info.clone());
        let message: ReplyMessage = match step {
            Rewrite::Transform => TransformReplyPayload { reply, info }.into(),
            Rewrite::BeforeDeliver => BeforeDeliver { reply, info }.into(),
            Rewrite::Prepare => PreparePayload { reply, info }.into(),
        };
        let rewritten: Option<HeldReply> = call("", message).await?;
        Ok(rewritten.map(Reply::from))
    }

    async fn on_skip(&self, reply: &Reply, kind: ReplyKind, reason: SkipReason) -> Result<()> {
        call("", OnSkip { reply: reply.into(), kind, reason }).await
    }

    async fn on_heartbeat_strip(&self) -> Result<()> {
        call("", OnHeartbeatStrip {}).await
    }

    async fn deliver(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<ChannelDeliveryResult> {
        let result: Option<_> =
            call("", Deliver { reply: reply.into(), info: info.clone() }).await?;
        Ok(result.unwrap_or_default())
    }

    async fn edit(&self, id: &str, reply: &Reply, info: &ChannelDeliveryInfo) -> Result<()> {
        call("", EditDraft { message_id: id.to_owned(), reply: reply.into(), info: info.clone() })
            .await
    }

    async fn remove(&self, id: &str, info: &ChannelDeliveryInfo) -> Result<()> {
        call("", RemoveDraft { message_id: id.to_owned(), info: info.clone() }).await
    }

    fn refusal(error: &Error) -> Option<&SendError> {
        // A registered sender's error has been through the outbox's own decoding.
        error
            .downcast_ref::<Thrown>()
            .map_or_else(|| error.downcast_ref(), |it| it.refusal.as_ref())
    }

    fn may_be_durable(&self) -> bool {
        self.hooks.durable
    }

    async fn durable(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<Option<DurableReply>> {
        if !self.hooks.durable {
            return Ok(None);
        }
        let answer: Option<DurableAnswer> =
            call("delivery", AskDurable { reply: reply.into(), info: info.clone() }).await?;
        Ok(answer.map(|DurableAnswer { durable, payload, ctx }| DurableReply {
            options: durable,
            payload,
            context: ContextRoute::of(&ctx),
        }))
    }

    fn note_stored(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
        result: &ChannelDeliveryResult,
    ) {
        notify(NoteStored { reply: reply.into(), info: info.clone(), result: result.clone() });
    }

    async fn on_delivered(
        &self,
        _: &Reply,
        _: &ChannelDeliveryInfo,
        _: &ChannelDeliveryResult,
    ) -> Result<()> {
        if !self.hooks.on_delivered {
            return Ok(());
        }
        // JavaScript still holds the three values of the delivery that has just ended.
        call("", OnDelivered {}).await
    }

    async fn on_error(&self, error: &Error, info: &ChannelDeliveryInfo) -> Result<()> {
        call("", OnError { error: error.into(), info: info.clone() }).await
    }

    async fn reply_started(&self) -> Result<()> {
        call("", AwaitReplyStart {}).await
    }

    async fn start_typing(&self) -> Result<()> {
        call("", StartTyping {}).await
    }

    async fn stop_typing(&self) -> Result<()> {
        call("", StopTyping {}).await
    }

    async fn sleep(&self, duration: Duration) -> Result<()> {
        // A longer timeout would overflow in Node, and fire at once.
        let ms = duration.as_millis().min(i32::MAX as u128) as u64;
        call("", Sleep { ms }).await
    }
}
