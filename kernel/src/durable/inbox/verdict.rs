//! What the end of a turn means for its event.

use super::ticket::Marks;
use crate::{
    durable::settings::InboxSettings,
    error::Result,
    store::queue::{EventResult, Item, Next, SendProgress, Settlement},
    turn::Outcome,
    types::{
        AdmissionKind, ChannelTurnAdmission, EventState, GateReason, NoReplyReason, ReplyCounts,
    },
};

/// An event that waits for its sends is woken as they end. This is for a wake-up that was missed.
const PARKED_MS: i64 = 2000;

/// Why the inbox aborted a turn.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cutoff {
    Superseded,
    TimedOut,
    Closing,
    ClaimLost,
}

impl InboxSettings {
    /// What a turn's end means, leaving stored replies aside.
    pub(super) fn judge(
        &self,
        item: &Item,
        marks: &Marks,
        outcome: &Result<Outcome>,
        cutoff: Option<Cutoff>,
    ) -> Settlement {
        let (error, outcome) = match outcome {
            Ok(outcome) => (outcome.error.as_ref(), Some(outcome)),
            Err(error) => (Some(error), None),
        };
        let (sent, failed) = outcome.map_or((0, 0), direct_deliveries);
        let ended = |next, no_reply| Settlement {
            exposed: Some(item.exposed || marks.exposed),
            delivered: sent,
            result: outcome.map(|outcome| {
                EventResult { admission: Some(outcome.admission.clone()), no_reply }.to_json()
            }),
            ..Settlement::tried(next)
        };
        // A gate may rightly have changed its mind since the event was admitted.
        let drop_reason = outcome.and_then(|outcome| match &outcome.admission {
            ChannelTurnAdmission::Drop(refusal)
                if matches!(refusal.reason.parse(), Ok(GateReason::Other(_))) =>
            {
                Some(refusal.reason.as_str())
            }
            _ => None,
        });
        let may_double = marks.exposed && !self.rerun_interrupted;
        let warning = if marks.exposed { ", after a reply may have gone out" } else { "" };
        // A turn whose note was refused may end without an error: its deliveries failed instead.
        let was_cut_short = error.is_some() || (failed > 0 && cutoff == Some(Cutoff::Closing));

        match (cutoff.filter(|_| was_cut_short), error) {
            (Some(Cutoff::Superseded), _) => {
                ended(self.done(), (sent == 0 && !marks.storing).then_some(NoReplyReason::Aborted))
            }
            (Some(Cutoff::TimedOut), _) => {
                let limit = self.turn_timeout.as_millis();
                ended(Next::Failed, None)
                    .because(format_args!("the turn timed out at {limit} ms{warning}"))
            }
            (Some(_), _) if may_double => ended(Next::Interrupted, None)
                .because(format_args!("the inbox was closed during the turn{warning}")),
            (Some(_), _) => Settlement {
                attempted: false,
                result: None,
                ..ended(Next::Wait { delay_ms: 0 }, None)
            },
            (None, Some(error)) if may_double => ended(Next::Interrupted, None).because(error),
            (None, Some(error)) => {
                let delay_ms = self.retries.delay_after(item.attempts + 1);
                let next = delay_ms.map_or(Next::Failed, |delay_ms| Next::Wait { delay_ms });
                ended(next, None).because(error)
            }
            (None, None) if item.admitted && drop_reason.is_some() => ended(Next::Failed, None)
                .because(match drop_reason {
                    Some("stale") => "it grew older than `maxAgeMs` before it could be answered",
                    _ => {
                        "the retry of an admitted event was dropped: under the inbox, a plugin \
                          must not deduplicate"
                    }
                }),
            (None, None) if sent == 0 && failed > 0 => {
                all_failed(ended(Next::Failed, None), marks.delivery_error.as_deref())
            }
            (None, None) => ended(self.done(), outcome.filter(|_| sent == 0).and_then(no_reply)),
        }
    }

    /// An answered event holds its lane until each of its sends has ended.
    pub(super) fn after_sends(
        &self,
        item: &Item,
        sends: &[SendProgress],
        done: Settlement,
    ) -> Settlement {
        if !sends.iter().all(SendProgress::has_ended) {
            return Settlement { next: Next::Wait { delay_ms: PARKED_MS }, ..done };
        }
        let is_unheard = item.delivered + done.delivered == 0
            && sends.iter().all(|send| send.state != EventState::Done);
        match sends.last().filter(|_| is_unheard) {
            Some(_) if done.next == Next::Interrupted => done,
            Some(_) if sends.iter().any(|send| send.state != EventState::Failed) => {
                done.because("no reply is known to have arrived: its sends wait for the operator")
            }
            Some(last) => {
                all_failed(Settlement { next: Next::Failed, ..done }, last.error.as_deref())
            }
            None => done,
        }
    }

    pub(super) fn done(&self) -> Next {
        Next::Done { retention_ms: self.retention_ms }
    }
}

fn all_failed(settlement: Settlement, last_error: Option<&str>) -> Settlement {
    match last_error {
        Some(error) => settlement.because(format_args!("every delivery failed: {error}")),
        None => settlement.because("every delivery failed"),
    }
}

/// How many replies were sent and how many failed, other than through the outbox.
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

/// Why a turn that delivered nothing did not, where the kernel can tell.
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
