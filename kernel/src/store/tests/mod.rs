//! One suite for both databases. It runs on PostgreSQL when `TURNKIT_TEST_POSTGRES` holds a URL.

mod history;
#[cfg(feature = "postgres")]
mod postgres;
mod sessions;
mod sqlite_file;

use serde_json::{Map, Value};
use tempfile::TempDir;

use super::StoreHandle;
use crate::error::Result;

/// An empty store of a test's own.
pub(crate) struct TestStore {
    pub location: String,
    _folder: TempDir,
}

impl TestStore {
    pub(crate) async fn new() -> Self {
        #[cfg(feature = "postgres")]
        if let Ok(url) = std::env::var("TURNKIT_TEST_POSTGRES") {
            return Self { location: postgres::new_schema(&url).await, ..Self::sqlite() };
        }
        Self::sqlite()
    }

    pub(crate) fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = folder.path().join("state/store.db").to_str().unwrap().to_owned();
        Self { location, _folder: folder }
    }

    pub(crate) fn open(&self) -> StoreHandle {
        StoreHandle::new(Some(self.location.clone()))
    }

    /// Whether `text` is in any table or, on SQLite, anywhere in the store's files.
    pub(crate) async fn holds(&self, text: &str) -> bool {
        let in_file = |suffix| {
            let bytes = std::fs::read(format!("{}{suffix}", self.location)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).contains(text)
        };
        self.tables_hold(text).await || ["", "-wal"].into_iter().any(in_file)
    }

    /// Whether `text` is in any column of any table.
    pub(crate) async fn tables_hold(&self, text: &str) -> bool {
        let store = self.open();
        let queries = if store.is_remote() {
            "SELECT 'SELECT CAST(whole AS TEXT) FROM ' || tablename || ' whole'
             FROM pg_tables WHERE schemaname = current_schema"
        } else {
            "SELECT 'SELECT quote(' || field.name || ') FROM ' || owner.name
             FROM sqlite_master owner, pragma_table_info(owner.name) field WHERE owner.type = 'table'"
        };
        let all = store.read((), move |tx, ()| {
            Box::pin(async move {
                let mut all = Vec::new();
                for query in tx.all::<String>(queries, Vec::new()).await? {
                    all.extend(tx.all::<String>(query.leak(), Vec::new()).await?);
                }
                Ok(all)
            })
        });
        let all = all.await.unwrap();
        store.close().await;
        all.iter().any(|value| value.contains(text))
    }
}

impl StoreHandle {
    pub(crate) async fn execute(&self, sql: &'static str) {
        self.write((), move |tx, ()| Box::pin(tx.run(sql, Vec::new()))).await.unwrap();
    }

    pub(crate) async fn count(&self, sql: &'static str) -> u64 {
        self.read((), move |tx, ()| Box::pin(tx.one(sql, Vec::new()))).await.unwrap()
    }

    async fn set_field(&self, key: &str, field: &str, value: impl Into<Value>) -> Result<()> {
        let (field, value) = (field.to_owned(), value.into());
        let edit = move |entries: &mut [Option<Map<String, Value>>]| {
            entries[0].get_or_insert_default().insert(field.clone(), value.clone());
        };
        self.update_sessions("", vec![key.to_owned()], Box::new(edit)).await
    }
}
