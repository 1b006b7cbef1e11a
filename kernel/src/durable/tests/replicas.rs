//! Several gateways on one PostgreSQL store.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_share_the_lanes_and_the_ledger() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let open = || Gateway::open(&place, &journal, options().with_concurrency(1));
    let (first, second) = tokio::join!(open(), open());
    let answers = tokio::join!(first.say("x", "hold x"), second.say("x", "hold x"));
    assert!(matches!(answers, (Accepted, Duplicate) | (Duplicate, Accepted)));
    second.say("x", "behind x").await;
    first.say("y", "hold y").await;
    until(async || journal.read("ran").len() == 2).await;
    assert_eq!(first.outcome("behind x").await.state, Waiting);

    // One of these reaches the replica that does not run its lane.
    first.accept(Message::new("x", "stop x"), InterruptMode::Stop).await;
    first.accept(Message::new("y", "stop y"), InterruptMode::Stop).await;
    second.drain().await;
    assert_eq!(journal.read("delivered"), ["behind x"]);
}

/// The replica has not noticed yet that it was taken for dead: only the store stands in its way.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_lost_claim_can_neither_send_nor_deliver_nor_commit() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, true).await;
    let keys = ["hold", "direct|hold"];
    join_all(keys.map(|text| gateway.say(text, text))).await;
    until(async || journal.read("ran").len() == 2).await;
    place.open().execute("UPDATE turnkit_items SET claim = 1").await;
    journal.release();
    until(async || journal.read("finalized").len() == 2).await;
    gateway.inbox.close(InboxCloseOptions::default()).await;
    assert!(journal.read("tried").is_empty() && journal.read("delivered").is_empty());
    for key in keys {
        assert_eq!(gateway.summary(key).await, (Waiting, 0, 0));
    }
}
