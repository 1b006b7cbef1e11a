//! What the dispatcher asks of the language that a plugin is written in.

use std::time::Duration;

use super::{Prefix, Reply};
use crate::{
    durable::{DurableReply, SendError},
    error::Error,
    turn::Hook,
    types::{
        ChannelDeliveryInfo, ChannelDeliveryResult, ChunkOptions, DispatcherOptions, ReplyKind,
        ReplyOptions, ResponsePrefixContext, SkipReason, StreamOptions, TypingOptions,
    },
};

/// The data of one dispatch.
#[derive(Clone, Default)]
pub struct ReplySetup {
    /// The context's `ChatType`.
    pub chat_type: Option<String>,
    /// An explicit response prefix.
    pub dispatcher_options: DispatcherOptions,
    /// Whether replies are delivered at all.
    pub reply_options: ReplyOptions,
    /// The configuration's response prefix applies.
    pub configured_prefix: bool,
    /// Present if there is a typing indicator.
    pub typing: Option<TypingOptions>,
    /// Present if long text is to be split.
    pub chunk: Option<ChunkOptions>,
    /// Present if drafts are wanted.
    pub stream: Option<StreamOptions>,
    /// The delivery has an `edit`.
    pub can_edit: bool,
    /// The delivery has a `remove`.
    pub can_remove: bool,
    /// The host's own dispatcher stands in for the agent, and has dressed its replies already.
    pub own_dispatcher: bool,
}

/// The agent's answer so far.
#[derive(Clone, Default)]
pub struct Partial {
    /// Rises with each change, from 1.
    pub version: u64,
    /// All of it.
    pub text: String,
    /// How many blocks and tool results the agent had sent before it.
    pub replies_before: u64,
}

/// The plugin's chances to change a reply, in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Rewrite {
    /// `transformReplyPayload`, before the prefix.
    Transform,
    /// `beforeDeliver`, after the prefix.
    BeforeDeliver,
    /// `preparePayload`, before the text is split.
    Prepare,
}

/// Calls the agent, delivery and typing hooks of one dispatch. Several calls may be outstanding.
pub trait ReplyHost: Send + Sync {
    /// Runs the agent and gives its final replies. If `muted`, nothing that it does may show.
    fn run_agent(&self, prefix: &Prefix, muted: bool) -> impl Hook<Vec<Reply>>;
    /// Lets the agent hand over `count` more replies without waiting. At first it has room for none.
    fn make_room(&self, count: usize);
    /// The agent's next reply; `None` once the agent has ended and none is left.
    fn next_reply(&self) -> impl Hook<Option<(ReplyKind, Reply)>>;
    /// The newest partial answer, once its version is above `newer_than`. Dropping this loses nothing.
    fn partial(&self, newer_than: u64) -> impl Hook<Partial>;
    /// What the agent last gave to `remember`. It is asked once the agent has returned, and only
    /// if transcripts are on.
    fn remembered(&self) -> impl Hook<Option<serde_json::Value>>;
    /// The values of the prefix's placeholders as they are now.
    fn prefix_context(&self) -> impl Hook<ResponsePrefixContext>;

    /// Lets the plugin change a reply, or cancel it with `None`.
    fn rewrite(
        &self,
        step: Rewrite,
        reply: Reply,
        info: &ChannelDeliveryInfo,
    ) -> impl Hook<Option<Reply>>;
    /// Calls `onSkip`.
    fn on_skip(&self, reply: &Reply, kind: ReplyKind, reason: SkipReason) -> impl Hook<()>;
    /// Calls `onHeartbeatStrip`.
    fn on_heartbeat_strip(&self) -> impl Hook<()>;
    /// Calls `deliver`.
    fn deliver(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
    ) -> impl Hook<ChannelDeliveryResult>;
    /// Calls `edit`.
    fn edit(&self, message_id: &str, reply: &Reply, info: &ChannelDeliveryInfo) -> impl Hook<()>;
    /// Calls `remove`.
    fn remove(&self, message_id: &str, info: &ChannelDeliveryInfo) -> impl Hook<()>;
    /// The `SendError` behind an error of `deliver`, if that is what it threw.
    fn refusal(error: &Error) -> Option<&SendError> {
        error.downcast_ref()
    }
    /// Whether the delivery has a `durable`.
    fn may_be_durable(&self) -> bool;
    /// Asks the delivery's `durable` whether a piece of a final reply is to be stored.
    fn durable(&self, reply: &Reply, info: &ChannelDeliveryInfo)
    -> impl Hook<Option<DurableReply>>;
    /// Tells of a piece that went out through the outbox, for which `deliver` was not called.
    fn note_stored(&self, _: &Reply, _: &ChannelDeliveryInfo, _: &ChannelDeliveryResult) {}
    /// Calls `onDelivered`.
    fn on_delivered(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
        result: &ChannelDeliveryResult,
    ) -> impl Hook<()>;
    /// Calls `onError`.
    fn on_error(&self, error: &Error, info: &ChannelDeliveryInfo) -> impl Hook<()>;

    /// Resolves when the agent says that it has begun to answer, which may be never.
    fn reply_started(&self) -> impl Hook<()>;
    /// Starts or refreshes the typing indicator.
    fn start_typing(&self) -> impl Hook<()>;
    /// Stops the typing indicator.
    fn stop_typing(&self) -> impl Hook<()>;
    /// Waits by the host's own clock.
    fn sleep(&self, duration: Duration) -> impl Hook<()>;
}
