//! The life of a stored reply under one claim, as a pure function.
//!
//! [`transition`] takes the send, what has happened and the time. It gives the send as it is then,
//! and the one thing for the driver to do next.

mod draft;

pub(super) use self::draft::{ChangeKind, DraftChange};
use crate::{
    durable::{backoff::SHORTEST_FREE_RETRY_MS, settings::SenderSettings},
    store::queue::{DEFAULT_RETENTION_MS, End, Next, Past, Progress, Update},
};

pub(super) struct Send {
    state: State,
    past: Past,
    /// Absent if it is simply a new message.
    change: Option<DraftChange>,
}

#[derive(Clone, Copy, Debug)]
enum State {
    Claimed,
    /// The platform is being asked whether an earlier attempt arrived.
    Reconciling,
    /// It is about to go out, unless its account has been told to wait.
    Ready {
        is_in_doubt: bool,
    },
    Sending,
    /// A draft's message is being edited or removed.
    ChangingDraft,
    /// The claim has ended.
    Released,
}

/// What can happen to a send.
#[derive(Debug)]
pub(super) enum Input {
    Start,
    /// Its body is no stored reply.
    Unreadable,
    /// Its account must wait this much longer, or not at all.
    AccountWaits {
        ms: i64,
    },
    /// `send` or `reconcile` gave a receipt, which is JSON.
    Arrived {
        receipt: Option<String>,
    },
    /// `reconcile` or `send` gave this many ids for a draft's message.
    DraftFound {
        ids: usize,
    },
    /// `edit` or `remove` has succeeded.
    DraftChanged,
    /// `reconcile` says that it never arrived.
    NotSent,
    /// `reconcile` cannot tell.
    CannotTell,
    /// `send` says that nothing went out.
    Refused(Refusal),
    /// `send` or `reconcile` failed in any other way.
    Threw(String),
    /// The outbox is closing, and its grace is over.
    Closing,
}

#[derive(Debug, Default)]
pub(super) struct Refusal {
    pub error: String,
    pub is_permanent: bool,
    pub retry_after_ms: Option<i64>,
    pub is_for_account: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    Reconcile,
    /// Waits until no other replica can have taken over, then says whether the account must wait.
    CheckAccount,
    Send,
    /// Ends the claim. If that leaves the send to the operator, the host is told.
    Release(Update),
    /// Asks `reconcile` about the post of the draft's message.
    FindDraft,
    /// Repeats that post under its id, to learn the message's.
    PostDraftAgain,
    EditDraft,
    RemoveDraft,
    /// As `Release`, with the draft's message as the receipt.
    ReleaseAsEdited(Update),
    /// As `Release`, in one transaction with a send that removes the draft's message.
    ReleaseAndRemoveDraft(Update),
}

impl Send {
    pub(super) fn claimed(past: Past, change: Option<DraftChange>) -> Self {
        Self { state: State::Claimed, change: change.filter(|_| !past.progress.admitted), past }
    }
}

/// `now_ms` is the time since the send was claimed.
pub(super) fn transition(
    Send { state, past, change }: Send,
    input: Input,
    rules: &SenderSettings,
    now_ms: i64,
) -> (Send, Effect) {
    use {Input::*, State::*};
    let step = Step { past: &past, rules, now_ms };
    if let Some(change) = change {
        let (state, effect) = step.change_draft(state, input, change);
        return (Send { state, past, change: Some(change) }, effect);
    }
    // The claim is the note that a send may go out: whoever finds it crashed must ask first.
    let was_in_doubt = past.progress.exposed || past.has_crashed();
    let (state, mut effect) = match (state, input) {
        (Claimed, Start) if was_in_doubt && !rules.is_idempotent => {
            (Reconciling, Effect::Reconcile)
        }
        (Claimed, Start) => step.prepare(was_in_doubt, was_in_doubt),
        (Reconciling, NotSent) => step.prepare(true, false),
        (Ready { .. }, AccountWaits { ms: ..=0 }) => (Sending, Effect::Send),
        (Ready { is_in_doubt }, AccountWaits { ms }) => step.put_back(ms, is_in_doubt),

        (Reconciling, Arrived { receipt }) => step.done(receipt, false),
        (Sending, Arrived { receipt }) => step.done(receipt, true),
        (Sending, Refused(refusal)) => step.refused(refusal),
        // It comes back even after the last attempt, to be reconciled.
        (Sending, Threw(error)) => step.failed(step.wait(step.backoff_ms()), true, error),
        (Reconciling, Threw(error) | Refused(Refusal { error, .. })) => {
            let is_spent = step.is_spent_after(past.attempts + 1);
            let next = if is_spent { Next::Interrupted } else { step.wait(step.backoff_ms()) };
            step.failed(next, true, error)
        }
        (Reconciling, CannotTell) => {
            step.give_up(true, past.has_crashed().then_some("the gateway stopped during the send"))
        }
        (Claimed, Unreadable) => step.give_up(false, Some("the stored reply is unreadable")),

        (Ready { is_in_doubt }, _) => step.put_back(0, is_in_doubt),
        (Sending, _) => step.put_back(0, true),
        (Claimed | Reconciling | ChangingDraft | Released, _) => step.put_back(0, was_in_doubt),
    };
    if let Effect::Release(update) = &mut effect {
        update.progress.admitted = past.progress.admitted;
    }
    (Send { state, past, change }, effect)
}

struct Step<'a> {
    past: &'a Past,
    rules: &'a SenderSettings,
    now_ms: i64,
}

