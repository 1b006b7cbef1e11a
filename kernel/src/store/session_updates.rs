//! Edits sessions, many to a transaction.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::{
    backend::Access,
    batch::Batch,
    sessions::{Edit, Entry},
    sql::{Json, Pending, Script, Tx, params, to_json},
};
use crate::error::Result;

/// How much of what this process last wrote is kept, as a guess at what the store holds.
const REMEMBERED_BYTES: usize = 8 << 20;

pub(super) struct Update {
    pub set: String,
    pub keys: Vec<String>,
    pub edit: Edit,
}

/// A session's set and key.
type Name = (String, String);

/// The JSON of the sessions that exist.
type Stored = HashMap<Name, String>;

#[derive(Default)]
pub(super) struct Updates(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    sessions: Stored,
    bytes: usize,
}

impl Batch for Updates {
    type Input = Update;
    type Output = ();
    const ACCESS: Access = Access::Write;

    fn run<'a>(&'a self, tx: &'a mut Tx<'_>, updates: &'a mut [Update]) -> Pending<'a, Vec<()>> {
        Box::pin(async move {
            let names = updates
                .iter()
                .flat_map(|it| it.keys.iter().map(|key| (it.set.clone(), key.clone())));
            let names = BTreeSet::from_iter(names);
            if !(tx.is_postgres() && self.guess_and_write(tx, &names, updates).await?) {
                read_and_write(tx, &names, updates).await?;
            }
            Ok(vec![(); updates.len()])
        })
    }
}

/// Names are locked, not rows, since a session may not exist yet.
fn locking(names: &BTreeSet<Name>) -> Script<'_> {
    let mut script = Script::default();
    script.lock_names(names.iter().map(|(_, key)| key.as_str()));
    script
}

async fn read_and_write(
    tx: &mut Tx<'_>,
    names: &BTreeSet<Name>,
    updates: &mut [Update],
) -> Result<()> {
    let read = "[EACH given(in_set, name)] SELECT set_name, key, entry
                FROM turnkit_sessions WHERE set_name = given.in_set AND key = given.name";
    let mut script = locking(names);
    let found =
        script.add_for_each(read, params![], names.iter().map(|(set, key)| params![set, key]));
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

/// Writes all the rows if each session is as it was guessed to be. Otherwise it writes none, and
/// gives those that are not.
const WRITE_IF_UNCHANGED: &str = "WITH wanted AS MATERIALIZED (
        SELECT given.in_set, given.name, given.guess, given.json,
               (SELECT entry FROM turnkit_sessions WHERE set_name = given.in_set AND key = given.name)
        [FROM given(in_set, name, guess, json)]),
    changed AS (SELECT in_set, name, entry FROM wanted WHERE entry IS DISTINCT FROM guess),
    written AS (
        INSERT INTO turnkit_sessions SELECT in_set, name, $now, json FROM wanted
        WHERE json IS NOT NULL AND NOT EXISTS (SELECT FROM changed) ON CONFLICT (set_name, key)
        DO UPDATE SET recorded_at = excluded.recorded_at, entry = excluded.entry)
    SELECT in_set, name, entry FROM changed";

impl Updates {
    /// Takes one round trip if the guess is right, and else two. Gives `false`, having written
    /// nothing, if other replicas keep changing the same sessions.
    async fn guess_and_write(
        &self,
        tx: &mut Tx<'_>,
        names: &BTreeSet<Name>,
        updates: &mut [Update],
    ) -> Result<bool> {
        let mut guess = self.recall(names);
        for _ in 0..2 {
            let edited = edit(updates, &guess)?;
            let rows = names.iter().map(|name @ (set, key)| {
                let [guess, json] = [&guess, &edited].map(|all| all.get(name).map(String::as_str));
                params![set, key, guess, json]
            });
            let mut script = locking(names);
            let changed = script.add_for_each(WRITE_IF_UNCHANGED, params![], rows);
            let changed =
                tx.finish(script).await?.all::<(String, String, Option<String>)>(changed)?;
            if changed.is_empty() {
                self.remember(edited);
                return Ok(true);
            }
            for (set, key, entry) in changed {
                match entry {
                    Some(entry) => guess.insert((set, key), entry),
                    None => guess.remove(&(set, key)),
                };
            }
        }
        Ok(false)
    }

    fn recall(&self, names: &BTreeSet<Name>) -> Stored {
        let sessions = &self.remembered().sessions;
        names.iter().filter_map(|name| Some((name.clone(), sessions.get(name)?.clone()))).collect()
    }

    fn remember(&self, written: Stored) {
        let remembered = &mut *self.remembered();
        for (name, json) in written {
            remembered.bytes += json.len();
            remembered.bytes -= remembered.sessions.insert(name, json).map_or(0, |old| old.len());
        }
        if remembered.bytes > REMEMBERED_BYTES {
            *remembered = Remembered::default();
        }
    }

    fn remembered(&self) -> MutexGuard<'_, Remembered> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Applies `updates` in order to the `stored` sessions, and gives each entry that results.
fn edit(updates: &mut [Update], stored: &Stored) -> Result<Stored> {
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
