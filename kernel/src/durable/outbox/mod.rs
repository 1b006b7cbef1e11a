//! The outbox: registered senders, and a worker for each account that has replies to send.

mod attempt;
mod finals;
mod sender;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_util::task::TaskTracker;

use self::attempt::Registration;
pub(crate) use self::finals::OutboxRoute;
pub use self::{
    finals::{ContextRoute, DurableReply},
    sender::{JsonSender, OutboundSender, Reconciled, SendError, SenderCall},
};
use super::{
    backoff::millis,
    closed, settings,
    worker::{Controls, TICK, Worker},
};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        queue::{QueueKind, QueueName, Recovery},
    },
    text::non_blank,
    types::SenderOptions,
};

/// Conversations of one account that are sent to at once.
const CONCURRENCY: usize = 256;

/// How long a send in flight may hold up `close`. After that it is `unknown`.
const CLOSE_GRACE: Duration = Duration::from_secs(5);

pub(super) struct Outbox {
    store: StoreHandle,
    suspects: Arc<Semaphore>,
    state: Mutex<State>,
    controls: Controls,
    tasks: TaskTracker,
}

#[derive(Default)]
struct State {
    /// By channel, then by account. `None` stands for every other account.
    senders: HashMap<String, HashMap<Option<String>, Arc<Registration>>>,
    working: HashSet<QueueName>,
}

impl Outbox {
    pub(super) fn new(store: StoreHandle) -> Self {
        // Not the inboxes' slot: a turn that holds that may be waiting for a suspected send.
        let suspects = Arc::new(Semaphore::new(1));
        let (state, controls, tasks) = Default::default();
        Self { store, suspects, state, controls, tasks }
    }

    /// Replaces an earlier sender of the same channel and account.
    pub(super) fn register(
        self: &Arc<Self>,
        options: &SenderOptions,
        sender: Box<dyn JsonSender>,
    ) -> Result<()> {
        let SenderOptions { channel, account_id, .. } = options;
        settings::check_account(channel, account_id.as_deref())?;
        let timeout_ms = settings::positive("sendTimeoutMs", options.send_timeout_ms, 120_000)?;
        let registration = Registration {
            sender,
            retries: settings::retries(options.max_attempts, 12, options.retry_delay_ms)?,
            timeout: settings::duration(timeout_ms),
        };
        if self.controls.stop.is_cancelled() {
            return Err(closed("runtime"));
        }
        let mut state = self.state();
        let accounts = state.senders.entry(channel.clone()).or_default();
        if accounts.is_empty() {
            self.tasks.spawn(Arc::clone(self).watch(channel.clone()));
        }
        let account = non_blank(account_id.as_deref()).map(str::to_owned);
        accounts.insert(account, Arc::new(registration));
        Ok(())
    }

    pub(super) fn route<'a>(
        self: &'a Arc<Self>,
        channel: &str,
        account_id: Option<&str>,
    ) -> Option<OutboxRoute<'a>> {
        if !self.state().senders.contains_key(channel) {
            return None;
        }
        let name = settings::queue_name(QueueKind::Outbox, channel, account_id);
        self.sender(&name).map(|_| OutboxRoute { outbox: self, name })
    }

    pub(super) async fn close(&self) {
        self.controls.stop.cancel();
        self.tasks.close();
        if !self.tasks.is_empty() && timeout(CLOSE_GRACE, self.tasks.wait()).await.is_err() {
            self.halt();
            self.tasks.wait().await;
        }
        // A sender may hold its runtime.
        self.state().senders.clear();
    }

    pub(super) fn halt(&self) {
        self.controls.stop.cancel();
        self.controls.halt.cancel();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sender(&self, name: &QueueName) -> Option<Arc<Registration>> {
        let state = self.state();
        let accounts = state.senders.get(&name.channel)?;
        accounts.get(&Some(name.account.clone())).or_else(|| accounts.get(&None)).cloned()
    }

    /// Finds the replies that an earlier process, another replica or the operator left to send.
    async fn watch(self: Arc<Self>, channel: String) {
        let watch = async {
            loop {
                match self.store.accounts_with_sends(&channel).await {
                    Ok(accounts) => accounts.into_iter().for_each(|account| {
                        let channel = channel.clone();
                        self.start_worker(&QueueName { kind: QueueKind::Outbox, channel, account });
                    }),
                    Err(error) => tracing::warn!(%error, "could not look for stored replies"),
                }
                sleep(TICK).await;
            }
        };
        self.controls.stop.run_until_cancelled(watch).await;
    }

    fn start_worker(self: &Arc<Self>, name: &QueueName) {
        let Some(first) = self.sender(name) else { return };
        if self.state().working.insert(name.clone()) {
            self.tasks.spawn(Arc::clone(self).work(name.clone(), first));
        }
    }

    async fn work(self: Arc<Self>, name: QueueName, first: Arc<Registration>) {
        let Ok(queue) = self.store.queue_id(&name).await else {
            // `watch` starts it again.
            self.state().working.remove(&name);
            return;
        };
        // A request that was on its way when its process died gets time to arrive.
        let delay_ms = millis(first.retries.first_delay);
        let recovery = Recovery { max_attempts: first.retries.max_attempts, delay_ms };
        let outbox = Arc::clone(&self);
        let worker = Worker {
            store: self.store.clone(),
            queue,
            concurrency: CONCURRENCY,
            debounce_ms: None,
            recovery,
            suspects: Arc::clone(&self.suspects),
            handler: Box::new(move |item, hold| {
                let sender = outbox.sender(&name).unwrap_or_else(|| Arc::clone(&first));
                let account = name.account.clone();
                Box::pin(async move { sender.attempt(&account, item, hold).await })
            }),
            controls: self.controls.clone(),
        };
        worker.run().await;
    }
}
