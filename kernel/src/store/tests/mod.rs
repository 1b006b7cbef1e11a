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
