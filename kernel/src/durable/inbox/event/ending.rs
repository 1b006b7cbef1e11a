//! How a claim on an event ends: done, waiting for another try, or a dead letter.

use super::{Cause, Facts, Failure, TurnSummary, summary::FailureKind};
use crate::{
    durable::{backoff::SHORTEST_FREE_RETRY_MS, settings::InboxSettings},
    store::queue::{Answered, EventResult, Next, SendCount},
    transcript::TurnFate,
    types::{ChannelTurnAdmission, GateReason, NoReplyReason},
};

/// An event that waits for its sends is woken as they end. This is for a wake-up that was missed.
const SENDS_RECHECK_MS: i64 = 2000;

const CRASH: &str = "the gateway stopped during the turn";
const MAY_HAVE_REPLIED: &str = ", after a reply may have gone out";

#[derive(Clone, Debug)]
pub(in crate::durable::inbox) struct Ending {
    pub(super) next: Next,
    /// Whether this claim used up an attempt.
    pub(super) attempted: bool,
    pub(super) delivered: u32,
    pub(super) result: Option<EventResult>,
    pub(super) error: Option<String>,
    /// It waits because of a `RetryLater`.
    pub(super) is_outage: bool,
    /// An interrupt cut its turn short.
    pub(super) is_aborted: bool,
}

impl Ending {
    pub(super) fn untried(next: Next) -> Self {
        Self {
            next,
            attempted: false,
            delivered: 0,
            result: None,
            error: None,
            is_outage: false,
            is_aborted: false,
        }
    }

    pub(super) fn because(self, error: impl ToString) -> Self {
        Self { error: Some(error.to_string()), ..self }
    }

    /// The ending of an event whose turn is not to be run, or `None` if it is.
    pub(super) fn without_turn(facts: &Facts, rules: &InboxSettings) -> Option<Self> {
        let Facts { past, progress, .. } = facts;
        let after_crash = |next, cause: &str| match past.has_crashed() {
            true => Self::untried(next).because(cause),
            false => Self::untried(next),
        };
        Some(match progress.answered {
            Answered::Wholly => Self::untried(done(rules)),
            Answered::Superseded => Self { is_aborted: true, ..Self::untried(done(rules)) },
            Answered::Partly => after_crash(
                Next::Interrupted,
                "the gateway stopped with only part of the answer stored",
            ),
            Answered::GivenUp if progress.exposed => Self::untried(Next::Interrupted),
            Answered::GivenUp => Self::untried(Next::Failed),
            Answered::No if progress.exposed && !rules.rerun_interrupted => {
                Self::untried(Next::Interrupted).because(format_args!("{CRASH}{MAY_HAVE_REPLIED}"))
            }
            Answered::No if past.attempts >= rules.retries.max_attempts => {
                after_crash(Next::Failed, CRASH)
            }
            Answered::No if facts.is_joined && rules.debounce.is_none() => Self::untried(
                Next::Failed,
            )
            .because("it was joined with other events, and the inbox no longer has `debounce`"),
            Answered::No => return None,
        })
    }

    /// What the end of a turn means, before its stored replies are counted.
    pub(super) fn after_turn(
        facts: &Facts,
        rules: &InboxSettings,
        turn: &TurnSummary,
        cause: Option<Cause>,
        now_ms: i64,
    ) -> Self {
        let ended = EndedTurn { facts, rules, turn, now_ms };
        if facts.has_stored {
            return ended.with_stored_replies(cause);
        }
        // A turn that came to its own end before the abort reached it is judged by that end.
        match (turn.cut_short_by(facts), cause) {
            (Some(_), Some(cause)) if turn.failure.is_some() => ended.aborted(cause),
            (Some(failure), _) => ended.failed(failure),
            (None, _) => ended.completed(),
        }
    }

