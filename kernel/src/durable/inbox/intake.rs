//! Stores arriving events in the order of their calls, many to a transaction.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{
    mpsc::{self, UnboundedReceiver, UnboundedSender},
    oneshot,
};

use super::Shared;
use crate::{
    durable::settings::check_name,
    error::{Error, Result},
    store::queue::{MAX_BODY_BYTES, NewEvent},
    types::{AcceptParams, AcceptResult, ErrorCode, Interrupt},
};

const MOST_AT_ONCE: usize = 256;

pub(super) type Arrival = (NewEvent, oneshot::Sender<Result<AcceptResult>>);

pub(super) struct Intake {
    arrivals: UnboundedSender<Arrival>,
    undecided: AtomicUsize,
}

impl Intake {
    pub(super) fn new() -> (Self, UnboundedReceiver<Arrival>) {
        let (arrivals, receiver) = mpsc::unbounded_channel();
        (Self { arrivals, undecided: AtomicUsize::new(0) }, receiver)
    }

    pub(super) fn push(
        &self,
        params: AcceptParams,
        body: String,
        debounce_by: Option<String>,
    ) -> Result<oneshot::Receiver<Result<AcceptResult>>> {
        let AcceptParams { key, lane, interrupt, .. } = params;
        check_name("key", &key)?;
        check_name("lane", &lane)?;
        if body.len() > MAX_BODY_BYTES {
            let problem = format!("raw: its JSON is longer than {} MiB", MAX_BODY_BYTES >> 20);
            return Err(Error::new(ErrorCode::LimitExceeded, problem));
        }
        let (interrupts, stops) = match interrupt {
            None => (false, false),
            Some(Interrupt::Boolean(interrupts)) => (interrupts, false),
            Some(Interrupt::InterruptMode(_)) => (true, true),
        };
        let debounce_by = debounce_by.filter(|_| !interrupts);
        let (reply, answer) = oneshot::channel();
        self.undecided.fetch_add(1, Ordering::SeqCst);
        let event = NewEvent { key, lane, body, debounce_by, interrupts, stops };
        // Once the inbox has ended, `reply` is dropped here, and the caller hears of that.
        let _ = self.arrivals.send((event, reply));
        Ok(answer)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.undecided.load(Ordering::SeqCst) == 0 || self.arrivals.is_closed()
    }
}

/// Runs until the inbox stops and every event that arrived before that has its answer.
pub(super) async fn serve(inbox: &Shared, mut arrivals: UnboundedReceiver<Arrival>) {
    loop {
        let mut batch = Vec::new();
        let arrived = arrivals.recv_many(&mut batch, MOST_AT_ONCE);
        if inbox.controls.stop.run_until_cancelled(arrived).await.is_none() {
            arrivals.close();
            arrivals.recv_many(&mut batch, MOST_AT_ONCE).await;
        }
        if batch.is_empty() {
            return;
        }
        let (events, replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let results = store(inbox, events).await;
        inbox.intake.undecided.fetch_sub(replies.len(), Ordering::SeqCst);
        for (position, reply) in replies.into_iter().enumerate() {
            // The caller may have stopped waiting.
            let _ = reply.send(results.as_ref().map(|all| all[position]).map_err(Error::clone));
        }
    }
}

async fn store(inbox: &Shared, events: Vec<NewEvent>) -> Result<Vec<AcceptResult>> {
    inbox.store.accept(inbox.attach().await?, events, inbox.settings.max_pending).await
}
