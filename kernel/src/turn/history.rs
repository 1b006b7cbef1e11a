//! Pending history: messages that the bot saw but did not answer.

use futures_util::future::try_join_all;
use serde_json::json;

use super::{
    Host, Ingested, facts,
    plan::{Plan, conversation_key},
};
use crate::{
    context::sanitize,
    error::Result,
    limits,
    routing::account_key,
    store::{StoreHandle, queue::Claim},
    text::non_blank,
    types::{
        BuildContextParams, HistoryEntry, HistoryOptions, InboundMediaFacts, MessageFacts,
        RunParams,
    },
};

const DEFAULT_LIMIT: usize = 50;
const MAX_MAP_KEYS: usize = 1000;

/// One use of a plugin's own history map.
pub enum MapAccess {
    /// Gives the key's entries, and remembers which they were.
    Read,
    /// Removes the entries that were read, and no later ones.
    RemoveRead,
    /// Adds an entry and makes its key the most recent, then removes what is past the limit.
    Append(Box<HistoryEntry>, MapLimit),
}

/// A number of one key's entries, and a number of keys.
#[derive(Clone, Copy)]
pub struct MapSize {
    /// Counts the key's entries.
    pub entries: usize,
    /// Counts the map's keys.
    pub keys: usize,
}

/// How much a history map may hold.
pub struct MapLimit {
    entries: usize,
}

impl MapLimit {
    /// How many of the oldest entries, and of the least recently written keys, must go.
    pub fn excess(&self, size: MapSize) -> MapSize {
        MapSize {
            entries: size.entries.saturating_sub(self.entries),
            keys: size.keys.saturating_sub(MAX_MAP_KEYS),
        }
    }
}

/// The pending history of one conversation.
pub(super) struct History {
    /// Where this turn's message is kept.
    key: String,
    /// Holds what was kept before its account was known. Each account of the call reads it.
    shared_key: Option<String>,
    limit: usize,
    in_map: bool,
    /// The newest entry that this turn read under each key: its id in the store, or 0 in a map.
    read_through: Vec<(String, i64)>,
    /// The store's id of each entry that the last read gave.
    ids: Vec<i64>,
}

impl History {
    /// `None` if history is off, or if nothing says which conversation this is.
    pub fn locate(
        host: &impl Host,
        options: Option<&HistoryOptions>,
        call: &RunParams,
        plan: Option<&Plan>,
    ) -> Option<Self> {
        let limit = options.and_then(|options| options.limit);
        let limit = limit.map_or(DEFAULT_LIMIT, |limit| usize::try_from(limit).unwrap_or(0));
        if limit == 0 || options.is_some_and(|options| options.is_group == Some(false)) {
            return None;
        }
        let in_map = host.has_history_map();
        let (key, shared_key) = match options.and_then(|options| options.history_key.as_ref()) {
            Some(key) if in_map => (key.clone(), None),
            Some(key) => stored_keys(key, call, plan),
            None => {
                let facts = plan?.facts.as_ref()?;
                (format!("{}{}", json!(facts.route.agent_id), conversation_key(facts, true)), None)
            }
        };
        Some(Self { key, shared_key, limit, in_map, read_through: Vec::new(), ids: Vec::new() })
    }

    pub async fn keep(
        &self,
        host: &mut impl Host,
        store: &StoreHandle,
        entry: HistoryEntry,
        claim: Option<&Claim>,
    ) -> Result<()> {
        if !self.in_map {
            return store.append_history(&self.key, entry, self.limit, claim).await;
        }
        let append = MapAccess::Append(Box::new(entry), MapLimit { entries: self.limit });
        host.history_map(&self.key, append).await.map(drop)
    }

    /// The pending entries, oldest first and sanitised for the agent.
    pub async fn read(
        &mut self,
        host: &mut impl Host,
        store: &StoreHandle,
    ) -> Result<Vec<HistoryEntry>> {
        let mut entries: Vec<_>;
        if self.in_map {
            entries = host.history_map(&self.key, MapAccess::Read).await?;
            self.read_through = Vec::from_iter(entries.last().map(|_| (self.key.clone(), 0)));
        } else {
            let keys = || std::iter::once(&self.key).chain(&self.shared_key);
            let read =
                try_join_all(keys().map(|key| store.pending_history(key, self.limit))).await?;
            let newest =
                keys().zip(&read).filter_map(|(key, it)| Some((key.clone(), it.last()?.0)));
            self.read_through = newest.collect();
            let mut rows = Vec::from_iter(read.into_iter().flatten());
            rows.sort_by_key(|(id, _)| *id);
            (self.ids, entries) = rows.into_iter().unzip();
        }
        entries.drain(..entries.len().saturating_sub(self.limit));
        entries.iter_mut().for_each(|entry| sanitize(&mut entry.body));
        Ok(entries)
    }

