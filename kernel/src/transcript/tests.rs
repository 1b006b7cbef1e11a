//! What the scenarios cannot see: the store's own tables and files, and turns outside an inbox that end badly.

use std::{future::pending, time::Duration};

use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::{
    AgentTurn, CancellationToken, Delivery, HookResult, OutboundSender, RunOptions, Runtime,
    SendError, Turn, admin::Admin, store::tests::TestStore, types::*,
};

struct Refuses;

impl OutboundSender for Refuses {
    async fn send(&self, _: ReplyPayload, _: SendInfo) -> HookResult<MessageReceipt> {
        Err(SendError::permanent("no such room").into())
    }
}

fn runtime(place: &TestStore, options: TranscriptOptions) -> Runtime {
    let agent = async |turn: AgentTurn| {
        turn.remember(&json!({ "about": turn.text() }))?;
        match turn.text() {
            text if text.ends_with("fails") => Err("no model".into()),
            text if text.ends_with("hangs") => pending().await,
            text => Ok(format!("re: {text}")),
        }
    };
    Runtime::builder().store(&*place.location).transcript(options).agent(agent).build()
}

fn turn(text: &str, delivery: Delivery) -> Turn<crate::Assembled> {
    let mut ctx =
        FinalizedMsgContext::new(false).with_session_key("s").with_body(text).with_to("room");
    ctx.inbound_history = Some(vec![HistoryEntry::new("bo", format!("before {text}"))]);
    Turn::assembled(ctx, delivery)
}

fn quiet() -> Delivery {
    Delivery::new(async |_, _| Ok(()))
}

async fn say(runtime: &Runtime, text: &str) {
    runtime.run_assembled("irc", turn(text, quiet())).await.unwrap();
}

async fn read(runtime: &Runtime) -> Vec<TranscriptEntry> {
    runtime.read_transcript(&ReadTranscriptParams::new("s")).await.unwrap()
}

async fn texts(runtime: &Runtime) -> Vec<String> {
    read(runtime).await.into_iter().map(|entry| entry.text).collect()
}

async fn until(condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(Duration::from_secs(60), wait).await.expect("it never happened");
}

#[tokio::test]
async fn a_reset_erases_the_text_and_renews_the_session() {
    let place = TestStore::new().await;
    let runtime = runtime(&place, TranscriptOptions::default());
    say(&runtime, "a secret").await;
    let session =
        async || runtime.read_session(&ReadSessionParams::new("s")).await.unwrap().unwrap();
    let before = session().await;
    let abort = CancellationToken::new();
    let options = RunOptions::new("irc").with_abort_signal(abort.clone());
    let reset = async {
        until(async || place.holds("secret that hangs").await).await;
        runtime.reset_session(&ResetSessionParams::new("s")).await.unwrap();
        assert!(!place.holds("secret").await);
        abort.cancel();
    };
    let (aborted, ()) =
        tokio::join!(runtime.run_assembled(options, turn("a secret that hangs", quiet())), reset);
    assert!(aborted.is_err());
    assert_eq!(runtime.store().count("SELECT count(*) FROM turnkit_turns").await, 0);
    let after = session().await;
    assert!(after.session_id.is_some() && after.session_id != before.session_id);
    assert_eq!(after.origin, before.origin);
}

#[tokio::test]
async fn expiry_erases_the_text_with_no_inbox_open() {
    let place = TestStore::new().await;
    let runtime = runtime(&place, TranscriptOptions::default().with_retention_ms(50u64));
    say(&runtime, "a secret").await;
    until(async || !place.holds("secret").await).await;
}

#[tokio::test]
async fn pruning_and_trimming_leave_no_rows() {
    let place = TestStore::new().await;
    let runtime = runtime(&place, TranscriptOptions::default().with_max_turns(1u64));
    say(&runtime, "trimmed").await;
    say(&runtime, "pruned").await;
    assert!(place.holds("before pruned").await && !place.tables_hold("trimmed").await);
    let admin = Admin::open(Some(place.location.clone())).await.unwrap();
    assert_eq!(
        admin.prune_sessions(None, Duration::from_secs(3600), |_| {}).await.unwrap().changed,
        0
    );
    assert_eq!(texts(&runtime).await, ["pruned", "re: pruned"]);
    assert_eq!(admin.prune_sessions(None, Duration::ZERO, |_| {}).await.unwrap().changed, 1);
    assert!(!place.holds("pruned").await);
}

#[tokio::test]
async fn a_failed_turn_leaves_no_row_and_a_dropped_one_is_aborted() {
    let place = TestStore::new().await;
    let runtime = runtime(&place, TranscriptOptions::default());
    runtime.run_assembled("irc", turn("it fails", quiet())).await.unwrap_err();
    let banned = Delivery::new(async |_, _| -> HookResult { Err("banned".into()) });
    runtime.run_assembled("irc", turn("undelivered", banned)).await.unwrap();
    assert!(!place.tables_hold("it fails").await && !place.tables_hold("undelivered").await);
    tokio::select! {
        _ = runtime.run_assembled("irc", turn("it hangs", quiet())) => unreachable!(),
        () = until(async || place.holds("it hangs").await) => {}
    }
    until(async || read(&runtime).await.iter().map(|it| it.aborted).eq([Some(true)])).await;
}

#[tokio::test]
async fn outside_an_inbox_too_a_stored_answer_stays_though_it_is_never_sent() {
    let place = TestStore::new().await;
    let runtime = runtime(&place, TranscriptOptions::default());
    runtime.register_sender(&SenderOptions::new("irc"), Refuses).unwrap();
    runtime
        .run_assembled("irc", turn("hi", quiet().with_durable(DurableOptions::default())))
        .await
        .unwrap();
    assert_eq!(texts(&runtime).await, ["hi", "re: hi"]);
}

#[tokio::test]
async fn an_unprompted_message_is_one_turn_however_often_it_is_written() {
    let place = TestStore::new().await;
    let runtime = runtime(&place, TranscriptOptions::default());
    let write = runtime.transcripts().unprompted(7, " S", &"Stand-up in 5".into()).unwrap();
    for write in [write.clone(), write] {
        runtime.store().write_turn(write).await.unwrap();
    }
    let [entry] = &read(&runtime).await[..] else { panic!() };
    assert_eq!((&*entry.text, entry.unprompted), ("Stand-up in 5", Some(true)));
}

#[tokio::test]
async fn an_option_of_zero_fails_the_turn() {
    let place = TestStore::sqlite();
    let runtime = runtime(&place, TranscriptOptions::default().with_max_turns(0u64));
    let error = runtime.run_assembled("irc", turn("hi", quiet())).await.unwrap_err();
    assert_eq!(error.to_string(), "transcript.maxTurns: must be at least 1");
}

#[test]
fn an_endless_answer_is_cut_at_the_limit_of_a_text() {
    let (notes, block) = (super::AnswerNotes::default(), "é".repeat(700_001).into());
    (0..5).for_each(|_| notes.add(&block));
    let limit = crate::limits::MAX_TEXT_BYTES;
    assert!((limit - 1..=limit).contains(&notes.entry().unwrap().text.len()));
}
