//! What each input does to an event in each state.

use super::{
    Answer, Cause, Effect, Ending, Event, Facts, Failure, Input, State, TurnSummary, retraction,
};
use crate::{
    durable::settings::InboxSettings,
    store::queue::{Answered, End, EventResult, ItemKind, Next, Retraction, Update},
    transcript::TurnFate,
    types::{AdmissionKind, ChannelTurnAdmission, NoReplyReason, ProblemKind},
};

/// How long an aborted turn has for `onFinalize` before its lane goes on without it.
pub(super) const FINALIZE_GRACE_MS: i64 = 5000;

/// How long a delivery in flight may put off an abort.
pub(super) const DELIVERY_GRACE_MS: i64 = 2000;

/// `now_ms` is the time since the event was claimed.
pub(in crate::durable::inbox) fn transition(
    Event { state, facts }: Event,
    input: Input,
    rules: &InboxSettings,
    now_ms: i64,
) -> (Event, Vec<Effect>) {
    let mut step = Step { facts, rules, now_ms, effects: Vec::new() };
    let state = step.next_state(state, input);
    (Event { state, facts: step.facts }, step.effects)
}

struct Step<'a> {
    facts: Facts,
    rules: &'a InboxSettings,
    now_ms: i64,
    effects: Vec<Effect>,
}

