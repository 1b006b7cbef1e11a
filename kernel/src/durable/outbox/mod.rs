//! The outbox: registered senders, and a worker for each account that has replies to send.

mod body;
mod drafts;
mod driver;
mod finals;
mod schedule;
mod send;
mod sender;
mod unprompted;

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::task::TaskTracker;

use self::driver::{AccountPause, Driver, Registration};
pub(crate) use self::{
    body::{Replaced, StoredReply},
    drafts::DraftSender,
    finals::OutboxRoute,
    unprompted::{cancel_message, new_message},
};
pub use self::{
    finals::{ContextRoute, DurableReply},
    sender::{JsonSender, OutboundSender, Reconciled, SendError, SenderCall},
};
use super::{
    Services, closed,
    settings::SenderSettings,
    worker::{Controls, Worker},
};
use crate::{
    error::Result,
    store::queue::{Queue, QueueKind, QueueName, Recovery},
    text::non_blank,
    types::SenderOptions,
};

/// Conversations of one account that are sent to at once.
const CONCURRENCY: usize = 256;

/// How long a send in flight may hold up `close`. After that it is `unknown`.
const CLOSE_GRACE: Duration = Duration::from_secs(5);

pub(super) struct Outbox {
    services: Arc<Services>,
    suspects: Arc<Semaphore>,
    state: Mutex<State>,
    /// Is held while due messages are moved.
    moving: tokio::sync::Mutex<()>,
    controls: Controls,
    workers: TaskTracker,
}

#[derive(Default)]
struct State {
    /// By channel, then by account. `None` stands for every other account.
    senders: HashMap<String, HashMap<Option<String>, Arc<Registration>>>,
    /// The queues that have a worker.
    working: HashMap<QueueName, Arc<Queue>>,
    pauses: HashMap<QueueName, Arc<AccountPause>>,
    /// The accounts of which the host has been told that they have no sender.
    lacking_sender: HashSet<QueueName>,
}

impl Outbox {
    pub(super) fn new(services: Arc<Services>) -> Self {
        // Not the inboxes' permit: a turn that holds that may be waiting for a suspected send.
        let suspects = Arc::new(Semaphore::new(1));
        let (state, moving, controls, workers) = Default::default();
        Self { services, suspects, state, moving, controls, workers }
    }

    /// Replaces an earlier sender of the same channel and account.
    pub(super) fn register(
        self: &Arc<Self>,
        options: &SenderOptions,
        sender: Box<dyn JsonSender>,
    ) -> Result<()> {
        let registration = Registration { sender, settings: SenderSettings::new(options)? };
        if self.controls.stop.is_cancelled() {
            return Err(closed("runtime"));
        }
        let mut state = self.state();
        let accounts = state.senders.entry(options.channel.clone()).or_default();
        if accounts.is_empty() {
            self.workers.spawn(Arc::clone(self).resume_stored(options.channel.clone()));
        }
        let account = non_blank(options.account_id.as_deref()).map(str::to_owned);
        accounts.insert(account, Arc::new(registration));
        Ok(())
    }

    pub(super) fn route<'a>(
        self: &'a Arc<Self>,
        channel: &'a str,
        account_id: Option<&'a str>,
    ) -> OutboxRoute<'a> {
        OutboxRoute { outbox: self, channel, account_id, turn: None }
    }

    pub(super) async fn close(&self) {
        self.controls.stop.cancel();
        self.workers.close();
        if !self.workers.is_empty() && timeout(CLOSE_GRACE, self.workers.wait()).await.is_err() {
            self.halt();
            self.workers.wait().await;
        }
        // A sender may hold its runtime.
        self.state().senders.clear();
    }

    pub(super) fn halt(&self) {
        self.controls.halt();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sender(&self, name: &QueueName) -> Option<Arc<Registration>> {
        let state = self.state();
        let accounts = state.senders.get(&name.channel)?;
        accounts.get(&Some(name.account.clone())).or_else(|| accounts.get(&None)).cloned()
    }

    fn pause(&self, name: &QueueName) -> Arc<AccountPause> {
        Arc::clone(self.state().pauses.entry(name.clone()).or_default())
    }

    /// Finds the replies that an earlier process, another replica or the operator left to send.
    async fn resume_stored(self: Arc<Self>, channel: String) {
        let mut surveys = self.services.monitor.subscribe(&self.services.store);
        let resume = async {
            loop {
                for queue in surveys.next().await.survey.queues.values() {
                    let name = &queue.name;
                    let is_own = name.kind == QueueKind::Outbox && name.channel == channel;
                    if is_own
                        && (queue.has_items || queue.has_due_message)
                        && self.sender(name).is_some()
                    {
                        // If the store fails, the next survey brings it up again.
                        let _ = self.working_queue(name).await;
                    }
                }
            }
        };
        self.controls.stop.run_until_cancelled(resume).await;
    }

    /// An account's queue. It has a worker from then on, if the account has a sender.
    async fn working_queue(self: &Arc<Self>, name: &QueueName) -> Result<Arc<Queue>> {
        if let Some(queue) = self.state().working.get(name) {
            return Ok(Arc::clone(queue));
        }
        let queue = Arc::new(self.services.store.queue(name).await?);
        let Some(sender) = self.sender(name) else { return Ok(queue) };
        let pause = self.pause(name);
        match self.state().working.entry(name.clone()) {
            Entry::Occupied(first) => Ok(Arc::clone(first.get())),
            Entry::Vacant(entry) => {
                self.workers.spawn(self.worker(Arc::clone(&queue), sender, pause).run());
                self.workers.spawn(Arc::clone(self).follow_schedule(Arc::clone(&queue)));
                Ok(Arc::clone(entry.insert(queue)))
            }
        }
    }

    fn worker(
        self: &Arc<Self>,
        queue: Arc<Queue>,
        first: Arc<Registration>,
        pause: Arc<AccountPause>,
    ) -> Worker {
        let outbox = Arc::clone(self);
        let retries = first.settings.retries;
        Worker {
            services: Arc::clone(&self.services),
            queue,
            concurrency: CONCURRENCY,
            debounce: None,
            // A request that was on its way when its process died gets time to arrive.
            recovery: Recovery {
                max_attempts: retries.max_attempts,
                delay_ms: retries.first_delay_ms,
            },
            suspects: Arc::clone(&self.suspects),
            handler: Box::new(move |item, handle| {
                let registration =
                    outbox.sender(&handle.queue.name).unwrap_or_else(|| Arc::clone(&first));
                let (services, pause) = (Arc::clone(&outbox.services), Arc::clone(&pause));
                Box::pin(Driver { services, registration, pause, item, handle }.run().map(drop))
            }),
            controls: self.controls.clone(),
        }
    }
}
