//! What only PostgreSQL can get wrong. `.ci/steps/40-durability.sh` starts the server for these.
//! `tests/connections` has the cases for connection strings, TLS and poolers.

use futures_util::future::try_join_all;

use super::TestStore;
use crate::{
    store::{StoreHandle, random_id},
    types::ErrorCode,
};

/// Makes a schema, and returns the URL of a store in it. Its connections carry its name.
pub(super) async fn new_schema(url: &str) -> String {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let schema = format!("test_{}", random_id());
    client.batch_execute(&format!("CREATE SCHEMA {schema}")).await.unwrap();
    format!("{url}?application_name={schema}&options=-c%20search_path%3D{schema}")
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_migrate_once() {
    let place = TestStore::new().await;
    assert!(!place.open().exists().await.unwrap());
    let replicas: Vec<_> = (0..6).map(|_| place.open()).collect();
    try_join_all(replicas.iter().map(StoreHandle::create)).await.unwrap();
    assert_eq!(replicas[0].count("SELECT count(*) FROM turnkit_format").await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_refused_password_is_not_quoted() {
    let place = TestStore::new().await;
    let (_, server) = place.location.split_once('@').unwrap();
    let store = StoreHandle::new(Some(format!("postgres://turnkit:hunter2@{server}")));
    let error = store.create().await.unwrap_err();
    assert_eq!(*error.code(), ErrorCode::StoreFailed);
    let message = format!("{error} {error:?}");
    assert!(message.contains("password authentication failed") && !message.contains("hunter2"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL with TLS"]
async fn a_root_file_may_come_from_windows() {
    let place = TestStore::new().await;
    let root = std::env::var("TURNKIT_TEST_ROOT_CERT").unwrap();
    let from_windows = tempfile::NamedTempFile::new().unwrap();
    let pem = std::fs::read_to_string(root).unwrap().replace('\n', "\r\n");
    std::fs::write(&from_windows, format!("\u{feff}{pem}\r\n")).unwrap();
    let verified = format!("{}&sslmode=verify-full", place.location);
    let named = format!("{verified}&sslrootcert={}", from_windows.path().display());
    StoreHandle::new(Some(named)).create().await.unwrap();
    let untrusted = StoreHandle::new(Some(verified)).create().await.unwrap_err();
    assert!(untrusted.to_string().contains("certificate"), "{untrusted}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_setting_in_the_string_overrides_turnkits_own() {
    let place = TestStore::new().await;
    let store = StoreHandle::new(Some(format!("{}%20-c%20jit%3Don", place.location)));
    store.create().await.unwrap();
    let as_expected = "SELECT count(*) FROM pg_settings WHERE (name, setting) IN \
        (('jit', 'on'), ('idle_in_transaction_session_timeout', '8000'))";
    assert_eq!(store.count(as_expected).await, 2);
}
