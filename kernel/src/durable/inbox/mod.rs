//! An inbox, for any language: it takes events as JSON and hands out claims on them.

mod arrivals;
mod attempt;
mod driver;
mod event;
mod running;

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::{
    sync::{Mutex, Semaphore, mpsc::UnboundedReceiver},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use self::arrivals::{Arrival, Arrivals, Decision};
pub(crate) use self::attempt::{Delivering, LastSteps};
pub use self::{
    attempt::Attempt,
    driver::{ClaimedEvent, Runner},
};
use super::{
    Durability, Services,
    backoff::store_pauses,
    closed,
    outbox::Outbox,
    settings::{InboxSettings, check_name, duration},
    worker::{Controls, Worker},
};
use crate::{
    error::{Error, Result},
    store::{
        InboxLock, StoreHandle,
        queue::{Acceptor, Queue, QueueName, Recovery},
    },
    types::{AcceptParams, AcceptResult, ErrorCode, EventOutcome, EventState, InboxCloseOptions},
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
    services: Arc<Services>,
    outbox: Arc<Outbox>,
    settings: Arc<InboxSettings>,
    arrivals: Arrivals,
    /// The queue, and this process's right to it.
    attachment: Mutex<Option<(Arc<Queue>, InboxLock)>>,
    /// Why the store will never let this inbox in.
    refusal: OnceLock<Error>,
    is_closed_by_host: AtomicBool,
    controls: Controls,
    ended: CancellationToken,
}

impl InboxCore {
    pub(super) fn start(runtime: &Durability, settings: InboxSettings, runner: Runner) -> Self {
        let (arrivals, receiver) = Arrivals::new();
        let shared = Arc::new(Shared {
            services: Arc::clone(&runtime.services),
            outbox: Arc::clone(&runtime.outbox),
            settings: Arc::new(settings),
            arrivals,
            attachment: Mutex::default(),
            refusal: OnceLock::new(),
            is_closed_by_host: AtomicBool::new(false),
            controls: Controls::default(),
            ended: CancellationToken::new(),
        });
        let (inbox, suspects) = (Arc::clone(&shared), Arc::clone(&runtime.suspects));
        let end = shared.ended.clone().drop_guard();
        tokio::spawn(async move {
            // The monitor also notices a store that is silent from the start.
            let _surveys = inbox.services.monitor.subscribe(&inbox.services.store);
            let store_arrivals = inbox.controls.unless_halted(inbox.store_arrivals(receiver));
            tokio::join!(inbox.work(runner, suspects), store_arrivals);
            inbox.controls.unless_stopped(inbox.attachment.lock()).await.map(|mut it| it.take());
            drop(end);
        });
        Self(shared)
    }

    /// Resolves once the store is open and has let this process in.
    pub async fn ready(&self) -> Result<()> {
        self.0.attach().await.map(drop)
    }

    /// Stores an event, whose `body` is JSON. A lane's events are stored in the order of the calls.
    ///
    /// If a large event has to wait, its body is dropped and `write_later` is called at once. The
    /// future that it gives is awaited for the body when there is room.
    pub fn accept<F: Future<Output = Result<String>>, W: FnOnce() -> F>(
        &self,
        params: AcceptParams,
        body: String,
        debounce_by: Option<String>,
        write_later: W,
    ) -> impl Future<Output = Result<AcceptResult>> + use<F, W> {
        let inbox = Arc::clone(&self.0);
        let decided = inbox.arrivals.push(params, body, debounce_by, write_later);
        async move {
            async { decided?.await }.await.map_err(|error| match error.code() {
                ErrorCode::Closed => inbox.refusal.get().cloned().unwrap_or(error),
                _ => error,
            })
        }
    }

    /// What became of the event with `key`, unless it is unknown or forgotten.
    pub async fn outcome(&self, key: &str) -> Result<Option<EventOutcome>> {
        self.0.services.store.outcome(self.name(), key).await
    }

    /// Takes back the event with `key`, and gives the state that it was in.
    pub async fn retract(&self, key: &str) -> Result<Option<EventState>> {
        retract(&self.0.services.store, self.name(), key, self.0.settings.retention_ms).await
    }

    /// Resolves when nothing is waiting, running or being sent, on any replica.
    pub async fn drain(&self) -> Result<()> {
        let Shared { services, outbox, arrivals, controls, ended, .. } = &*self.0;
        let QueueName { channel, account, .. } = self.name();
        if !controls.stop.is_cancelled() || self.0.refusal.get().is_some() {
            self.ready().await?;
        }
        loop {
            let (idle, has_ended) = (controls.idle.notified(), ended.is_cancelled());
            let route = outbox.route(channel, Some(account));
            let sends = route.has_sender().then(|| route.name());
            let queues = std::iter::once(self.name().clone()).chain(sends).collect();
            // A task ends only after it has told the host of its event's end.
            if (arrivals.undecided.is_empty() && controls.tasks.is_empty()) || has_ended {
                match services.store.has_pending(queues).await {
                    Ok(false) if controls.tasks.is_empty() => return Ok(()),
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
        inbox.0.is_closed_by_host.store(true, Ordering::Relaxed);
        inbox.0.stop();
        async move {
            if timeout(grace, inbox.0.ended.cancelled()).await.is_err() {
                inbox.halt();
                inbox.0.ended.cancelled().await;
            }
        }
    }

    pub(super) fn halt(&self) {
        self.0.stop();
        self.0.controls.halt();
    }

    pub(super) fn name(&self) -> &QueueName {
        &self.0.settings.name
    }

    pub(super) fn has_ended(&self) -> bool {
        self.0.ended.is_cancelled()
    }

    /// Whether the store has turned it away, and its host has not closed it since.
    pub(super) fn is_refused(&self) -> bool {
        self.0.refusal.get().is_some() && !self.0.is_closed_by_host.load(Ordering::Relaxed)
    }
}

/// Takes an event back. Its inbox need not be open, here or anywhere.
pub(crate) async fn retract(
    store: &StoreHandle,
    inbox: &QueueName,
    key: &str,
    retention_ms: i64,
) -> Result<Option<EventState>> {
    check_name("key", key)?;
    store.retract(inbox, key, retention_ms, event::removal).await
}

impl Shared {
    fn stop(&self) {
        self.arrivals.close();
        self.controls.stop.cancel();
    }

    async fn attach(&self) -> Result<Arc<Queue>> {
        let mut attachment = self.attachment.lock().await;
        if let Some((queue, _)) = &*attachment {
            return Ok(Arc::clone(queue));
        }
        if self.ended.is_cancelled() || self.refusal.get().is_some() {
            return Err(self.refusal.get().cloned().unwrap_or_else(|| closed("inbox")));
        }
        let locked = self.lock().await.inspect_err(|error| {
            // Only a failure may pass. Anything else needs a person, so the inbox ends.
            if *error.code() != ErrorCode::StoreFailed {
                self.refusal.get_or_init(|| error.clone());
                self.stop();
            }
        })?;
        if self.ended.is_cancelled() {
            return Err(closed("inbox"));
        }
        Ok(Arc::clone(&attachment.insert(locked).0))
    }

    async fn lock(&self) -> Result<(Arc<Queue>, InboxLock)> {
        let queue = self.services.store.queue(&self.settings.name).await?;
        for _ in 0..LOCK_TRIES {
            if let Some(lock) = queue.lock_inbox().await? {
                return Ok((Arc::new(queue), lock));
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

    /// Runs until the inbox stops and every event that arrived before that has its answer.
    async fn store_arrivals(&self, mut receiver: UnboundedReceiver<Arrival>) {
        let mut acceptor = Err(closed("inbox"));
        while let Some(first) = receiver.recv().await {
            if acceptor.is_err() {
                acceptor =
                    self.attach().await.map(|queue| Acceptor::new(&queue, self.settings.limits));
            }
            let waiting = std::iter::from_fn(|| receiver.try_recv().ok());
            for (event, reply) in std::iter::once(first).chain(waiting) {
                let decision = acceptor.as_ref().map(|it| Box::pin(it.accept(event)) as Decision);
                // The caller may have stopped waiting.
                let _ = reply.send(decision.map_err(Error::clone));
            }
        }
        self.arrivals.undecided.wait().await;
    }

    async fn work(&self, runner: Runner, suspects: Arc<Semaphore>) {
        let Some(queue) = self.wait_to_attach().await else { return };
        let (services, settings) = (Arc::clone(&self.services), Arc::clone(&self.settings));
        let worker = Worker {
            services: Arc::clone(&services),
            queue,
            concurrency: settings.concurrency,
            debounce: settings.debounce,
            recovery: Recovery { max_attempts: settings.retries.max_attempts, delay_ms: 0 },
            suspects,
            handler: driver::handler(services, settings, runner),
            controls: self.controls.clone(),
        };
        worker.run().await;
    }

    async fn wait_to_attach(&self) -> Option<Arc<Queue>> {
        for pause in store_pauses() {
            match self.controls.stop.run_until_cancelled(self.attach()).await? {
                Ok(queue) => return Some(queue),
                Err(error) => tracing::debug!(%error, "could not open an inbox"),
            }
            self.controls.stop.run_until_cancelled(sleep(pause)).await?;
        }
        None
    }
}
