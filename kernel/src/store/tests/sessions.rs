use futures_util::future::try_join_all;
use serde_json::{Map, Value, json};

use super::TestStore;
use crate::types::ErrorCode;

fn entry(value: Value) -> Map<String, Value> {
    serde_json::from_value(value).unwrap()
}

#[tokio::test]
async fn concurrent_updates_from_two_handles_lose_no_field() {
    let place = TestStore::new().await;
    let stores = [place.open(), place.open()];
    let fields: Vec<String> = (0..40).map(|n| format!("field{n}")).collect();
    let updates = fields.iter().zip(stores.iter().cycle());
    try_join_all(updates.map(|(field, store)| store.set_field("s", field, 1))).await.unwrap();
    assert_eq!(place.open().read_session("", "s").await.unwrap().unwrap().len(), 40);
}

#[tokio::test]
async fn any_text_survives_as_a_key_and_as_a_value() {
    let place = TestStore::new().await;
    let store = place.open();
    let texts = ["a", "a\0", "a\0b", "a\u{1}", "a\u{1}\u{1}", "'; --", "$1", "😀", ""];
    for text in texts {
        store.set_field(text, "text", text).await.unwrap();
    }
    for text in texts {
        assert_eq!(store.read_session("", text).await.unwrap().unwrap()["text"], text);
    }
}

#[tokio::test]
async fn an_update_never_deletes() {
    let place = TestStore::new().await;
    let store = place.open();
    store.set_field("s", "a", 1).await.unwrap();
    let keys = vec!["s".into(), "missing".into()];
    store.update_sessions("", keys, Box::new(|entries| entries[0] = None)).await.unwrap();
    assert_eq!(store.read_session("", "s").await.unwrap(), Some(entry(json!({ "a": 1 }))));
    assert_eq!(store.read_session("", "missing").await.unwrap(), None);
}

#[tokio::test]
async fn a_set_is_imported_once_and_keeps_what_it_had() {
    let place = TestStore::new().await;
    let store = place.open();
    store.set_field("old", "from", "turn").await.unwrap();
    let file = |key: &str| (key.to_owned(), json!({ "from": "file" }).to_string());

    assert!(!store.is_imported("").await.unwrap());
    assert!(store.import_sessions("", vec![file("old"), file("new")]).await.unwrap());
    assert!(!store.import_sessions("", vec![file("late")]).await.unwrap());

    assert!(store.is_imported("").await.unwrap());
    assert_eq!(store.read_session("", "old").await.unwrap().unwrap()["from"], "turn");
    assert_eq!(store.read_session("", "new").await.unwrap().unwrap()["from"], "file");
    assert_eq!(store.read_session("", "late").await.unwrap(), None);
    assert_eq!(store.read_session("other", "new").await.unwrap(), None);
}

#[tokio::test]
async fn a_job_that_panics_does_not_fail_its_neighbours() {
    let place = TestStore::new().await;
    let store = place.open();
    let (before, broken, after) = tokio::join!(
        store.set_field("before", "a", 1),
        store.update_sessions("", vec!["broken".into()], Box::new(|_| panic!("a bug"))),
        store.set_field("after", "a", 1),
    );
    before.and(after).unwrap();
    assert_eq!(*broken.unwrap_err().code(), ErrorCode::Internal);
    assert_eq!(store.count("SELECT count(*) FROM turnkit_sessions").await, 2);
}

#[tokio::test]
async fn close_commits_what_was_asked_for_and_refuses_the_rest() {
    let place = TestStore::new().await;
    let store = place.open();
    let (written, ()) = tokio::join!(store.set_field("s", "a", 1), store.close());
    written.unwrap();
    assert_eq!(*store.read_session("", "s").await.unwrap_err().code(), ErrorCode::Closed);
    assert!(place.open().read_session("", "s").await.unwrap().is_some());
}

#[tokio::test]
async fn a_newer_store_opens_only_while_it_allows_this_format() {
    let place = TestStore::new().await;
    let store = place.open();
    store.execute("UPDATE turnkit_format SET version = 99").await;
    place.open().set_field("s", "a", 1).await.unwrap();
    assert_eq!(store.count("SELECT version FROM turnkit_format").await, 99);

    store.execute("UPDATE turnkit_format SET oldest_reader = 98").await;
    let error = place.open().read_session("", "s").await.unwrap_err();
    assert_eq!(*error.code(), ErrorCode::StoreTooNew);
}
