//! Retractions from another process, and what they leave in the store.

use super::*;
use crate::{InboxSetup, admin::Admin};

async fn retract(place: &TestStore, key: &str) -> Option<EventState> {
    let admin = Admin::open(Some(place.location.clone())).await.unwrap();
    let found = admin.retract("test", None, key).await.unwrap();
    admin.close().await;
    found
}

/// Its key is not its text, since a key stays known.
async fn say(gateway: &Gateway, key: &str, room: &str, text: &str) {
    let accepted =
        gateway.inbox.accept(AcceptParams::new(key, room), &Message::new(room, text)).await;
    assert_eq!(accepted.unwrap(), Accepted);
}

async fn with_transcripts(
    place: &TestStore,
    journal: &Journal,
    setup: impl Into<InboxSetup<Message>>,
) -> Gateway {
    let runtime =
        Gateway::builder(&place.location, journal).transcript(TranscriptOptions::default());
    Gateway::on(runtime.build(), journal, setup).await
}

#[tokio::test]
async fn the_text_is_gone_whatever_state_its_event_was_in() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = with_transcripts(&place, &journal, options().with_max_attempts(1u64)).await;
    let cases = [
        ("answered", Done),
        ("unmentioned", Done),
        ("fail", Failed),
        ("hold", Running),
        ("queued", Waiting),
    ];
    for (key, _) in cases {
        say(&gateway, key, "a", &format!("secret {key}")).await;
    }
    journal.wait_for("ran", "secret hold", 1).await;
    for (key, state) in cases.into_iter().rev() {
        assert!(place.holds(&format!("secret {key}")).await, "{key}");
        assert_eq!(retract(&place, key).await, Some(state));
        assert!(!place.holds(&format!("secret {key}")).await, "{key}");
    }
    gateway.drain().await;
    assert!(!place.holds("secret").await);
    assert_eq!(
        gateway.outcome("hold").await.admission,
        Some(ChannelTurnAdmission::handled("retracted"))
    );
}

#[tokio::test]
async fn a_turn_that_has_yet_to_hear_of_its_retraction_can_neither_answer_nor_keep_history() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::with_sender(&place, &journal, true).await;
    for (key, text) in [("1", "hold"), ("2", "direct, hold")] {
        say(&gateway, key, key, text).await;
        journal.wait_for("ran", text, 1).await;
    }
    say(&gateway, "3", "3", "unmentioned, held early").await;
    journal.wait_for("preflight", "unmentioned, held early", 1).await;
    for key in ["1", "2", "3"] {
        assert_eq!(retract(&place, key).await, Some(Running));
    }
    journal.release();
    gateway.drain().await;
    assert_eq!(journal.read("out"), [""; 0]);
    assert!(!place.holds("held early").await);
}

#[tokio::test]
async fn a_forgotten_burst_is_found_by_any_of_its_keys() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let merge = |all: Vec<Message>| {
        Message::new("a", &Vec::from_iter(all.into_iter().map(|it| it.text)).join(" "))
    };
    let setup = InboxSetup::new(options().with_retention_ms(1u64)).with_debounce(
        DebounceOptions::new(0u64),
        |it: &Message| Some(it.sender.clone()),
        merge,
    );
    let gateway = with_transcripts(&place, &journal, setup).await;
    say(&gateway, "first", "a", "hold").await;
    journal.wait_for("ran", "hold", 1).await;
    say(&gateway, "1", "a", "one").await;
    say(&gateway, "2", "a", "secret").await;
    journal.release();
    let store = gateway.runtime.store();
    let count = async |sql| store.count(sql).await;
    until(async || count("SELECT count(*) FROM turnkit_items").await == 0).await;
    assert!(place.holds("one secret").await);
    assert_eq!(retract(&place, "2").await, None);
    assert!(!place.holds("secret").await);

    // Only the key of the turn that is left is still needed.
    store.execute("UPDATE turnkit_former_keys SET check_at = 0").await;
    until(async || count("SELECT count(*) FROM turnkit_former_keys WHERE check_at = 0").await == 0)
        .await;
    assert_eq!(count("SELECT count(*) FROM turnkit_former_keys").await, 1);
}

#[tokio::test]
async fn a_retraction_outlasts_a_crash() {
    let (place, journal) = (TestStore::new().await, Journal::new());
    let gateway = Gateway::open(&place, &journal, options()).await;
    say(&gateway, "1", "a", "stream, hold").await;
    journal.wait_for("delivered", "streamed", 1).await;
    gateway.crash().await;
    assert!(matches!(retract(&place, "1").await, Some(Running | Waiting)));
    let gateway = Gateway::open(&place, &journal, options()).await;
    gateway.drain().await;
    let outcome = gateway.outcome("1").await;
    assert_eq!(
        (outcome.state, outcome.admission),
        (Done, Some(ChannelTurnAdmission::handled("retracted")))
    );
    assert_eq!(journal.times("ran", "stream, hold"), 1);
}
