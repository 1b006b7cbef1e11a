//! Pending history in memory, for a plugin that does not want it stored.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;

use crate::{
    turn::{MapAccess, MapSize},
    types::HistoryEntry,
};

/// Pending history by history key, kept in memory. Clones share the entries.
///
/// It holds the 1,000 keys that were last written to.
#[derive(Clone, Default)]
pub struct HistoryMap(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    /// The least recently written key comes first.
    by_key: IndexMap<String, Vec<(u64, HistoryEntry)>>,
    last_id: u64,
}

impl HistoryMap {
    /// The entries that are pending under `key`, oldest first.
    pub fn get(&self, key: &str) -> Vec<HistoryEntry> {
        self.lock().get(key)
    }

    /// `read_through` is the turn's memory of what it read.
    pub(super) fn access(
        &self,
        key: &str,
        access: MapAccess,
        read_through: &mut u64,
    ) -> Vec<HistoryEntry> {
        let mut map = self.lock();
        match access {
            MapAccess::Read => {
                *read_through = map.last_id;
                return map.get(key);
            }
            MapAccess::RemoveRead => {
                if let Some(entries) = map.by_key.get_mut(key) {
                    entries.retain(|(id, _)| id > read_through);
                }
            }
            MapAccess::Append(entry, limit) => {
                map.last_id += 1;
                let mut entries = map.by_key.shift_remove(key).unwrap_or_default();
                entries.push((map.last_id, *entry));
                let size = MapSize { entries: entries.len(), keys: map.by_key.len() + 1 };
                let excess = limit.excess(size);
                entries.drain(..excess.entries);
                map.by_key.insert(key.to_owned(), entries);
                map.by_key.drain(..excess.keys);
            }
        }
        Vec::new()
    }

    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entries {
    fn get(&self, key: &str) -> Vec<HistoryEntry> {
        self.by_key.get(key).into_iter().flatten().map(|(_, entry)| entry.clone()).collect()
    }
}
