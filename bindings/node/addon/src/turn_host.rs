//! Asks JavaScript to call the hooks of a turn.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnkit::{
    Error, Result, finalize_inbound_context,
    host::{ContextHead, Form, Host, Ingested, MapAccess, Outcome, ReplySetup, Resolved, flatten},
    types::{
        BuildContextParams, ChannelEventClass, ChannelTurnAdmission, ContextVisibility,
        DispatchResult, GatewayConfig, HistoryEntry, NormalizedTurnInput, PreflightFacts,
        RecordSessionParams, StageLog, TurnParams,
    },
};

use crate::{
    bridge::{ask, call, notify},
    built_facts,
    reply_host::{JsReplies, ReplyHooks, decode_setup},
    thrown::WireError,
};

/// Which optional hooks a call has, so that absent ones cost no crossing.
#[derive(Clone, Copy)]
pub struct TurnHooks(pub u32);

impl TurnHooks {
    const LOG: u32 = 1;
    const CLASSIFY: u32 = 2;
    const PREFLIGHT: u32 = 4;
    const ON_ADMITTED: u32 = 8;

    fn has(self, hook: u32) -> bool {
        self.0 & hook != 0
    }
}

pub struct JsHost {
    hooks: TurnHooks,
    visibility: ContextVisibility,
    /// Bad call parameters. They fail the first stage, so that the turn is still finalized.
    pub bad_params: Option<Error>,
    has: Has,
    /// The keys that JavaScript gave, and so need not be told again.
    context_session_key: Option<String>,
    route_session_key: Option<String>,
}

/// What a turn or its preflight facts hold beside their data.
#[derive(Clone, Copy, Default, Deserialize)]
struct Has(u32);

impl Has {
    const DELIVERY: u32 = 1;
    const RUN_DISPATCH: u32 = 2;
    const CONTEXT: u32 = 4;
    const HISTORY_IN_CONTEXT: u32 = 8;
    const HISTORY_MAP: u32 = 16;
    const CONFIG: u32 = 32;
    const EXTRA: u32 = 64;

    fn a(self, part: u32) -> bool {
        self.0 & part != 0
    }

    fn form(self) -> Option<Form> {
        let prepared = self.a(Self::RUN_DISPATCH).then_some(Form::Prepared);
        prepared.or(self.a(Self::DELIVERY).then_some(Form::Assembled))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WireOutcome<'a> {
    admission: &'a ChannelTurnAdmission,
    dispatched: bool,
    route_session_key: &'a Option<String>,
    dispatch_result: &'a Option<DispatchResult>,
    message_ids: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<WireError>,
}

impl<'a> From<&'a Outcome> for WireOutcome<'a> {
    fn from(outcome: &'a Outcome) -> Self {
        Self {
            admission: &outcome.admission,
            dispatched: outcome.dispatched,
            route_session_key: &outcome.route_session_key,
            dispatch_result: &outcome.dispatch_result,
            message_ids: &outcome.deliveries.message_ids,
            error: outcome.error.as_ref().map(WireError::from),
        }
    }
}

impl JsHost {
    pub fn new(hooks: TurnHooks, visibility: ContextVisibility) -> Self {
        Self {
            hooks,
            visibility,
            bad_params: None,
            has: Has::default(),
            context_session_key: None,
            route_session_key: None,
        }
    }

    fn take_context(&mut self, session_key: Option<String>, has: Has) -> ContextHead {
        self.context_session_key.clone_from(&session_key);
        ContextHead { session_key, has_history: has.a(Has::HISTORY_IN_CONTEXT) }
    }

    /// Whether JavaScript knows all of `outcome`, given that its own `runDispatch` has returned.
    fn is_plain(&self, outcome: &Outcome) -> bool {
        (outcome.dispatched && outcome.is_prepared && outcome.error.is_none())
            && outcome.admission == ChannelTurnAdmission::dispatch()
            && outcome.route_session_key == self.route_session_key
    }

    fn check_params(&mut self) -> Result<()> {
        self.bad_params.take().map_or(Ok(()), Err)
    }
}

impl Host for JsHost {
    type Replies = JsReplies;

    fn wants_log(&self) -> bool {
        self.hooks.has(TurnHooks::LOG)
    }

