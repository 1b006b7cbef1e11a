//! Sessions, as JSON objects whose meaning the store does not know.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{
    StoreHandle,
    backend::Access,
    batch::Batch,
    sql::{Json, LONG_WORK, Pending, Script, Tx, params, to_json},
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
        self.0.session_updates.call(self, Update { set: set.to_owned(), keys, edit }).await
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

pub(super) struct Update {
    set: String,
    keys: Vec<String>,
    edit: Edit,
}

pub(super) struct Updates;

impl Batch for Updates {
    type Input = Update;
    type Output = ();
    const ACCESS: Access = Access::Write;

    fn run<'a>(&'a self, tx: &'a mut Tx<'_>, updates: &'a mut [Update]) -> Pending<'a, Vec<()>> {
        Box::pin(async move { update(tx, updates).await.map(|()| vec![(); updates.len()]) })
    }
}

/// A session's set and key.
type Name = (String, String);

async fn update(tx: &mut Tx<'_>, updates: &mut [Update]) -> Result<()> {
    let names =
        Vec::from_iter(updates.iter().flat_map(|it| it.keys.iter().map(|key| (&it.set, key))));
    let read = "SELECT set_name, key, entry FROM turnkit_sessions [, given(in_set, name)]
                WHERE set_name = ANY(given.in_set) AND key = ANY(given.name)";
    let mut script = Script::default();
    // Names are locked, not rows, since a session may not exist yet.
    script.lock_names(names.iter().map(|(_, key)| key.as_str()));
    let found =
        script.add_for_each(read, params![], names.iter().map(|&(set, key)| params![set, key]));
    let found = tx.send(script).await?.all::<(String, String, String)>(found)?;
    let stored = found.into_iter().map(|(set, key, entry)| ((set, key), entry)).collect();

    let edited = edit(updates, &stored)?;
    let write = "INSERT INTO turnkit_sessions
                 SELECT given.in_set, given.name, $now, given.json [FROM given(in_set, name, json)]
                 WHERE true ON CONFLICT (set_name, key)
                 DO UPDATE SET recorded_at = excluded.recorded_at, entry = excluded.entry";
    let mut script = Script::default();
    let rows = edited.iter().map(|((set, key), json)| params![set, key, json]);
    script.add_for_each(write, params![], rows);
    tx.finish(script).await.map(drop)
}

/// Applies `updates` in order to the `stored` JSON, and gives the JSON of each entry that results.
fn edit(updates: &mut [Update], stored: &HashMap<Name, String>) -> Result<Vec<(Name, String)>> {
    let mut edited: HashMap<Name, Entry> = HashMap::new();
    for Update { set, keys, edit } in updates {
        let names = Vec::from_iter(keys.iter().map(|key| (set.clone(), key.clone())));
        let current = names.iter().map(|name| match edited.remove(name) {
            None => stored.get(name).map(|json| Json::parse(json)).transpose(),
            entry => Ok(entry),
        });
        let mut entries = current.collect::<Result<Vec<_>>>()?;
        edit(&mut entries);
        edited.extend(names.into_iter().zip(entries).filter_map(|(name, it)| Some((name, it?))));
    }
    edited.into_iter().map(|(name, entry)| Ok((name, to_json(&entry)?))).collect()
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
