use super::*;

/// A gateway with no room for another lane, whose one turn is held, with one more event behind it.
async fn busy(place: &TestStore, journal: &Journal) -> Gateway {
    let gateway = Gateway::open(place, journal, options().with_concurrency(1)).await;
    gateway.say("x", "hold").await;
    gateway.say("x", "queued").await;
    journal.wait_for("ran", "hold", 1).await;
    gateway
}

#[tokio::test]
async fn an_admitted_interrupt_aborts_the_turn_and_goes_next() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = busy(&place, &journal).await;
    gateway.accept(Message::new("x", "instead"), true).await;
    gateway.drain().await;
    assert_eq!(journal.read("finalized"), ["hold", "instead", "queued"]);
    assert_eq!(journal.read("delivered"), ["instead", "queued"]);
    assert_eq!(gateway.summary("hold").await, (Done, 1, 0));
    assert_eq!(gateway.outcome("hold").await.no_reply, Some(NoReplyReason::Aborted));
}

#[tokio::test]
async fn stop_aborts_the_turn_and_runs_no_agent() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = busy(&place, &journal).await;
    gateway.accept(Message::new("x", "/stop"), InterruptMode::Stop).await;
    gateway.drain().await;
    assert_eq!(journal.read("ran"), ["hold", "queued"]);
    assert_eq!(
        gateway.outcome("/stop").await.admission,
        Some(ChannelTurnAdmission::handled("stop"))
    );
}

#[tokio::test]
async fn a_refused_interrupt_aborts_nothing() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = busy(&place, &journal).await;
    let denied = Message { sender: "mallory".into(), ..Message::new("x", "/stop") };
    gateway.accept(denied, InterruptMode::Stop).await;
    until(async || gateway.outcome("/stop").await.state == Done).await;
    assert_eq!(gateway.outcome("queued").await.state, Waiting);
    journal.release();
    gateway.drain().await;
    assert_eq!(journal.read("delivered"), ["hold", "queued"]);
}

#[tokio::test]
async fn an_interrupt_can_itself_be_interrupted() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = busy(&place, &journal).await;
    gateway.accept(Message::new("x", "hold too"), true).await;
    journal.wait_for("ran", "hold too", 1).await;
    gateway.accept(Message::new("x", "last word"), true).await;
    gateway.drain().await;
    assert_eq!(journal.read("delivered"), ["last word", "queued"]);
}

#[tokio::test]
async fn a_stopped_turn_stays_stopped_after_a_crash() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.say("x", "hold, linger").await;
    journal.wait_for("ran", "hold, linger", 1).await;
    gateway.accept(Message::new("x", "/stop"), InterruptMode::Stop).await;
    journal.wait_for("finalized", "hold, linger", 1).await;
    gateway.crash().await;

    journal.release();
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.drain().await;
    assert_eq!(journal.read("ran"), ["hold, linger"]);
    let outcome = gateway.outcome("hold, linger").await;
    assert_eq!((outcome.state, outcome.no_reply), (Done, Some(NoReplyReason::Aborted)));
}

#[tokio::test]
async fn an_interrupt_does_not_overtake_a_delivery_in_flight() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.say("x", "direct, stuck|never").await;
    journal.wait_for("tried", "direct, stuck", 1).await;
    gateway.accept(Message::new("x", "instead"), true).await;
    let superseded = "SELECT count(*) FROM turnkit_items WHERE answered = 2";
    until(async || gateway.runtime.store().count(superseded).await == 1).await;
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    journal.release();
    gateway.drain().await;
    assert_eq!(journal.read("delivered"), ["direct, stuck", "instead"]);
    assert_eq!(gateway.summary("direct, stuck|never").await, (Done, 1, 1));
}
