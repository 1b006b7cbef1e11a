use futures_util::future::join_all;

use super::*;
use crate::{InboxSetup, store::system_time};

#[tokio::test]
async fn a_busy_lane_keeps_its_order_and_holds_up_no_other() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    let keys = ["hold", "b", "c", "b"];
    let answers = join_all(keys.map(|text| gateway.say("x", text))).await;
    assert_eq!(answers, [Accepted, Accepted, Accepted, Duplicate]);
    gateway.say("y\0", "other\0").await;
    journal.wait_for("delivered", "other\0", 1).await;
    assert_eq!(gateway.summary("hold").await, (Running, 1, 0));
    assert_eq!(gateway.summary("b").await, (Waiting, 0, 0));

    journal.release();
    gateway.drain().await;
    assert_eq!(journal.read("delivered"), ["other\0", "hold", "b", "c"]);
    assert_eq!(gateway.summary("b").await, (Done, 1, 1));
    let bodies = "SELECT count(*) FROM turnkit_items WHERE body IS NOT NULL";
    assert_eq!(gateway.runtime.store().count(bodies).await, 0);
}

#[tokio::test]
async fn no_more_lanes_run_than_the_concurrency() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options().with_concurrency(2)).await;
    join_all(["hold 1", "hold 2", "hold 3"].map(|text| gateway.say(text, text))).await;
    until(async || journal.read("ran").len() == 2).await;
    let running = "SELECT count(*) FROM turnkit_items WHERE state = 'running'";
    assert_eq!(gateway.runtime.store().count(running).await, 2);
    journal.release();
    gateway.drain().await;
    assert_eq!(journal.read("delivered").len(), 3);
}

#[tokio::test]
async fn a_full_inbox_does_not_use_up_the_key() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options().with_max_pending(2)).await;
    let answers = join_all(["hold", "b", "c", "b"].map(|text| gateway.say("x", text))).await;
    assert_eq!(answers, [Accepted, Accepted, Full, Duplicate]);
    assert_eq!(gateway.inbox.outcome("c").await.unwrap(), None);
    journal.release();
    gateway.drain().await;
    assert_eq!(gateway.say("x", "c").await, Accepted);
}

#[tokio::test]
async fn an_event_holds_its_lane_through_its_retries() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    join_all(["flaky", "fail", "last"].map(|text| gateway.say("x", text))).await;
    gateway.drain().await;
    assert_eq!(journal.read("ran"), [vec!["flaky"; 3], vec!["fail"; 5], vec!["last"]].concat());
    assert_eq!(gateway.summary("flaky").await, (Done, 3, 1));
    assert_eq!(gateway.outcome("flaky").await.error, None);
    assert_eq!(gateway.summary("fail").await, (Failed, 5, 0));
    assert_eq!(gateway.outcome("fail").await.error.unwrap(), "no model");
}

#[tokio::test]
async fn each_way_to_end_has_its_own_outcome() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    let cases = [
        ("NO_REPLY", (Done, 1, 0), Some(NoReplyReason::Silent), None),
        ("empty", (Done, 1, 0), Some(NoReplyReason::Empty), None),
        ("undeliverable|ok", (Done, 1, 1), None, Some("1 of 2 deliveries failed: banned")),
        ("undeliverable", (Failed, 1, 0), None, Some("every delivery failed: banned")),
        ("stream, fail", (Interrupted, 1, 1), None, Some("no model")),
        ("prepared", (Interrupted, 1, 0), None, Some("the dispatch broke")),
        ("flaky dedupe", (Failed, 2, 0), None, Some("must not deduplicate")),
        ("panic", (Failed, 5, 0), None, Some("panicked")),
    ];
    join_all(cases.iter().map(|case| gateway.say(case.0, case.0))).await;
    gateway.drain().await;
    for (key, summary, no_reply, error) in cases {
        let outcome = gateway.outcome(key).await;
        assert_eq!((gateway.summary(key).await, outcome.no_reply), (summary, no_reply), "{key}");
        assert_eq!(outcome.error.is_some(), error.is_some(), "{key}");
        assert!(outcome.error.unwrap_or_default().contains(error.unwrap_or_default()), "{key}");
    }
}

#[tokio::test]
async fn a_turn_that_times_out_is_finalized_and_frees_its_lane() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options().with_turn_timeout_ms(1500)).await;
    join_all(["hold", "flaky"].map(|text| gateway.say("x", text))).await;
    gateway.drain().await;
    assert_eq!(gateway.summary("hold").await, (Failed, 1, 0));
    assert_eq!(journal.times("finalized", "hold"), 1);
    assert_eq!(journal.read("delivered"), ["flaky"]);
}

#[tokio::test]
async fn a_key_is_a_duplicate_across_restarts_until_its_retention_ends() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    join_all(["m1", "swept"].map(|text| gateway.say("x", text))).await;
    gateway.drain().await;
    gateway.runtime.close().await;

    let store = place.open();
    store.execute("UPDATE turnkit_items SET expires_at = expires_at - 17 * 3600000").await;
    let gateway = Gateway::open(&place, &journal, options().with_max_age_ms(3_600_000)).await;
    let old = |text| Message {
        timestamp: Some(system_time() - 17 * 3_600_000),
        ..Message::new("x", text)
    };
    assert_eq!(gateway.accept(old("m1"), false).await, Duplicate);
    assert_eq!(gateway.accept(old("m2"), false).await, Accepted);
    gateway.drain().await;
    assert_eq!(gateway.outcome("m2").await.admission, Some(ChannelTurnAdmission::drop("stale")));

    store.execute("UPDATE turnkit_items SET expires_at = expires_at - 151 * 3600000").await;
    assert_eq!(gateway.inbox.outcome("m1").await.unwrap(), None);
    assert_eq!(gateway.say("x", "m1").await, Accepted);
    until(async || {
        store.count("SELECT count(*) FROM turnkit_items WHERE key = 'swept'").await == 0
    })
    .await;
}

