//! The inbox and the outbox, which carry events and replies across a crash.

mod backoff;
mod health;
mod inbox;
mod monitor;
mod outbox;
mod retry_later;
mod settings;
#[cfg(all(test, feature = "sqlite"))]
mod simulation;
#[cfg(all(test, feature = "sqlite"))]
mod tests;
mod worker;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::join_all;
use tokio::sync::Semaphore;

pub(crate) use self::{
    backoff::millis,
    inbox::{Delivering, LastSteps, retract},
    outbox::{DraftSender, OutboxRoute, Replaced, StoredReply, cancel_message, new_message},
    settings::queue_name,
};
pub use self::{
    inbox::{Attempt, ClaimedEvent, InboxCore, Runner},
    outbox::{
        ContextRoute, DurableReply, JsonSender, OutboundSender, Reconciled, SendError, SenderCall,
    },
    retry_later::RetryLater,
    worker::HostPing,
};
use self::{monitor::Monitor, outbox::Outbox};
use crate::{
    error::{Error, Result},
    problems::Problems,
    store::{
        StoreHandle,
        queue::{NewScheduled, QueueName},
    },
    transcript::Transcripts,
    types::{
        DebounceOptions, ErrorCode, InboxCloseOptions, InboxOptions, Problem, ProblemKind,
        SendResult, SenderOptions,
    },
};

/// A runtime's inboxes and its outbox. It starts no task until one of them is used.
pub(crate) struct Durability {
    services: Arc<Services>,
    suspects: Arc<Semaphore>,
    outbox: Arc<Outbox>,
    inboxes: Mutex<Inboxes>,
}

/// What all the queues of a runtime share.
struct Services {
    store: StoreHandle,
    transcripts: Transcripts,
    monitor: Monitor,
    problems: Problems,
    host_ping: Option<HostPing>,
}

impl Services {
    fn report(
        &self,
        kind: ProblemKind,
        queue: &QueueName,
        key: Option<&str>,
        error: Option<String>,
    ) {
        let mut problem =
            Problem::new(kind).with_channel(&*queue.channel).with_account_id(&*queue.account);
        (problem.key, problem.error) = (key.map(str::to_owned), error);
        self.problems.report(&problem);
    }
}

#[derive(Default)]
struct Inboxes {
    open: Vec<InboxCore>,
    are_closing: bool,
}

impl Durability {
    pub(crate) fn new(
        store: StoreHandle,
        transcripts: Transcripts,
        problems: Problems,
        host_ping: Option<HostPing>,
    ) -> Self {
        let services = Arc::new(Services {
            store,
            transcripts,
            monitor: Monitor::default(),
            problems,
            host_ping,
        });
        let outbox = Arc::new(Outbox::new(Arc::clone(&services)));
        Self { services, suspects: Arc::new(Semaphore::new(1)), outbox, inboxes: Mutex::default() }
    }

    pub(crate) fn open_inbox(
        &self,
        options: &InboxOptions,
        debounce: Option<&DebounceOptions>,
        runner: Runner,
    ) -> Result<InboxCore> {
        let settings = settings::InboxSettings::new(options, debounce)?;
        needs_tokio()?;
        let mut inboxes = self.inboxes();
        if inboxes.are_closing {
            return Err(closed("runtime"));
        }
        // One that was turned away spoils the runtime's health until it is closed or replaced.
        inboxes
            .open
            .retain(|it| !it.has_ended() || (it.is_refused() && *it.name() != settings.name));
        let inbox = InboxCore::start(self, settings, runner);
        inboxes.open.push(inbox.clone());
        Ok(inbox)
    }

    pub(crate) fn register(
        &self,
        options: &SenderOptions,
        sender: Box<dyn JsonSender>,
    ) -> Result<()> {
        needs_tokio()?;
        self.outbox.register(options, sender)
    }

    pub(crate) async fn send(&self, message: NewScheduled) -> Result<SendResult> {
        self.outbox.send(message).await
    }

    /// The outbox of an account, whether or not it has a sender.
    pub(crate) fn outbox_route<'a>(
        &'a self,
        channel: &'a str,
        account_id: Option<&'a str>,
    ) -> OutboxRoute<'a> {
        self.outbox.route(channel, account_id)
    }

    /// The inboxes go first, since their last turns may still need the outbox.
    pub(crate) async fn close(&self) {
        let open = {
            let mut inboxes = self.inboxes();
            inboxes.are_closing = true;
            // They stay listed, so that a second `close` waits for them too.
            inboxes.open.clone()
        };
        let options = InboxCloseOptions::default();
        join_all(open.iter().map(|inbox| inbox.close(&options))).await;
        self.outbox.close().await;
    }

    fn inboxes(&self) -> MutexGuard<'_, Inboxes> {
        self.inboxes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Durability {
    fn drop(&mut self) {
        let inboxes = self.inboxes.get_mut().unwrap_or_else(PoisonError::into_inner);
        inboxes.open.iter().for_each(InboxCore::halt);
        self.outbox.halt();
    }
}

fn closed(what: &str) -> Error {
    Error::new(ErrorCode::Closed, format!("the {what} is closed"))
}

fn needs_tokio() -> Result<()> {
    let current = tokio::runtime::Handle::try_current();
    current.map(drop).map_err(|error| Error::new(ErrorCode::InvalidInput, error))
}
