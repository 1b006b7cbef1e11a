//! The inbox and the outbox, which carry events and replies across a crash.

mod backoff;
mod inbox;
mod outbox;
mod settings;
#[cfg(all(test, feature = "sqlite"))]
mod tests;
mod worker;

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::join_all;
use tokio::sync::Semaphore;

use self::outbox::Outbox;
pub(crate) use self::outbox::OutboxRoute;
pub use self::{
    inbox::{ClaimedEvent, InboxCore, Runner, Ticket},
    outbox::{
        ContextRoute, DurableReply, JsonSender, OutboundSender, Reconciled, SendError, SenderCall,
    },
};
use crate::{
    error::{Error, Result},
    store::StoreHandle,
    types::{DebounceOptions, ErrorCode, InboxCloseOptions, InboxOptions, SenderOptions},
};

/// A runtime's inboxes and its outbox. It starts no task until one of them is used.
pub(crate) struct Durability {
    store: StoreHandle,
    suspects: Arc<Semaphore>,
    outbox: Arc<Outbox>,
    inboxes: Mutex<Inboxes>,
}

#[derive(Default)]
struct Inboxes {
    open: Vec<InboxCore>,
    are_closing: bool,
}

impl Durability {
    pub(crate) fn new(store: StoreHandle) -> Self {
        let suspects = Arc::new(Semaphore::new(1));
        let outbox = Arc::new(Outbox::new(store.clone()));
        Self { store, suspects, outbox, inboxes: Mutex::default() }
    }

    pub(crate) fn open_inbox(
        &self,
        options: &InboxOptions,
        debounce: Option<&DebounceOptions>,
        runner: Runner,
    ) -> Result<InboxCore> {
        let settings = settings::InboxSettings::new(options, debounce)?;
        needs_tokio()?;
        let mut inboxes = self.inboxes.lock().unwrap_or_else(PoisonError::into_inner);
        if inboxes.are_closing {
            return Err(closed("runtime"));
        }
        inboxes.open.retain(|inbox| !inbox.has_ended());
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

    /// The outbox of an account, if it has a sender.
    pub(crate) fn outbox_route<'a>(
        &'a self,
        channel: &str,
        account_id: Option<&str>,
    ) -> Option<OutboxRoute<'a>> {
        self.outbox.route(channel, account_id)
    }

    /// The inboxes go first, since their last turns may still need the outbox.
    pub(crate) async fn close(&self) {
        let open = {
            let mut inboxes = self.inboxes.lock().unwrap_or_else(PoisonError::into_inner);
            inboxes.are_closing = true;
            // They stay listed, so that a second `close` waits for them too.
            inboxes.open.clone()
        };
        let options = InboxCloseOptions::default();
        join_all(open.iter().map(|inbox| inbox.close(&options))).await;
        self.outbox.close().await;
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
