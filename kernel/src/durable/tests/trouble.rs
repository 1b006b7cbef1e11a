//! Trouble that the shared scenarios cannot make: of the disk, the clock and the operator's doing.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{FutureExt, future::join_all};

use super::*;
use crate::{
    Adapter, AgentTurn, CancellationToken, Delivery, Event, HookResult, PluginRuntime, Runtime,
    Turn, TurnInfo, store::queue::QueueKind,
};

#[tokio::test]
async fn a_full_disk_is_told_once_and_costs_a_turn_no_attempt() {
    let (place, journal, problems) =
        (TestStore::sqlite(), Journal::new(), Arc::new(Mutex::new(Vec::new())));
    let told = Arc::clone(&problems);
    let runtime = Runtime::builder()
        .store(&place.location)
        .agent(async |_| Ok("direct"))
        .on_problem(move |problem| told.lock().unwrap().push(problem.kind.clone()))
        .build();
    let debounce = crate::InboxSetup::new(options().with_max_attempts(1)).with_debounce(
        DebounceOptions::new(3_600_000),
        |message: &Message| (message.text == "large session").then(String::new),
        |mut all| all.remove(0),
    );
    let gateway = Gateway::on(runtime, &journal, debounce).await;
    // Its session needs new pages. It starts when the next event comes.
    gateway.say("x", "large session").await;
    let store = gateway.runtime.store();
    store.execute("PRAGMA max_page_count = 1").await;
    gateway.say("x", "next").await;
    journal.wait_for("finalized", "large session", 3).await;
    assert_eq!(gateway.runtime.health().await.store, StoreHealth::Down);

    store.execute("PRAGMA max_page_count = 100000").await;
    gateway.drain().await;
    until(async || gateway.runtime.health().await.ok).await;
    assert_eq!(gateway.summary("large session").await, (Done, 1, 1));
    assert_eq!(*problems.lock().unwrap(), [ProblemKind::StoreDown, ProblemKind::StoreUp]);
}

#[tokio::test]
async fn a_wait_keeps_its_length_if_the_clock_was_set_back_between_two_starts() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options().with_retry_delay_ms(1000)).await;
    gateway.say("x", "flaky").await;
    until(async || gateway.summary("flaky").await == (Waiting, 1, 0)).await;
    gateway.runtime.close().await;

    let store = place.open();
    store.execute("UPDATE turnkit_lanes SET ready_at = ready_at + 3600000").await;
    let an_hour_ahead = "UPDATE turnkit_items SET ready_at = ready_at + 3600000,
                         created_at = created_at + 3600000, waits_since = waits_since + 3600000";
    store.execute(an_hour_ahead).await;
    Gateway::open(&place, &journal, options()).await.drain().await;
    assert_eq!(journal.read("delivered"), ["flaky"]);
}

#[tokio::test]
async fn an_event_is_no_dead_letter_once_its_send_is_retried_with_success() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, false).await;
    gateway.say("x", "rejected").await;
    gateway.drain().await;
    assert_eq!(gateway.summary("rejected").await, (Failed, 1, 0));

    let store = gateway.runtime.store();
    assert!(store.retry(store.stuck(QueueKind::Outbox, 0, 1).await.unwrap()[0].id).await.unwrap());
    gateway.drain().await;
    assert_eq!(gateway.summary("rejected").await, (Done, 1, 1));
    assert_eq!((gateway.outcome("rejected").await.error, journal.read("ran").len()), (None, 1));
}

#[tokio::test]
async fn a_burst_of_large_events_keeps_its_lanes_order_and_holds_up_no_other() {
    let (place, journal, order) = (TestStore::new().await, Journal::new(), Mutex::new(Vec::new()));
    let gateway = Gateway::open(&place, &journal, options()).await;
    let accept = async |(key, lane, bytes): (&'static str, &str, usize)| {
        let message = Message { sender: "s".repeat(bytes), ..Message::new(lane, key) };
        gateway.inbox.accept(AcceptParams::new(key, lane), &message).await.unwrap();
        order.lock().unwrap().push(key);
    };
    let large = 3 << 20;
    let events =
        [("a", "x", large), ("b", "x", large), ("c", "x", 1), ("d", "x", large), ("other", "y", 1)];
    join_all(events.map(accept)).await;
    assert!(order.lock().unwrap()[..2].contains(&"other"), "{order:?}");
    gateway.drain().await;
    let delivered = journal.read("delivered").into_iter().filter(|text| text != "other");
    assert_eq!(Vec::from_iter(delivered), ["a", "b", "c", "d"]);
}

