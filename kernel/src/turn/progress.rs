//! The one place that reports a turn's stages, to its `log` callback and to `tracing`.

use std::mem::replace;

use tracing::{Level, Span, field::Empty};

use super::{Call, Host, plan::Plan};
use crate::{
    durable::Attempt,
    error::Error,
    types::{ChannelTurnAdmission, ChannelTurnStage, StageEvent, StageLog},
};

/// A turn's report. It is empty, and costs nothing, where nobody listens.
pub(super) struct Progress(Option<Box<Report>>);

impl Progress {
    pub fn new(host: &impl Host, Call { params, attempt, .. }: &Call) -> Self {
        let (channel, account_id) = (params.channel.as_str(), params.account_id.as_deref());
        let turn = tracing::info_span!(
            "turn",
            channel,
            account_id,
            key = attempt.as_ref().map(Attempt::key),
            attempt = attempt.as_ref().map(Attempt::number),
            message_id = Empty,
            session_key = Empty,
            admission = Empty,
            reason = Empty,
            error = Empty,
            otel.status_code = Empty,
        );
        if !host.wants_log() && turn.is_none() && !tracing::event_enabled!(Level::DEBUG) {
            return Self(None);
        }
        let mut known = StageLog::new(ChannelTurnStage::Ingest, StageEvent::Start, channel);
        known.account_id = account_id.map(str::to_owned);
        Self(Some(Box::new(Report { known, turn, open: None, is_named: false, has_failed: false })))
    }

    /// The span of the whole turn.
    pub fn span(&self) -> Span {
        self.0.as_ref().map_or_else(Span::none, |report| report.turn.clone())
    }

    /// Ends the open stage as done, and starts `stage`.
    pub fn enter(&mut self, host: &mut impl Host, stage: ChannelTurnStage) -> Span {
        self.0.as_mut().map_or_else(Span::none, |report| report.enter(host, stage))
    }

    /// Ends the open stage, if there is one.
    pub fn leave(&mut self, host: &mut impl Host, event: StageEvent, error: Option<&Error>) {
        if let Some(report) = &mut self.0 {
            report.leave(host, event, error);
        }
    }

    /// Ends the open stage as done, with a reason that is this stage's alone.
    pub fn leave_because(&mut self, host: &mut impl Host, reason: &str) {
        let Some(report) = &mut self.0 else { return };
        let admission_reason = report.known.reason.replace(reason.to_owned());
        report.leave(host, StageEvent::Done, None);
        report.known.reason = admission_reason;
    }

    /// Changes what the later log events say.
    pub fn note(&mut self, change: impl FnOnce(&mut StageLog)) {
        if let Some(report) = &mut self.0 {
            change(&mut report.known);
        }
    }

    /// Takes up what a resolved turn says about itself.
    pub fn note_plan(&mut self, plan: &Plan, call: &Call) {
        self.note(|known| {
            let facts = plan.facts.as_ref();
            known.channel = plan.channel(&call.params).to_owned();
            known.account_id = plan.account_id(&call.params).map(str::to_owned);
            known.session_key = plan.session_key().map(str::to_owned);
            if let Some(preview) = facts.and_then(|facts| facts.message.preview.clone()) {
                known.preview = Some(preview);
            }
            if known.message_id.is_none() {
                known.message_id =
                    plan.params.message_id.clone().or_else(|| facts?.message_id.clone());
            }
        });
    }

    pub fn decide(&mut self, admission: &ChannelTurnAdmission) {
        self.note(|known| {
            known.admission = Some(admission.kind());
            known.reason = admission.reason().filter(|it| !it.is_empty()).map(str::to_owned);
        });
    }
}

/// The open stage, and all that its log events say so far.
struct Report {
    known: StageLog,
    turn: Span,
    /// The span of the open stage.
    open: Option<Span>,
    /// The turn's span has its message id, and its error. A text log would show a second value too.
    is_named: bool,
    has_failed: bool,
}

impl Report {
    fn enter(&mut self, host: &mut impl Host, stage: ChannelTurnStage) -> Span {
        self.leave(host, StageEvent::Done, None);
        self.known.stage = stage;
        self.emit(host, StageEvent::Start, None);
        let span = tracing::info_span!(
            "stage",
            otel.name = stage.as_str(),
            stage = stage.as_str(),
            outcome = Empty,
            error = Empty,
            otel.status_code = Empty,
        );
        self.open.insert(span).clone()
    }

    fn leave(&mut self, host: &mut impl Host, event: StageEvent, error: Option<&Error>) {
        let Some(stage) = self.open.take() else { return };
        stage.record("outcome", event.as_str());
        if let Some(error) = error {
            mark_failed(&stage, error);
        }
        self.describe_turn(error);
        self.emit(host, event, error);
    }

    fn describe_turn(&mut self, error: Option<&Error>) {
        let known = &self.known;
        if let Some(id) = &known.message_id
            && !replace(&mut self.is_named, true)
        {
            self.turn.record("message_id", id);
        }
        if let Some(error) = error
            && !replace(&mut self.has_failed, true)
        {
            mark_failed(&self.turn, error);
        }
        if known.stage == ChannelTurnStage::Finalize {
            self.turn.record("session_key", &known.session_key);
            self.turn.record("admission", known.admission.map(|kind| kind.as_str()));
            self.turn.record("reason", &known.reason);
        }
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

fn mark_failed(span: &Span, error: &Error) {
    span.record("error", error.code().as_str()).record("otel.status_code", "ERROR");
}
