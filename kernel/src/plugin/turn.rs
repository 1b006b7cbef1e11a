//! A resolved turn, as a Rust plugin builds it.

use std::{marker::PhantomData, sync::Arc};

use futures_util::future::BoxFuture;

use super::{Agent, AgentTurn, Delivery, Replies, callback::Callback};
use crate::{
    error::{Error, HookResult},
    types::{
        ChannelTurnAdmission, DispatchResult, FinalizedMsgContext, GatewayConfig, HistoryOptions,
        RecordOptions, RecordSessionParams, TurnFacts, TurnParams,
    },
};

type RunDispatch =
    dyn FnOnce(Arc<FinalizedMsgContext>) -> BoxFuture<'static, HookResult<DispatchResult>> + Send;

type OnFailure = dyn FnOnce(&Error) + Send;

pub(super) enum Dispatch {
    Assembled(Box<Delivery>),
    Prepared(Box<RunDispatch>),
}

#[derive(Default)]
pub(super) struct Parts {
    pub params: Option<Box<TurnParams>>,
    pub ctx: Option<Arc<FinalizedMsgContext>>,
    pub dispatch: Option<Dispatch>,
    pub cfg: Option<Arc<GatewayConfig>>,
    pub agent: Option<Agent>,
    pub recorder: Option<Callback<(RecordSessionParams, Arc<FinalizedMsgContext>), ()>>,
    pub on_pre_dispatch_failure: Option<Box<OnFailure>>,
}

/// Marks a [`Turn`] that has a built context and a delivery.
pub enum Assembled {}

/// Marks a [`Turn`] that has a built context and a dispatch of its own.
pub enum Prepared {}

/// What [`Adapter::resolve_turn`](super::Adapter::resolve_turn) returns.
///
/// Most plugins need only [`Turn::new`]. An [`Assembled`] or [`Prepared`] turn converts with
/// `.into()`, or runs without an adapter.
#[must_use]
pub struct Turn<Form = ()> {
    pub(super) parts: Box<Parts>,
    form: PhantomData<Form>,
}

impl Turn {
    /// A turn whose context, route and pending history the kernel works out from `facts`.
    pub fn new(facts: TurnFacts, delivery: Delivery) -> Self {
        Self::of(None, Some(Dispatch::Assembled(Box::new(delivery)))).with_facts(facts)
    }

    /// A turn that ends here. `admission` must be `drop` or `handled`.
    pub fn refused(admission: impl Into<ChannelTurnAdmission>) -> Self {
        Self::of(None, None).with_admission(admission)
    }
}

impl Turn<Assembled> {
    /// A turn with a built context. No gate applies to it unless it is given [`Turn::with_facts`].
    pub fn assembled(ctx: impl Into<Arc<FinalizedMsgContext>>, delivery: Delivery) -> Self {
        Self::of(Some(ctx.into()), Some(Dispatch::Assembled(Box::new(delivery))))
    }
}

impl Turn<Prepared> {
    /// A turn that the channel dispatches itself, once the session is recorded.
    ///
    /// No gate applies to it unless it is given [`Turn::with_facts`].
    pub fn prepared<F>(
        ctx: impl Into<Arc<FinalizedMsgContext>>,
        run_dispatch: impl FnOnce(Arc<FinalizedMsgContext>) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = HookResult<DispatchResult>> + Send + 'static,
    {
        let run: Box<RunDispatch> = Box::new(|ctx| Box::pin(run_dispatch(ctx)));
        Self::of(Some(ctx.into()), Some(Dispatch::Prepared(run)))
    }
}

impl From<Turn<Assembled>> for Turn {
    fn from(turn: Turn<Assembled>) -> Self {
        Self { parts: turn.parts, form: PhantomData }
    }
}

impl From<Turn<Prepared>> for Turn {
    fn from(turn: Turn<Prepared>) -> Self {
        Self { parts: turn.parts, form: PhantomData }
    }
}

impl<Form> Turn<Form> {
    fn of(ctx: Option<Arc<FinalizedMsgContext>>, dispatch: Option<Dispatch>) -> Self {
        Self { parts: Box::new(Parts { ctx, dispatch, ..Parts::default() }), form: PhantomData }
    }

    fn params(&mut self) -> &mut TurnParams {
        self.parts.params.get_or_insert_default()
    }

    /// Sets the facts that the gates and the delivery target come from.
    pub fn with_facts(mut self, facts: TurnFacts) -> Self {
        self.params().facts = Some(facts);
        self
    }

    /// Overrides preflight's admission. It cannot lift a gate.
    pub fn with_admission(mut self, admission: impl Into<ChannelTurnAdmission>) -> Self {
        self.params().admission = Some(admission.into());
        self
    }

    /// Names the agent. Default: the route's.
    pub fn with_agent_id(mut self, agent_id: impl Into<String>) -> Self {
        self.params().agent_id = Some(agent_id.into());
        self
    }

    /// Names the routed session. Default: the route's, else the context's.
    pub fn with_route_session_key(mut self, key: impl Into<String>) -> Self {
        self.params().route_session_key = Some(key.into());
        self
    }

    /// Names the set of sessions to record into. An existing `.json` file is imported first.
    pub fn with_store_path(mut self, path: impl Into<String>) -> Self {
        self.params().store_path = Some(path.into());
        self
    }

    /// Names the message in the log events of a turn that runs without an adapter.
    pub fn with_message_id(mut self, id: impl Into<String>) -> Self {
        self.params().message_id = Some(id.into());
        self
    }

    /// Admits a sender that is a bot, or not, whatever the runtime says.
    pub fn with_allow_bots(mut self, allow: bool) -> Self {
        self.params().allow_bots = Some(allow);
        self
    }

    /// Sets how the session is recorded.
    pub fn with_record(mut self, options: RecordOptions) -> Self {
        self.params().record = Some(options);
        self
    }

    /// Sets where pending history is kept.
    pub fn with_history(mut self, options: HistoryOptions) -> Self {
        self.params().history = Some(options);
        self
    }

    /// Overrides the runtime's configuration.
    pub fn with_cfg(mut self, cfg: impl Into<Arc<GatewayConfig>>) -> Self {
        self.parts.cfg = Some(cfg.into());
        self
    }

    /// Overrides the runtime's agent.
    pub fn with_reply_resolver<F, R>(
        mut self,
        agent: impl Fn(AgentTurn) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = HookResult<R>> + Send + 'static,
        R: Into<Replies>,
    {
        self.parts.agent = Some(Agent::new(agent));
        self
    }

    /// Records the session with `record` instead of in the runtime's store.
    pub fn with_record_inbound_session<F>(
        mut self,
        record: impl Fn(RecordSessionParams, Arc<FinalizedMsgContext>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = HookResult> + Send + 'static,
    {
        self.parts.recorder = Some(Callback::new(move |(params, ctx)| record(params, ctx)));
        self
    }

    /// Runs if recording fails, to release what was set up for the dispatch.
    pub fn on_pre_dispatch_failure(mut self, hook: impl FnOnce(&Error) + Send + 'static) -> Self {
        self.parts.on_pre_dispatch_failure = Some(Box::new(hook));
        self
    }
}
