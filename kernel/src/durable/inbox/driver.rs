//! Feeds an event's transition function, and carries out its effects. It decides nothing.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{
    sync::mpsc::{self, UnboundedReceiver},
    time::{Instant, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    attempt::{Attachments, Attempt, Message},
    event::{Effect, Event, Failure, Input, State, transition},
    running::{LaneEntry, RunningTurns},
};
use crate::{
    durable::{
        Services,
        backoff::millis,
        settings::InboxSettings,
        worker::{ClaimHandle, Handler},
    },
    error::Result,
    store::{
        Listener,
        queue::{Item, Update},
    },
    turn::Outcome,
    types::ProblemKind,
};

/// An event whose turn is to be run.
pub struct ClaimedEvent {
    /// Goes into the turn's call.
    pub attempt: Attempt,
    /// The `raw`, as JSON.
    pub body: String,
    /// The body is an array of debounced events, which are to be merged.
    pub is_joined: bool,
}

/// Runs an event's turn. It fails if the turn could not even be started.
pub type Runner = Box<dyn Fn(ClaimedEvent) -> BoxFuture<'static, Result<Outcome>> + Send + Sync>;

struct Inbox {
    services: Arc<Services>,
    settings: Arc<InboxSettings>,
    runner: Runner,
}

pub(super) fn handler(
    services: Arc<Services>,
    settings: Arc<InboxSettings>,
    runner: Runner,
) -> Handler {
    let (inbox, turns) =
        (Arc::new(Inbox { services, settings, runner }), Arc::<RunningTurns>::default());
    Box::new(move |item, handle| {
        let (sender, messages) = mpsc::unbounded_channel();
        let driver = Driver {
            attempt: Attempt::new(&item, &inbox.settings, Arc::clone(&handle.slot), sender),
            retractions: handle.queue.listen_for_retraction(&item.claim),
            refused_draft_change: None,
            entry: turns.enter(&item.claim.lane),
            inbox: Arc::clone(&inbox),
            item,
            handle,
            messages,
            timer: None,
            turn: None,
            seen: SeenSignals::default(),
        };
        Box::pin(driver.run())
    })
}

struct Driver {
    inbox: Arc<Inbox>,
    item: Item,
    handle: ClaimHandle,
    entry: LaneEntry,
    retractions: Listener,
    /// It is tried again after the retraction that it met, or the draft could not be removed.
    refused_draft_change: Option<Message>,
    attempt: Attempt,
    messages: UnboundedReceiver<Message>,
    timer: Option<Instant>,
    turn: Option<AbortOnDropHandle<()>>,
    seen: SeenSignals,
}

/// The signals that have become inputs already.
#[derive(Default)]
struct SeenSignals {
    lost: bool,
    interrupted: bool,
    closing: bool,
}

impl Driver {
    async fn run(mut self) {
        let claimed_at = Instant::now();
        let mut event = Event::claimed(&self.item, self.entry.has_earlier_turn());
        let is_closing = self.handle.controls.halt.is_cancelled();
        let mut message = Message::from(if is_closing { Input::Closing } else { Input::Start });
        loop {
            let Message { input, mut attached } = message;
            let draft_change = Message::copy_if_draft_change(&input, &attached);
            let effects;
            (event, effects) =
                transition(event, input, &self.inbox.settings, millis(claimed_at.elapsed()));
            let mut result = None;
            for effect in effects {
                let done = self.carry_out(effect, &mut attached).await;
                result = done.unwrap_or_else(|| {
                    let retraction = self.handle.take_retraction();
                    Some(retraction.map_or(Input::ClaimLost, Input::WriteRefused))
                });
                if result.is_some() {
                    break;
                }
            }
            if let (Some(mut change), Some(Input::WriteRefused(_))) = (draft_change, &result) {
                change.attached.answer_to = attached.answer_to.take();
                self.refused_draft_change = Some(change);
            }
            drop(attached);
            message = match result {
                Some(input) => input.into(),
                None if matches!(event.state, State::Released) => break,
                None => self.next_message().await,
            };
        }
        if let Some(error) = self.handle.fail_if_unwritable().await {
            self.report(ProblemKind::DeadLetter, Some(error));
        }
    }

