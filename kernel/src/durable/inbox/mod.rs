//! An inbox, for any language: it takes events as JSON and hands out claims on them.

mod attempt;
mod intake;
mod lanes;
mod ticket;
mod verdict;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::{
    sync::{Mutex, Semaphore},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use self::{attempt::Attempts, intake::Intake};
pub use self::{
    attempt::{ClaimedEvent, Runner},
    ticket::Ticket,
};
use super::{
    Durability,
    backoff::store_pauses,
    closed,
    outbox::Outbox,
    settings::{InboxSettings, duration},
    worker::{Controls, Worker},
};
use crate::{
    error::{Error, Result},
    store::{
        InboxLock, StoreHandle,
        queue::{QueueName, Recovery},
    },
    types::{AcceptParams, AcceptResult, ErrorCode, EventOutcome, InboxCloseOptions},
};

const DEFAULT_GRACE_MS: u64 = 10_000;

/// How soon `drain` sees that another replica, or the outbox, has finished.
const DRAIN_POLL: Duration = Duration::from_millis(100);

/// A holder whose runtime was dropped, or whose thread has ended, lets go a moment later.
const LOCK_TRIES: u32 = 20;
const LOCK_POLL: Duration = Duration::from_millis(50);

/// A running inbox. Clones share it.
#[derive(Clone)]
pub struct InboxCore(Arc<Shared>);

struct Shared {
    store: StoreHandle,
    outbox: Arc<Outbox>,
    settings: Arc<InboxSettings>,
    intake: Intake,
    /// The queue's id, and this process's right to it.
    attachment: Mutex<Option<(i64, InboxLock)>>,
    /// Why the store will never let this inbox in.
    refusal: OnceLock<Error>,
    controls: Controls,
    ended: CancellationToken,
}

impl InboxCore {
    pub(super) fn start(runtime: &Durability, settings: InboxSettings, runner: Runner) -> Self {
        let (intake, arrivals) = Intake::new();
        let shared = Arc::new(Shared {
            store: runtime.store.clone(),
            outbox: Arc::clone(&runtime.outbox),
            settings: Arc::new(settings),
            intake,
            attachment: Mutex::default(),
            refusal: OnceLock::new(),
            controls: Controls::default(),
            ended: CancellationToken::new(),
        });
        let (inbox, suspects) = (Arc::clone(&shared), Arc::clone(&runtime.suspects));
        let end = shared.ended.clone().drop_guard();
        tokio::spawn(async move {
            tokio::join!(inbox.work(runner, suspects), intake::serve(&inbox, arrivals));
            inbox.attachment.lock().await.take();
            drop(end);
        });
        Self(shared)
    }

    /// Resolves once the store is open and has let this process in.
    pub async fn ready(&self) -> Result<()> {
        self.0.attach().await.map(drop)
    }

    /// Stores an event, whose `body` is JSON. Events are stored in the order of the calls.
    pub fn accept(
        &self,
        params: AcceptParams,
        body: String,
        debounce_by: Option<String>,
    ) -> impl Future<Output = Result<AcceptResult>> + Send + use<> {
        let inbox = Arc::clone(&self.0);
        let answer = if inbox.controls.stop.is_cancelled() {
            Err(inbox.why_closed())
        } else {
            inbox.intake.push(params, body, debounce_by)
        };
        async move { answer?.await.map_err(|_| inbox.why_closed())? }
    }

    /// What became of the event with `key`, unless it is unknown or forgotten.
    pub async fn outcome(&self, key: &str) -> Result<Option<EventOutcome>> {
        self.0.store.outcome(&self.0.settings.name, key).await
    }

