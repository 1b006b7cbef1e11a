//! Knows the replies of the last minute, so that one which comes back as a message is not answered.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    hash::{BuildHasher, RandomState},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde_json::Value;
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

use crate::{
    durable::{JsonSender, Reconciled, SenderCall},
    routing::account_key,
    text::trim,
    types::{MessageReceipt, SendInfo},
};

const WINDOW: Duration = Duration::from_secs(60);

/// An echo may overtake the answer that holds its id. It waits this long for that answer.
const WAIT_FOR_ID: Duration = Duration::from_secs(2);

/// A runtime's recent replies. It keeps only keyed hashes, so no text outlives its delivery.
#[derive(Default)]
pub(crate) struct Echoes {
    hasher: RandomState,
    recent: Mutex<Recent>,
    send_ended: Notify,
}

#[derive(Default)]
struct Recent {
    /// By conversation and text.
    in_flight: Counts,
    /// By conversation, text and id.
    sent: Counts,
    oldest_first: VecDeque<(Instant, u64)>,
}

#[derive(Default)]
struct Counts(HashMap<u64, usize>);

impl Counts {
    fn add(&mut self, hash: u64) {
        *self.0.entry(hash).or_default() += 1;
    }

    fn remove(&mut self, hash: u64) {
        if let Entry::Occupied(mut count) = self.0.entry(hash) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }

    fn has_any(&self, hashes: &[u64]) -> bool {
        hashes.iter().any(|hash| self.0.contains_key(hash))
    }
}

impl Echoes {
    /// A conversation goes by several `names`: its id, and the addresses that replies are sent to.
    pub(crate) fn conversation<'n>(
        &self,
        channel: &str,
        account_id: Option<&str>,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Conversation<'_> {
        let account = account_key(account_id);
        let hash = |name| self.hasher.hash_one((channel, &account, name));
        let mut names = Vec::from_iter(names.into_iter().map(hash));
        names.dedup();
        Conversation { echoes: self, names }
    }

    /// No reply is on its way, and none has gone out within the last minute.
    pub(crate) fn is_empty(&self) -> bool {
        let recent = self.recent();
        recent.in_flight.0.is_empty() && recent.oldest_first.is_empty()
    }

    fn with_id(&self, texts: &[u64], id: &str) -> Vec<u64> {
        texts.iter().map(|text| self.hasher.hash_one((text, id))).collect()
    }

    fn recent(&self) -> MutexGuard<'_, Recent> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let Recent { sent, oldest_first, .. } = &mut *recent;
        let expired = oldest_first.partition_point(|(at, _)| at.elapsed() >= WINDOW);
        oldest_first.drain(..expired).for_each(|(_, hash)| sent.remove(hash));
        recent
    }
}

/// The recent replies to one conversation.
#[derive(Clone)]
pub(crate) struct Conversation<'a> {
    echoes: &'a Echoes,
    names: Vec<u64>,
}

impl<'a> Conversation<'a> {
    pub(super) fn begin_send(&self, text: &str) -> Sending<'a> {
        let (texts, mut recent) = (self.with_text(text), self.echoes.recent());
        texts.iter().for_each(|&text| recent.in_flight.add(text));
        Sending { echoes: self.echoes, texts }
    }

    /// Whether `text` was sent here under `id` within the last minute.
    pub(crate) async fn has_sent(&self, id: &str, text: &str) -> bool {
        let texts = self.with_text(text);
        let messages = self.echoes.with_id(&texts, id);
        let known = || {
            let recent = self.echoes.recent();
            let is_sent = recent.sent.has_any(&messages);
            (is_sent || !recent.in_flight.has_any(&texts)).then_some(is_sent)
        };
        if let Some(is_sent) = known() {
            return is_sent;
        }
        let once_known = async {
            loop {
                let send_ended = self.echoes.send_ended.notified();
                match known() {
                    Some(is_sent) => return is_sent,
                    None => send_ended.await,
                }
            }
        };
        Box::pin(timeout(WAIT_FOR_ID, once_known)).await.unwrap_or(false)
    }

    /// Platforms trim what they are sent.
    fn with_text(&self, text: &str) -> Vec<u64> {
        let hasher = &self.echoes.hasher;
        let text = hasher.hash_one(trim(text));
        self.names.iter().map(|name| hasher.hash_one((name, text))).collect()
    }
}

/// A reply whose ids are not known yet.
pub(super) struct Sending<'a> {
    echoes: &'a Echoes,
    texts: Vec<u64>,
}

impl Sending<'_> {
    pub(super) fn arrived(self, ids: &[String], receipt: Option<&MessageReceipt>) {
        let of_receipt = receipt.into_iter().flat_map(|receipt| {
            let parts = receipt.parts.iter().flatten().map(|part| &part.platform_message_id);
            let whole = &receipt.primary_platform_message_id;
            receipt.platform_message_ids.iter().chain(whole).chain(parts)
        });
        let mut recent = self.echoes.recent();
        for id in ids.iter().chain(of_receipt) {
            for message in self.echoes.with_id(&self.texts, id) {
                recent.sent.add(message);
                recent.oldest_first.push_back((Instant::now(), message));
            }
        }
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        let mut recent = self.echoes.recent();
        self.texts.iter().for_each(|&text| recent.in_flight.remove(text));
        drop(recent);
        self.echoes.send_ended.notify_waiters();
    }
}

/// A sender whose replies are remembered, also those that no turn of this process follows.
pub(crate) struct RememberingSender {
    pub sender: Box<dyn JsonSender>,
    pub channel: String,
    pub echoes: Arc<Echoes>,
}

impl RememberingSender {
    fn begin_send(&self, payload: &Value, info: &SendInfo) -> Sending<'_> {
        let conversation =
            self.echoes.conversation(&self.channel, Some(&info.account_id), [&*info.target.to]);
        conversation.begin_send(payload["text"].as_str().unwrap_or(""))
    }
}

impl JsonSender for RememberingSender {
    fn send(&self, payload: Value, info: SendInfo) -> SenderCall<'_, MessageReceipt> {
        let sending = self.begin_send(&payload, &info);
        Box::pin(async move {
            let receipt = self.sender.send(payload, info).await?;
            sending.arrived(&[], Some(&receipt));
            Ok(receipt)
        })
    }

    fn reconcile(&self, info: SendInfo) -> SenderCall<'_, Reconciled> {
        self.sender.reconcile(info)
    }

    fn edit(&self, message_id: String, payload: Value, info: SendInfo) -> SenderCall<'_, ()> {
        let sending = self.begin_send(&payload, &info);
        Box::pin(async move {
            self.sender.edit(message_id.clone(), payload, info).await?;
            sending.arrived(&[message_id], None);
            Ok(())
        })
    }

    fn remove(&self, message_id: String, info: SendInfo) -> SenderCall<'_, ()> {
        self.sender.remove(message_id, info)
    }
}