    async fn next_message(&mut self) -> Message {
        if let Some(change) = self.refused_draft_change.take() {
            return change;
        }
        let (handle, seen) = (&self.handle, &mut self.seen);
        let (flag, input) = tokio::select! {
            biased;
            () = handle.lost().cancelled(), if !seen.lost => (&mut seen.lost, Input::ClaimLost),
            Some(message) = self.messages.recv() => return message,
            () = self.entry.interrupted().cancelled(), if !seen.interrupted => {
                (&mut seen.interrupted, Input::Interrupted)
            }
            () = self.retractions.raised() => return Input::MayBeRetracted.into(),
            () = handle.controls.halt.cancelled(), if !seen.closing => (&mut seen.closing, Input::Closing),
            () = sleep_until(self.timer.unwrap_or_else(Instant::now)), if self.timer.is_some() => {
                self.timer = None;
                return Input::TimerExpired.into();
            }
        };
        *flag = true;
        input.into()
    }

    /// Gives `None` if the claim is lost, and otherwise the input that results, if any.
    async fn carry_out(
        &mut self,
        effect: Effect,
        attached: &mut Attachments,
    ) -> Option<Option<Input>> {
        let ClaimHandle { queue, claim, .. } = &self.handle;
        match effect {
            Effect::RunTurn => self.start_turn().await?,
            Effect::AbortTurn => self.attempt.abort().cancel(),
            Effect::SetTimer { after_ms } => {
                self.timer = Some(Instant::now() + Duration::from_millis(after_ms.unsigned_abs()));
            }
            Effect::Transcribe(fate) => {
                let transcripts = &self.inbox.services.transcripts;
                attached.turn =
                    transcripts.end(claim.item, fate, self.attempt.answer_notes().as_ref());
            }
            Effect::LookForRetraction => {
                return Some(self.handle.look_for_retraction().await?.map(Input::Retracted));
            }
            Effect::Save(update) => {
                let update = Update { turn: attached.turn.take(), ..update };
                let ends = update.end.is_some_and(|end| end.next.delay_ms().is_none());
                // No turn is left to remove what remains of its draft.
                let left = ends.then(|| self.attempt.draft()).filter(|draft| !draft.is_empty());
                let sends = left.map(|it| it.into_removals(claim.item)).or(attached.sends.take());
                let draft =
                    sends.as_ref().and_then(|sends| Some(sends.draft.as_ref()?.draft.clone()));
                without_timer(&mut self.timer, self.handle.save(update, sends)).await?;
                self.attempt.draft_saved(draft);
            }
            Effect::ConfirmClaim => without_timer(&mut self.timer, self.handle.confirm()).await?,
            Effect::AbortEarlier { clears } => {
                without_timer(&mut self.timer, self.entry.interrupt_earlier()).await;
                let retention_ms = self.inbox.settings.retention_ms;
                let kept = self.inbox.services.transcripts.limits();
                let abort = || queue.abort_waiting(claim, clears, retention_ms, kept);
                self.attempt.inherit_drafts(self.handle.persist(abort).await?);
            }
            Effect::CountSends => {
                let count = self.handle.persist(|| queue.store.count_sends(claim.item)).await?;
                return Some(Some(Input::SendsCounted(count)));
            }
            // The turn may have stopped waiting.
            Effect::Answer(answer) => drop(attached.answer_to.take().map(|to| to.send(answer))),
            Effect::Report { kind, error } => self.report(kind, error),
        }
        Some(None)
    }

    /// The turn has a task of its own, so that it goes on while this one waits for the store.
    async fn start_turn(&mut self) -> Option<()> {
        let Some(body) = self.handle.take_body(&mut self.item).await else {
            self.attempt.tell(Input::TurnEnded(None));
            return None;
        };
        let (inbox, attempt) = (Arc::clone(&self.inbox), self.attempt.clone());
        let event =
            ClaimedEvent { attempt: attempt.clone(), body, is_joined: self.item.claim.parts > 1 };
        self.turn = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let ended =
                AssertUnwindSafe(async { (inbox.runner)(event).await }).catch_unwind().await;
            attempt.tell(Input::TurnEnded(match ended {
                Ok(Ok(outcome)) => outcome.error.as_ref().map(Failure::of),
                Ok(Err(error)) => Some(Failure::of(&error)),
                Err(_) => Some(Failure::ordinary("the turn panicked")),
            }));
        })));
        Some(())
    }

    fn report(&self, kind: ProblemKind, error: Option<String>) {
        self.inbox.services.report(kind, &self.inbox.settings.name, Some(&self.item.key), error);
    }
}

/// Stops `timer` during a wait that is no fault of the turn's: for the store, or for an earlier turn.
async fn without_timer<T>(timer: &mut Option<Instant>, waiting: impl Future<Output = T>) -> T {
    let began = Instant::now();
    let output = waiting.await;
    *timer = timer.map(|at| at + began.elapsed());
    output
}
