//! Drafts and failure replies that go through `deliver`, with no outbox to take them over.

use std::time::Duration;

use super::*;
use crate::{
    AgentTurn, Delivery, HookResult, OutboundSender, RetryLater, Runtime, SendError,
    testing::{EditablePlatform, TextAdapter, direct_facts},
};

#[tokio::test]
async fn a_turn_that_fails_while_its_drafts_id_is_being_stored_removes_the_draft() {
    let (place, platform) = (TestStore::new().await, EditablePlatform::new());
    let watched = platform.clone();
    let agent = move |turn: AgentTurn| {
        let platform = watched.clone();
        async move {
            turn.on_partial_reply("Hel");
            // Without a sleep, it fails before the store has had time to answer.
            while platform.visible().is_empty() {
                tokio::task::yield_now().await;
            }
            HookResult::<()>::Err("no model".into())
        }
    };
    let runtime = Runtime::builder().store(&place.location).agent(agent).build();
    let adapter = TextAdapter::new(direct_facts("ada"), platform.delivery());
    let inbox = runtime.open_inbox(options().with_max_attempts(1), adapter).await.unwrap();
    inbox.accept(AcceptParams::new("m", "ada"), &"hello".to_owned()).await.unwrap();
    inbox.drain().await.unwrap();
    assert_eq!(platform.requests(), ["post 1: Hel", "remove 1"]);
}

#[tokio::test]
async fn an_interrupt_that_meets_the_outage_too_removes_the_draft_before_its_own() {
    let (place, platform) = (TestStore::new().await, EditablePlatform::new());
    let watched = platform.clone();
    let agent = move |turn: AgentTurn| {
        let platform = watched.clone();
        async move {
            turn.on_partial_reply(turn.text());
            while !platform.visible().iter().any(|text| text == turn.text()) {
                tokio::task::yield_now().await;
            }
            HookResult::<()>::Err(
                RetryLater::new("down").with_after(Duration::from_secs(600)).into(),
            )
        }
    };
    let runtime = Runtime::builder().store(&place.location).agent(agent).build();
    let adapter = TextAdapter::new(direct_facts("ada"), platform.delivery());
    let inbox = runtime.open_inbox(options(), adapter).await.unwrap();
    for (text, interrupts) in [("one", false), ("two", true)] {
        let params = AcceptParams::new(text, "ada").with_interrupt(interrupts);
        inbox.accept(params, &text.to_owned()).await.unwrap();
        until(async || inbox.outcome(text).await.unwrap().unwrap().error.is_some()).await;
    }
    assert_eq!(platform.requests(), ["post 1: one", "remove 1", "post 2: two"]);
}

struct RateLimited;

impl RateLimited {
    fn refusal<T>() -> HookResult<T> {
        Err(SendError::new("429").with_retry_after(Duration::from_secs(30)).into())
    }
}

impl OutboundSender for RateLimited {
    async fn send(&self, _: ReplyPayload, _: SendInfo) -> HookResult<MessageReceipt> {
        Self::refusal()
    }
}

#[tokio::test]
async fn a_failure_reply_that_must_wait_too_long_is_reported_unless_it_is_stored() {
    let errors_of = async |durable: Option<DurableOptions>| {
        let (errors, mut told) = tokio::sync::mpsc::unbounded_channel();
        let delivery = Delivery::new(|_, _| async { RateLimited::refusal::<()>() })
            .with_durable_fn(move |_, _| durable.clone())
            .on_error(move |error, _| errors.send(error.to_string()).unwrap());
        let agent = async |_| HookResult::<()>::Err("no model".into());
        let runtime = Runtime::builder().store(":memory:").agent(agent).build();
        runtime.register_sender(&SenderOptions::new("test"), RateLimited).unwrap();
        let options = options().with_max_attempts(1).with_failure_reply("sorry");
        let adapter = TextAdapter::new(direct_facts("ada"), delivery);
        let inbox = runtime.open_inbox(options, adapter).await.unwrap();
        inbox.accept(AcceptParams::new("m", "ada"), &"hello".to_owned()).await.unwrap();
        until(async || inbox.outcome("m").await.unwrap().unwrap().state == Failed).await;
        told.try_recv().ok()
    };
    let (direct, stored) =
        tokio::join!(errors_of(None), errors_of(Some(DurableOptions::default())));
    assert_eq!(direct.unwrap(), "the failure reply was not delivered in time");
    assert_eq!(stored, None);
}
