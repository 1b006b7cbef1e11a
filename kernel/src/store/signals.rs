//! Wakes the tasks that wait for a change in the store.
//!
//! A signal only saves time. It may be lost, so whoever listens also looks again now and then.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Topic {
    /// This queue has new work.
    Work(i64),
    /// This queue has a new interrupt, which even a worker with no room must see.
    Interrupt(i64),
    /// This outbox has a new unprompted message, which may not be due yet.
    Scheduled(i64),
    /// A send with this parent has ended.
    Sends(i64),
    /// This running event, or a part of it, has been retracted.
    Retracted(i64),
}

#[derive(Default)]
pub(crate) struct Signals(Mutex<HashMap<Topic, watch::Sender<()>>>);

impl Signals {
    pub(super) fn listen(self: &Arc<Self>, topic: Topic) -> Listener {
        let mut topics = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let changes = topics.entry(topic).or_default().subscribe();
        Listener { signals: Arc::clone(self), topic, changes }
    }

    pub(super) fn raise(&self, topic: Topic) {
        if let Some(sender) = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&topic) {
            sender.send_replace(());
        }
    }
}

pub(crate) struct Listener {
    signals: Arc<Signals>,
    topic: Topic,
    changes: watch::Receiver<()>,
}

impl Listener {
    /// Forgets the signals so far, since the caller is about to look.
    pub(crate) fn clear(&mut self) {
        self.changes.mark_unchanged();
    }

    /// Resolves when the topic has been raised since the last call.
    pub(crate) async fn raised(&mut self) {
        if self.changes.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut topics = self.signals.0.lock().unwrap_or_else(PoisonError::into_inner);
        if topics.get(&self.topic).is_some_and(|sender| sender.receiver_count() == 1) {
            topics.remove(&self.topic);
        }
    }
}
