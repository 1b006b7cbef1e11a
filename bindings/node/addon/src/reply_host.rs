//! Asks JavaScript to call the agent, delivery and typing hooks of a dispatch.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use turnkit::{
    Error, Result, SendError,
    host::{DurableReply, Prefix, Reply, ReplyHost, ReplySetup, Rewrite, no_agent},
    types::{
        ChannelDeliveryInfo, ChannelDeliveryResult, ReplyKind, ResponsePrefixContext, SkipReason,
    },
};

use crate::{
    bridge::{ask, call, notify},
    decode::decode,
    thrown::{Thrown, WireError},
};

/// Which optional hooks a dispatch has, so that absent ones cost no crossing.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplyHooks {
    agent: bool,
    transform_reply_payload: bool,
    before_deliver: bool,
    prepare_payload: bool,
    durable: bool,
    on_delivered: bool,
}

/// Decodes each part on its own, so that an error has the path that the plugin knows.
pub fn decode_setup(json: &str) -> Result<ReplySetup> {
    let parts: HashMap<String, Box<RawValue>> = decode("", json)?;
    let part = |name: &str| parts.get(name).map_or("null", |json| json.get());
    Ok(ReplySetup {
        chat_type: decode("ctx.ChatType", part("chatType"))?,
        dispatcher_options: decode("dispatcherOptions", part("dispatcherOptions"))?,
        reply_options: decode("replyOptions", part("replyOptions"))?,
        typing: decode("replyPipeline.typing", part("typing"))?,
        chunk: decode("delivery.chunk", part("chunk"))?,
        configured_prefix: part("configuredPrefix") == "true",
        own_dispatcher: part("ownDispatcher") == "true",
    })
}

pub struct JsReplies {
    hooks: ReplyHooks,
}

/// A reply as JavaScript needs it: its own payload's handle, and what the kernel made of that.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WireReply<'a> {
    handle: u32,
    text: &'a Option<String>,
    text_only: bool,
}

fn wire(reply: &Reply) -> WireReply<'_> {
    WireReply { handle: reply.handle, text: &reply.payload.text, text_only: reply.text_only }
}

impl JsReplies {
    pub fn new(hooks: ReplyHooks) -> Self {
        Self { hooks }
    }
}

impl ReplyHost for JsReplies {
    async fn run_agent(&self, prefix: &Prefix, muted: bool) -> Result<Vec<Reply>> {
        if !self.hooks.agent {
            return Err(no_agent());
        }
        call("agent", "reply", (prefix, muted)).await
    }

    async fn next_reply(&self) -> Result<Option<(ReplyKind, Reply)>> {
        if !self.hooks.agent {
            return Ok(None);
        }
        ask("nextReply", "reply").await
    }

    async fn prefix_context(&self) -> Result<ResponsePrefixContext> {
        ask("prefixContext", "responsePrefixContext").await
    }

    async fn rewrite(
        &self,
        step: Rewrite,
        reply: Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<Option<Reply>> {
        let (hook, is_present) = match step {
            Rewrite::Transform => ("transformReplyPayload", self.hooks.transform_reply_payload),
            Rewrite::BeforeDeliver => ("beforeDeliver", self.hooks.before_deliver),
            Rewrite::Prepare => ("preparePayload", self.hooks.prepare_payload),
        };
        if !is_present {
            return Ok(Some(reply));
        }
        call(hook, "reply", (wire(&reply), info)).await
    }

    async fn on_skip(&self, reply: &Reply, kind: ReplyKind, reason: SkipReason) -> Result<()> {
        call("onSkip", "", (wire(reply), kind, reason)).await
    }

    async fn on_heartbeat_strip(&self) -> Result<()> {
        ask("onHeartbeatStrip", "").await
    }

    async fn deliver(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<ChannelDeliveryResult> {
        let result: Option<_> = call("deliver", "", (wire(reply), info)).await?;
        Ok(result.unwrap_or_default())
    }

    fn refusal(error: &Error) -> Option<&SendError> {
        error.downcast_ref::<Thrown>()?.refusal.as_ref()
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
        call("durable", "delivery.durable", (wire(reply), info)).await
    }

    fn note_stored(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
        result: &ChannelDeliveryResult,
    ) {
        notify("stored", (wire(reply), info, result));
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
        ask("onDelivered", "").await
    }

    async fn on_error(&self, error: &Error, info: &ChannelDeliveryInfo) -> Result<()> {
        call("onError", "", (WireError::from(error), info)).await
    }

    async fn reply_started(&self) -> Result<()> {
        ask("replyStarted", "").await
    }

    async fn start_typing(&self) -> Result<()> {
        ask("startTyping", "").await
    }

    async fn stop_typing(&self) -> Result<()> {
        ask("stopTyping", "").await
    }

    async fn sleep(&self, duration: Duration) -> Result<()> {
        // A longer timeout would overflow in Node, and fire at once.
        let millis = duration.as_millis().min(i32::MAX as u128) as u32;
        call("sleep", "", millis).await
    }
}
