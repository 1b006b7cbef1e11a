//! What a turn under an inbox tells it, and asks of it, on the way through the pipeline.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio_util::sync::CancellationToken;

use super::lanes::Running;
use crate::{
    durable::worker::Hold,
    error::{Error, Result},
    store::{
        queue::{Answer, EventResult, NewSends, Note},
        system_time,
    },
    types::{ChannelTurnAdmission, ErrorCode, NormalizedTurnInput},
};

/// One attempt at one event. Clones share it.
#[derive(Clone)]
pub struct Ticket(pub(super) Arc<Attempt>);

pub(super) struct Attempt {
    pub hold: Hold,
    pub key: String,
    pub number: u32,
    pub is_repeat: bool,
    pub abort: CancellationToken,
    pub max_age: Option<Duration>,
    /// The turns that this one aborts once it is admitted.
    pub supersedes: Vec<Arc<Running>>,
    pub stops: bool,
    pub marks: Mutex<Marks>,
    /// Held during each direct delivery, and by whoever wants to abort the turn between two.
    pub delivering: tokio::sync::Mutex<()>,
}

/// How far the turn has come.
#[derive(Clone, Default)]
pub(super) struct Marks {
    pub exposed: bool,
    /// Finals were handed to the store, which may or may not have committed them.
    pub storing: bool,
    /// The last of them were.
    pub answering: bool,
    /// The stored history that the turn has read: its key, and the newest id.
    pub history: Option<(String, i64)>,
    pub delivery_error: Option<String>,
}

impl Ticket {
    /// The event's key. Of debounced events, the first one's.
    pub fn key(&self) -> &str {
        &self.0.key
    }

    /// Counts from 1.
    pub fn attempt(&self) -> u32 {
        self.0.number
    }

    /// Is cancelled by an interrupt, a timeout, the end of a grace or the loss of the claim.
    pub fn abort(&self) -> &CancellationToken {
        &self.0.abort
    }

    /// Whether an earlier attempt failed or crashed.
    pub(crate) fn is_repeat(&self) -> bool {
        self.0.is_repeat
    }

    pub(crate) fn is_stale(&self, input: &NormalizedTurnInput) -> bool {
        let sent_at = input.timestamp.as_ref().and_then(serde_json::Number::as_f64);
        sent_at.zip(self.0.max_age).is_some_and(|(sent_at, max_age)| {
            system_time() as f64 - sent_at > max_age.as_secs_f64() * 1000.0
        })
    }

    /// An answered event never comes back to clear its history, so the answer has to.
    pub(crate) fn read_history(&self, key: &str, through_id: i64) {
        self.marks().history = Some((key.to_owned(), through_id));
    }

    pub(crate) async fn admitted(&self, admission: &ChannelTurnAdmission) -> Result<()> {
        let result = EventResult { admission: Some(admission.clone()), no_reply: None };
        self.note(Note::Admitted(result.to_json())).await
    }

    /// Lets an admitted interrupt end the turns before it. Gives its admission if it ends too.
    pub(crate) async fn take_over(&self) -> Result<Option<ChannelTurnAdmission>> {
        let Attempt { hold, supersedes, stops, .. } = &*self.0;
        if !supersedes.is_empty() {
            let claims = || supersedes.iter().map(|turn| turn.claim.clone()).collect();
            hold.persist(|| hold.store.supersede(claims())).await.ok_or_else(|| self.lose())?;
        }
        supersedes.iter().for_each(|turn| turn.superseded.cancel());
        for turn in supersedes {
            turn.settled.cancelled().await;
        }
        Ok(stops.then(|| ChannelTurnAdmission::handled("stop")))
    }

    /// Must succeed before anything goes to the platform other than through the outbox.
    pub(crate) async fn expose(&self) -> Result<()> {
        if !self.marks().exposed {
            self.note(Note::Exposed).await?;
            self.marks().exposed = true;
        }
        Ok(())
    }

    /// The guard is to be held until the delivery has been counted.
    pub(crate) async fn begin_delivery(&self) -> Result<tokio::sync::MutexGuard<'_, ()>> {
        self.expose().await?;
        Ok(self.0.delivering.lock().await)
    }

    pub(crate) fn delivery_failed(&self, error: &Error) {
        self.marks().delivery_error = Some(error.to_string());
    }

    /// Stores finals, and with the last of them marks the event answered in the same transaction.
    pub(in crate::durable) async fn answer(
        &self,
        mut sends: NewSends,
        is_whole: bool,
    ) -> Result<(i64, i64)> {
        let hold = &self.0.hold;
        let history = {
            let mut marks = self.marks();
            (marks.storing, marks.answering) = (true, is_whole);
            marks.exposed |= !is_whole;
            marks.history.clone()
        };
        sends.event = Some(Answer { claim: hold.claim.clone(), is_whole, history });
        let sends = Arc::new(sends);
        let stored = hold.persist(|| hold.store.push_sends(Arc::clone(&sends))).await.flatten();
        stored.ok_or_else(|| self.lose())
    }

    pub(super) fn marks(&self) -> MutexGuard<'_, Marks> {
        self.0.marks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn note(&self, note: Note) -> Result<()> {
        let hold = &self.0.hold;
        match hold.persist(|| hold.store.note(&hold.claim, note.clone())).await {
            Some(true) => Ok(()),
            _ => Err(self.lose()),
        }
    }

    fn lose(&self) -> Error {
        self.0.abort.cancel();
        Error::new(ErrorCode::ClaimLost, "this process no longer holds the event")
    }
}