impl Step<'_> {
    fn failing_ms(&self) -> Option<i64> {
        self.past.failing_ms.map(|ms| ms + self.now_ms)
    }

    /// How long it may still wait. It is negative once it is too old.
    fn time_left_ms(&self) -> Option<i64> {
        self.rules.max_age_ms.map(|most| most - self.past.age_ms - self.now_ms)
    }

    /// A send that keeps killing its process is not given the extra time.
    fn is_spent_after(&self, attempts: u32) -> bool {
        let had_its_time = self.failing_ms().unwrap_or(0) >= self.rules.least_effort_ms;
        attempts >= self.rules.retries.max_attempts && (had_its_time || self.past.crashes > 1)
    }

    fn backoff_ms(&self) -> i64 {
        self.rules.retries.delay_after(self.past.attempts + 1)
    }

    fn paced(&self, delay_ms: i64) -> i64 {
        let is_extra = self.past.attempts + 1 >= self.rules.retries.max_attempts;
        delay_ms.max(if is_extra { SHORTEST_FREE_RETRY_MS } else { 0 })
    }

    fn wait(&self, delay_ms: i64) -> Next {
        Next::Wait { delay_ms: self.paced(delay_ms) }
    }

    /// A refusal has been judged already. A doubt is judged here, once it is settled or cannot be.
    fn prepare(&self, was_in_doubt: bool, is_in_doubt: bool) -> (State, Effect) {
        if was_in_doubt && self.is_spent_after(self.past.attempts) {
            self.give_up(
                is_in_doubt,
                self.past.has_crashed().then_some("the gateway stopped during the send"),
            )
        } else if self.time_left_ms().is_some_and(|ms| ms < 0) {
            self.give_up(is_in_doubt, Some("it waited longer than `maxAgeMs`"))
        } else {
            (State::Ready { is_in_doubt }, Effect::CheckAccount)
        }
    }

    fn refused(&self, refusal: Refusal) -> (State, Effect) {
        let delay_ms = self.paced(refusal.retry_after_ms.unwrap_or_else(|| self.backoff_ms()));
        let next = if refusal.is_permanent || self.is_spent_after(self.past.attempts + 1) {
            Next::Failed
        } else {
            // It ends when it grows too old, and so frees its conversation.
            let until_too_old = self.time_left_ms().map_or(i64::MAX, |ms| ms.max(0) + 1);
            Next::Wait { delay_ms: delay_ms.min(until_too_old) }
        };
        let pause_ms = (refusal.is_for_account && !refusal.is_permanent).then_some(delay_ms);
        let end = End { pause_ms, ..self.tried(next) };
        release(end, false, None, Some(refusal.error))
    }

    fn done(&self, receipt: Option<String>, attempted: bool) -> (State, Effect) {
        let next = Next::Done { retention_ms: DEFAULT_RETENTION_MS };
        release(End { attempted, delivered: 1, ..self.untried(next) }, false, receipt, None)
    }

    fn failed(&self, next: Next, is_in_doubt: bool, error: String) -> (State, Effect) {
        release(self.tried(next), is_in_doubt, None, Some(error))
    }

    fn give_up(&self, is_in_doubt: bool, error: Option<&str>) -> (State, Effect) {
        let next = if is_in_doubt { Next::Interrupted } else { Next::Failed };
        release(self.untried(next), is_in_doubt, None, error.map(str::to_owned))
    }

    fn put_back(&self, delay_ms: i64, is_in_doubt: bool) -> (State, Effect) {
        release(self.untried(Next::Wait { delay_ms }), is_in_doubt, None, None)
    }

    fn untried(&self, next: Next) -> End {
        End { failing_ms: self.failing_ms(), ..End::untried(next) }
    }

    fn tried(&self, next: Next) -> End {
        End { attempted: true, failing_ms: self.failing_ms().or(Some(0)), ..End::untried(next) }
    }
}

fn release(
    end: End,
    is_in_doubt: bool,
    result: Option<String>,
    error: Option<String>,
) -> (State, Effect) {
    let progress = Progress { exposed: is_in_doubt, ..Progress::default() };
    (
        State::Released,
        Effect::Release(Update { progress, result, error, end: Some(end), turn: None }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::SenderOptions;

    /// How often a platform that always refuses is tried, and when for the last time.
    fn effort(options: &SenderOptions, retry_after_ms: Option<i64>) -> (u32, i64) {
        let (rules, mut past) = (SenderSettings::new(options).unwrap(), Past::default());
        loop {
            let refused = Input::Refused(Refusal { retry_after_ms, ..Refusal::default() });
            let (send, _) = transition(Send::claimed(past.clone(), None), Input::Start, &rules, 0);
            let (send, effect) = transition(send, Input::AccountWaits { ms: 0 }, &rules, 0);
            assert_eq!(effect, Effect::Send);
            let (_, Effect::Release(update)) = transition(send, refused, &rules, 0) else {
                panic!()
            };
            let End { next, failing_ms, .. } = update.end.unwrap();
            past.attempts += 1;
            let Some(delay_ms) = next.delay_ms() else { return (past.attempts, past.age_ms) };
            (past.age_ms, past.failing_ms) =
                (past.age_ms + delay_ms, failing_ms.map(|ms| ms + delay_ms));
        }
    }

    #[test]
    fn a_send_is_tried_for_a_quarter_of_an_hour_unless_max_attempts_is_given() {
        let options = SenderOptions::new("chat");
        assert_eq!(effort(&options, Some(1000)), (901, 900_000));
        assert_eq!(effort(&options, None), (13, 1_111_500));
        assert_eq!(effort(&options, Some(0)).1, 900_000);
        assert_eq!(effort(&options.with_max_attempts(12), Some(1000)), (12, 11_000));
    }
}