#[tokio::test]
async fn keys_belong_to_their_account() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let first = Gateway::open(&place, &journal, options()).await;
    let second = Gateway::on(first.runtime.clone(), &journal, options().with_account_id("b")).await;
    assert_eq!([first.say("x", "m").await, second.say("x", "m").await], [Accepted, Accepted]);
}

fn debounced(ms: u64) -> InboxSetup<Message> {
    InboxSetup::new(options()).with_debounce(
        DebounceOptions::new(ms),
        |message: &Message| (!message.text.starts_with('/')).then(|| message.sender.clone()),
        |messages| {
            let texts: Vec<_> = messages.iter().map(|message| &*message.text).collect();
            Message { text: texts.join("+"), ..messages[0].clone() }
        },
    )
}

#[tokio::test]
async fn debounce_joins_only_one_senders_consecutive_events() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    // The window never ends here: each run is flushed by the event behind it.
    let gateway = Gateway::open(&place, &journal, debounced(3_600_000)).await;
    gateway.say("x", "a").await;
    gateway.say("x", "b").await;
    gateway.accept(Message { sender: "mallory".into(), ..Message::new("x", "evil") }, false).await;
    for text in ["flaky", "d", "/command"] {
        gateway.say("x", text).await;
    }
    gateway.drain().await;
    assert_eq!(journal.read("ran"), ["a+b", "flaky+d", "flaky+d", "flaky+d", "/command"]);
    assert_eq!(gateway.outcome("b").await, gateway.outcome("a").await);
    assert_eq!(gateway.summary("d").await, (Done, 3, 1));
    assert_eq!(gateway.say("x", "b").await, Duplicate);
}

#[tokio::test]
async fn debounce_runs_what_it_has_once_the_lane_is_quiet() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, debounced(50)).await;
    join_all(["a", "b"].map(|text| gateway.say("x", text))).await;
    gateway.drain().await;
    assert_eq!(journal.read("ran"), ["a+b"]);
}

#[tokio::test]
async fn closing_costs_no_event_an_attempt() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options().with_max_attempts(1)).await;
    gateway.say("x", "hold").await;
    gateway.say("y", "stream, hold").await;
    journal.wait_for("ran", "hold", 1).await;
    journal.wait_for("delivered", "streamed", 1).await;
    gateway.inbox.close(InboxCloseOptions::default().with_grace_ms(0)).await;
    assert_eq!(gateway.summary("hold").await, (Waiting, 0, 0));
    assert_eq!(gateway.outcome("stream, hold").await.state, Interrupted);
    let late = gateway.inbox.accept(AcceptParams::new("k", "x"), &Message::default()).await;
    assert_eq!(*late.unwrap_err().code(), ErrorCode::Closed);

    let gateway = Gateway::on(gateway.runtime, &journal, options().with_max_attempts(1)).await;
    journal.wait_for("ran", "hold", 2).await;
    tokio::join!(gateway.inbox.close(InboxCloseOptions::default()), async { journal.release() });
    assert_eq!(gateway.summary("hold").await, (Done, 1, 1));
}

#[tokio::test]
async fn a_sqlite_inbox_has_one_holder_at_a_time() {
    let (place, journal) = (TestStore::sqlite(), Journal::new());
    let first = Gateway::open(&place, &journal, options()).await;
    let second = Gateway::runtime(&place.location, &journal, None);
    let error = second.open_inbox(options(), journal.clone()).await.err().unwrap();
    assert_eq!(*error.code(), ErrorCode::InboxLocked);
    first.runtime.close().await;
    assert_eq!(Gateway::on(second, &journal, options()).await.say("x", "m").await, Accepted);
}

#[tokio::test]
async fn limits_are_exact_and_errors_name_their_field() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    let accept = async |key: &str, lane: &str| {
        let accepted =
            gateway.inbox.accept(AcceptParams::new(key, lane), &Message::new("x", "m")).await;
        accepted.map_err(|error| error.to_string())
    };
    let longest = "\0".repeat(1024);
    assert_eq!(accept(&longest, &longest).await, Ok(Accepted));
    assert_eq!(accept(&"é".repeat(513), "x").await, Err("key: is longer than 1024 bytes".into()));
    assert_eq!(accept("k", "").await, Err("lane: is empty".into()));
    let error = gateway.runtime.open_inbox(options().with_concurrency(0), journal).await.err();
    assert_eq!(error.unwrap().to_string(), "concurrency: must be at least 1");
}

#[tokio::test]
async fn a_full_disk_fails_accept_and_record_cleanly_until_there_is_room() {
    let (place, journal) = (TestStore::sqlite(), Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    let store = gateway.runtime.store();
    store.execute("PRAGMA max_page_count = 1").await;
    let large = Message::new(&"r".repeat(20_000), "m");
    let accept = || gateway.inbox.accept(AcceptParams::new("m", "x"), &large);
    assert_eq!(*accept().await.unwrap_err().code(), ErrorCode::StoreFailed);
    let error = gateway.runtime.run("test", &journal, large.clone()).await.unwrap_err();
    assert_eq!(*error.code(), ErrorCode::StoreFailed);
    assert_eq!((journal.times("ran", "m"), journal.times("finalized", "m")), (0, 1));

    store.execute("PRAGMA max_page_count = 100000").await;
    assert_eq!(accept().await.unwrap(), Accepted);
    gateway.drain().await;
    assert_eq!(journal.read("delivered"), ["m"]);
}
