//! What only PostgreSQL can get wrong. `.ci/steps/40-postgres.sh` starts the server for these.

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
async fn sslmode_decides_on_encryption_and_trust() {
    let place = TestStore::new().await;
    place.open().create().await.unwrap();
    let root = std::env::var("TURNKIT_TEST_ROOT_CERT").unwrap();
    let with = |options: &str| StoreHandle::new(Some(format!("{}&{options}", place.location)));
    let encrypted = "SELECT count(*) FROM pg_stat_ssl WHERE ssl AND pid = pg_backend_pid()";

    assert_eq!(place.open().count(encrypted).await, 1);
    assert_eq!(with("sslmode=disable").count(encrypted).await, 0);
    assert_eq!(with("sslmode=require").count(encrypted).await, 1);
    assert_eq!(with(&format!("sslmode=verify-full&sslrootcert={root}")).count(encrypted).await, 1);
    let from_windows = tempfile::NamedTempFile::new().unwrap();
    let pem = std::fs::read_to_string(&root).unwrap().replace('\n', "\r\n");
    std::fs::write(&from_windows, format!("\u{feff}{pem}\r\n")).unwrap();
    let named = format!("sslrootcert={}", from_windows.path().display());
    assert_eq!(with(&named).count(encrypted).await, 1);
    let untrusted = with("sslmode=verify-full").create().await.unwrap_err();
    assert!(untrusted.to_string().contains("certificate"), "{untrusted}");
}
