use super::*;

#[tokio::test]
async fn a_turn_runs_again_only_if_nothing_may_have_gone_out() {
    for (rerun, expected) in [(false, (Interrupted, 1, 0)), (true, (Done, 2, 2))] {
        let (place, journal) = (TestStore::new().await, Journal::new());
        let gateway = Gateway::open(&place, &journal, options()).await;
        gateway.say("x", "hold").await;
        gateway.say("y", "stream, hold").await;
        journal.wait_for("ran", "hold", 1).await;
        journal.wait_for("delivered", "streamed", 1).await;
        gateway.crash().await;

        journal.release();
        let gateway =
            Gateway::open(&place, &journal, options().with_rerun_interrupted(rerun)).await;
        gateway.drain().await;
        assert_eq!(gateway.summary("hold").await, (Done, 2, 1));
        assert_eq!(gateway.summary("stream, hold").await, expected);
    }
}

#[tokio::test]
async fn a_plugins_own_dedupe_cannot_swallow_a_crashed_event() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.say("x", "hold dedupe").await;
    journal.wait_for("ran", "hold dedupe", 1).await;
    gateway.crash().await;
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.drain().await;
    assert_eq!(gateway.summary("hold dedupe").await, (Failed, 2, 0));
}

#[tokio::test]
async fn an_event_that_always_kills_takes_no_neighbour_along() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let keys = ["hold", "slow a", "slow b"];
    for start in 1..=5 {
        let gateway = Gateway::open(&place, &journal, options()).await;
        for key in keys {
            gateway.say(key, key).await;
        }
        // The process dies whenever the first event runs. Twice, the others are running too.
        for key in if start <= 2 { &keys[..] } else { &keys[..1] } {
            journal.wait_for("ran", key, start).await;
        }
        let running = "SELECT count(*) FROM turnkit_items WHERE state = 'running'";
        assert_eq!(gateway.runtime.store().count(running).await, if start <= 2 { 3 } else { 1 });
        gateway.crash().await;
    }
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.drain().await;
    let mut summaries = Vec::new();
    for key in keys {
        summaries.push(gateway.summary(key).await);
    }
    assert_eq!(summaries, [(Failed, 5, 0), (Done, 3, 1), (Done, 3, 1)]);
}

#[tokio::test]
async fn a_send_that_was_cut_off_is_repeated_only_if_it_never_arrived() {
    let cases = [
        ("stuck early|next", "tried", true, vec!["stuck early", "next"], 2),
        ("stuck late|next", "sent", true, vec!["stuck late", "next"], 2),
        ("stuck early|next", "tried", false, vec!["next"], 1),
        ("stuck late|next", "sent", false, vec!["stuck late", "next"], 1),
    ];
    for (text, cut_after, reconciles, sent, delivered) in cases {
        let (place, journal) = (TestStore::new().await, Journal::new());
        let gateway = Gateway::with_sender(&place, &journal, reconciles).await;
        gateway.say("x", text).await;
        until(async || !journal.read(cut_after).is_empty()).await;
        gateway.crash().await;
        for _restart in 0..2 {
            let gateway = Gateway::with_sender(&place, &journal, reconciles).await;
            gateway.drain().await;
            assert_eq!(gateway.summary(text).await, (Done, 1, delivered));
            gateway.crash().await;
        }
        assert_eq!(journal.read("sent"), sent);
        assert_eq!(journal.read("ran"), [text]);
    }
}

#[tokio::test]
async fn an_answer_that_is_only_partly_stored_leaves_a_dead_letter() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, true).await;
    gateway.say("x", "stuck late|direct").await;
    journal.wait_for("sent", "stuck late", 1).await;
    gateway.crash().await;
    let gateway = Gateway::with_sender(&place, &journal, true).await;
    gateway.drain().await;
    assert_eq!(gateway.summary("stuck late|direct").await, (Interrupted, 1, 1));
    assert_eq!(journal.read("out"), ["stuck late"]);
}

#[tokio::test]
async fn an_admitted_event_that_grows_stale_is_a_dead_letter() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.accept(Message { timestamp: Some(1), ..Message::new("x", "hold") }, false).await;
    journal.wait_for("ran", "hold", 1).await;
    gateway.crash().await;
    let gateway = Gateway::open(&place, &journal, options().with_max_age_ms(1000)).await;
    gateway.drain().await;
    assert_eq!(gateway.summary("hold").await, (Failed, 2, 0));
    assert!(gateway.outcome("hold").await.error.unwrap().contains("maxAgeMs"));
}