    /// Pairs the `entries` of the last read with their ids in the store. Those of a map have none.
    pub fn with_ids(&self, entries: &[HistoryEntry]) -> Vec<(Option<i64>, HistoryEntry)> {
        let ids = &self.ids[self.ids.len().saturating_sub(entries.len())..];
        entries
            .iter()
            .enumerate()
            .map(|(place, it)| (ids.get(place).copied(), it.clone()))
            .collect()
    }

    /// Whether the message of `entry` is pending already.
    pub async fn holds(
        &mut self,
        host: &mut impl Host,
        store: &StoreHandle,
        entry: &HistoryEntry,
    ) -> Result<bool> {
        let mut body = entry.body.clone();
        sanitize(&mut body);
        let pending = self.read(host, store).await?;
        Ok(pending.iter().any(|it| it.message_id == entry.message_id && it.body == body))
    }

    pub fn is_stored(&self) -> bool {
        !self.in_map
    }

    /// The key and the newest id of what was read from the store.
    pub fn stored_read(&self) -> Option<(&str, i64)> {
        let (key, id) = self.read_through.first().filter(|_| self.is_stored())?;
        Some((key, *id))
    }

    pub async fn remove_read(&self, host: &mut impl Host, store: &StoreHandle) -> Result<()> {
        for (key, id) in &self.read_through {
            if self.in_map {
                host.history_map(key, MapAccess::RemoveRead).await?;
            } else {
                store.clear_history(key, *id).await?;
            }
        }
        Ok(())
    }
}

/// Where the store has the history that a plugin calls `name`: the key to write, and another to read.
///
/// Two channels or accounts may both have a `#general`. The call's key is all that preflight knows,
/// and all that turnkit 0.1.0 used, so a turn that names its account itself reads that too.
fn stored_keys(name: &str, call: &RunParams, plan: Option<&Plan>) -> (String, Option<String>) {
    let call_account = account_key(call.account_id.as_deref());
    let of_call = json!([call.channel, call_account, name]).to_string();
    let Some(plan) = plan else { return (of_call, None) };
    let named = plan.sender_account_id(call);
    let account = account_key(named);
    if call.account_id.is_some() && account == call_account {
        return (of_call, None);
    }
    let of_turn = json!([call.channel, call_account, name, account]).to_string();
    // A bare refusal says nothing of its account, not even that it is the default one.
    if named.is_none() && plan.facts.is_none() {
        return (of_call, Some(of_turn));
    }
    (of_turn, Some(of_call))
}

/// A platform may report one post twice: first without its mention, and then with it.
pub(super) fn remove_own_message(
    entries: &mut Vec<HistoryEntry>,
    facts: Option<&BuildContextParams>,
    event: Option<&Ingested>,
) {
    if entries.is_empty() {
        return;
    }
    // The first time, it may have been dropped before it had facts.
    for mut own in [facts, None].into_iter().filter_map(|facts| entry(facts, event).ok()) {
        sanitize(&mut own.body);
        entries.retain(|it| {
            own.message_id.is_none()
                || (&it.message_id, &it.sender, &it.body)
                    != (&own.message_id, &own.sender, &own.body)
        });
    }
}

/// The entry for a dropped message, from its facts if it has any.
pub(super) fn entry(
    facts: Option<&BuildContextParams>,
    event: Option<&Ingested>,
) -> Result<HistoryEntry> {
    let Some(facts) = facts else {
        let early = event.and_then(|event| event.preflight.message.clone());
        let message = facts::message(early.unwrap_or_default(), event)?;
        limits::check_text("message.rawBody", Some(&message.raw_body))?;
        let mut entry = labelled(&message, []);
        entry.timestamp = event.and_then(|event| event.input.timestamp.clone());
        entry.message_id = event.map(|event| event.input.id.clone());
        entry.media = attached(event.and_then(|event| event.preflight.media.as_ref()));
        return Ok(entry);
    };
    let sender = &facts.sender;
    let mut entry = labelled(&facts.message, [&sender.display_label, &sender.name, &sender.id]);
    entry.timestamp = facts.timestamp.clone();
    entry.message_id = facts.message_id.clone();
    entry.media = attached(facts.media.as_ref());
    Ok(entry)
}

fn attached(media: Option<&Vec<InboundMediaFacts>>) -> Option<Vec<InboundMediaFacts>> {
    media.filter(|media| !media.is_empty()).cloned()
}

fn labelled<const N: usize>(message: &MessageFacts, names: [&Option<String>; N]) -> HistoryEntry {
    let mut labels = [&message.sender_label, &message.envelope_from].into_iter().chain(names);
    let sender = labels.find_map(|label| non_blank(label.as_deref())).unwrap_or("unknown");
    HistoryEntry::new(sender, message.raw_body.as_str())
}
