//! Looks into a store and mends it. Every call is safe beside a running gateway.
//!
//! Times are milliseconds since the Unix epoch. Lists are read a page at a time: pass the last id
//! or key of one page as the `after` of the next, until a page is empty.

use std::{path::Path, time::Duration};

use serde::Serialize;
use serde_json::{Map, Value};

pub use crate::store::{
    SessionSet, StoredSession,
    queue::{EventTrace, QueueKind, QueueStatus, Record, RecordState, Refusal, Trace},
};
use crate::{
    account::Account,
    durable::{self, cancel_message, new_message},
    error::{Error, Result},
    pairing::Pairing,
    routing::fold,
    session,
    store::{StoreHandle, queue::DEFAULT_RETENTION_MS, sweeper::SweptStore},
    transcript,
    types::{CancelSendParams, ErrorCode, EventState, SendParams, SendResult, TranscriptEntry},
};

/// Sessions in one transaction of long work. A gateway's writes get their turn in between.
const SESSIONS_AT_ONCE: usize = 1000;

/// An operator's connection to a store. It runs no turns and calls no sender.
#[derive(Clone)]
pub struct Admin {
    store: StoreHandle,
    location: String,
}

/// What a store holds.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// The version of the store's format.
    pub format_version: i64,
    /// The sessions of all sets.
    pub sessions: u64,
    /// The messages that are kept as pending history.
    pub history_entries: u64,
    /// Each inbox and outbox.
    pub queues: Vec<QueueStatus>,
}

/// How far long work on sessions has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The sessions that there were to look at when the work began.
    pub total: u64,
    /// Those that have been looked at.
    pub seen: u64,
    /// Those that were added, or removed.
    pub changed: u64,
}

impl Admin {
    /// Opens a store that exists. The location has the same forms and default as a runtime's.
    pub async fn open(location: Option<String>) -> Result<Self> {
        let admin = Self::at(location)?;
        if !admin.store.exists().await? {
            let problem = format!("there is no store at {}", admin.location);
            return Err(Error::new(ErrorCode::StoreFailed, problem));
        }
        Ok(admin)
    }

    /// Opens a store, and creates it if it does not exist.
    pub async fn open_or_create(location: Option<String>) -> Result<Self> {
        let admin = Self::at(location)?;
        admin.store.create().await?;
        Ok(admin)
    }

    fn at(location: Option<String>) -> Result<Self> {
        let store = StoreHandle::new(location);
        Ok(Self { location: store.name()?.to_owned(), store })
    }

    /// The store's path, or its URL without credentials.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// Counts what the store holds. This reads every row.
    pub async fn status(&self) -> Result<Status> {
        let (format_version, sessions, history_entries) = self.store.counts().await?;
        Ok(Status {
            format_version,
            sessions,
            history_entries,
            queues: self.store.queue_statuses().await?,
        })
    }

    /// Stores a message for a gateway to send, as [`PluginRuntime::send`](crate::PluginRuntime::send) does.
    pub async fn send(&self, params: &SendParams) -> Result<SendResult> {
        Ok(self.store.schedule(new_message(params, None)?).await?.into())
    }

    /// As [`PluginRuntime::cancel_send`](crate::PluginRuntime::cancel_send).
    pub async fn cancel_send(&self, params: &CancelSendParams) -> Result<bool> {
        cancel_message(&self.store, params).await
    }

    /// What became of the message with `key`.
    pub async fn why(&self, key: &str) -> Result<Trace> {
        self.store.trace(key).await
    }

    /// The events that are `failed` or `interrupted`, oldest first. Start with an `after` of 0.
    pub async fn dead_letters(&self, after: i64, limit: usize) -> Result<Vec<Record>> {
        self.store.stuck(QueueKind::Inbox, after, limit).await
    }

    /// The sends that are `unknown` or `failed`, oldest first. Start with an `after` of 0.
    pub async fn stuck_sends(&self, after: i64, limit: usize) -> Result<Vec<Record>> {
        self.store.stuck(QueueKind::Outbox, after, limit).await
    }

    /// An event's `raw`, or a send's `{ payload, target }`, as JSON. It is gone once that is done.
    pub async fn body(&self, id: i64) -> Result<Option<String>> {
        self.store.body(id).await
    }

    /// Queues a dead letter or a stuck send again, even if a reply may then go out twice.
    ///
    /// An event whose replies are stored does not run again: its failed sends do. Gives `false` if
    /// `id` does not wait for the operator.
    pub async fn retry(&self, id: i64) -> Result<bool> {
        self.store.retry(id).await
    }

    /// Gives up a dead letter or a stuck send, and erases its body.
    ///
    /// Its key stays known for 7 days. Gives `false` if `id` does not wait for the operator.
    pub async fn discard(&self, id: i64) -> Result<bool> {
        self.store.discard(id).await
    }

