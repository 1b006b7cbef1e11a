//! All that the life of an event needs to know of how its turn went.

use crate::{
    durable::{RetryLater, backoff::millis},
    error::Error,
    turn::Outcome,
    types::{AdmissionKind, ChannelTurnAdmission, NoReplyReason, ReplyCounts},
};

#[derive(Clone, Debug, Default)]
pub(in crate::durable::inbox) struct TurnSummary {
    /// Absent if the turn never said how it ended.
    pub admission: Option<ChannelTurnAdmission>,
    /// The replies that were sent, and those that failed, other than through the outbox.
    pub sent: u32,
    pub failed: u32,
    /// A block or a final is among those that failed. A tool result is no part of the answer.
    pub lacks_answer: bool,
    /// Why nothing was delivered, if nothing was and the kernel can tell.
    pub no_reply: Option<NoReplyReason>,
    pub failure: Option<Failure>,
    pub last_delivery_failure: Option<Failure>,
    /// The turn has a delivery through which a failure reply could be seen.
    pub can_reply: bool,
    /// Messages of a draft are in the chat.
    pub has_draft: bool,
}

#[derive(Clone, Debug)]
pub(in crate::durable::inbox) struct Failure {
    pub message: String,
    pub kind: FailureKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::durable::inbox) enum FailureKind {
    Ordinary,
    RetryLater {
        after_ms: Option<i64>,
    },
    /// The turn needed the store while that was down.
    StoreDown,
}

impl Failure {
    pub(in crate::durable::inbox) fn ordinary(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: FailureKind::Ordinary }
    }

    pub(in crate::durable::inbox) fn of(error: &Error) -> Self {
        let kind = RetryLater::find_in(error).map_or(FailureKind::Ordinary, |it| {
            FailureKind::RetryLater { after_ms: it.after.map(millis) }
        });
        Self { message: error.to_string(), kind }
    }
}

impl TurnSummary {
    pub(in crate::durable::inbox) fn of(outcome: &Outcome, lacked_store: bool) -> Self {
        let (sent, failed) = direct_deliveries(outcome);
        let mut failure = outcome.error.as_ref().map(Failure::of);
        if let Some(failure) = failure.as_mut().filter(|_| lacked_store) {
            failure.kind = FailureKind::StoreDown;
        }
        let no_reply = no_reply(outcome).filter(|_| sent == 0);
        let admission = Some(outcome.admission.clone());
        let failed_counts =
            outcome.dispatch_result.as_ref().and_then(|it| it.failed_counts.as_ref());
        let lacks_answer = u64::from(failed) > failed_counts.map_or(0, |counts| counts.tool);
        Self { admission, sent, failed, lacks_answer, no_reply, failure, ..Self::default() }
    }
}

fn direct_deliveries(outcome: &Outcome) -> (u32, u32) {
    let total = |counts: &ReplyCounts| {
        counts.tool.saturating_add(counts.block).saturating_add(counts.final_)
    };
    let (sent, failed) = match &outcome.dispatch_result {
        Some(result) if outcome.is_prepared => {
            (total(&result.counts), result.failed_counts.as_ref().map_or(0, total))
        }
        _ => (outcome.deliveries.sent - outcome.deliveries.stored, outcome.deliveries.failed),
    };
    (sent.try_into().unwrap_or(u32::MAX), failed.try_into().unwrap_or(u32::MAX))
}

fn no_reply(outcome: &Outcome) -> Option<NoReplyReason> {
    let was_muted = outcome.dispatch_result.as_ref().is_some_and(|result| {
        result.queued_final || result.counts.block > 0 || result.counts.tool > 0
    });
    match outcome.admission.kind() {
        AdmissionKind::ObserveOnly => Some(NoReplyReason::Silent),
        AdmissionKind::Dispatch if outcome.is_prepared => None,
        AdmissionKind::Dispatch if outcome.deliveries.silenced || was_muted => {
            Some(NoReplyReason::Silent)
        }
        AdmissionKind::Dispatch => Some(NoReplyReason::Empty),
        _ => None,
    }
}
