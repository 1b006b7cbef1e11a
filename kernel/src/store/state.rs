//! The rows of plugin state.

use super::{
    StoreHandle,
    sql::{Script, Slot, params},
};
use crate::{account::Account, error::Result};

impl StoreHandle {
    pub(crate) async fn read_state(&self, account: &Account, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM turnkit_state WHERE channel = $1 AND account = $2 AND key = $3
                   AND coalesce(expires_at > $now, true)";
        self.read((account.clone(), key.to_owned()), move |tx, (account, key)| {
            Box::pin(tx.first(sql, params![&account.channel, &account.id, &*key]))
        })
        .await
    }

    pub(crate) async fn write_state(
        &self,
        account: &Account,
        key: &str,
        json: String,
        ttl_ms: Option<i64>,
    ) -> Result<()> {
        let sql = "INSERT INTO turnkit_state (channel, account, key, value, expires_at)
                   VALUES ($1, $2, $3, $4, $now + $5) ON CONFLICT (channel, account, key)
                   DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at";
        self.write((account.clone(), key.to_owned(), json), move |tx, (account, key, json)| {
            let mut script = Script::default();
            script.add(sql, params![&account.channel, &account.id, &*key, &*json, ttl_ms]);
            Box::pin(async { tx.finish(script).await.map(drop) })
        })
        .await
    }

    pub(crate) async fn delete_state(&self, account: &Account, key: &str) -> Result<()> {
        let sql = "DELETE FROM turnkit_state WHERE channel = $1 AND account = $2 AND key = $3";
        self.write((account.clone(), key.to_owned()), move |tx, (account, key)| {
            let mut script = Script::default();
            script.add(sql, params![&account.channel, &account.id, &*key]);
            Box::pin(async { tx.finish(script).await.map(drop) })
        })
        .await
    }
}

/// Removes up to `limit` expired values.
pub(super) fn sweep(script: &mut Script<'_>, limit: usize) -> Slot {
    let sql = "DELETE FROM turnkit_state WHERE id = ANY (ARRAY(
                   SELECT id FROM turnkit_state WHERE expires_at <= $now
                   LIMIT $1 FOR UPDATE SKIP LOCKED))";
    script.add(sql, params![limit])
}
