//! Calls a Rust plugin's adapter and turn closures for the pipeline.

use std::sync::Arc;

use super::{
    Adapter, Delivery, Event, HistoryMap, RunOptions, TurnInfo, TurnResult,
    callback::{guarded, guarded_sync},
    options::Log,
    reply_host::RustReplies,
    turn::{Dispatch, Parts},
};
use crate::{
    PluginRuntime,
    abort::Abort,
    context::finalize_inbound_context,
    error::{Error, Result, log_secondary},
    reply::ReplySetup,
    turn::{Call, ContextHead, Form, Host, Ingested, MapAccess, Outcome, Resolved},
    types::{
        BuildContextParams, ChannelEventClass, ChannelTurnAdmission, DispatchResult, ErrorCode,
        FinalizedMsgContext, GatewayConfig, HistoryEntry, NormalizedTurnInput, PreflightFacts,
        ReadSessionParams, RecordSessionParams, StageLog,
    },
};

pub(crate) struct RustHost<'a, A: Adapter> {
    runtime: &'a PluginRuntime,
    adapter: &'a A,
    raw: &'a A::Raw,
    pub(crate) info: TurnInfo,
    log: Option<Log>,
    history_map: Option<HistoryMap>,
    history_read_through: u64,
    pub(super) turn: Option<Box<Parts>>,
}

impl<'a, A: Adapter> RustHost<'a, A> {
    pub(crate) fn new(
        runtime: &'a PluginRuntime,
        options: RunOptions,
        adapter: &'a A,
        raw: &'a A::Raw,
    ) -> (Self, Call) {
        let RunOptions { params, abort, log, history_map } = options;
        let info = TurnInfo {
            key: None,
            attempt: 1,
            abort_signal: abort.clone().unwrap_or_default(),
            session: None,
        };
        let host = Self {
            runtime,
            adapter,
            raw,
            info,
            log,
            history_map,
            history_read_through: 0,
            turn: None,
        };
        (host, Call { params, abort: abort.map(Abort::Waking), attempt: None })
    }

    pub(super) fn result(&self, outcome: &Outcome) -> TurnResult {
        TurnResult::new(outcome, self.turn.as_ref().and_then(|turn| turn.ctx.clone()))
    }

    fn event<'e>(raw: &'e A::Raw, info: &'e TurnInfo, event: &'e Ingested) -> Event<'e, A::Raw> {
        Event { raw, input: &event.input, class: &event.class, preflight: &event.preflight, info }
    }

    fn turn(&mut self) -> Result<&mut Parts> {
        self.turn.as_deref_mut().ok_or_else(out_of_order)
    }

    fn ctx(&mut self) -> Result<&mut Arc<FinalizedMsgContext>> {
        self.turn()?.ctx.as_mut().ok_or_else(out_of_order)
    }
}

fn out_of_order() -> Error {
    Error::new(ErrorCode::Internal, "a stage ran before the one that it depends on")
}

fn head(ctx: &FinalizedMsgContext) -> ContextHead {
    ContextHead { session_key: ctx.session_key.clone(), has_history: ctx.inbound_history.is_some() }
}

