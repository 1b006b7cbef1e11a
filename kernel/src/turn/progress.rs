//! The one place that reports a turn's stages, to its `log` callback and to `tracing`.

use tracing::Span;

use super::{
    Host,
    plan::{self, Plan},
};
use crate::{
    error::Error,
    types::{ChannelTurnAdmission, ChannelTurnStage, StageEvent, StageLog},
};

/// The open stage, and all that its log events say so far.
pub(super) struct Progress {
    pub known: StageLog,
    open: bool,
}

impl Progress {
    pub fn new(channel: &str, account_id: Option<&str>) -> Self {
        let mut known = StageLog::new(ChannelTurnStage::Ingest, StageEvent::Start, channel);
        known.account_id = account_id.map(str::to_owned);
        Self { known, open: false }
    }

    /// Ends the open stage as done, and starts `stage`.
    pub fn enter(&mut self, host: &mut impl Host, stage: ChannelTurnStage) -> Span {
        self.leave(host, StageEvent::Done, None);
        self.known.stage = stage;
        self.open = true;
        self.emit(host, StageEvent::Start, None);
        tracing::info_span!("stage", otel.name = stage.as_str(), stage = stage.as_str())
    }

    /// Ends the open stage, if there is one.
    pub fn leave(&mut self, host: &mut impl Host, event: StageEvent, error: Option<&Error>) {
        if std::mem::take(&mut self.open) {
            self.emit(host, event, error);
        }
    }

    /// Ends the open stage as done, with a reason that is this stage's alone.
    pub fn leave_because(&mut self, host: &mut impl Host, reason: &str) {
        let admission_reason = self.known.reason.replace(reason.to_owned());
        self.leave(host, StageEvent::Done, None);
        self.known.reason = admission_reason;
    }

    /// Takes up what a resolved turn says about itself.
    pub fn learn(&mut self, plan: &Plan) {
        let (known, params, facts) = (&mut self.known, &plan.params, plan.facts.as_ref());
        let set = |field: &mut Option<String>, value: Option<&str>| {
            if let Some(value) = value {
                *field = Some(value.to_owned());
            }
        };
        if let Some(channel) = params.channel.as_ref().or(facts.map(|facts| &facts.channel)) {
            known.channel.clone_from(channel);
        }
        set(
            &mut known.account_id,
            params.account_id.as_deref().or_else(|| plan::account_id(facts?)),
        );
        set(&mut known.session_key, plan.session_key());
        set(&mut known.preview, facts.and_then(|facts| facts.message.preview.as_deref()));
        if known.message_id.is_none() {
            known.message_id = params.message_id.clone().or_else(|| facts?.message_id.clone());
        }
    }

    pub fn decide(&mut self, admission: &ChannelTurnAdmission) {
        self.known.admission = Some(admission.kind());
        self.known.reason = admission.reason().filter(|it| !it.is_empty()).map(str::to_owned);
    }

    fn emit(&self, host: &mut impl Host, event: StageEvent, error: Option<&Error>) {
        let known = &self.known;
        // Only the code: a hook's own error may quote the message.
        tracing::debug!(
            stage = known.stage.as_str(),
            event = event.as_str(),
            message_id = known.message_id,
            session_key = known.session_key,
            admission = known.admission.map(|kind| kind.as_str()),
            reason = known.reason,
            error = error.map(|error| error.code().as_str()),
        );
        if host.wants_log() {
            let mut log = known.clone();
            log.event = event;
            log.error = error.map(Error::to_string);
            host.log(log, error);
        }
    }
}
