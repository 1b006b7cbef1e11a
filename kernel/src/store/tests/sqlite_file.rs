//! What only a store in a file can get wrong.

use std::{fs, path::Path};

use super::TestStore;
use crate::types::ErrorCode;

async fn filled() -> TestStore {
    let place = TestStore::sqlite();
    let store = place.open();
    store.set_field("s", "text", "x".repeat(100_000)).await.unwrap();
    store.close().await;
    place
}

async fn assert_refused(place: &TestStore, code: ErrorCode) {
    let before = fs::read(&place.location).unwrap();
    let store = place.open();
    let error = store.set_field("s", "a", 1).await.unwrap_err();
    assert!(store.set_field("t", "a", 1).await.is_err());
    store.close().await;
    assert_eq!(*error.code(), code, "{error}");
    assert!(error.to_string().contains(&place.location), "{error}");
    assert!(fs::read(&place.location).unwrap() == before, "the file was changed");
}

#[tokio::test]
async fn a_read_creates_nothing() {
    let place = TestStore::sqlite();
    let store = place.open();
    assert_eq!(store.read_session("", "s").await.unwrap(), None);
    assert!(store.pending_history("room", 50).await.unwrap().is_empty());
    assert!(!Path::new(&place.location).parent().unwrap().exists());
}

#[cfg(unix)]
#[tokio::test]
async fn the_files_are_for_their_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let place = TestStore::sqlite();
    let store = place.open();
    store.set_field("s", "a", 1).await.unwrap();
    for suffix in ["", "-wal", "-shm"] {
        let file = fs::metadata(format!("{}{suffix}", place.location)).unwrap();
        assert_eq!(file.permissions().mode() & 0o777, 0o600, "{suffix}");
    }
}

#[tokio::test]
async fn a_damaged_store_is_refused_by_name_and_left_untouched() {
    let place = filled().await;
    let sound = fs::read(&place.location).unwrap();
    let mut scribbled = sound.clone();
    scribbled[8192..].fill(0xAB);
    let cut_short = sound[..sound.len() / 2].to_vec();
    for content in [b"\n".to_vec(), b"{}".repeat(1000), cut_short, scribbled] {
        fs::write(&place.location, content).unwrap();
        assert_refused(&place, ErrorCode::StoreDamaged).await;
    }
}

#[tokio::test]
async fn another_programs_database_is_left_untouched() {
    let place = filled().await;
    fs::remove_file(&place.location).unwrap();
    let other = rusqlite::Connection::open(&place.location).unwrap();
    other.execute_batch("CREATE TABLE notes (text)").unwrap();
    assert_refused(&place, ErrorCode::StoreDamaged).await;
}

#[tokio::test]
async fn a_store_that_is_too_new_is_left_untouched() {
    let place = filled().await;
    let newer = place.open();
    newer.execute("UPDATE turnkit_format SET version = 99, oldest_reader = 99").await;
    newer.close().await;
    assert_refused(&place, ErrorCode::StoreTooNew).await;
}

#[tokio::test]
async fn a_failed_open_is_tried_again() {
    let place = TestStore::sqlite();
    fs::create_dir_all(&place.location).unwrap();
    let store = place.open();
    assert_eq!(*store.set_field("s", "a", 1).await.unwrap_err().code(), ErrorCode::StoreFailed);
    fs::remove_dir(&place.location).unwrap();
    store.set_field("s", "a", 1).await.unwrap();
}

#[tokio::test]
async fn a_full_disk_fails_only_the_write_that_does_not_fit() {
    let place = filled().await;
    let store = place.open();
    store.execute("PRAGMA max_page_count = 100").await;
    let big = "secret".repeat(200_000);
    let (small, large) =
        tokio::join!(store.set_field("small", "a", 1), store.set_field("large", "a", &*big));
    small.unwrap();
    let error = large.unwrap_err();
    assert_eq!(*error.code(), ErrorCode::StoreFailed);
    assert!(error.to_string().ends_with("database or disk is full"), "{error}");
    assert_eq!(store.read_session("", "large").await.unwrap(), None);

    store.execute("PRAGMA max_page_count = 100000").await;
    store.set_field("large", "a", big).await.unwrap();
}
