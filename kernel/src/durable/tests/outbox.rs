use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::*;
use crate::RunOptions;

#[tokio::test]
async fn only_durable_finals_go_to_the_sender() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, true).await;
    gateway.say("x", "direct|stream|two").await;
    gateway.drain().await;
    assert_eq!(journal.read("delivered"), ["streamed", "direct"]);
    assert_eq!(journal.read("sent"), ["stream", "two"]);
    assert_eq!(gateway.summary("direct|stream|two").await, (Done, 1, 4));
}

#[tokio::test]
async fn a_turn_outside_an_inbox_is_durable_too() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let runtime = Gateway::runtime(&place.location, &journal, Some(true));
    let options = RunOptions::new("test").with_account_id("Work");
    let result = runtime.run(options, &journal, Message::new("x", "a|rejected|b")).await.unwrap();
    assert_eq!(result.message_ids, ["id of a", "id of b"]);
    assert_eq!(result.dispatch_result.unwrap().failed_counts.unwrap().final_, 1);
    assert_eq!(journal.read("target"), ["Work x", "Work x"]);
}

#[tokio::test]
async fn a_retry_keeps_its_id_its_place_and_the_platforms_wait() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, false).await;
    let start = Instant::now();
    gateway.say("x", "first|limited|last").await;
    journal.wait_for("tried", "limited", 1).await;
    // Another lane of the inbox, but the same conversation.
    let params = AcceptParams::new("later", "other");
    gateway.inbox.accept(params, &Message::new("x", "later")).await.unwrap();
    gateway.drain().await;
    assert!(start.elapsed() >= Duration::from_millis(300));
    assert_eq!(journal.read("tried"), ["first", "limited", "limited", "last", "later"]);
    let ids = journal.read("id");
    assert!(ids[1] == ids[2] && ids[0] != ids[1]);
}

#[tokio::test]
async fn an_event_fails_when_none_of_its_replies_can_be_sent() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, true).await;
    join_all(["rejected", "down", "fine"].map(|text| gateway.say("x", text))).await;
    gateway.drain().await;
    assert_eq!(journal.read("tried"), ["rejected", "down", "down", "down", "fine"]);
    assert_eq!(gateway.summary("down").await, (Failed, 1, 0));
    let error = gateway.outcome("rejected").await.error.unwrap();
    assert_eq!(error, "every delivery failed: no such room");
}

#[tokio::test]
async fn any_other_error_is_unknown_until_it_is_reconciled() {
    let cases =
        [(true, vec!["lost", "unconfirmed", "next"], 3), (false, vec!["unconfirmed", "next"], 1)];
    for (reconciles, sent, delivered) in cases {
        let (place, journal) = (TestStore::new().await, Journal::new());
        let gateway = Gateway::with_sender(&place, &journal, reconciles).await;
        gateway.say("x", "lost|unconfirmed|next").await;
        gateway.drain().await;
        assert_eq!(journal.read("sent"), sent);
        assert_eq!(gateway.summary("lost|unconfirmed|next").await, (Done, 1, delivered));
    }
}

#[tokio::test]
async fn an_event_holds_its_lane_until_its_replies_are_sent_even_past_its_timeout() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let runtime = Gateway::runtime(&place.location, &journal, Some(true));
    let gateway = Gateway::on(runtime, &journal, options().with_turn_timeout_ms(1500)).await;
    join_all(["stuck late", "next"].map(|text| gateway.say("x", text))).await;
    until(async || gateway.summary("stuck late").await == (Waiting, 1, 0)).await;
    assert_eq!(journal.read("ran"), ["stuck late"]);
    journal.release();
    gateway.drain().await;
    assert_eq!(gateway.summary("stuck late").await, (Done, 1, 1));
    assert_eq!(journal.read("sent"), ["stuck late", "next"]);
}

#[tokio::test]
async fn stored_and_direct_finals_keep_their_order() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, true).await;
    let text = "a|b|direct 1|c|direct 2";
    gateway.say("x", text).await;
    gateway.drain().await;
    assert_eq!(journal.read("out").join("|"), text);
    assert_eq!(gateway.summary(text).await, (Done, 1, 5));
}

#[tokio::test]
async fn an_outcome_says_when_no_reply_is_known_to_have_arrived() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, false).await;
    gateway.say("x", "lost").await;
    gateway.drain().await;
    assert_eq!(gateway.summary("lost").await, (Done, 1, 0));
    assert!(gateway.outcome("lost").await.error.unwrap().contains("wait for the operator"));
}

#[tokio::test]
async fn an_outcome_says_when_some_of_its_stored_replies_were_lost() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, false).await;
    let text = "a|rejected|lost|b";
    gateway.say("x", text).await;
    gateway.drain().await;
    assert_eq!(gateway.summary(text).await, (Done, 1, 2));
    let error = gateway.outcome(text).await.error.unwrap();
    assert_eq!(error, "2 of 4 stored replies failed or are in doubt");
}

#[tokio::test]
async fn an_answer_that_was_cut_off_holds_its_lane_until_its_stored_part_is_sent() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let runtime = Gateway::runtime(&place.location, &journal, Some(true));
    let gateway = Gateway::on(runtime, &journal, options().with_turn_timeout_ms(1500)).await;
    let cut_off = "stuck early|direct 1";
    join_all([cut_off, "direct 2"].map(|text| gateway.say("x", text))).await;
    until(async || gateway.summary(cut_off).await == (Waiting, 1, 0)).await;
    journal.release();
    gateway.drain().await;
    assert_eq!(journal.read("out"), ["stuck early", "direct 2"]);
    assert_eq!(gateway.summary(cut_off).await, (Interrupted, 1, 1));
    assert!(gateway.outcome(cut_off).await.error.unwrap().contains("timed out"));
}
