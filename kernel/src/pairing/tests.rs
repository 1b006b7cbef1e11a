//! What the scenarios cannot show: races between replicas, and the rows that are left.

use std::time::Duration;

use futures_util::future::join_all;

use crate::{Runtime, store::tests::TestStore, types::*};

fn replica(place: &TestStore) -> Runtime {
    Runtime::builder().store(&*place.location).build()
}

async fn ask(runtime: &Runtime, id: &str) -> UpsertPairingRequestResult {
    let params = UpsertPairingRequestParams::new("irc", id);
    runtime.pairing().upsert_pairing_request(&params).await.unwrap()
}

async fn approve(runtime: &Runtime, code: &str) -> Option<String> {
    runtime.pairing().approve(&ApprovePairingParams::new("irc", code)).await.unwrap()
}

#[tokio::test]
async fn racing_replicas_make_one_request_approve_it_once_and_keep_the_limit() {
    let place = TestStore::new().await;
    let replicas = [replica(&place), replica(&place)];
    let racers = || replicas.iter().cycle().take(12);

    let results = join_all(racers().map(|it| ask(it, "ada"))).await;
    assert_eq!(results.iter().filter(|it| it.created).count(), 1);
    assert!(results.iter().all(|it| it.code == results[0].code));

    let approved = join_all(racers().map(|it| approve(it, &results[0].code))).await;
    assert_eq!(Vec::from_iter(approved.into_iter().flatten()), ["ada"]);

    let crowd = racers().enumerate().map(async |(n, it)| ask(it, &n.to_string()).await);
    assert_eq!(join_all(crowd).await.iter().filter(|it| it.created).count(), 3);
}

#[tokio::test]
async fn a_request_expires_an_hour_after_it_was_made() {
    let place = TestStore::new().await;
    let (runtime, store) = (replica(&place), place.open());
    let first = ask(&runtime, "ada").await;
    store.execute("UPDATE turnkit_pairing_requests SET expires_at = expires_at - 59 * 60000").await;
    assert_eq!(ask(&runtime, "ada").await.code, first.code);
    store.execute("UPDATE turnkit_pairing_requests SET expires_at = expires_at - 60000").await;
    assert_eq!(approve(&runtime, &first.code).await, None);
    assert!(ask(&runtime, "ada").await.created);
    store.sweep().await.unwrap();
    assert_eq!(store.count("SELECT count(*) FROM turnkit_pairing_requests").await, 1);
}

#[tokio::test]
async fn an_expired_value_is_erased_though_nothing_else_runs() {
    let place = TestStore::new().await;
    let (runtime, store) = (replica(&place), place.open());
    let state = runtime.open_state(&OpenStateParams::new("irc")).unwrap();
    state.set("kept", &1).await.unwrap();
    state.set_with("brief", &2, &SetStateOptions::default().with_ttl_ms(1_u64)).await.unwrap();
    let erased = async {
        while store.count("SELECT count(*) FROM turnkit_state").await > 1 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), erased).await.unwrap();
    assert_eq!(state.get("kept").await.unwrap(), Some(1));
    assert_eq!(state.get::<String>("kept").await.unwrap_err().code(), &ErrorCode::InvalidInput);
}