    /// An event holds its lane until each of its sends has ended.
    pub(super) fn after_sends(self, facts: &Facts, sends: &SendCount) -> Self {
        if sends.open > 0 {
            return Self { next: Next::Wait { delay_ms: SENDS_RECHECK_MS }, ..self };
        }
        let is_heard = facts.past.delivered > 0 || self.delivered > 0 || sends.sent > 0;
        let lost = sends.failed + sends.unknown;
        if self.next.needs_operator() || is_heard && (lost == 0 || self.error.is_some()) {
            self
        } else if is_heard {
            let all = lost + sends.sent;
            self.because(format_args!("{lost} of {all} stored replies failed or are in doubt"))
        } else if sends.unknown > 0 {
            self.because("no reply is known to have arrived: its sends wait for the operator")
        } else if sends.failed > 0 {
            self.all_failed(sends.last_error.as_deref())
        } else {
            self
        }
    }

    /// What becomes of the turn in its transcript. An event that will run again leaves that open.
    pub(super) fn turn_fate(&self, facts: &Facts) -> Option<TurnFate> {
        let admission = self.result.as_ref().and_then(|result| result.admission.as_ref());
        Some(match self.next {
            _ if !facts.progress.admitted => return None,
            _ if facts.progress.answered == Answered::Wholly => TurnFate::Answered,
            Next::Wait { .. } | Next::WaitInOrder => return None,
            Next::Failed | Next::Interrupted => TurnFate::Dropped,
            Next::Done { .. } if self.is_aborted => TurnFate::Aborted,
            Next::Done { .. } if admission.is_some_and(|it| it.is_refusal()) => TurnFate::Dropped,
            Next::Done { .. } => TurnFate::Answered,
        })
    }

    fn all_failed(self, last_error: Option<&str>) -> Self {
        let cause = last_error.map(|error| format!(": {error}")).unwrap_or_default();
        Self { next: Next::Failed, ..self }.because(format_args!("every delivery failed{cause}"))
    }
}

impl TurnSummary {
    /// The turn's own failure, or an outage that kept its replies from even being tried.
    pub(super) fn cut_short_by(&self, facts: &Facts) -> Option<&Failure> {
        let is_outage = |it: &&Failure| it.kind != FailureKind::Ordinary && !facts.has_delivered;
        self.failure.as_ref().or_else(|| self.last_delivery_failure.as_ref().filter(is_outage))
    }
}

pub(super) fn done(rules: &InboxSettings) -> Next {
    Next::Done { retention_ms: rules.retention_ms }
}

struct EndedTurn<'a> {
    facts: &'a Facts,
    rules: &'a InboxSettings,
    turn: &'a TurnSummary,
    now_ms: i64,
}

