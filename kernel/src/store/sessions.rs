//! Sessions, as JSON objects whose meaning the store does not know.

use serde_json::{Map, Value};

use super::{
    StoreHandle,
    session_updates::Update,
    sql::{Json, LONG_WORK, Script, Tx, params, to_json},
    transcripts::{self, TranscriptName},
};
use crate::error::Result;

pub(super) type Entry = Map<String, Value>;

/// Changes entries in place. It is called again, on fresh ones, if its transaction is repeated.
pub(super) type Edit = Box<dyn FnMut(&mut [Option<Entry>]) + Send>;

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
        self.0.session_updates.call(self, Update { set: set.to_owned(), keys, edit }).await
    }

    /// Erases a session's transcript and, if the session exists, lets `renew` edit its entry.
    pub(crate) async fn reset_session(
        &self,
        set: &str,
        key: &str,
        renew: fn(&mut Entry),
    ) -> Result<()> {
        self.write((set.to_owned(), key.to_owned()), move |tx, (set, key)| {
            Box::pin(async move {
                let mut script = Script::default();
                script.lock_names([key.as_str()]);
                tx.send(script).await?;
                if let Some(mut entry) = read(tx, set, key).await? {
                    renew(&mut entry);
                    let sql =
                        "UPDATE turnkit_sessions SET entry = $3 WHERE set_name = $1 AND key = $2";
                    tx.run(sql, params![&*set, &*key, &to_json(&entry)?]).await?;
                }
                transcripts::erase(tx, &[TranscriptName::new(set, key)]).await
            })
        })
        .await
    }

    pub(crate) async fn is_imported(&self, set: &str) -> Result<bool> {
        self.read(set.to_owned(), |tx, set| {
            Box::pin(async move {
                let sql = "SELECT imported_at FROM turnkit_imports WHERE set_name = $1";
                Ok(tx.first::<i64>(sql, params![&*set]).await?.is_some())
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
                let sql = "INSERT INTO turnkit_imports VALUES ($1, $now) ON CONFLICT DO NOTHING";
                // Another replica may be importing the same file.
                tx.allow(LONG_WORK);
                let is_first = tx.run(sql, params![&*set]).await? == 1;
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

/// Returns how many were added.
async fn add_missing(tx: &mut Tx<'_>, set: &str, entries: &[(String, String)]) -> Result<u64> {
    let sql = "INSERT INTO turnkit_sessions
               SELECT $1, given.name, $now, given.json [FROM given(name, json)]
               WHERE true ON CONFLICT DO NOTHING";
    let mut added = 0;
    for page in entries.chunks(1000) {
        let mut script = Script::default();
        let rows = page.iter().map(|(key, json)| params![key, json]);
        let inserted = script.add_for_each(sql, params![set], rows);
        added += tx.send(script).await?.changed(inserted);
    }
    Ok(added)
}
