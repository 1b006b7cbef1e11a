//! Asks JavaScript to call the hooks of a turn.

use std::sync::Arc;

use turnkit::{
    Error, Result, finalize_inbound_context,
    host::{
        ContextHead, Form, Host, Ingested, MapAccess, MapSize, Outcome, ReplySetup, Resolved,
        flatten,
    },
    types::{
        BuildContextParams, ChannelEventClass, ChannelTurnAdmission, ContextVisibility,
        DispatchResult, ErrorCode, FinalizedMsgContext, GatewayConfig, HistoryEntry,
        NormalizedTurnInput, PreflightFacts, ReadSessionParams, RecordSessionParams, StageLog,
    },
};

use crate::{
    bridge::{call, notify},
    built_facts,
    decode::decode,
    protocol::*,
    reply_host::JsReplies,
};

pub struct JsHost {
    hooks: AdapterHooks,
    visibility: ContextVisibility,
    /// Bad call parameters. They fail the first stage, so that the turn is still finalized.
    pub bad_params: Option<Error>,
    has: TurnParts,
}

impl JsHost {
    /// `hooks` is the JSON of the turn's `AdapterHooks`.
    pub fn new(hooks: &str, visibility: ContextVisibility) -> Self {
        let (hooks, bad_params) = match decode("", hooks) {
            Ok(hooks) => (hooks, None),
            Err(error) => (AdapterHooks::new(false, false, false, false), Some(error)),
        };
        let has = TurnParts::new(false, false, false, false, false);
        Self { hooks, visibility, bad_params, has }
    }

    fn check_params(&mut self) -> Result<()> {
        self.bad_params.take().map_or(Ok(()), Err)
    }
}

impl From<ContextSummary> for ContextHead {
    fn from(ContextSummary { session_key, has_history }: ContextSummary) -> Self {
        Self { session_key, has_history }
    }
}

/// A plugin knows the fields of its turn without the `turn` that a [`Resolution`] has them under.
fn with_own_path(error: Error) -> Error {
    match error.to_string().strip_prefix("turn.") {
        Some(message) if *error.code() == ErrorCode::InvalidInput => {
            Error::new(ErrorCode::InvalidInput, message)
        }
        _ => error,
    }
}

impl Host for JsHost {
    type Replies = JsReplies;

    fn wants_log(&self) -> bool {
        self.hooks.log
    }

    fn log(&mut self, event: StageLog, error: Option<&Error>) {
        notify(Log { event, error: error.map(ErrorRef::from) });
    }

    async fn ingest(&mut self) -> Result<Option<NormalizedTurnInput>> {
        self.check_params()?;
        call("input", Ingest {}).await
    }

    async fn classify(&mut self, _: &Ingested) -> Result<Option<ChannelEventClass>> {
        if !self.hooks.classify {
            return Ok(None);
        }
        call("eventClass", Classify {}).await
    }

    async fn preflight(&mut self, _: &Ingested) -> Result<Option<PreflightFacts>> {
        if !self.hooks.preflight {
            return Ok(None);
        }
        let answer: Option<Box<PreflightAnswer>> = call("", Preflight {}).await?;
        let Some(answer) = answer else { return Ok(None) };
        self.has.history_map = answer.has_history_map;
        Ok(Some(answer.preflight))
    }

    async fn resolve(&mut self, _: Option<&Ingested>) -> Result<Resolved> {
        self.check_params()?;
        let (params, context, serial) = {
            let answer: Resolution = call("", ResolveTurn {}).await.map_err(with_own_path)?;
            self.has = answer.has;
            (Box::new(answer.turn), answer.context.map(ContextHead::from), answer.built_from)
        };
        let built_from = match serial.map(built_facts::find) {
            Some(None) => Some(Arc::from(call::<Box<_>>("facts", ReadBuiltFrom {}).await?)),
            found => found.flatten(),
        };
        let prepared = self.has.run_dispatch.then_some(Form::Prepared);
        let form = prepared.or(self.has.delivery.then_some(Form::Assembled));
        Ok(Resolved { params, built_from, context, form })
    }

    async fn on_admitted(&mut self, admission: &ChannelTurnAdmission, _: &Ingested) -> Result<()> {
        if !self.hooks.on_admitted {
            return Ok(());
        }
        call("", OnAdmitted { admission: admission.clone() }).await
    }

    async fn finalize(&mut self, outcome: &Outcome) -> Result<()> {
        let message = Finalize {
            admission: outcome.admission.clone(),
            dispatched: outcome.dispatched,
            route_session_key: outcome.route_session_key.clone(),
            dispatch_result: outcome.dispatch_result.clone(),
            message_ids: outcome.deliveries.message_ids.clone(),
            error: outcome.error.as_ref().map(ErrorRef::from),
        };
        call("", message).await
    }

    async fn config(&mut self) -> Result<Arc<GatewayConfig>> {
        if !self.has.cfg {
            return Ok(Arc::default());
        }
        call("cfg", ReadConfig {}).await.map(Arc::new)
    }

    async fn build_context(&mut self, facts: &BuildContextParams) -> Result<ContextHead> {
        let adopted = {
            let mut ctx = flatten(facts, self.visibility)?;
            // Otherwise JavaScript has it finalized once `extra` has overwritten it.
            if !self.has.extra {
                finalize_inbound_context(&mut ctx);
            }
            call::<ContextSummary>("ctxPayload", AdoptContext { ctx })
        };
        Ok(adopted.await?.into())
    }

    async fn add_history(&mut self, entries: Vec<HistoryEntry>) -> Result<()> {
        call("", AddHistory { entries }).await
    }

    fn has_history_map(&self) -> bool {
        self.has.history_map
    }

    async fn history_map(&mut self, key: &str, access: MapAccess) -> Result<Vec<HistoryEntry>> {
        let key = key.to_owned();
        match access {
            MapAccess::Read => return call("history.historyMap", ReadHistory { key }).await,
            MapAccess::RemoveRead => call::<()>("", RemoveReadHistory { key }).await?,
            // JavaScript answers both at once, so no other turn comes between them.
            MapAccess::Append(entry, limit) => {
                let append = AppendHistory { key: key.clone(), entry: *entry };
                let HistorySize { entries, keys } = call("history.historyMap", append).await?;
                let MapSize { entries, keys } =
                    limit.excess(MapSize { entries: entries as usize, keys: keys as usize });
                let excess = HistorySize { entries: entries as u64, keys: keys as u64 };
                call::<()>("", EvictHistory { key, excess }).await?;
            }
        }
        Ok(Vec::new())
    }

    async fn question(&mut self, session: &mut ReadSessionParams) -> Result<FinalizedMsgContext> {
        let asked = ReadQuestion { session_key: session.session_key.clone() };
        let question: Box<Question> = call("", asked).await?;
        session.store_path = question.store_path;
        Ok(question.ctx_payload)
    }

    async fn record(&mut self, params: RecordSessionParams) -> Result<()> {
        call("", RecordSession { params }).await
    }

    async fn on_pre_dispatch_failure(&mut self, error: &Error) -> Result<()> {
        call("", OnPreDispatchFailure { error: error.into() }).await
    }

    async fn run_dispatch(&mut self) -> Result<Option<DispatchResult>> {
        call("dispatchResult", RunDispatch {}).await
    }

    async fn replies(&mut self) -> Result<(JsReplies, ReplySetup)> {
        call("", OpenReplies {}).await.map(JsReplies::open)
    }
}