impl EndedTurn<'_> {
    fn tried(&self, next: Next, no_reply: Option<NoReplyReason>) -> Ending {
        let admission = self.turn.admission.clone().or_else(|| self.facts.admission.clone());
        let has_result = admission.is_some() || no_reply.is_some();
        let result = has_result.then_some(EventResult { admission, no_reply });
        Ending { attempted: true, delivered: self.turn.sent, result, ..Ending::untried(next) }
    }

    /// It runs again, and this try does not count.
    fn put_back(&self, next: Next) -> Ending {
        Ending { delivered: self.turn.sent, ..Ending::untried(next) }
    }

    fn may_double(&self) -> bool {
        self.facts.has_delivered && !self.rules.rerun_interrupted
    }

    fn with_stored_replies(&self, cause: Option<Cause>) -> Ending {
        match (self.facts.progress.answered, &self.turn.failure) {
            (Answered::Partly, Some(failure)) => {
                let error = cause.and_then(|cause| self.explain(cause, MAY_HAVE_REPLIED));
                self.tried(Next::Interrupted, None)
                    .because(error.as_ref().unwrap_or(&failure.message))
            }
            // Its answer is stored, so it is never run again, however its turn ended.
            _ => self.tried(done(self.rules), None),
        }
    }

    fn explain(&self, cause: Cause, warning: &str) -> Option<String> {
        let limit = self.rules.turn_timeout_ms;
        match cause {
            Cause::TimedOut => Some(format!("the turn timed out at {limit} ms{warning}")),
            Cause::Closing => Some(format!("the inbox was closed during the turn{warning}")),
            Cause::Interrupted | Cause::MustWait | Cause::Retracted => None,
        }
    }

    fn aborted(&self, cause: Cause) -> Ending {
        let error =
            self.explain(cause, if self.facts.has_delivered { MAY_HAVE_REPLIED } else { "" });
        match cause {
            Cause::Interrupted => {
                let no_reply = (self.turn.sent == 0).then_some(NoReplyReason::Aborted);
                Ending { is_aborted: true, ..self.tried(done(self.rules), no_reply) }
            }
            Cause::TimedOut => Ending { error, ..self.tried(Next::Failed, None) },
            Cause::Closing if self.may_double() => {
                Ending { error, ..self.tried(Next::Interrupted, None) }
            }
            Cause::Closing | Cause::Retracted => self.put_back(Next::Wait { delay_ms: 0 }),
            Cause::MustWait => self.put_back(Next::WaitInOrder),
        }
    }

    fn failed(&self, Failure { message, kind }: &Failure) -> Ending {
        let (retries, attempt) = (self.rules.retries, self.facts.past.attempts + 1);
        match *kind {
            _ if self.may_double() => self.tried(Next::Interrupted, None),
            FailureKind::RetryLater { after_ms } if !self.facts.has_delivered => {
                return self.in_outage(after_ms, message);
            }
            // The bound is for a fault that only this event's own writes meet.
            FailureKind::StoreDown if self.facts.past.age_ms < self.rules.max_outage_ms => {
                let delay_ms = retries.first_delay_ms.max(SHORTEST_FREE_RETRY_MS);
                self.put_back(Next::Wait { delay_ms })
            }
            _ if attempt >= retries.max_attempts => self.tried(Next::Failed, None),
            _ => self.tried(Next::Wait { delay_ms: retries.delay_after(attempt) }, None),
        }
        .because(message)
    }

    /// The last try is at the end of `maxOutageMs`, since only a running turn can send a failure reply.
    fn in_outage(&self, after_ms: Option<i64>, message: &str) -> Ending {
        let lasted_ms = self.facts.past.failing_ms.map_or(0, |ms| ms + self.now_ms);
        let left_ms = self.rules.max_outage_ms - lasted_ms;
        if left_ms <= 0 {
            let cause = format_args!("the outage lasted past `maxOutageMs`: {message}");
            return self.tried(Next::Failed, None).because(cause);
        }
        let wanted_ms = after_ms.unwrap_or_else(|| self.rules.retries.delay_in_outage(lasted_ms));
        let delay_ms = wanted_ms.max(SHORTEST_FREE_RETRY_MS).min(left_ms);
        Ending { is_outage: true, ..self.put_back(Next::Wait { delay_ms }).because(message) }
    }

    fn completed(&self) -> Ending {
        let TurnSummary { admission, sent, failed, no_reply, last_delivery_failure, .. } =
            self.turn;
        let last_error = last_delivery_failure.as_ref().map(|it| it.message.as_str());
        match admission {
            // A gate may rightly have changed its mind since the event was admitted.
            Some(ChannelTurnAdmission::Drop(refusal))
                if self.facts.past.progress.admitted
                    && matches!(refusal.reason.parse(), Ok(GateReason::Other(_))) =>
            {
                self.tried(Next::Failed, None).because(match refusal.reason.as_str() {
                    "stale" => "it grew older than `maxAgeMs` before it could be answered",
                    _ => {
                        "the retry of an admitted event was dropped: under the inbox, a plugin \
                         must not deduplicate"
                    }
                })
            }
            _ if *sent == 0 && *failed > 0 => self.tried(Next::Failed, None).all_failed(last_error),
            _ if *failed > 0 => {
                let all = sent.saturating_add(*failed);
                let cause = last_error.map(|error| format!(": {error}")).unwrap_or_default();
                let lost = format!("{failed} of {all} deliveries failed{cause}");
                self.tried(done(self.rules), None).because(lost)
            }
            _ => self.tried(done(self.rules), no_reply.clone()),
        }
    }
}
