//! Pending history: messages that the bot saw but did not answer.

use serde::Serialize;
use serde_json::json;

use super::{Host, Ingested, facts, plan::conversation_key};
use crate::{
    context::sanitize,
    error::Result,
    limits,
    routing::account_key,
    store::StoreHandle,
    text::non_blank,
    types::{BuildContextParams, HistoryEntry, HistoryOptions, MessageFacts, RunParams},
};

const DEFAULT_LIMIT: usize = 50;
const MAX_MAP_KEYS: usize = 1000;

/// One use of a plugin's own history map.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum MapAccess {
    /// Gives the key's entries, and remembers which they were.
    Read,
    /// Removes the entries that were read, and no later ones.
    RemoveRead,
    /// Adds an entry and makes its key the most recent.
    Append {
        /// The entry.
        entry: HistoryEntry,
        /// How many of the key's newest entries to keep.
        limit: usize,
        /// How many of the most recent keys to keep.
        max_keys: usize,
    },
}

/// The pending history of one conversation.
pub(super) struct History {
    key: String,
    limit: usize,
    in_map: bool,
    /// The newest entry that this turn read: its id in the store, or 0 in a map.
    read_through: Option<i64>,
}

impl History {
    /// `None` if history is off, or if nothing says which conversation this is.
    pub fn locate(
        host: &impl Host,
        options: Option<&HistoryOptions>,
        call: &RunParams,
        facts: Option<&BuildContextParams>,
    ) -> Option<Self> {
        let limit = options.and_then(|options| options.limit);
        let limit = limit.map_or(DEFAULT_LIMIT, |limit| usize::try_from(limit).unwrap_or(0));
        if limit == 0 || options.is_some_and(|options| options.is_group == Some(false)) {
            return None;
        }
        let in_map = host.has_history_map();
        let key = match options.and_then(|options| options.history_key.as_ref()) {
            Some(key) if in_map => key.clone(),
            // The store is shared, and two plugins may well both have a `#general`.
            Some(key) => {
                json!([call.channel, account_key(call.account_id.as_deref()), key]).to_string()
            }
            None => format!("{}{}", json!(facts?.route.agent_id), conversation_key(facts?, true)),
        };
        Some(Self { key, limit, in_map, read_through: None })
    }

    pub async fn keep(
        &self,
        host: &mut impl Host,
        store: &StoreHandle,
        entry: HistoryEntry,
    ) -> Result<()> {
        if !self.in_map {
            return store.append_history(&self.key, entry, self.limit).await;
        }
        let append = MapAccess::Append { entry, limit: self.limit, max_keys: MAX_MAP_KEYS };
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
            entries.drain(..entries.len().saturating_sub(self.limit));
            self.read_through = (!entries.is_empty()).then_some(0);
        } else {
            let rows = store.pending_history(&self.key, self.limit).await?;
            self.read_through = rows.last().map(|(id, _)| *id);
            entries = rows.into_iter().map(|(_, entry)| entry).collect();
        }
        entries.iter_mut().for_each(|entry| sanitize(&mut entry.body));
        Ok(entries)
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
        self.read_through.filter(|_| self.is_stored()).map(|id| (self.key.as_str(), id))
    }

    pub async fn remove_read(&self, host: &mut impl Host, store: &StoreHandle) -> Result<()> {
        match self.read_through {
            None => Ok(()),
            Some(_) if self.in_map => {
                host.history_map(&self.key, MapAccess::RemoveRead).await.map(drop)
            }
            Some(id) => store.clear_history(&self.key, id).await,
        }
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
        return Ok(entry);
    };
    let sender = &facts.sender;
    let mut entry = labelled(&facts.message, [&sender.display_label, &sender.name, &sender.id]);
    entry.timestamp = facts.timestamp.clone();
    entry.message_id = facts.message_id.clone();
    Ok(entry)
}

fn labelled<const N: usize>(message: &MessageFacts, names: [&Option<String>; N]) -> HistoryEntry {
    let mut labels = [&message.sender_label, &message.envelope_from].into_iter().chain(names);
    let sender = labels.find_map(|label| non_blank(label.as_deref())).unwrap_or("unknown");
    HistoryEntry::new(sender, message.raw_body.as_str())
}
