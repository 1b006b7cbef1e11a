//! The part of a send's life in which it edits or removes a message of a draft.
//!
//! Both are safe to repeat, so neither is ever in doubt. What may be in doubt is the draft's own
//! post, if its turn was cut off before it stored the message's id.

use super::{Effect, Input, Refusal, State, Step, release};
use crate::store::queue::{DEFAULT_RETENTION_MS, End, Next, Progress, Update};

/// How often a removal that throws is tried. It holds up its conversation meanwhile.
const REMOVAL_ATTEMPTS: u32 = 3;

/// What a send is to do to a draft's message.
#[derive(Clone, Copy, Debug)]
pub(in crate::durable::outbox) struct DraftChange {
    pub kind: ChangeKind,
    /// How many ids of the message are known.
    pub ids: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::durable::outbox) enum ChangeKind {
    Edit,
    /// The message shows the reply already.
    Keep,
    /// The piece before went out as a new message, so this one must too, to stay below it.
    SendAnew,
    Remove,
}

impl Step<'_> {
    pub(super) fn change_draft(
        &self,
        state: State,
        input: Input,
        DraftChange { kind, ids }: DraftChange,
    ) -> (State, Effect) {
        use {ChangeKind::*, Input::*, State::*};
        let is_removal = kind == Remove;
        let is_able = if is_removal { self.rules.can_remove } else { self.rules.can_edit };
        match (state, input) {
            (Claimed, Start) if kind == Keep => self.changed(kind),
            (Claimed, Start) if kind == SendAnew || !is_able => self.abandon(kind, None),
            (Claimed, Start)
                if self.past.crashes > 1 && self.is_spent_after(self.past.attempts) =>
            {
                self.abandon(kind, Some("the gateway stopped during the send".into()))
            }
            (Claimed, Start) if !is_removal && self.time_left_ms().is_some_and(|ms| ms < 0) => {
                self.abandon(kind, None)
            }
            (Claimed, Start) => (Ready { is_in_doubt: false }, Effect::CheckAccount),
            (Ready { .. }, AccountWaits { ms: ms @ 1.. }) => self.put_back(ms, false),
            (Ready { .. }, AccountWaits { .. }) if ids == 0 => (Reconciling, Effect::FindDraft),
            (Ready { .. }, AccountWaits { .. }) => self.begin_change(kind, ids),

            (Reconciling | Sending, DraftFound { ids }) => self.begin_change(kind, ids),
            (Reconciling, NotSent) if is_removal => self.changed(kind),
            (Reconciling, CannotTell | Threw(_)) if self.rules.is_idempotent => {
                (Sending, Effect::PostDraftAgain)
            }
            (Reconciling, NotSent) => self.abandon(kind, None),
            (Reconciling, CannotTell) if !is_removal => self.abandon(kind, None),
            // There is nothing that an operator could do about it either.
            (Reconciling, CannotTell) => self.changed(kind),

            (ChangingDraft, DraftChanged) => self.changed(kind),
            (_, Refused(Refusal { error, is_permanent: true, .. })) => {
                self.abandon(kind, Some(error))
            }
            (_, Refused(refusal)) if refusal.retry_after_ms.is_some() => self.retry(kind, refusal),
            (ChangingDraft, Refused(Refusal { error, .. }) | Threw(error))
                if !is_removal || self.past.attempts + 1 >= REMOVAL_ATTEMPTS =>
            {
                self.abandon(kind, Some(error))
            }
            (_, Refused(Refusal { error, .. }) | Threw(error)) => {
                self.retry(kind, Refusal { error, ..Refusal::default() })
            }
            _ => self.put_back(0, false),
        }
    }

    fn begin_change(&self, kind: ChangeKind, ids: usize) -> (State, Effect) {
        match (kind, ids) {
            (ChangeKind::Remove, _) => (State::ChangingDraft, Effect::RemoveDraft),
            (_, 1) => (State::ChangingDraft, Effect::EditDraft),
            _ => self.abandon(kind, None),
        }
    }

    fn changed(&self, kind: ChangeKind) -> (State, Effect) {
        let next = Next::Done { retention_ms: DEFAULT_RETENTION_MS };
        let is_reply = kind != ChangeKind::Remove;
        let end = End { attempted: true, delivered: is_reply.into(), ..self.untried(next) };
        let update = Update { end: Some(end), ..Update::default() };
        let effect = if is_reply { Effect::ReleaseAsEdited } else { Effect::Release };
        (State::Released, effect(update))
    }

    fn retry(&self, kind: ChangeKind, refusal: Refusal) -> (State, Effect) {
        if self.is_spent_after(self.past.attempts + 1) {
            return self.abandon(kind, Some(refusal.error));
        }
        self.refused(refusal)
    }

    /// A reply goes out as a new message instead. A removal is left to the operator.
    fn abandon(&self, kind: ChangeKind, error: Option<String>) -> (State, Effect) {
        if kind == ChangeKind::Remove {
            let error = error.unwrap_or_else(|| "the sender has no `remove`".into());
            return release(self.tried(Next::Failed), false, None, Some(error));
        }
        let progress = Progress { admitted: true, ..Progress::default() };
        let end = Some(self.tried(Next::Wait { delay_ms: 0 }));
        let update = Update { progress, error, end, ..Update::default() };
        (State::Released, Effect::ReleaseAndRemoveDraft(update))
    }
}
