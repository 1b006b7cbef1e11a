//! Pending history: messages that were seen but not answered.

use std::collections::HashMap;

use super::{
    StoreHandle,
    backend::Access,
    batch::Batch,
    queue::{Claim, RETRACTION_STEP},
    sql::{Json, Pending, Script, Slot, Tx, params, to_json},
};
use crate::{error::Result, types::HistoryEntry};

const LIFETIME_MS: i64 = 7 * 24 * 60 * 60 * 1000;

/// Each append removes more expired rows than it adds, so they cannot pile up.
const SWEPT_PER_APPEND: usize = 32;

impl StoreHandle {
    /// Adds `entry`, and keeps only the newest `limit` under `key`. Under an inbox it is added
    /// only if `claim` still stands, and its event has not been retracted.
    pub(crate) async fn append_history(
        &self,
        key: &str,
        entry: HistoryEntry,
        limit: usize,
        claim: Option<&Claim>,
    ) -> Result<()> {
        let args = (key.to_owned(), to_json(&entry)?, claim.cloned());
        self.write(args, move |tx, (key, entry, claim)| {
            Box::pin(append(tx, key, entry, limit, claim.as_ref()))
        })
        .await
    }

    /// The newest `limit` entries, oldest first. An id is never used twice.
    pub(crate) async fn pending_history(&self, key: &str, limit: usize) -> Result<Entries> {
        self.0.history_reads.call(self, (key.to_owned(), limit)).await
    }

    pub(crate) async fn clear_history(&self, key: &str, through_id: i64) -> Result<()> {
        self.write(key.to_owned(), move |tx, key| {
            Box::pin(async move {
                let mut script = Script::default();
                let clear = "DELETE FROM turnkit_history WHERE key = $1 AND id <= $2";
                script.add(clear, params![&*key, through_id]);
                tx.finish(script).await.map(drop)
            })
        })
        .await
    }
}

type Entries = Vec<(i64, HistoryEntry)>;

pub(super) struct Reads;

impl Batch for Reads {
    /// A key, and how many of its entries to read.
    type Input = (String, usize);
    type Output = Entries;
    const ACCESS: Access = Access::Read;

    fn run<'a>(
        &'a self,
        tx: &'a mut Tx<'_>,
        reads: &'a mut [Self::Input],
    ) -> Pending<'a, Vec<Entries>> {
        Box::pin(async move {
            // Appending trims each key, so there is little past its limit.
            let sql = "SELECT key, id, entry FROM turnkit_history [, given(name)]
                       WHERE key = ANY(given.name) AND expires_at + 0 > $now ORDER BY key, id";
            let mut by_key: HashMap<&str, Entries> =
                reads.iter().map(|(key, _)| (key.as_str(), Vec::new())).collect();
            let mut script = Script::default();
            let found = script.add_for_each(sql, params![], by_key.keys().map(|&key| params![key]));
            for (key, id, Json(entry)) in tx.finish(script).await?.all::<(String, _, _)>(found)? {
                if let Some(entries) = by_key.get_mut(key.as_str()) {
                    entries.push((id, entry));
                }
            }
            let newest = |(key, limit): &Self::Input| {
                let entries = &by_key[key.as_str()];
                entries[entries.len().saturating_sub(*limit)..].to_vec()
            };
            Ok(reads.iter().map(newest).collect())
        })
    }
}

async fn append(
    tx: &mut Tx<'_>,
    key: &str,
    entry: &str,
    limit: usize,
    claim: Option<&Claim>,
) -> Result<()> {
    let insert = "INSERT INTO turnkit_history (key, expires_at, entry, event)
                  SELECT $1, $now + $2, $3, $4 WHERE $4 IS NULL OR EXISTS (
                      SELECT 1 FROM turnkit_items
                      WHERE id = $4 AND coalesce(claim, 0) = $5 AND revision < $6 FOR UPDATE)";
    let (event, token) = claim.map(|claim| (claim.item, claim.token)).unzip();
    let trim = "DELETE FROM turnkit_history WHERE key = $1 AND id <= (
                    SELECT id FROM turnkit_history WHERE key = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)";
    let mut script = Script::default();
    // Ids must become visible in order, or clearing could remove an entry that no turn has seen.
    script.lock_names([key]);
    script.add(insert, params![key, LIFETIME_MS, entry, event, token, RETRACTION_STEP]);
    script.add(trim, params![key, limit]);
    sweep(&mut script, SWEPT_PER_APPEND);
    tx.finish(script).await.map(drop)
}

/// Removes up to `limit` expired entries.
pub(super) fn sweep(script: &mut Script<'_>, limit: usize) -> Slot {
    let sql = "DELETE FROM turnkit_history WHERE id = ANY (ARRAY(
                   SELECT id FROM turnkit_history WHERE expires_at <= $now
                   LIMIT $1 FOR UPDATE SKIP LOCKED))";
    script.add(sql, params![limit])
}
