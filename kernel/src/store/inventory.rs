//! Counts, lists and prunes what the store holds, for an operator.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    StoreHandle,
    sql::{Json, LONG_WORK, params},
    transcripts::{self, TranscriptName},
};
use crate::error::Result;

/// A named set of sessions.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionSet {
    /// Its name. The default set has none.
    pub store_path: Option<String>,
    /// How many sessions it holds.
    pub sessions: u64,
}

/// A session, as it is stored.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StoredSession {
    /// Its key.
    pub key: String,
    /// When it was last recorded or imported, in milliseconds since the Unix epoch.
    pub recorded_at: i64,
    /// Its entry, in the field names of OpenClaw's `sessions.json`.
    pub entry: Map<String, Value>,
}

pub(crate) struct PrunedPage {
    pub last_key: String,
    pub seen: u64,
    pub removed: u64,
}

impl StoreHandle {
    pub(crate) fn name(&self) -> Result<&str> {
        Ok(&self.backend()?.name)
    }

    pub(crate) async fn exists(&self) -> Result<bool> {
        self.read((), |_, ()| Box::pin(async { Ok(true) })).await
    }

    pub(crate) async fn create(&self) -> Result<()> {
        self.write((), |_, ()| Box::pin(async { Ok(()) })).await
    }

    /// The format's version, and how many sessions and history entries there are.
    pub(crate) async fn counts(&self) -> Result<(i64, u64, u64)> {
        self.read((), |tx, ()| {
            Box::pin(async move {
                let sql = "SELECT version, (SELECT count(*) FROM turnkit_sessions),
                                  (SELECT count(*) FROM turnkit_history WHERE expires_at > $now)
                           FROM turnkit_format";
                tx.allow(LONG_WORK);
                tx.one(sql, params![]).await
            })
        })
        .await
    }

    pub(crate) async fn session_sets(&self) -> Result<Vec<SessionSet>> {
        let sql = "SELECT nullif(set_name, ''), count(*) FROM turnkit_sessions
                   GROUP BY set_name ORDER BY set_name";
        let sets = self.read((), move |tx, ()| {
            tx.allow(LONG_WORK);
            Box::pin(tx.all(sql, params![]))
        });
        Ok(sets
            .await?
            .into_iter()
            .map(|(store_path, sessions)| SessionSet { store_path, sessions })
            .collect())
    }

    pub(crate) async fn sessions(
        &self,
        set: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<StoredSession>> {
        self.read((set.to_owned(), after.to_owned()), move |tx, (set, after)| {
            Box::pin(async move {
                let sql = "SELECT key, recorded_at, entry FROM turnkit_sessions
                           WHERE set_name = $1 AND key > $2 ORDER BY key LIMIT $3";
                let rows = tx.all(sql, params![&*set, &*after, limit]).await?.into_iter();
                let session =
                    |(key, recorded_at, Json(entry))| StoredSession { key, recorded_at, entry };
                Ok(rows.map(session).collect())
            })
        })
        .await
    }

    /// Removes the idle ones among the next `limit` sessions, with their transcripts.
    /// Gives `None` past the last.
    pub(crate) async fn prune_sessions(
        &self,
        set: &str,
        after: &str,
        limit: usize,
        idle_ms: i64,
    ) -> Result<Option<PrunedPage>> {
        self.write((set.to_owned(), after.to_owned()), move |tx, (set, after)| {
            Box::pin(async move {
                let page = "SELECT max(key), count(*) FROM (
                                SELECT key FROM turnkit_sessions WHERE set_name = $1 AND key > $2
                                ORDER BY key LIMIT $3) page";
                let page =
                    tx.one::<(Option<String>, u64)>(page, params![&*set, &*after, limit]).await?;
                let (Some(last_key), seen) = page else { return Ok(None) };
                let remove = "DELETE FROM turnkit_sessions
                              WHERE set_name = $1 AND key > $2 AND key <= $3 AND recorded_at <= $now - $4
                              RETURNING key";
                let keys = tx.all::<String>(remove, params![&*set, &*after, &last_key, idle_ms]).await?;
                let names = Vec::from_iter(keys.iter().map(|key| TranscriptName::new(set, key)));
                tx.allow(LONG_WORK);
                transcripts::erase(tx, &names).await?;
                Ok(Some(PrunedPage { last_key, seen, removed: keys.len() as u64 }))
            })
        })
        .await
    }
}
