//! Asks JavaScript to call the hooks of a turn.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnkit::{
    Error, Result,
    host::{ContextHead, Form, Host, Ingested, MapAccess, Outcome, ReplySetup, Resolved, flatten},
    types::{
        BuildContextParams, ChannelEventClass, ChannelTurnAdmission, ContextVisibility,
        DispatchResult, GatewayConfig, HistoryEntry, NormalizedTurnInput, PreflightFacts,
        RecordSessionParams, StageLog,
    },
};

use crate::{
    bridge::{Bridge, WireError},
    reply_host::{JsReplies, ReplyHooks, decode_setup},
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
    bridge: Bridge,
    hooks: TurnHooks,
    visibility: ContextVisibility,
    /// Bad call parameters. They fail the first stage, so that the turn is still finalized.
    pub bad_params: Option<Error>,
    has_history_map: bool,
    has_config: bool,
}

/// What JavaScript says about a value beside its data.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Beside {
    context: Option<ContextHead>,
    form: Option<Form>,
    history_map: bool,
    config: bool,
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
    pub fn new(bridge: Bridge, hooks: TurnHooks, visibility: ContextVisibility) -> Self {
        Self {
            bridge,
            hooks,
            visibility,
            bad_params: None,
            has_history_map: false,
            has_config: false,
        }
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
        self.bridge.notify("log", (event, error.map(WireError::from)));
    }

    async fn ingest(&mut self) -> Result<Option<NormalizedTurnInput>> {
        self.check_params()?;
        self.bridge.call("ingest", "input", ()).await
    }

    async fn classify(&mut self, _: &Ingested) -> Result<Option<ChannelEventClass>> {
        if !self.hooks.has(TurnHooks::CLASSIFY) {
            return Ok(None);
        }
        self.bridge.call("classify", "eventClass", ()).await
    }

    async fn preflight(&mut self, _: &Ingested) -> Result<Option<PreflightFacts>> {
        if !self.hooks.has(TurnHooks::PREFLIGHT) {
            return Ok(None);
        }
        let answer: Option<(_, Beside)> = self.bridge.call("preflight", "preflight", ()).await?;
        let Some((facts, beside)) = answer else { return Ok(None) };
        self.has_history_map = beside.history_map;
        Ok(Some(facts))
    }

    async fn resolve(&mut self, _: Option<&Ingested>) -> Result<Resolved> {
        self.check_params()?;
        let (params, beside): (_, Beside) = self.bridge.call("resolve", "", ()).await?;
        (self.has_history_map, self.has_config) = (beside.history_map, beside.config);
        Ok(Resolved { params, context: beside.context, form: beside.form })
    }

    async fn on_admitted(&mut self, admission: &ChannelTurnAdmission, _: &Ingested) -> Result<()> {
        if !self.hooks.has(TurnHooks::ON_ADMITTED) {
            return Ok(());
        }
        self.bridge.call("onAdmitted", "", admission).await
    }

    async fn finalize(&mut self, outcome: &Outcome) -> Result<()> {
        self.bridge.call("finalize", "", WireOutcome::from(outcome)).await
    }

    async fn config(&mut self) -> Result<Arc<GatewayConfig>> {
        if !self.has_config {
            return Ok(Arc::default());
        }
        self.bridge.call("config", "cfg", ()).await.map(Arc::new)
    }

    async fn build_context(&mut self, facts: &BuildContextParams) -> Result<ContextHead> {
        let flat = flatten(facts, self.visibility)?;
        self.bridge.call("adoptContext", "ctxPayload", flat).await
    }

    async fn add_history(&mut self, entries: Vec<HistoryEntry>) -> Result<()> {
        self.bridge.call("addHistory", "", entries).await
    }

    fn has_history_map(&self) -> bool {
        self.has_history_map
    }

    async fn history_map(&mut self, key: &str, access: MapAccess) -> Result<Vec<HistoryEntry>> {
        self.bridge.call("historyMap", "history.historyMap", (key, access)).await
    }

    async fn record(&mut self, params: RecordSessionParams) -> Result<()> {
        self.bridge.call("record", "", params).await
    }

    async fn on_pre_dispatch_failure(&mut self, error: &Error) -> Result<()> {
        self.bridge.call("onPreDispatchFailure", "", WireError::from(error)).await
    }

    async fn run_dispatch(&mut self) -> Result<Option<DispatchResult>> {
        self.bridge.call("runDispatch", "dispatchResult", ()).await
    }

    async fn replies(&mut self) -> Result<(JsReplies, ReplySetup)> {
        let (setup, hooks): (Box<serde_json::value::RawValue>, ReplyHooks) =
            self.bridge.call("openReplies", "", ()).await?;
        Ok((JsReplies::new(self.bridge.clone(), hooks), decode_setup(setup.get())?))
    }
}
