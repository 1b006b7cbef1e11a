use std::time::Duration;

use futures_util::future::join_all;

use super::*;
use crate::{
    admin::{Admin, Progress, RecordState},
    store::queue::QueueKind,
};

async fn admin(place: &TestStore) -> Admin {
    Admin::open(Some(place.location.clone())).await.unwrap()
}

#[tokio::test]
async fn a_store_that_does_not_exist_is_not_created() {
    let place = TestStore::new().await;
    let error = Admin::open(Some(place.location.clone())).await.err().unwrap();
    assert!(error.to_string().starts_with("there is no store at "), "{error}");
    assert!(!place.open().exists().await.unwrap());
}

#[tokio::test]
async fn status_and_why_account_for_every_message() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let runtime = Gateway::runtime(&place.location, &journal, Some(false));
    let gateway = Gateway::on(runtime, &journal, options().with_max_pending(3)).await;
    join_all(["empty", "fail", "ok|lost"].map(|text| gateway.say(text, text))).await;
    gateway.drain().await;
    join_all(["hold", "b", "c", "refused"].map(|text| gateway.say("x", text))).await;
    journal.wait_for("ran", "hold", 1).await;

    let admin = admin(&place).await;
    let status = admin.status().await.unwrap();
    let counts = status.queues.iter().map(|it| {
        [
            it.workers,
            it.waiting,
            it.running,
            it.done,
            it.failed,
            it.interrupted,
            it.empty,
            it.refused,
        ]
    });
    assert_eq!(Vec::from_iter(counts), [[1, 2, 1, 2, 1, 0, 1, 1], [1, 0, 0, 1, 0, 1, 0, 0]]);
    assert_eq!((status.format_version, status.sessions), (2, 4));

    assert_eq!(admin.why("refused").await.unwrap().refusals.len(), 1);
    let sends = admin.why("ok|lost").await.unwrap().events.remove(0).sends;
    assert_eq!([sends[0].state, sends[1].state], [RecordState::Done, RecordState::Unknown]);
    assert_eq!(sends[0].receipt.as_ref().unwrap().platform_message_ids, ["id of ok"]);
    assert_eq!(sends[1].error.as_deref(), Some("timed out"));
    assert_eq!(admin.why(&sends[1].key).await.unwrap().events[0].record.key, "ok|lost");
}

#[tokio::test]
async fn a_running_gateway_picks_up_what_the_operator_retries() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let runtime = Gateway::runtime(&place.location, &journal, Some(false));
    let gateway = Gateway::on(runtime, &journal, options().with_max_attempts(2)).await;
    join_all(["flaky", "rejected", "fail", "lost"].map(|text| gateway.say("x", text))).await;
    gateway.drain().await;

    let admin = admin(&place).await;
    let dead = admin.dead_letters(0, 10).await.unwrap();
    assert_eq!(Vec::from_iter(dead.iter().map(|it| &*it.key)), ["flaky", "rejected", "fail"]);
    assert_eq!(admin.dead_letters(dead[0].id, 1).await.unwrap()[0].id, dead[1].id);
    let unknown = admin.stuck_sends(0, 10).await.unwrap().remove(1);
    assert_eq!(unknown.event_key.as_deref(), Some("lost"));

    assert!(admin.body(dead[2].id).await.unwrap().unwrap().contains(r#""text":"fail""#));
    assert!(admin.discard(dead[2].id).await.unwrap());
    assert!(!admin.retry(dead[2].id).await.unwrap());
    assert_eq!(admin.body(dead[2].id).await.unwrap(), None);
    assert_eq!(gateway.say("x", "fail").await, Duplicate);

    for id in [dead[0].id, dead[1].id, unknown.id] {
        assert!(admin.retry(id).await.unwrap());
        gateway.drain().await;
    }
    assert_eq!(journal.read("sent"), ["flaky", "rejected", "lost"]);
    assert_eq!(journal.times("ran", "rejected"), 1);
    for key in ["flaky", "rejected", "lost"] {
        let outcome = gateway.outcome(key).await;
        assert_eq!((outcome.state, outcome.delivered), (Done, 1), "{key}");
    }
    assert!(admin.dead_letters(0, 10).await.unwrap().is_empty());
    assert!(admin.stuck_sends(0, 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn sessions_are_imported_listed_and_pruned_in_pages() {
    let place = TestStore::new().await;
    let admin = Admin::open_or_create(Some(place.location.clone())).await.unwrap();
    let entries = (0..1200).map(|n| (format!("s{n:04}"), serde_json::json!({ "n": n })));
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &serde_json::Map::from_iter(entries)).unwrap();

    let mut seen = Vec::new();
    let imported = admin.import_sessions(None, file.path(), |at| seen.push(at.seen)).await.unwrap();
    assert_eq!((imported.changed, seen), (1200, vec![1000, 1200]));
    assert_eq!(admin.sessions(None, Some("s1198"), 10).await.unwrap()[0].entry["n"], 1199);

    let age =
        "UPDATE turnkit_sessions SET recorded_at = recorded_at - 7200000 WHERE key <> 's0007'";
    place.open().execute(age).await;
    let pruned = admin.prune_sessions(None, Duration::from_secs(3600), drop).await.unwrap();
    assert_eq!(pruned, Progress { total: 1200, seen: 1200, changed: 1199 });
    assert_eq!(admin.session(None, " S0007").await.unwrap().unwrap()["n"], 7);
    assert_eq!(admin.session_sets().await.unwrap()[0].sessions, 1);
}

/// Retries every dead letter and waits for the outcome.
async fn retry_all(place: &TestStore, gateway: &Gateway, kind: QueueKind) {
    for record in place.open().stuck(kind, 0, 100).await.unwrap() {
        assert!(gateway.runtime.store().retry(record.id).await.unwrap());
    }
    gateway.drain().await;
}

#[tokio::test]
async fn a_turn_that_failed_while_it_was_being_interrupted_runs_when_retried() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options().with_turn_timeout_ms(300)).await;
    gateway.say("x", "hold, linger").await;
    journal.wait_for("finalized", "hold, linger", 1).await;
    gateway.accept(Message::new("x", "/stop"), InterruptMode::Stop).await;
    until(async || gateway.outcome("/stop").await.admission.is_some()).await;
    journal.release();
    gateway.drain().await;
    assert_eq!(gateway.summary("hold, linger").await, (Failed, 1, 0));

    retry_all(&place, &gateway, QueueKind::Inbox).await;
    assert_eq!(journal.read("delivered"), ["hold, linger"]);
}

#[tokio::test]
async fn a_retried_send_that_arrives_clears_its_events_error() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, false).await;
    gateway.say("x", "lost").await;
    gateway.drain().await;
    retry_all(&place, &gateway, QueueKind::Outbox).await;
    let outcome = gateway.outcome("lost").await;
    assert_eq!((outcome.delivered, outcome.error), (1, None));
}

#[tokio::test]
async fn an_answer_in_parts_that_ran_through_never_runs_its_agent_again() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, false).await;
    gateway.say("x", "rejected|direct, refused").await;
    gateway.drain().await;
    assert_eq!(gateway.summary("rejected|direct, refused").await, (Failed, 1, 0));
    retry_all(&place, &gateway, QueueKind::Inbox).await;
    assert_eq!((journal.read("ran").len(), journal.read("out")), (1, vec!["rejected".to_owned()]));
}