    fn log(&mut self, event: StageLog, error: Option<&Error>) {
        notify("log", (event, error.map(WireError::from)));
    }

    async fn ingest(&mut self) -> Result<Option<NormalizedTurnInput>> {
        self.check_params()?;
        ask("ingest", "input").await
    }

    async fn classify(&mut self, _: &Ingested) -> Result<Option<ChannelEventClass>> {
        if !self.hooks.has(TurnHooks::CLASSIFY) {
            return Ok(None);
        }
        ask("classify", "eventClass").await
    }

    async fn preflight(&mut self, _: &Ingested) -> Result<Option<PreflightFacts>> {
        if !self.hooks.has(TurnHooks::PREFLIGHT) {
            return Ok(None);
        }
        let answer: Option<(Box<_>, Has)> = ask("preflight", "preflight").await?;
        let Some((facts, has)) = answer else { return Ok(None) };
        self.has = has;
        Ok(Some(*facts))
    }

    async fn resolve(&mut self, _: Option<&Ingested>) -> Result<Resolved> {
        self.check_params()?;
        let (params, has, session_key, serial): (Box<TurnParams>, Has, _, u64) =
            ask("resolve", "").await?;
        self.has = has;
        self.route_session_key.clone_from(&params.route_session_key);
        let context = has.a(Has::CONTEXT).then(|| self.take_context(session_key, has));
        let built_from = match built_facts::find(serial) {
            None if serial != 0 => Some(Arc::from(ask::<Box<_>>("builtFrom", "facts").await?)),
            found => found,
        };
        Ok(Resolved { params, built_from, context, form: has.form() })
    }

    async fn on_admitted(&mut self, admission: &ChannelTurnAdmission, _: &Ingested) -> Result<()> {
        if !self.hooks.has(TurnHooks::ON_ADMITTED) {
            return Ok(());
        }
        call("onAdmitted", "", admission).await
    }

    async fn finalize(&mut self, outcome: &Outcome) -> Result<()> {
        if self.is_plain(outcome) {
            return ask("finalize", "").await;
        }
        call("finalize", "", WireOutcome::from(outcome)).await
    }

    async fn config(&mut self) -> Result<Arc<GatewayConfig>> {
        if !self.has.a(Has::CONFIG) {
            return Ok(Arc::default());
        }
        ask("config", "cfg").await.map(Arc::new)
    }

    async fn build_context(&mut self, facts: &BuildContextParams) -> Result<ContextHead> {
        let adopted = {
            let mut ctx = flatten(facts, self.visibility)?;
            // Otherwise JavaScript has it finalized once `extra` has overwritten it.
            if !self.has.a(Has::EXTRA) {
                finalize_inbound_context(&mut ctx);
            }
            call("adoptContext", "ctxPayload", ctx)
        };
        let (has, session_key) = adopted.await?;
        Ok(self.take_context(session_key, has))
    }

    async fn add_history(&mut self, entries: Vec<HistoryEntry>) -> Result<()> {
        call("addHistory", "", entries).await
    }

    fn has_history_map(&self) -> bool {
        self.has.a(Has::HISTORY_MAP)
    }

    async fn history_map(&mut self, key: &str, access: MapAccess) -> Result<Vec<HistoryEntry>> {
        call("historyMap", "history.historyMap", (key, access)).await
    }

    async fn record(&mut self, params: RecordSessionParams) -> Result<()> {
        let own_key = self.context_session_key.take().map(RecordSessionParams::new);
        if own_key.as_ref() == Some(&params) {
            return ask("record", "").await;
        }
        call("record", "", params).await
    }

    async fn on_pre_dispatch_failure(&mut self, error: &Error) -> Result<()> {
        call("onPreDispatchFailure", "", WireError::from(error)).await
    }

    async fn run_dispatch(&mut self) -> Result<Option<DispatchResult>> {
        ask("runDispatch", "dispatchResult").await
    }

    async fn replies(&mut self) -> Result<(JsReplies, ReplySetup)> {
        let (setup, hooks): (Box<serde_json::value::RawValue>, ReplyHooks) =
            ask("openReplies", "").await?;
        Ok((JsReplies::new(hooks), decode_setup(setup.get())?))
    }
}
