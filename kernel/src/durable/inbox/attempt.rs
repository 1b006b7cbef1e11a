//! One attempt at an event: whether to run its turn, and when to abort it.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    lanes::{Lanes, Running},
    ticket::{Attempt, Ticket},
    verdict::Cutoff,
};
use crate::{
    durable::{
        settings::InboxSettings,
        worker::{Handler, Hold},
    },
    error::{Error, Result},
    store::queue::{Answered, EventResult, Item, Next, Note, SendProgress, Settlement},
    turn::Outcome,
    types::ErrorCode,
};

/// How long an aborted turn has for `onFinalize` before its lane goes on without it.
const FINALIZE_GRACE: Duration = Duration::from_secs(5);

/// How long a delivery in flight may put off an abort, so that the next turn does not overtake it.
const DELIVERY_GRACE: Duration = Duration::from_secs(2);

/// An event whose turn is to be run.
pub struct ClaimedEvent {
    /// Goes into the turn's call.
    pub ticket: Ticket,
    /// The `raw`, as JSON.
    pub body: String,
    /// The body is an array of debounced events, which are to be merged.
    pub is_joined: bool,
}

/// Runs an event's turn. It fails if the turn could not even be started.
pub type Runner = Box<dyn Fn(ClaimedEvent) -> BoxFuture<'static, Result<Outcome>> + Send + Sync>;

pub(super) struct Attempts {
    settings: Arc<InboxSettings>,
    runner: Runner,
}

impl Attempts {
    pub(super) fn handler(settings: Arc<InboxSettings>, runner: Runner) -> Handler {
        let (attempts, lanes) = (Arc::new(Self { settings, runner }), Arc::<Lanes>::default());
        Box::new(move |item, hold| {
            let (attempts, (seat, earlier)) = (Arc::clone(&attempts), lanes.enter(&hold.claim));
            Box::pin(async move {
                if let Some(settlement) = attempts.attempt(item, &hold, &seat.own, earlier).await {
                    hold.settle(settlement).await;
                }
                drop(seat);
            })
        })
    }

    /// Gives `None` if the event is no longer this worker's to settle.
    async fn attempt(
        &self,
        mut item: Item,
        hold: &Hold,
        own: &Running,
        earlier: Vec<Arc<Running>>,
    ) -> Option<Settlement> {
        if item.answered != Answered::No {
            let end = match item.answered {
                Answered::Partly if item.crashed => Settlement::untried(Next::Interrupted)
                    .because("the gateway stopped with only part of the answer stored"),
                Answered::Partly => Settlement::untried(Next::Interrupted),
                _ => Settlement::untried(self.settings.done()),
            };
            return Some(self.settings.after_sends(&item, &sends(hold).await?, end));
        }
        if let Some(settlement) = self.refuse(&item, hold) {
            return Some(settlement);
        }
        let ticket = Ticket(Arc::new(Attempt {
            hold: hold.clone(),
            key: std::mem::take(&mut item.key),
            number: item.attempts + 1,
            is_repeat: item.attempts > 0 || item.has_failed,
            abort: CancellationToken::new(),
            max_age: self.settings.max_age,
            supersedes: if item.interrupts { earlier } else { Vec::new() },
            stops: item.stops,
            marks: Default::default(),
            delivering: Default::default(),
        }));
        let body = std::mem::take(&mut item.body);
        let event = ClaimedEvent { ticket: ticket.clone(), body, is_joined: item.parts > 1 };
        let (outcome, cutoff) = self.run(event, hold, own).await;
        if cutoff == Some(Cutoff::ClaimLost) {
            return None;
        }

        let marks = ticket.marks().clone();
        let settlement = self.settings.judge(&item, &marks, &outcome, cutoff);
        let sends = if marks.storing { sends(hold).await? } else { Vec::new() };
        if sends.is_empty() {
            return Some(settlement);
        }
        if !marks.answering {
            let ran_through = outcome.as_ref().is_ok_and(|outcome| outcome.error.is_none());
            if !ran_through && cutoff != Some(Cutoff::Superseded) {
                let cause = settlement.error.clone();
                let cut_off = Settlement { next: Next::Interrupted, attempted: true, ..settlement }
                    .because(cause.as_deref().unwrap_or("the inbox was closed during the turn"));
                return Some(self.settings.after_sends(&item, &sends, cut_off));
            }
            ticket.note(Note::Answered).await.ok()?;
        }
        // Its answer is stored, so it is never run again, however its turn ended.
        let result = outcome.ok().map(|outcome| {
            EventResult { admission: Some(outcome.admission), no_reply: None }.to_json()
        });
        let answered = Settlement {
            next: self.settings.done(),
            attempted: true,
            result,
            error: None,
            ..settlement
        };
        Some(self.settings.after_sends(&item, &sends, answered))
    }

    /// The end of an event that must not be run now.
    fn refuse(&self, item: &Item, hold: &Hold) -> Option<Settlement> {
        let crash = "the gateway stopped during the turn";
        if item.exposed && !self.settings.rerun_interrupted {
            let cause = format_args!("{crash}, after a reply may have gone out");
            Some(Settlement::untried(Next::Interrupted).because(cause))
        } else if item.attempts >= self.settings.retries.max_attempts {
            let spent = Settlement::untried(Next::Failed);
            Some(if item.crashed { spent.because(crash) } else { spent })
        } else if item.parts > 1 && self.settings.debounce_ms.is_none() {
            let cause = "it was joined with other events, and the inbox no longer has `debounce`";
            Some(Settlement::untried(Next::Failed).because(cause))
        } else {
            hold.halt.is_cancelled().then(|| Settlement::untried(Next::Wait { delay_ms: 0 }))
        }
    }

    async fn run(
        &self,
        event: ClaimedEvent,
        hold: &Hold,
        own: &Running,
    ) -> (Result<Outcome>, Option<Cutoff>) {
        let ticket = event.ticket.clone();
        let abort = ticket.abort();
        let panicked = |_| Err(Error::new(ErrorCode::HookPanicked, "the turn panicked"));
        let turn = AssertUnwindSafe(async { (self.runner)(event).await }).catch_unwind();
        let mut turn = std::pin::pin!(turn.map(|ended| ended.unwrap_or_else(panicked)));
        let cutoff = tokio::select! {
            biased;
            () = hold.lost.cancelled() => Cutoff::ClaimLost,
            outcome = &mut turn => {
                // Only the ticket aborts by itself, when the store will not take its note.
                return (outcome, abort.is_cancelled().then_some(Cutoff::Closing));
            }
            () = own.superseded.cancelled() => Cutoff::Superseded,
            () = hold.halt.cancelled() => Cutoff::Closing,
            () = sleep(self.settings.turn_timeout) => Cutoff::TimedOut,
        };
        let _between_deliveries = match cutoff {
            Cutoff::Closing | Cutoff::ClaimLost => None,
            Cutoff::Superseded | Cutoff::TimedOut => tokio::select! {
                biased;
                guard = timeout(DELIVERY_GRACE, ticket.0.delivering.lock()) => guard.ok(),
                outcome = &mut turn => return (outcome, Some(cutoff)),
            },
        };
        abort.cancel();
        let unfinished = |_| Err(Error::new(ErrorCode::Aborted, "the turn was aborted"));
        (timeout(FINALIZE_GRACE, turn).await.unwrap_or_else(unfinished), Some(cutoff))
    }
}

async fn sends(hold: &Hold) -> Option<Vec<SendProgress>> {
    hold.persist(|| hold.store.sends(hold.claim.item, 0, usize::MAX)).await
}