#[tokio::test]
async fn an_accept_that_is_given_up_lets_none_pass_the_one_before_it() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    let accept = async |key: &str, bytes: usize| {
        let message = Message { sender: "s".repeat(bytes), ..Message::new("x", key) };
        gateway.inbox.accept(AcceptParams::new(key, "x"), &message).await.unwrap()
    };
    let given_up = async { assert_eq!(accept("given up", 1).now_or_never(), None) };
    tokio::join!(biased; accept("a", 3 << 20), accept("b", 3 << 20), given_up, accept("c", 1));
    gateway.drain().await;
    assert_eq!(journal.read("delivered"), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_suspected_lane_runs_while_other_traffic_never_pauses() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options().with_retry_delay_ms(3_600_000)).await;
    gateway.say("x", "flaky").await;
    until(async || gateway.summary("flaky").await == (Waiting, 1, 0)).await;
    let store = gateway.runtime.store();
    store.execute("UPDATE turnkit_items SET ready_at = 0").await;
    store.execute("UPDATE turnkit_lanes SET ready_at = 0, suspect = 1").await;
    for number in 0.. {
        if journal.times("ran", "flaky") == 2 {
            break;
        }
        assert!(number < 2000, "it never ran");
        gateway.say(&number.to_string(), &number.to_string()).await;
    }
}

#[tokio::test]
async fn an_unreadable_session_fails_its_own_event_and_is_no_outage() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.say("x", "first").await;
    gateway.drain().await;
    gateway.runtime.store().execute("UPDATE turnkit_sessions SET entry = '{'").await;
    join_all([gateway.say("x", "damaged"), gateway.say("y", "sound")]).await;
    gateway.drain().await;
    assert_eq!(
        [gateway.summary("damaged").await, gateway.summary("sound").await],
        [(Failed, 5, 0), (Done, 1, 1)]
    );
    assert!(gateway.runtime.health().await.ok);
}

#[tokio::test]
async fn an_inbox_that_was_turned_away_spoils_the_health() {
    let (place, journal) = (TestStore::sqlite(), Journal::new());
    let first = Gateway::open(&place, &journal, options()).await;
    let second = Gateway::runtime(&place.location, &journal, None);
    let core = second.open_inbox_core(&options(), None, Box::new(|_| unreachable!())).unwrap();
    core.ready().await.unwrap_err();
    let health = second.health().await;
    assert_eq!((health.ok, health.store), (false, StoreHealth::Up));
    first.runtime.close().await;
    assert_eq!(first.runtime.health().await, Health::new(false, StoreHealth::Down, Vec::new()));
}

/// Its prepared turn spawns the dispatch, or runs it in place with a copy of the context.
struct Prepares(PluginRuntime);

impl Adapter for Prepares {
    type Raw = bool;

    async fn ingest(&self, _: &bool, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new("m", "hello")))
    }

    async fn resolve_turn(&self, event: Event<'_, bool>) -> HookResult<Turn> {
        let (runtime, spawns) = (self.0.clone(), *event.raw);
        let turn = Turn::prepared(FinalizedMsgContext::new(false), async move |ctx| {
            let ctx = if spawns { ctx } else { Arc::new(FinalizedMsgContext::clone(&ctx)) };
            let dispatch = async move {
                runtime.dispatch_reply_with_buffered_block_dispatcher(ctx, Delivery::noop()).await
            };
            Ok(if spawns { tokio::spawn(dispatch).await? } else { dispatch.await }?)
        });
        Ok(turn.with_route_session_key("session").into())
    }
}

#[tokio::test]
async fn the_agent_of_a_prepared_turn_sees_its_abort_signal_and_its_key() {
    for spawns in [false, true] {
        let seen = Arc::new(Mutex::new(None::<(Option<String>, CancellationToken)>));
        let by_agent = Arc::clone(&seen);
        let agent = move |turn: AgentTurn| {
            *by_agent.lock().unwrap() =
                Some((turn.key().map(str::to_owned), turn.abort_signal().clone()));
            std::future::pending::<HookResult>()
        };
        let runtime = Runtime::builder().store(":memory:").agent(agent).build();
        let inbox =
            runtime.open_inbox("test", Prepares(PluginRuntime::clone(&runtime))).await.unwrap();
        inbox.accept(AcceptParams::new("m", "x"), &spawns).await.unwrap();
        until(async || seen.lock().unwrap().is_some()).await;
        inbox
            .accept(AcceptParams::new("stop", "x").with_interrupt(InterruptMode::Stop), &spawns)
            .await
            .unwrap();
        let (key, signal) = seen.lock().unwrap().take().unwrap();
        tokio::time::timeout(Duration::from_secs(60), signal.cancelled()).await.unwrap();
        assert_eq!(key.as_deref(), Some("m"));
    }
}