impl Step<'_> {
    fn next_state(&mut self, state: State, input: Input) -> State {
        use {Input::*, State::*};
        match (state, input) {
            (Claimed, Start) => self.start(),
            (Claimed, Closing) => self.release(Ending::untried(Next::Wait { delay_ms: 0 })),
            (Claimed | CountingSends(_) | Released, ClaimLost)
            | (Lost, TurnEnded(_) | TimerExpired) => Released,
            (Lost, _) => Lost,
            (_, ClaimLost) => self.abort(Lost),

            (state, MayBeRetracted) => {
                self.effects.push(Effect::LookForRetraction);
                state
            }
            (Delivering | Stopping(_), Retracted(retraction))
            | (Stopping(_), WriteRefused(retraction)) => {
                retraction::note(&mut self.facts, retraction);
                self.stop_after_delivery(Cause::Retracted)
            }
            (state, Retracted(retraction) | WriteRefused(retraction)) => {
                retraction::note(&mut self.facts, retraction);
                match state {
                    Claimed | CountingSends(_) | Released => {
                        self.release(Ending::untried(Next::Wait { delay_ms: 0 }))
                    }
                    _ => self.abort(Aborting(Cause::Retracted)),
                }
            }
            (state @ (Stopping(Cause::Retracted) | Aborting(Cause::Retracted)), Interrupted) => {
                if self.facts.retraction == Some(Retraction::Part) {
                    self.supersede();
                }
                state
            }

            (Running, Admitted(admission)) => self.admit(admission),
            (Running, ReadyToInterrupt) => self.interrupt_others(),
            (Running, QuestionKnown) => {
                self.save(None, None);
                self.answer(Answer::GoOn, Running)
            }
            (Running, DeliveryBegins) => self.expose(Delivering),
            (Running, LastEditBegins) => {
                self.effects.push(Effect::ConfirmClaim);
                self.answer(Answer::GoOn, Delivering)
            }
            (Running, OwnDispatchBegins) => self.expose(Running),
            (Running, Finals { are_last }) => self.store_finals(are_last),
            (Delivering, DeliveryEnded) => Running,

            // An aborted turn still has to remove its draft.
            (state, DraftRequestBegins) => {
                self.effects.push(Effect::ConfirmClaim);
                self.answer(Answer::GoOn, state)
            }
            (state, DraftChanged { became_final }) => {
                self.facts.has_delivered |= became_final;
                self.facts.progress.exposed |= became_final;
                self.save(None, None);
                self.answer(Answer::GoOn, state)
            }

            (Running, TimerExpired) => self.abort(Aborting(Cause::TimedOut)),
            (Delivering, TimerExpired) => self.stop_after_delivery(Cause::TimedOut),
            (Running | Aborting(Cause::Closing), Interrupted) => {
                self.supersede();
                self.abort(Aborting(Cause::Interrupted))
            }
            (Delivering, Interrupted) => {
                self.supersede();
                self.stop_after_delivery(Cause::Interrupted)
            }
            (Running | Delivering, Closing) => self.abort(Aborting(Cause::Closing)),
            (Stopping(cause), DeliveryEnded | TimerExpired | Closing) => {
                self.abort(Aborting(cause))
            }

            (Running | Delivering, StagesEnded(turn)) => self.end_stages(turn, None),
            (Stopping(cause) | Aborting(cause), StagesEnded(turn)) => {
                self.end_stages(turn, Some(cause))
            }
            (Running | Delivering, TurnEnded(failure)) => self.conclude_unreported(failure, None),
            (Stopping(cause) | Aborting(cause), TurnEnded(_) | TimerExpired) => {
                self.conclude_unreported(None, Some(cause))
            }

            (Finalizing { turn, cause: None, .. }, Interrupted) => {
                self.supersede();
                self.abort(Finalizing { turn, cause: Some(Cause::Interrupted), is_hurried: true })
            }
            (Finalizing { turn, cause, is_hurried: false }, TimerExpired | Closing) => {
                self.abort(Finalizing { turn, cause, is_hurried: true })
            }
            (Finalizing { mut turn, cause, is_hurried }, TurnEnded(failure)) => {
                // What `onFinalize` throws once it has been aborted is no fault of the turn's.
                turn.failure = turn.failure.or(failure.filter(|_| !is_hurried));
                self.conclude(self.ending_of(&turn, cause))
            }
            (Finalizing { turn, cause, .. }, TimerExpired) => {
                let mut ending = self.ending_of(&turn, cause);
                ending
                    .error
                    .get_or_insert_with(|| "`onFinalize` did not return in time".to_owned());
                self.conclude(ending)
            }

            (GivingUp(ending), DeliveryBegins | Finals { .. }) => self.note_failure_reply(ending),
            (GivingUp(ending), TurnEnded(_) | TimerExpired) => self.conclude(ending),
            (CountingSends(ending), SendsCounted(sends)) => {
                self.release(ending.after_sends(&self.facts, &sends))
            }
            (state, _) => state,
        }
    }

    fn start(&mut self) -> State {
        match Ending::without_turn(&self.facts, self.rules) {
            Some(ending) if self.facts.progress.answered == Answered::No => self.release(ending),
            Some(ending) => self.count_sends(ending),
            None => {
                self.effects.extend([Effect::RunTurn, timer(self.rules.turn_timeout_ms)]);
                State::Running
            }
        }
    }

    fn admit(&mut self, admission: ChannelTurnAdmission) -> State {
        self.facts.progress.admitted = true;
        self.facts.admission = Some(admission);
        self.save_result(None);
        let Facts { kind, has_earlier_turn, .. } = self.facts;
        if kind == ItemKind::Interrupt && has_earlier_turn && self.only_observes() {
            return self.abort(State::Aborting(Cause::MustWait));
        }
        self.answer(Answer::GoOn, State::Running)
    }

    fn only_observes(&self) -> bool {
        self.facts.admission.as_ref().is_some_and(|it| it.kind() == AdmissionKind::ObserveOnly)
    }

    fn interrupt_others(&mut self) -> State {
        if !self.only_observes() {
            self.effects.push(Effect::AbortEarlier { clears: self.facts.kind == ItemKind::Clear });
        }
        let answer = if self.facts.kind.stops() { Answer::Stop } else { Answer::GoOn };
        self.answer(answer, State::Running)
    }

    /// Nothing goes to the platform directly before the store knows that something may have.
    fn expose(&mut self, state: State) -> State {
        if !std::mem::replace(&mut self.facts.has_delivered, true) {
            self.facts.progress.exposed = true;
            self.save(None, None);
        }
        self.effects.push(Effect::ConfirmClaim);
        self.answer(Answer::GoOn, state)
    }

    /// If more is to come, a crash must leave a dead letter and not an answered event.
    fn store_finals(&mut self, are_last: bool) -> State {
        self.facts.has_stored = true;
        self.facts.progress.answered = if are_last { Answered::Wholly } else { Answered::Partly };
        if are_last {
            self.transcribe(TurnFate::Answered);
        }
        self.save(None, None);
        self.answer(Answer::GoOn, State::Running)
    }

    /// Notes that an interrupt has ended the turn, so that it does not run again after a crash.
    fn supersede(&mut self) {
        let Facts { progress, has_stored, .. } = &mut self.facts;
        if progress.answered != Answered::Wholly {
            progress.answered = Answered::Superseded;
            let is_unanswered = !progress.exposed && !*has_stored;
            self.save_result(is_unanswered.then_some(NoReplyReason::Aborted));
        }
    }

    fn stop_after_delivery(&mut self, cause: Cause) -> State {
        self.effects.push(timer(DELIVERY_GRACE_MS));
        State::Stopping(cause)
    }

    fn abort(&mut self, state: State) -> State {
        self.effects.extend([Effect::AbortTurn, timer(FINALIZE_GRACE_MS)]);
        state
    }

    fn end_stages(&mut self, turn: TurnSummary, cause: Option<Cause>) -> State {
        self.facts.stages_ended_ms = Some(self.now_ms);
        if turn.failure.is_none() && !turn.lacks_answer && !self.facts.has_stored {
            self.facts.direct_answer = turn.sent;
        }
        if let Some(text) = &self.rules.failure_reply
            && turn.can_reply
            && turn.cut_short_by(&self.facts).is_some()
            && matches!(cause, None | Some(Cause::TimedOut))
            && let ending = self.ending_of(&turn, cause)
            && ending.next.needs_operator()
        {
            self.effects.push(timer(2 * FINALIZE_GRACE_MS));
            return self.answer(Answer::SendFailureReply(text.clone()), State::GivingUp(ending));
        }
        if cause.is_some() {
            self.effects.push(timer(FINALIZE_GRACE_MS));
        }
        let ends = turn.has_draft && self.ending_of(&turn, cause).next.delay_ms().is_none();
        let answer = if ends { Answer::RemoveDraft } else { Answer::GoOn };
        self.answer(answer, State::Finalizing { turn, cause, is_hurried: cause.is_some() })
    }

    /// From this write on the event is a dead letter, even after a crash, and gets no second reply.
    fn note_failure_reply(&mut self, ending: Ending) -> State {
        self.facts.progress.answered = Answered::GivenUp;
        self.save(ending.result.as_ref(), ending.error.clone());
        self.answer(Answer::GoOn, State::GivingUp(ending))
    }

    fn ending_of(&self, turn: &TurnSummary, cause: Option<Cause>) -> Ending {
        // A slow `onFinalize` must not make a dead letter of an event that got no failure reply.
        let ended_ms = self.facts.stages_ended_ms.unwrap_or(self.now_ms);
        let ending = Ending::after_turn(&self.facts, self.rules, turn, cause, ended_ms);
        retraction::ending(&self.facts, self.rules, ending)
    }

    /// The turn is over, and never said how its stages ended.
    fn conclude_unreported(&mut self, failure: Option<Failure>, cause: Option<Cause>) -> State {
        let failure = failure.or_else(|| Some(Failure::ordinary("the turn was aborted")));
        self.conclude(self.ending_of(&TurnSummary { failure, ..TurnSummary::default() }, cause))
    }

    fn conclude(&mut self, ending: Ending) -> State {
        if !self.facts.has_stored {
            return self.release(ending);
        }
        if !ending.next.needs_operator() {
            self.facts.progress.answered = Answered::Wholly;
        }
        self.count_sends(ending)
    }

    fn count_sends(&mut self, ending: Ending) -> State {
        self.effects.push(Effect::CountSends);
        State::CountingSends(ending)
    }

    fn release(&mut self, ending: Ending) -> State {
        if let Some(retraction) = self.facts.retraction {
            // A draft may have become a reply since.
            retraction::note(&mut self.facts, retraction);
        }
        let ending = retraction::ending(&self.facts, self.rules, ending);
        if let Some(fate) = ending.turn_fate(&self.facts) {
            self.transcribe(fate);
        }
        let Ending { next, attempted, delivered, result, error, is_outage, .. } = ending;
        let was_failing_ms = self.facts.past.failing_ms.map(|ms| ms + self.now_ms);
        let failing_ms = was_failing_ms.or(is_outage.then_some(0));
        self.effects.push(Effect::Save(Update {
            progress: self.facts.progress,
            result: result.as_ref().map(EventResult::to_json),
            error: error.clone(),
            end: Some(End { next, attempted, delivered, failing_ms, pause_ms: None }),
            turn: None,
        }));
        let error = error.or_else(|| self.facts.past.error.clone());
        if next.needs_operator() {
            self.effects.push(Effect::Report { kind: ProblemKind::DeadLetter, error });
        } else if is_outage && was_failing_ms.is_none() {
            self.effects.push(Effect::Report { kind: ProblemKind::RetryLater, error });
        }
        State::Released
    }

    fn transcribe(&mut self, fate: TurnFate) {
        if !std::mem::replace(&mut self.facts.is_transcribed, true) {
            self.effects.push(Effect::Transcribe(fate));
        }
    }

    fn save_result(&mut self, no_reply: Option<NoReplyReason>) {
        self.save(Some(&EventResult { admission: self.facts.admission.clone(), no_reply }), None);
    }

    fn save(&mut self, result: Option<&EventResult>, error: Option<String>) {
        let (progress, result) = (self.facts.progress, result.map(EventResult::to_json));
        self.effects.push(Effect::Save(Update { progress, result, error, end: None, turn: None }));
    }

    fn answer(&mut self, answer: Answer, state: State) -> State {
        self.effects.push(Effect::Answer(answer));
        state
    }
}

fn timer(after_ms: i64) -> Effect {
    Effect::SetTimer { after_ms }
}