    /// Resolves when nothing is waiting, running or being sent, on any replica.
    pub async fn drain(&self) -> Result<()> {
        let Shared { store, outbox, settings, intake, controls, ended, .. } = &*self.0;
        let QueueName { channel, account, .. } = &settings.name;
        if !controls.stop.is_cancelled() || self.0.refusal.get().is_some() {
            self.ready().await?;
        }
        loop {
            let (idle, has_ended) = (controls.idle.notified(), ended.is_cancelled());
            let sends = outbox.route(channel, Some(account)).map(|route| route.into_name());
            let queues = std::iter::once(settings.name.clone()).chain(sends).collect();
            if intake.is_empty() {
                match store.has_pending(queues).await {
                    Ok(false) => return Ok(()),
                    // Work resumes when the store is back.
                    Err(error) if *error.code() != ErrorCode::StoreFailed => return Err(error),
                    _ if has_ended => return Err(closed("inbox")),
                    _ => {}
                }
            }
            let _ = timeout(DRAIN_POLL, idle).await;
        }
    }

    /// Takes no more events, and aborts the turns that outlast the grace.
    pub fn close(&self, options: &InboxCloseOptions) -> impl Future<Output = ()> + Send + use<> {
        let grace = duration(options.grace_ms.unwrap_or(DEFAULT_GRACE_MS));
        let inbox = self.clone();
        inbox.0.controls.stop.cancel();
        async move {
            if timeout(grace, inbox.0.ended.cancelled()).await.is_err() {
                inbox.halt();
                inbox.0.ended.cancelled().await;
            }
        }
    }

    pub(super) fn halt(&self) {
        self.0.controls.stop.cancel();
        self.0.controls.halt.cancel();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.0.ended.is_cancelled()
    }
}

impl Shared {
    async fn attach(&self) -> Result<i64> {
        let mut attachment = self.attachment.lock().await;
        if let Some((queue, _)) = *attachment {
            return Ok(queue);
        }
        if self.ended.is_cancelled() || self.refusal.get().is_some() {
            return Err(self.why_closed());
        }
        let (queue, _) = attachment.insert(self.lock().await.inspect_err(|error| {
            // Only a failure may pass. Anything else needs a person, so the inbox ends.
            if *error.code() != ErrorCode::StoreFailed {
                self.refusal.get_or_init(|| error.clone());
                self.controls.stop.cancel();
            }
        })?);
        Ok(*queue)
    }

    async fn lock(&self) -> Result<(i64, InboxLock)> {
        let queue = self.store.queue_id(&self.settings.name).await?;
        for _ in 0..LOCK_TRIES {
            if let Some(lock) = self.store.lock_inbox(queue).await? {
                return Ok((queue, lock));
            }
            sleep(LOCK_POLL).await;
        }
        let QueueName { channel, account, .. } = &self.settings.name;
        let problem = format!(
            "the inbox of channel {channel:?}, account {account:?} is already open, in this \
             process or another: a SQLite store allows one at a time, PostgreSQL several"
        );
        Err(Error::new(ErrorCode::InboxLocked, problem))
    }

    fn why_closed(&self) -> Error {
        self.refusal.get().cloned().unwrap_or_else(|| closed("inbox"))
    }

    async fn work(&self, runner: Runner, suspects: Arc<Semaphore>) {
        let Some(queue) = self.wait_to_attach().await else { return };
        let settings = Arc::clone(&self.settings);
        let worker = Worker {
            store: self.store.clone(),
            queue,
            concurrency: settings.concurrency,
            debounce_ms: settings.debounce_ms,
            recovery: Recovery { max_attempts: settings.retries.max_attempts, delay_ms: 0 },
            suspects,
            handler: Attempts::handler(settings, runner),
            controls: self.controls.clone(),
        };
        worker.run().await;
    }

    async fn wait_to_attach(&self) -> Option<i64> {
        for pause in store_pauses() {
            match self.attach().await {
                Ok(queue) => return Some(queue),
                Err(error) => tracing::warn!(%error, "could not open an inbox"),
            }
            self.controls.stop.run_until_cancelled(sleep(pause)).await?;
        }
        None
    }
}
