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
        queue::{EventResult, NewSends, Note},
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
    pub abort: CancellationToken,
    pub max_age: Option<Duration>,
    /// The turns that this one aborts once it is admitted.
    pub supersedes: Vec<Arc<Running>>,
    pub stops: bool,
    pub marks: Mutex<Marks>,
}

/// How far the turn has come.
#[derive(Clone, Default)]
pub(super) struct Marks {
    pub dropped_in_preflight: bool,
    pub exposed: bool,
    /// Its finals were handed to the store, which may or may not have committed them.
    pub answering: bool,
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

    pub(crate) fn is_stale(&self, input: &NormalizedTurnInput) -> bool {
        let sent_at = input.timestamp.as_ref().and_then(serde_json::Number::as_f64);
        sent_at.zip(self.0.max_age).is_some_and(|(sent_at, max_age)| {
            system_time() as f64 - sent_at > max_age.as_secs_f64() * 1000.0
        })
    }

    pub(crate) fn refused_in_preflight(&self, refusal: &ChannelTurnAdmission) {
        self.marks().dropped_in_preflight = matches!(refusal, ChannelTurnAdmission::Drop(_));
    }

    pub(crate) async fn admitted(&self, admission: &ChannelTurnAdmission) -> Result<()> {
        let result = EventResult { admission: Some(admission.clone()), no_reply: None };
        self.note(Note::Admitted(result.to_json())).await
    }

    /// Lets an admitted interrupt end the turns before it. Gives its admission if it ends too.
    pub(crate) async fn take_over(&self) -> Option<ChannelTurnAdmission> {
        self.0.supersedes.iter().for_each(|turn| turn.superseded.cancel());
        for turn in &self.0.supersedes {
            turn.settled.cancelled().await;
        }
        self.0.stops.then(|| ChannelTurnAdmission::handled("stop"))
    }

    /// Must succeed before anything goes to the platform other than through the outbox.
    pub(crate) async fn expose(&self) -> Result<()> {
        if !self.marks().exposed {
            self.note(Note::Exposed).await?;
            self.marks().exposed = true;
        }
        Ok(())
    }

    pub(crate) fn delivery_failed(&self, error: &Error) {
        self.marks().delivery_error = Some(error.to_string());
    }

    /// Stores the finals and marks the event answered, in one transaction.
    pub(in crate::durable) async fn answer(&self, mut sends: NewSends) -> Result<(i64, i64)> {
        let hold = &self.0.hold;
        self.marks().answering = true;
        sends.event = Some(hold.claim.clone());
        let sends = Arc::new(sends);
        let stored = hold.persist(|| hold.store.push_sends(Arc::clone(&sends))).await.flatten();
        stored.ok_or_else(|| self.lose())
    }

    pub(super) fn marks(&self) -> MutexGuard<'_, Marks> {
        self.0.marks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn note(&self, note: Note) -> Result<()> {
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
