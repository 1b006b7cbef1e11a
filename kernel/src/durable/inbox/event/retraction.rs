//! What a retraction does to an event: at once in the store, and then under its claim if it runs.

use super::{Ending, Facts, ending::done};
use crate::{
    durable::settings::InboxSettings,
    store::queue::{Answered, EventResult, Next, Removal, Retraction, RetractionTarget},
    types::{EventState, NoReplyReason},
};

pub(in crate::durable::inbox) fn removal(
    RetractionTarget { state, answered, parts }: RetractionTarget,
) -> Removal {
    match (state, answered) {
        (EventState::Done | EventState::Failed | EventState::Interrupted, _)
        | (_, Answered::Wholly | Answered::Superseded) => Removal::TextOnly,
        _ if parts > 1 => Removal::Part,
        (EventState::Waiting, _) => Removal::End,
        (EventState::Running, _) => Removal::Abort,
    }
}

/// Brings `facts` back to what the store holds, which has taken no write since the retraction.
pub(super) fn note(facts: &mut Facts, retraction: Retraction) {
    (facts.retraction, facts.has_stored) = (Some(retraction), false);
    let progress = &mut facts.progress;
    if retraction == Retraction::Whole {
        progress.answered = Answered::Superseded;
    } else if progress.answered != Answered::Superseded {
        (progress.answered, progress.exposed) = (Answered::No, false);
    }
}

/// After a retraction it does not matter how the turn ended.
pub(super) fn ending(facts: &Facts, rules: &InboxSettings, of_turn: Ending) -> Ending {
    let delivered = of_turn.delivered.max(facts.direct_answer);
    let result = match facts.retraction {
        None => return of_turn,
        Some(Retraction::Whole) => Some(EventResult::retracted()),
        // The rest of its burst has had its answer, or an interrupt has ended it.
        Some(Retraction::Part)
            if facts.direct_answer > 0 || facts.progress.answered == Answered::Superseded =>
        {
            let no_reply = (delivered == 0).then_some(NoReplyReason::Aborted);
            Some(EventResult { admission: facts.admission.clone(), no_reply })
        }
        Some(Retraction::Part) => None,
    };
    let attempted = result.is_some();
    let next = if attempted { done(rules) } else { Next::Wait { delay_ms: 0 } };
    Ending { attempted, result, delivered, ..Ending::untried(next) }
}
