//! The ways to run a turn from Rust.

use std::sync::Arc;

use super::{
    Adapter, Assembled, Delivery, Event, Prepared, RunOptions, Turn, TurnInfo, TurnResult,
    reply_host::RustReplies, turn_host::RustHost,
};
use crate::{
    PluginRuntime,
    abort::Abort,
    context::finalize_inbound_context,
    error::{HookResult, Result},
    reply::{self, Prefix},
    turn::{self, Entry, Outcome},
    types::{DispatchResult, FinalizedMsgContext, NormalizedTurnInput},
};

impl PluginRuntime {
    /// Runs all nine stages for one platform event. It neither queues nor deduplicates.
    ///
    /// # Errors
    /// The first failure of a hook, the store or the agent. A refused turn is `Ok`, and so is one
    /// whose deliveries failed.
    pub async fn run<A: Adapter>(
        &self,
        options: impl Into<RunOptions>,
        adapter: &A,
        raw: A::Raw,
    ) -> Result<TurnResult> {
        let (mut host, call) = RustHost::new(self, options.into(), adapter, &raw);
        let outcome = turn::run(self, &mut host, call, Entry::Adapter).await;
        settle(&host, outcome)
    }

    /// Records and dispatches a built context. It applies no gates.
    pub async fn run_assembled(
        &self,
        options: impl Into<RunOptions>,
        turn: Turn<Assembled>,
    ) -> Result<TurnResult> {
        self.run_standalone(options.into(), turn.into()).await
    }

    /// Records a built context, then calls the channel's own dispatch. It applies no gates.
    pub async fn run_prepared(
        &self,
        options: impl Into<RunOptions>,
        turn: Turn<Prepared>,
    ) -> Result<TurnResult> {
        self.run_standalone(options.into(), turn.into()).await
    }

    /// [`PluginRuntime::run`], with an input and a closure in place of an adapter.
    #[deprecated = "use `run`"]
    pub fn run_resolved(
        &self,
        options: impl Into<RunOptions>,
        input: NormalizedTurnInput,
        resolve_turn: impl Fn(&NormalizedTurnInput) -> HookResult<Turn> + Send + Sync,
    ) -> impl Future<Output = Result<TurnResult>> + Send {
        // `Send` is spelled out, because a caller's compiler cannot prove it through the closure.
        let options = options.into();
        async move { self.run(options, &Preingested(resolve_turn), Some(input)).await }
    }

    /// Another name of [`PluginRuntime::run_assembled`].
    #[deprecated = "use `run_assembled`"]
    pub async fn dispatch_assembled(
        &self,
        options: impl Into<RunOptions>,
        turn: Turn<Assembled>,
    ) -> Result<TurnResult> {
        self.run_assembled(options, turn).await
    }

    /// Runs the runtime's agent and delivers its replies in order, without recording anything.
    ///
    /// This is what a prepared turn's own dispatch usually calls. It then ends when that turn is
    /// aborted, and the agent sees the turn's abort signal, key and attempt.
    pub async fn dispatch_reply_with_buffered_block_dispatcher(
        &self,
        ctx: impl Into<Arc<FinalizedMsgContext>>,
        delivery: Delivery,
    ) -> Result<DispatchResult> {
        let mut ctx = ctx.into();
        let turn = self.prepared_turns().find(&ctx);
        let abort = turn.as_ref().map(|turn| Abort::Waking(turn.abort_signal.clone()));
        finalize_inbound_context(Arc::make_mut(&mut ctx));
        let mut prefix = Prefix::default();
        if delivery.setup.configured_prefix {
            let channel = ctx.originating_channel.as_deref().unwrap_or("");
            prefix = Prefix::configured(self.cfg(), None, channel, ctx.account_id.as_deref());
        }
        let (agent, cfg) = (self.agent().cloned(), self.cfg().clone());
        let (host, setup) =
            RustReplies::open(self, agent, delivery, ctx.clone(), cfg, turn.unwrap_or_default());
        reply::dispatch_standalone(self, &host, &setup, &ctx, prefix, abort.as_ref()).await
    }

    async fn run_standalone(&self, options: RunOptions, turn: Turn) -> Result<TurnResult> {
        let (mut host, call) = RustHost::new(self, options, &NoAdapter, &());
        host.turn = Some(turn.parts);
        let outcome = turn::run(self, &mut host, call, Entry::Standalone).await;
        settle(&host, outcome)
    }
}

fn settle<A: Adapter>(host: &RustHost<'_, A>, outcome: Outcome) -> Result<TurnResult> {
    match outcome.error {
        Some(error) => Err(error),
        None => Ok(host.result(&outcome)),
    }
}

/// The adapter of `run_resolved`, whose raw event is its input already.
struct Preingested<F>(F);

impl<F: Fn(&NormalizedTurnInput) -> HookResult<Turn> + Send + Sync> Adapter for Preingested<F> {
    type Raw = Option<NormalizedTurnInput>;

    async fn ingest(&self, input: &Self::Raw, _: &TurnInfo) -> HookResult<Self::Raw> {
        Ok(input.clone())
    }

    async fn resolve_turn(&self, event: Event<'_, Self::Raw>) -> HookResult<Turn> {
        (self.0)(event.input)
    }
}

/// Stands in for the adapter of a turn that joins the pipeline after these two hooks.
struct NoAdapter;

impl Adapter for NoAdapter {
    type Raw = ();

    async fn ingest(&self, (): &(), _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(None)
    }

    async fn resolve_turn(&self, _: Event<'_, ()>) -> HookResult<Turn> {
        Err("a turn without an adapter is resolved by its caller".into())
    }
}
