//! How a Rust plugin gets replies to its platform.

use std::sync::Arc;

use super::{Typing, callback::Callback};
use crate::{
    error::{Error, HookResult},
    reply::ReplySetup,
    types::{
        ChannelDeliveryInfo, ChannelDeliveryResult, ChunkOptions, DispatcherOptions,
        DurableOptions, ReplyKind, ReplyOptions, ReplyPayload, SkipReason, StreamOptions,
    },
};

type Outgoing = (ReplyPayload, ChannelDeliveryInfo);
type OnDelivered =
    dyn Fn(&ReplyPayload, &ChannelDeliveryInfo, &ChannelDeliveryResult) + Send + Sync;
type OnError = dyn Fn(&Error, &ChannelDeliveryInfo) + Send + Sync;
type Durable = dyn Fn(&ReplyPayload, &ChannelDeliveryInfo) -> Option<DurableOptions> + Send + Sync;
type OnSkip = dyn Fn(&ReplyPayload, ReplyKind, SkipReason) + Send + Sync;

/// A plugin's `deliver` callback, with the options and hooks around it. Clones are cheap.
#[derive(Clone)]
#[must_use]
pub struct Delivery {
    pub(super) deliver: Callback<Outgoing, ChannelDeliveryResult>,
    pub(super) edit: Option<Callback<(String, Outgoing), ()>>,
    pub(super) remove: Option<Callback<(String, ChannelDeliveryInfo), ()>>,
    pub(super) prepare: Option<Callback<Outgoing, Option<ReplyPayload>>>,
    pub(super) durable: Option<Arc<Durable>>,
    pub(super) on_delivered: Option<Arc<OnDelivered>>,
    pub(super) on_error: Option<Arc<OnError>>,
    pub(super) on_skip: Option<Arc<OnSkip>>,
    pub(super) typing: Option<Typing>,
    pub(super) setup: ReplySetup,
}

impl Delivery {
    /// Delivers through `deliver`, which is called for one reply at a time, in order.
    ///
    /// It returns `()` or a [`ChannelDeliveryResult`]. Its error goes to [`Self::on_error`] and is
    /// counted; later replies are still tried, and the turn does not fail. After a
    /// [`SendError`](crate::SendError) with a wait, the same reply is first tried again, for up to a minute.
    pub fn new<F, R>(
        deliver: impl Fn(ReplyPayload, ChannelDeliveryInfo) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = HookResult<R>> + Send + 'static,
        R: Into<ChannelDeliveryResult>,
    {
        Self {
            deliver: Callback::new(move |(reply, info)| deliver(reply, info)),
            edit: None,
            remove: None,
            prepare: None,
            durable: None,
            on_delivered: None,
            on_error: None,
            on_skip: None,
            typing: None,
            setup: ReplySetup::default(),
        }
    }

    /// A delivery that sends nothing.
    pub fn noop() -> Self {
        Self::new(|_, _| async {
            Ok(ChannelDeliveryResult::default().with_visible_reply_sent(false))
        })
    }

    /// Splits long text, as [`chunk_text`](crate::chunk_text) does.
    pub fn with_chunk(mut self, options: ChunkOptions) -> Self {
        self.setup.chunk = Some(options);
        self
    }

    /// Stores the final replies together before any is sent, so that they survive a crash.
    ///
    /// They then go to the [`OutboundSender`](crate::OutboundSender) that is registered for the channel. Without
    /// one, they go to `deliver`.
    pub fn with_durable(self, options: DurableOptions) -> Self {
        self.with_durable_fn(move |_, _| Some(options.clone()))
    }

    /// As [`Self::with_durable`], decided for each piece of a final reply. `None` delivers it directly.
    pub fn with_durable_fn(
        mut self,
        decide: impl Fn(&ReplyPayload, &ChannelDeliveryInfo) -> Option<DurableOptions>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.durable = Some(Arc::new(decide));
        self
    }

    /// Shows the answer so far in a *draft*: a message that is posted with `info.draft` and then edited.
    ///
    /// It needs [`Self::with_edit`], or for a durable delivery a sender that can edit.
    pub fn with_stream(mut self, options: StreamOptions) -> Self {
        self.setup.stream = Some(options);
        self
    }

    /// Makes the draft's message with the given id show a new payload.
    pub fn with_edit<F>(
        mut self,
        edit: impl Fn(String, ReplyPayload, ChannelDeliveryInfo) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = HookResult> + Send + 'static,
    {
        self.setup.can_edit = true;
        self.edit = Some(Callback::new(move |(id, (reply, info))| edit(id, reply, info)));
        self
    }

    /// Deletes the draft's message with the given id. Without this, a draft that no answer replaces stays.
    pub fn with_remove<F>(
        mut self,
        remove: impl Fn(String, ChannelDeliveryInfo) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = HookResult> + Send + 'static,
    {
        self.setup.can_remove = true;
        self.remove = Some(Callback::new(move |(id, info)| remove(id, info)));
        self
    }

    /// Shows a typing indicator from the agent's
    /// [`on_reply_start`](super::AgentTurn::on_reply_start) to the end of the dispatch.
    pub fn with_typing(mut self, typing: Typing) -> Self {
        self.setup.typing = Some(typing.options.clone());
        self.typing = Some(typing);
        self
    }

    /// Puts the configuration's response prefix in front of each reply.
    pub fn with_configured_prefix(mut self) -> Self {
        self.setup.configured_prefix = true;
        self
    }

    /// Sets a response prefix, which overrides the configured one.
    pub fn with_dispatcher_options(mut self, options: DispatcherOptions) -> Self {
        self.setup.dispatcher_options = options;
        self
    }

    /// Sets whether the agent's replies are delivered at all.
    pub fn with_reply_options(mut self, options: ReplyOptions) -> Self {
        self.setup.reply_options = options;
        self
    }

    /// Changes each reply before it is split and delivered. Returning `None` cancels it.
    pub fn prepare_payload<F, R>(
        mut self,
        prepare: impl Fn(ReplyPayload, ChannelDeliveryInfo) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = HookResult<R>> + Send + 'static,
        R: Into<Option<ReplyPayload>>,
    {
        self.prepare = Some(Callback::new(move |(reply, info)| prepare(reply, info)));
        self
    }

    /// Observes each delivered reply.
    pub fn on_delivered(
        mut self,
        hook: impl Fn(&ReplyPayload, &ChannelDeliveryInfo, &ChannelDeliveryResult)
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.on_delivered = Some(Arc::new(hook));
        self
    }

    /// Observes each failed delivery.
    pub fn on_error(
        mut self,
        hook: impl Fn(&Error, &ChannelDeliveryInfo) + Send + Sync + 'static,
    ) -> Self {
        self.on_error = Some(Arc::new(hook));
        self
    }

    /// Observes each reply that was empty or a silent token.
    pub fn on_skip(
        mut self,
        hook: impl Fn(&ReplyPayload, ReplyKind, SkipReason) + Send + Sync + 'static,
    ) -> Self {
        self.on_skip = Some(Arc::new(hook));
        self
    }
}