    /// Takes back an event, as [`Inbox::retract`](crate::Inbox::retract) does. If that ends the
    /// event, its key stays known for 7 days.
    ///
    /// # Errors
    /// `invalid-input` if the store has no such inbox.
    pub async fn retract(
        &self,
        channel: &str,
        account_id: Option<&str>,
        key: &str,
    ) -> Result<Option<EventState>> {
        let inbox = durable::queue_name(QueueKind::Inbox, channel, account_id);
        if !self.store.has_queue(&inbox).await? {
            let problem =
                format!("the store has no inbox for {channel:?}, account {:?}", inbox.account);
            return Err(Error::invalid("channel", problem));
        }
        durable::retract(&self.store, &inbox, key, DEFAULT_RETENTION_MS).await
    }

    /// The sets that hold sessions.
    pub async fn session_sets(&self) -> Result<Vec<SessionSet>> {
        self.store.session_sets().await
    }

    /// The sessions of the set that `store_path` names, in the order of their keys.
    pub async fn sessions(
        &self,
        store_path: Option<&str>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<StoredSession>> {
        self.store.sessions(store_path.unwrap_or_default(), after.unwrap_or_default(), limit).await
    }

    /// One session's entry. Unlike a runtime, this never takes over a `sessions.json`.
    pub async fn session(
        &self,
        store_path: Option<&str>,
        key: &str,
    ) -> Result<Option<Map<String, Value>>> {
        let key = fold(key).unwrap_or_default();
        self.store.read_session(store_path.unwrap_or_default(), &key).await
    }

    /// The last `limit` turns of a session's transcript, as entries, oldest first.
    pub async fn transcript(
        &self,
        store_path: Option<&str>,
        key: &str,
        limit: u64,
    ) -> Result<Vec<TranscriptEntry>> {
        transcript::read(&self.store, store_path, key, limit).await
    }

    /// Adds the sessions of a `sessions.json` that the set lacks. It is safe to repeat.
    pub async fn import_sessions(
        &self,
        store_path: Option<&str>,
        file: &Path,
        mut report: impl FnMut(Progress),
    ) -> Result<Progress> {
        let (set, file) = (store_path.unwrap_or_default(), file.to_owned());
        let entries = tokio::task::spawn_blocking(move || session::file::read(&file)).await;
        let mut entries =
            entries.map_err(|cause| Error::new(ErrorCode::Internal, cause))??.into_iter();
        let mut progress = Progress { total: entries.len() as u64, ..Progress::default() };
        while entries.len() > 0 {
            let page: Vec<_> = entries.by_ref().take(SESSIONS_AT_ONCE).collect();
            progress.seen += page.len() as u64;
            progress.changed += self.store.add_sessions(set, page).await?;
            report(progress);
        }
        Ok(progress)
    }

    /// Removes the set's sessions that have not been recorded or imported for `idle_for`, and
    /// erases their transcripts.
    pub async fn prune_sessions(
        &self,
        store_path: Option<&str>,
        idle_for: Duration,
        mut report: impl FnMut(Progress),
    ) -> Result<Progress> {
        let set = store_path.unwrap_or_default();
        let idle_ms = i64::try_from(idle_for.as_millis()).unwrap_or(i64::MAX);
        let sets = self.store.session_sets().await?;
        let found =
            sets.iter().find(|found| found.store_path.as_deref().unwrap_or_default() == set);
        let mut progress =
            Progress { total: found.map_or(0, |it| it.sessions), ..Progress::default() };
        let mut after = String::new();
        while let Some(page) =
            self.store.prune_sessions(set, &after, SESSIONS_AT_ONCE, idle_ms).await?
        {
            after = page.last_key;
            progress.seen += page.seen;
            progress.changed += page.removed;
            report(progress);
        }
        Ok(progress)
    }

    /// The pairing requests and approved ids, as a runtime has them.
    pub fn pairing(&self) -> Pairing {
        Pairing(SweptStore::new(self.store.clone()))
    }

    /// The channel and id of each account that has pairing requests or approved ids. `channel` and
    /// `account_id` narrow the list.
    pub async fn pairing_accounts(
        &self,
        channel: Option<&str>,
        account_id: Option<&str>,
    ) -> Result<Vec<(String, String)>> {
        let mut found = Vec::new();
        for it in self.store.pairing_accounts().await? {
            let wanted = Account::new(channel.unwrap_or(&it.channel), account_id)?;
            if wanted.channel == it.channel && (account_id.is_none() || wanted.id == it.id) {
                found.push((it.channel, it.id));
            }
        }
        Ok(found)
    }

    /// Lets go of the store.
    pub async fn close(&self) {
        self.store.close().await;
    }
}
