//! What the task of a claimed item has for its dealings with the store.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Controls, Slot, registration::Registration};
use crate::{
    durable::backoff::store_pauses,
    error::{Error, Result},
    store::{
        is_bad_value,
        queue::{
            Claim, End, Item, NewSends, Next, Progress, Queue, Retraction, RetractionNotice, Update,
        },
    },
    types::ErrorCode,
};

/// Keeps the store from filling with stack traces.
const MOST_ERROR_CHARS: usize = 2000;

pub(in crate::durable) struct ClaimHandle {
    pub queue: Arc<Queue>,
    pub claim: Claim,
    pub slot: Arc<Slot>,
    pub controls: Controls,
    registration: Arc<Registration>,
    revision: i64,
    saved: Progress,
    /// Why the store will never take the last update.
    bad_value: Option<Error>,
    /// Why the store refused the last update, if that was for a retraction.
    retraction: Option<Retraction>,
}

impl ClaimHandle {
    pub(super) fn new(
        queue: Arc<Queue>,
        item: &Item,
        slot: Slot,
        controls: Controls,
        registration: Arc<Registration>,
    ) -> Self {
        let (claim, slot, saved) = (item.claim.clone(), Arc::new(slot), item.past.progress);
        Self {
            queue,
            claim,
            slot,
            controls,
            registration,
            revision: 0,
            saved,
            bad_value: None,
            retraction: None,
        }
    }

    /// Is cancelled when the item may be running elsewhere.
    pub(in crate::durable) fn lost(&self) -> &CancellationToken {
        &self.registration.lost
    }

    /// Waits until it is certain that the claim still stands. Gives `None` if it does not.
    pub(in crate::durable) async fn confirm(&self) -> Option<()> {
        self.while_held(self.registration.confirmed()).await
    }

    /// The item's JSON.
    pub(in crate::durable) async fn take_body(&self, item: &mut Item) -> Option<String> {
        match item.body.take() {
            Some(body) => Some(body),
            None => self.persist(|| self.queue.read_body(item)).await?,
        }
    }

    /// Writes `update`, with `sends`. Gives `None` if the claim is lost, and nothing more may be done.
    pub(in crate::durable) async fn save(
        &mut self,
        mut update: Update,
        sends: Option<NewSends>,
    ) -> Option<()> {
        update.error = update.error.map(|error| error.chars().take(MOST_ERROR_CHARS).collect());
        self.revision += 1;
        let (sends, is_in_doubt) = (sends.map(Arc::new), AtomicBool::new(false));
        let write = || {
            let written = self.queue.update(&self.claim, self.revision, &update, sends.as_ref());
            if update.end.is_some() {
                // The claim that this sets off is queued behind the write.
                self.slot.free();
            }
            async {
                match written.await {
                    Err(error) if is_bad_value(&error) => Ok(Err(error)),
                    Err(error) => {
                        Err(error).inspect_err(|_| is_in_doubt.store(true, Ordering::Relaxed))
                    }
                    Ok(is_held) => Ok(Ok(is_held)),
                }
            }
        };
        let written = self.persist(write).await?;
        let is_held = written.map_err(|error| self.bad_value = Some(error)).ok()?;
        if !is_held && let Some(retraction) = self.look_for_retraction().await? {
            self.retraction = Some(retraction);
            return None;
        }
        self.saved = update.progress;
        // An earlier try may have ended the claim without this task hearing so.
        (is_held || (update.end.is_some() && is_in_doubt.into_inner())).then_some(())
    }

    /// Gives what has been retracted since the last look, after which the store takes this claim's
    /// writes again. Gives `None` if the claim is lost.
    pub(in crate::durable) async fn look_for_retraction(&mut self) -> Option<Option<Retraction>> {
        let found =
            self.persist(|| self.queue.retraction_notice(&self.claim, self.revision)).await?;
        Some(found.map(|RetractionNotice { retraction, revision, parts }| {
            (self.revision, self.claim.parts) = (revision, parts);
            retraction
        }))
    }

    /// The retraction for which the last [`Self::save`] failed, if it did.
    pub(in crate::durable) fn take_retraction(&mut self) -> Option<Retraction> {
        self.retraction.take()
    }

    /// If the store has turned down an update for its values, leaves the item to the operator, and
    /// gives the reason.
    pub(in crate::durable) async fn fail_if_unwritable(&mut self) -> Option<String> {
        let error = Some(self.bad_value.take()?.to_string());
        let end = End { attempted: true, ..End::untried(Next::Failed) };
        let update =
            Update { progress: self.saved, result: None, error, end: Some(end), turn: None };
        self.save(update.clone(), None).await.and(update.error)
    }

    /// Repeats `operation` until the store does it. Gives `None` if the claim is lost first.
    pub(in crate::durable) async fn persist<T, F: Future<Output = Result<T>>>(
        &self,
        operation: impl Fn() -> F,
    ) -> Option<T> {
        let repeat = async {
            for pause in store_pauses() {
                match operation().await {
                    Ok(output) => return Some(output),
                    Err(error) if *error.code() == ErrorCode::Closed => break,
                    // The store has told of its outage.
                    Err(error) => tracing::debug!(%error, "could not update a claimed item"),
                }
                sleep(pause).await;
            }
            None
        };
        self.while_held(repeat).await?
    }

    async fn while_held<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.lost().cancelled() => None,
            output = self.controls.unless_halted(work) => output,
        }
    }
}
