use super::TestStore;
use crate::{store::StoreHandle, types::HistoryEntry};

async fn append(store: &StoreHandle, key: &str, body: &str) {
    store.append_history(key, HistoryEntry::new("ann", body), 3, None).await.unwrap();
}

async fn bodies(store: &StoreHandle, key: &str, limit: usize) -> Vec<String> {
    let pending = store.pending_history(key, limit).await.unwrap();
    pending.into_iter().map(|(_, entry)| entry.body).collect()
}

#[tokio::test]
async fn the_oldest_entries_go_first() {
    let place = TestStore::new().await;
    let store = place.open();
    append(&store, "other", "x").await;
    for body in ["1", "2", "3", "4\0"] {
        append(&store, "room", body).await;
    }
    assert_eq!(bodies(&store, "room", usize::MAX).await, ["2", "3", "4\0"]);
    assert_eq!(bodies(&store, "room", 2).await, ["3", "4\0"]);
    assert_eq!(bodies(&store, "other", 3).await, ["x"]);
}

#[tokio::test]
async fn clearing_twice_spares_a_later_entry() {
    let place = TestStore::new().await;
    let store = place.open();
    append(&store, "room", "seen").await;
    let seen = store.pending_history("room", 3).await.unwrap()[0].0;
    store.clear_history("room", seen).await.unwrap();
    append(&store, "room", "later").await;
    store.clear_history("room", seen).await.unwrap();
    assert_eq!(bodies(&store, "room", 3).await, ["later"]);
}

#[tokio::test]
async fn entries_expire_after_seven_days_and_are_removed() {
    let place = TestStore::new().await;
    let store = place.open();
    append(&store, "quiet", "old").await;
    store.execute("UPDATE turnkit_history SET expires_at = expires_at - 167 * 3600000").await;
    assert_eq!(bodies(&store, "quiet", 3).await, ["old"]);
    store.execute("UPDATE turnkit_history SET expires_at = expires_at - 3600000").await;
    assert!(bodies(&store, "quiet", 3).await.is_empty());

    append(&store, "busy", "new").await;
    assert_eq!(store.count("SELECT count(*) FROM turnkit_history").await, 1);
}
