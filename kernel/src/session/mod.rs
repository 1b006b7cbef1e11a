//! What is remembered about a conversation between turns.
//!
//! Entries are JSON objects in the field names of OpenClaw's `sessions.json`, so that the fields of
//! an imported one survive whether or not turnkit knows them.

mod entry;
pub(crate) mod file;
mod group;
mod record;
mod route;
#[cfg(all(test, feature = "sqlite"))]
mod tests;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

pub(crate) use self::entry::to_entry;
pub use self::record::RECORDED_KEYS;
use self::{entry::Entry, record::Recording};
use crate::{
    error::{Error, Result},
    routing::fold,
    store::StoreHandle,
    types::{
        ErrorCode, FinalizedMsgContext, ReadSessionParams, RecordSessionParams, ResetSessionParams,
    },
};

/// What recording a session did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recorded {
    /// The last route was left alone, because `mainDmOwnerPin` names another owner.
    pub owner_pin_skipped: bool,
}

/// How long recording trusts that a set has no file. Looking costs more than the write.
const ABSENCE_TRUSTED: Duration = Duration::from_secs(1);

/// What is known of the `sessions.json` that a set's name may point to.
#[derive(Clone, Copy)]
enum SetFile {
    Imported,
    AbsentAt(Instant),
}

/// The sessions of one store.
pub struct Sessions {
    store: StoreHandle,
    files: Mutex<HashMap<String, SetFile>>,
    /// Held while importing, so that a burst of first turns reads the file once.
    importing: tokio::sync::Mutex<()>,
}

impl Sessions {
    pub(crate) fn new(store: StoreHandle) -> Self {
        Self { store, files: Mutex::default(), importing: tokio::sync::Mutex::default() }
    }

    /// Stores a message's metadata and the last route, in one transaction.
    pub async fn record(
        &self,
        params: &RecordSessionParams,
        ctx: &FinalizedMsgContext,
    ) -> Result<Recorded> {
        let recording = Recording::new(params, ctx)?;
        let recorded = Recorded { owner_pin_skipped: recording.owner_pin_skipped };
        let set = self.open_set(params.store_path.as_deref(), ABSENCE_TRUSTED).await?;
        let keys = recording.keys.clone();
        self.store
            .update_sessions(set, keys, Box::new(move |found| recording.apply(found)))
            .await?;
        Ok(recorded)
    }

    /// The whole entry, unknown fields included.
    pub async fn read(&self, params: &ReadSessionParams) -> Result<Option<Entry>> {
        let Some(key) = fold(&params.session_key) else { return Ok(None) };
        let set = self.open_set(params.store_path.as_deref(), Duration::ZERO).await?;
        self.store.read_session(set, &key).await
    }

    pub(crate) async fn reset(&self, params: &ResetSessionParams) -> Result<()> {
        let key = fold(&params.session_key)
            .ok_or_else(|| Error::invalid("sessionKey", "must not be blank"))?;
        let set = self.open_set(params.store_path.as_deref(), Duration::ZERO).await?;
        self.store.reset_session(set, &key, record::renew).await
    }

    /// The name of the set, once it holds the sessions of the file that it names, if any.
    async fn open_set<'a>(
        &self,
        store_path: Option<&'a str>,
        trusted: Duration,
    ) -> Result<&'a str> {
        let set = store_path.unwrap_or_default();
        if !Path::new(set).extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) {
            return Ok(set);
        }
        let known = self.files().get(set).copied();
        match known {
            Some(SetFile::Imported) => {}
            Some(SetFile::AbsentAt(then)) if then.elapsed() < trusted => {}
            _ => Box::pin(self.import_if_there(set)).await?,
        }
        Ok(set)
    }

    async fn import_if_there(&self, set: &str) -> Result<()> {
        let mut file = SetFile::AbsentAt(Instant::now());
        if off_thread(set, file::may_exist).await? {
            let _importing = self.importing.lock().await;
            if !self.store.is_imported(set).await? {
                self.store.import_sessions(set, off_thread(set, file::read).await??).await?;
            }
            file = SetFile::Imported;
        }
        self.files().insert(set.to_owned(), file);
        Ok(())
    }

    fn files(&self) -> MutexGuard<'_, HashMap<String, SetFile>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn off_thread<T: Send + 'static>(path: &str, work: fn(&Path) -> T) -> Result<T> {
    let path = PathBuf::from(path);
    let task = tokio::task::spawn_blocking(move || work(&path));
    task.await.map_err(|cause| Error::new(ErrorCode::Internal, cause))
}
