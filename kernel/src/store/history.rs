//! Pending history: messages that were seen but not answered.

use super::{
    StoreHandle,
    sql::{Json, Tx, params, to_json},
};
use crate::{error::Result, types::HistoryEntry};

const LIFETIME_MS: i64 = 7 * 24 * 60 * 60 * 1000;

/// Each append removes more expired rows than it adds, so they cannot pile up.
const SWEPT_PER_APPEND: usize = 32;

impl StoreHandle {
    /// Adds `entry`, and keeps only the newest `limit` under `key`.
    pub(crate) async fn append_history(
        &self,
        key: &str,
        entry: HistoryEntry,
        limit: usize,
    ) -> Result<()> {
        let args = (key.to_owned(), to_json(&entry)?);
        self.write(args, move |tx, (key, entry)| Box::pin(append(tx, key, entry, limit))).await
    }

    /// The newest `limit` entries, oldest first. An id is never used twice.
    pub(crate) async fn pending_history(
        &self,
        key: &str,
        limit: usize,
    ) -> Result<Vec<(i64, HistoryEntry)>> {
        self.read(key.to_owned(), move |tx, key| {
            Box::pin(async move {
                let sql = "SELECT id, entry FROM turnkit_history WHERE key = $1 AND expires_at > $2
                           ORDER BY id DESC LIMIT $3";
                let now = tx.now();
                let rows = tx.all(sql, params![key, now, limit]).await?;
                Ok(rows.into_iter().rev().map(|(id, Json(entry))| (id, entry)).collect())
            })
        })
        .await
    }

    pub(crate) async fn clear_history(&self, key: &str, through_id: i64) -> Result<()> {
        self.write(key.to_owned(), move |tx, key| Box::pin(clear(tx, key, through_id))).await
    }
}

pub(super) async fn clear(tx: &mut Tx<'_>, key: &str, through_id: i64) -> Result<()> {
    let sql = "DELETE FROM turnkit_history WHERE key = $1 AND id <= $2";
    tx.run(sql, params![key, through_id]).await.map(drop)
}

async fn append(tx: &mut Tx<'_>, key: &str, entry: &str, limit: usize) -> Result<()> {
    // Ids must become visible in order, or clearing could remove an entry that no turn has seen.
    tx.lock(key).await?;
    let expires_at = tx.now() + LIFETIME_MS;
    let insert = "INSERT INTO turnkit_history (key, expires_at, entry) VALUES ($1, $2, $3)";
    tx.run(insert, params![key, expires_at, entry]).await?;
    let trim = "DELETE FROM turnkit_history WHERE key = $1 AND id <= (
                    SELECT id FROM turnkit_history WHERE key = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)";
    tx.run(trim, params![key, limit]).await?;
    sweep(tx, SWEPT_PER_APPEND).await.map(drop)
}

/// Removes up to `limit` expired entries, and returns how many.
pub(super) async fn sweep(tx: &mut Tx<'_>, limit: usize) -> Result<u64> {
    let sql = "DELETE FROM turnkit_history WHERE id IN (
                   SELECT id FROM turnkit_history WHERE expires_at <= $1
                   LIMIT $2 FOR UPDATE SKIP LOCKED)";
    let now = tx.now();
    tx.run(sql, params![now, limit]).await
}
