//! Sessions, as JSON objects whose meaning the store does not know.

use serde_json::{Map, Value};

use super::{
    StoreHandle,
    sql::{Json, Tx, params, to_json},
};
use crate::error::Result;

type Entry = Map<String, Value>;

/// Changes entries in place. It is called again, on fresh ones, if its transaction is repeated.
type Edit = Box<dyn FnMut(&mut [Option<Entry>]) + Send>;

impl StoreHandle {
    pub(crate) async fn read_session(&self, set: &str, key: &str) -> Result<Option<Entry>> {
        let args = (set.to_owned(), key.to_owned());
        self.read(args, |tx, (set, key)| Box::pin(read(tx, set, key))).await
    }

    /// Edits the entries of distinct `keys` in one locked transaction. It never deletes one.
    pub(crate) async fn update_sessions(
        &self,
        set: &str,
        keys: Vec<String>,
        edit: Edit,
    ) -> Result<()> {
        let args = (set.to_owned(), keys, edit);
        self.write(args, |tx, (set, keys, edit)| Box::pin(update(tx, set, keys, edit))).await
    }

    pub(crate) async fn is_imported(&self, set: &str) -> Result<bool> {
        self.read(set.to_owned(), |tx, set| {
            Box::pin(async move {
                let sql = "SELECT imported_at FROM turnkit_imports WHERE set_name = $1";
                Ok(tx.first::<i64>(sql, params![set]).await?.is_some())
            })
        })
        .await
    }

    /// Adds the `entries`, each a key and its JSON, that `set` lacks, and returns how many those were.
    pub(crate) async fn add_sessions(
        &self,
        set: &str,
        entries: Vec<(String, String)>,
    ) -> Result<u64> {
        let args = (set.to_owned(), entries);
        self.write(args, |tx, (set, entries)| Box::pin(add_missing(tx, set, entries))).await
    }

    /// Adds all `entries` that `set` lacks, or gives `false` if it was imported before.
    pub(crate) async fn import_sessions(
        &self,
        set: &str,
        entries: Vec<(String, String)>,
    ) -> Result<bool> {
        self.write((set.to_owned(), entries), |tx, (set, entries)| {
            Box::pin(async move {
                let sql = "INSERT INTO turnkit_imports VALUES ($1, $2) ON CONFLICT DO NOTHING";
                let now = tx.now();
                let is_first = tx.run(sql, params![set, now]).await? == 1;
                if is_first {
                    add_missing(tx, set, entries).await?;
                }
                Ok(is_first)
            })
        })
        .await
    }
}

async fn read(tx: &mut Tx<'_>, set: &str, key: &str) -> Result<Option<Entry>> {
    let sql = "SELECT entry FROM turnkit_sessions WHERE set_name = $1 AND key = $2";
    Ok(tx.first(sql, params![set, key]).await?.map(|Json(entry)| entry))
}

async fn update(tx: &mut Tx<'_>, set: &str, keys: &[String], edit: &mut Edit) -> Result<()> {
    // Names are locked, not rows, since a session may not exist yet. Sorting rules out deadlock.
    let mut names: Vec<&String> = keys.iter().collect();
    names.sort_unstable();
    for name in names {
        tx.lock(name).await?;
    }
    let mut entries = Vec::with_capacity(keys.len());
    for key in keys {
        entries.push(read(tx, set, key).await?);
    }
    edit(&mut entries);

    let sql = "INSERT INTO turnkit_sessions VALUES ($1, $2, $3, $4) ON CONFLICT (set_name, key)
               DO UPDATE SET recorded_at = excluded.recorded_at, entry = excluded.entry";
    let now = tx.now();
    for (key, entry) in keys.iter().zip(entries) {
        if let Some(entry) = entry {
            tx.run(sql, params![set, key, now, to_json(&entry)?]).await?;
        }
    }
    Ok(())
}

/// Returns how many were added.
async fn add_missing(tx: &mut Tx<'_>, set: &str, entries: &[(String, String)]) -> Result<u64> {
    let sql = "INSERT INTO turnkit_sessions VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    let (now, mut added) = (tx.now(), 0);
    for (key, entry) in entries {
        added += tx.run(sql, params![set, key, now, entry]).await?;
    }
    Ok(added)
}
