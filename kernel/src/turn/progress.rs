//! The one place that reports a turn's stages, to its `log` callback and to `tracing`.

use std::mem::replace;

use tracing::{Span, field::Empty};

use super::{
    Call, Host,
    plan::{self, Plan},
};
use crate::{
    durable::Ticket,
    error::Error,
    types::{ChannelTurnAdmission, ChannelTurnStage, StageEvent, StageLog},
};

/// The open stage, and all that its log events say so far.
pub(super) struct Progress {
    pub known: StageLog,
    turn: Span,
    /// The span of the open stage.
    open: Option<Span>,
    /// The turn's span has its message id, and its error. A text log would show a second value too.
    is_named: bool,
    has_failed: bool,
}

impl Progress {
    pub fn new(Call { params, ticket, .. }: &Call) -> Self {
        let (channel, account_id) = (params.channel.as_str(), params.account_id.as_deref());
        let mut known = StageLog::new(ChannelTurnStage::Ingest, StageEvent::Start, channel);
        known.account_id = account_id.map(str::to_owned);
        let turn = tracing::info_span!(
            "turn",
            channel,
            account_id,
            key = ticket.as_ref().map(Ticket::key),
            attempt = ticket.as_ref().map(Ticket::attempt),
            message_id = Empty,
            session_key = Empty,
            admission = Empty,
            reason = Empty,
            error = Empty,
            otel.status_code = Empty,
        );
        Self { known, turn, open: None, is_named: false, has_failed: false }
    }

    /// The span of the whole turn.
    pub fn span(&self) -> Span {
        self.turn.clone()
    }

    /// Ends the open stage as done, and starts `stage`.
    pub fn enter(&mut self, host: &mut impl Host, stage: ChannelTurnStage) -> Span {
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

    /// Ends the open stage, if there is one.
    pub fn leave(&mut self, host: &mut impl Host, event: StageEvent, error: Option<&Error>) {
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

fn mark_failed(span: &Span, error: &Error) {
    span.record("error", error.code().as_str()).record("otel.status_code", "ERROR");
}
