//! The life of an event under one claim, as a pure function.
//!
//! [`transition`] takes the event, what has happened and the time. It gives the event as it is
//! then, and the effects for the driver to carry out, in order.

mod ending;
mod retraction;
mod summary;
#[cfg(test)]
mod tests;
mod transition;

use self::ending::Ending;
pub(super) use self::{
    retraction::removal,
    summary::{Failure, TurnSummary},
    transition::transition,
};
use crate::{
    store::queue::{Answered, Item, ItemKind, Past, Progress, Retraction, SendCount, Update},
    transcript::TurnFate,
    types::{ChannelTurnAdmission, ProblemKind},
};

pub(super) struct Event {
    pub state: State,
    facts: Facts,
}

/// What is known of an event, whatever its state.
#[derive(Clone, Default)]
struct Facts {
    kind: ItemKind,
    /// It stands for several debounced events.
    is_joined: bool,
    /// Another turn of its lane was running when it was claimed.
    has_earlier_turn: bool,
    past: Past,
    /// What the store holds, or is about to.
    progress: Progress,
    /// The admission of this attempt.
    admission: Option<ChannelTurnAdmission>,
    /// This attempt has begun to deliver directly.
    has_delivered: bool,
    /// This attempt has stored final replies.
    has_stored: bool,
    /// How many replies this attempt delivered, if it delivered all of them directly and ended.
    direct_answer: u32,
    /// The transcript has the turn's answer.
    is_transcribed: bool,
    /// What has been retracted under this claim.
    retraction: Option<Retraction>,
    /// When the stages before `finalize` ended.
    stages_ended_ms: Option<i64>,
}

impl Event {
    pub(super) fn claimed(item: &Item, has_earlier_turn: bool) -> Self {
        let (kind, past) = (item.kind, item.past.clone());
        let (is_joined, progress) = (item.claim.parts > 1, past.progress);
        let is_transcribed = progress.answered == Answered::Wholly;
        let facts = Facts {
            kind,
            is_joined,
            has_earlier_turn,
            past,
            progress,
            is_transcribed,
            ..Facts::default()
        };
        Self { state: State::Claimed, facts }
    }
}

#[derive(Debug)]
pub(super) enum State {
    /// Nothing has been done yet.
    Claimed,
    /// The turn is in one of its stages before `finalize`.
    Running,
    /// As `Running`, with a direct delivery in flight.
    Delivering,
    /// The turn will be aborted after the delivery in flight, which the next turn must not overtake.
    Stopping(Cause),
    /// The turn has been aborted, and has yet to notice.
    Aborting(Cause),
    /// The stages are over, and `onFinalize` is running.
    Finalizing {
        turn: TurnSummary,
        cause: Option<Cause>,
        /// It has only a short grace left.
        is_hurried: bool,
    },
    /// The event will be a dead letter. Its failure reply is going out, and then `onFinalize` runs.
    GivingUp(Ending),
    /// The turn is over. How the event ends depends on its stored replies.
    CountingSends(Ending),
    /// Another replica may have the event. The turn has been aborted, and nothing is written.
    Lost,
    /// The claim has ended.
    Released,
}

/// Why a turn is aborted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    Interrupted,
    TimedOut,
    Closing,
    /// It was accepted as an interrupt, but may not interrupt, so it waits for its place in the lane.
    MustWait,
    Retracted,
}

/// What can happen to an event.
#[derive(Debug)]
pub(super) enum Input {
    Start,
    /// The turn has passed the gates.
    Admitted(ChannelTurnAdmission),
    /// An admitted interrupt is ready to take the place of what is before it.
    ReadyToInterrupt,
    /// The turn hands over its question, for the transcript.
    QuestionKnown,
    /// A direct delivery is about to begin.
    DeliveryBegins,
    /// A final reply is about to be edited into a draft directly. That is safe to repeat.
    LastEditBegins,
    DeliveryEnded,
    /// A prepared turn's own dispatch is about to begin.
    OwnDispatchBegins,
    /// The turn hands over final replies to be stored. They are its last, or more may come.
    Finals {
        are_last: bool,
    },
    /// The platform is about to be asked to post, edit or remove a draft.
    DraftRequestBegins,
    /// The turn hands over its draft to be stored. A message of it may have become a final reply.
    DraftChanged {
        became_final: bool,
    },
    StagesEnded(TurnSummary),
    /// `onFinalize` has returned, or the turn could not run at all. It holds the turn's first failure.
    TurnEnded(Option<Failure>),
    SendsCounted(SendCount),
    /// An interrupt has been admitted behind it.
    Interrupted,
    /// A signal says that it has been retracted.
    MayBeRetracted,
    /// The store says so.
    Retracted(Retraction),
    /// The store has refused the last write for a retraction, and the effects after it were skipped.
    WriteRefused(Retraction),
    /// The inbox is closing, and its grace is over.
    Closing,
    TimerExpired,
    /// The lease has gone, or an effect found that the claim has.
    ClaimLost,
}

/// What the driver is to do. If one finds the claim lost, the rest are skipped.
#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    RunTurn,
    AbortTurn,
    /// Replaces the timer.
    SetTimer {
        after_ms: i64,
    },
    /// Has the `Save` that follows settle the turn's place in its transcript.
    Transcribe(TurnFate),
    /// Writes the event, in one transaction with any replies that came with the input.
    Save(Update),
    /// Waits until no other replica can have taken over.
    ConfirmClaim,
    /// Ends the lane's running turn, and the events that wait for an outage or are older interrupts.
    AbortEarlier {
        /// All the other events that wait before this one end too.
        clears: bool,
    },
    LookForRetraction,
    CountSends,
    /// Answers the turn. A turn that gets no answer is being aborted.
    Answer(Answer),
    Report {
        kind: ProblemKind,
        error: Option<String>,
    },
}

#[derive(Debug, PartialEq)]
pub(super) enum Answer {
    GoOn,
    /// End as `handled`, without running the agent.
    Stop,
    /// The event will not run again.
    RemoveDraft,
    /// As `RemoveDraft`, and then sends this.
    SendFailureReply(String),
}
