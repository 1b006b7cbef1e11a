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