impl<A: Adapter> Host for RustHost<'_, A> {
    type Replies = RustReplies;

    fn wants_log(&self) -> bool {
        self.log.is_some()
    }

    fn log(&mut self, event: StageLog, _error: Option<&Error>) {
        if let Some(log) = &self.log {
            log_secondary("log", guarded_sync("log", || log(&event)));
        }
    }

    async fn ingest(&mut self) -> Result<Option<NormalizedTurnInput>> {
        let (adapter, raw, info) = (self.adapter, self.raw, &self.info);
        guarded("ingest", async { adapter.ingest(raw, info).await }).await
    }

    async fn classify(&mut self, event: &Ingested) -> Result<Option<ChannelEventClass>> {
        let (adapter, event) = (self.adapter, Self::event(self.raw, &self.info, event));
        guarded("classify", async { adapter.classify(event).await }).await.map(Some)
    }

    async fn preflight(&mut self, event: &Ingested) -> Result<Option<PreflightFacts>> {
        let (adapter, event) = (self.adapter, Self::event(self.raw, &self.info, event));
        guarded("preflight", async { adapter.preflight(event).await }).await.map(Some)
    }

    async fn resolve(&mut self, event: Option<&Ingested>) -> Result<Resolved> {
        if let Some(event) = event {
            let (adapter, event) = (self.adapter, Self::event(self.raw, &self.info, event));
            let turn = guarded("resolve_turn", async { adapter.resolve_turn(event).await }).await?;
            self.turn = Some(turn.parts);
        }
        let turn = self.turn()?;
        let form = turn.dispatch.as_ref().map(|dispatch| match dispatch {
            Dispatch::Assembled(_) => Form::Assembled,
            Dispatch::Prepared(_) => Form::Prepared,
        });
        let context = turn.ctx.as_deref().map(head);
        let params = turn.params.take().unwrap_or_default();
        Ok(Resolved { params, built_from: None, context, form })
    }

    async fn on_admitted(
        &mut self,
        admission: &ChannelTurnAdmission,
        event: &Ingested,
    ) -> Result<()> {
        let (adapter, event) = (self.adapter, Self::event(self.raw, &self.info, event));
        guarded("on_admitted", async { adapter.on_admitted(admission, event).await }).await
    }

    async fn finalize(&mut self, outcome: &Outcome) -> Result<()> {
        let result = self.result(outcome);
        let (adapter, raw, info) = (self.adapter, self.raw, &self.info);
        guarded("on_finalize", async { adapter.on_finalize(&result, raw, info).await }).await
    }

    async fn config(&mut self) -> Result<Arc<GatewayConfig>> {
        let own = self.turn()?.cfg.clone();
        Ok(own.unwrap_or_else(|| self.runtime.cfg().clone()))
    }

    async fn build_context(&mut self, facts: &BuildContextParams) -> Result<ContextHead> {
        let ctx = Arc::new(self.runtime.build_context(facts)?);
        Ok(head(self.turn()?.ctx.insert(ctx)))
    }

    async fn add_history(&mut self, entries: Vec<HistoryEntry>) -> Result<()> {
        Arc::make_mut(self.ctx()?).inbound_history = Some(entries);
        Ok(())
    }

    fn has_history_map(&self) -> bool {
        self.history_map.is_some()
    }

    async fn history_map(&mut self, key: &str, access: MapAccess) -> Result<Vec<HistoryEntry>> {
        let map = self.history_map.as_ref().ok_or_else(out_of_order)?;
        Ok(map.access(key, access, &mut self.history_read_through))
    }

    async fn question(&mut self, session: &mut ReadSessionParams) -> Result<FinalizedMsgContext> {
        self.info.session = Some(session.clone());
        Ok(FinalizedMsgContext::clone(self.ctx()?))
    }

    async fn record(&mut self, params: RecordSessionParams) -> Result<()> {
        let ctx = self.ctx()?.clone();
        match self.turn()?.recorder.take() {
            Some(record) => record.call("record_inbound_session", (params, ctx)).await,
            None => Box::pin(self.runtime.record_inbound_session(&params, &ctx)).await,
        }
    }

    async fn on_pre_dispatch_failure(&mut self, error: &Error) -> Result<()> {
        let Some(hook) = self.turn()?.on_pre_dispatch_failure.take() else { return Ok(()) };
        guarded_sync("on_pre_dispatch_failure", || hook(error))
    }

    async fn run_dispatch(&mut self) -> Result<Option<DispatchResult>> {
        let ctx = self.ctx()?.clone();
        let Some(Dispatch::Prepared(run)) = self.turn()?.dispatch.take() else {
            return Err(out_of_order());
        };
        let dispatch = guarded("run_dispatch", async { run(ctx.clone()).await });
        self.runtime.prepared_turns().during(&ctx, &self.info, dispatch).await.map(Some)
    }

    async fn replies(&mut self) -> Result<(RustReplies, ReplySetup)> {
        self.ctx()?.check_limits()?;
        finalize_inbound_context(Arc::make_mut(self.ctx()?));
        let (ctx, cfg) = (self.ctx()?.clone(), self.config().await?);
        let agent = self.turn()?.agent.take().or_else(|| self.runtime.agent().cloned());
        let (runtime, info) = (self.runtime, self.info.clone());
        // A failure reply may need it again.
        let Some(Dispatch::Assembled(delivery)) = &self.turn()?.dispatch else {
            return Err(out_of_order());
        };
        Ok(RustReplies::open(runtime, agent, Delivery::clone(delivery), ctx, cfg, info))
    }
}
