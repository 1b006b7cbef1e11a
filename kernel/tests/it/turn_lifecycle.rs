//! What only a Rust plugin can do to a turn: panic, drop it, or run it on a paused clock.

use std::{
    future::{Ready, pending, ready},
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{sleep, timeout};
use turnkit::{
    Adapter, AgentTurn, Delivery, Event, HookResult, Runtime, Turn, TurnInfo, TurnResult, Typing,
    types::*,
};

#[derive(Clone, Default)]
struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    fn note(&self, call: impl Into<String>) {
        self.0.lock().unwrap().push(call.into());
    }

    fn hook(&self, call: impl Into<String>) -> Ready<HookResult> {
        self.note(call);
        ready(Ok(()))
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Its platform takes a second for each reply. It has no store, so the paused clock drives everything.
impl Adapter for Calls {
    type Raw = &'static str;

    async fn ingest(&self, text: &&str, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new("m1", *text)))
    }

    async fn resolve_turn(&self, event: Event<'_, Self::Raw>) -> HookResult<Turn> {
        let [deliver, start, stop] = [(); 3].map(|()| self.clone());
        let start_takes = event.raw.strip_prefix("start takes ").map(|it| it.parse().unwrap());
        let typing = Typing::new(move || {
            let start = start.clone();
            async move {
                if let Some(seconds) = start_takes {
                    sleep(Duration::from_secs(seconds)).await;
                }
                start.hook("start").await
            }
        });
        let mut typing = typing.with_stop(move || stop.hook("stop"));
        if *event.raw == "tools, 10 s of typing" {
            typing = typing.with_options(TypingOptions::default().with_max_duration_ms(10_000));
        }
        let delivery = Delivery::new(move |reply, _| {
            deliver.note(reply.text.unwrap());
            async {
                sleep(Duration::from_secs(1)).await;
                Ok(())
            }
        });
        let conversation = ConversationFacts::new(ConversationKind::Direct, "ada");
        let mut facts = TurnFacts::new(SenderFacts::default(), conversation);
        if *event.raw == "bad extra" {
            facts.extra = serde_json::json!({ "MediaPaths": 1 }).as_object().cloned();
        }
        Ok(Turn::new(facts, delivery.with_typing(typing))
            .with_history(HistoryOptions::default().with_limit(0))
            .with_record_inbound_session(|_, _| ready(Ok(()))))
    }

    async fn on_finalize(&self, _: &TurnResult, _: &&str, _: &TurnInfo) -> HookResult {
        self.hook("finalize").await
    }
}

async fn agent(turn: AgentTurn) -> HookResult<&'static str> {
    turn.on_reply_start().await;
    match turn.text() {
        "panic" => panic!("a secret"),
        "hang" => pending().await,
        text if text.starts_with("start takes") => {}
        text if text.starts_with("tools") => {
            for _ in 0..17 {
                sleep(Duration::from_secs(4)).await;
                turn.on_tool_result("NO_REPLY").await;
            }
            sleep(Duration::from_secs(600)).await;
        }
        seconds => sleep(Duration::from_secs(seconds.parse()?)).await,
    }
    Ok("NO_REPLY")
}

fn runtime() -> Runtime {
    Runtime::builder().store(":memory:").agent(agent).build()
}

#[tokio::test(start_paused = true)]
async fn typing_is_kept_alive_and_never_called_after_finalize() {
    let calls = Calls::default();
    runtime().run("irc", &calls, "7").await.unwrap();
    sleep(Duration::from_secs(60)).await;
    assert_eq!(calls.take(), ["start", "start", "start", "stop", "finalize"]);
}

#[tokio::test(start_paused = true)]
async fn typing_stops_once_after_a_minute_while_the_agent_goes_on() {
    let calls = Calls::default();
    runtime().run("irc", &calls, "600").await.unwrap();
    assert_eq!(calls.take()[19..], ["start", "stop", "finalize"]);
}

#[tokio::test(start_paused = true)]
async fn typing_lasts_a_minute_past_the_agents_last_reply_unless_its_duration_is_set() {
    // A start every 3 seconds, until 68 + 60 seconds or until 10.
    for (text, starts) in [("tools", 43), ("tools, 10 s of typing", 4)] {
        let calls = Calls::default();
        runtime().run("irc", &calls, text).await.unwrap();
        assert_eq!(calls.take()[starts - 1..], ["start", "stop", "finalize"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_that_lands_after_the_turn_is_stopped_again() {
    let calls = Calls::default();
    runtime().run("irc", &calls, "start takes 5").await.unwrap();
    assert_eq!(calls.take(), ["stop", "finalize"]);
    sleep(Duration::from_secs(60)).await;
    assert_eq!(calls.take(), ["start", "stop"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_an_error_that_quotes_nothing_and_spares_other_turns() {
    let (runtime, panicking, other) = (runtime(), Calls::default(), Calls::default());
    let (failed, answered) =
        tokio::join!(runtime.run("irc", &panicking, "panic"), runtime.run("irc", &other, "4"));
    let error = failed.unwrap_err();
    assert_eq!((error.code(), &*error.to_string()), (&ErrorCode::HookPanicked, "`agent` panicked"));
    assert_eq!(panicking.take(), ["start", "stop", "finalize"]);
    assert!(answered.unwrap().dispatched());
    assert_eq!(other.take(), ["start", "start", "stop", "finalize"]);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_turn_leaves_no_typing_behind() {
    let calls = Calls::default();
    timeout(Duration::from_secs(1), runtime().run("irc", &calls, "hang")).await.unwrap_err();
    sleep(Duration::from_secs(60)).await;
    assert_eq!(calls.take(), ["start", "stop"]);
}

#[tokio::test(start_paused = true)]
async fn a_hooks_error_comes_back_as_it_was() {
    let error = runtime().run("irc", &Calls::default(), "no number").await.unwrap_err();
    assert_eq!(error.code(), &ErrorCode::HookFailed);
    assert!(error.downcast_ref::<std::num::ParseIntError>().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_fast_agent_waits_for_a_slow_platform() {
    let (said, delivered) = (Calls::default(), Calls::default());
    let agent_said = said.clone();
    let runtime = Runtime::builder().agent(move |turn| {
        let said = agent_said.clone();
        async move {
            for n in 0..40 {
                turn.on_block_reply(n.to_string()).await;
                said.note("block");
            }
            Ok(())
        }
    });
    let runtime = runtime.store(":memory:").build();
    let (result, ahead) = tokio::join!(runtime.run("irc", &delivered, ""), async {
        sleep(Duration::from_millis(500)).await;
        said.take().len()
    });
    assert_eq!(ahead, 17, "one reply at the platform and 16 in the buffer");
    assert_eq!(result.unwrap().dispatch_result.unwrap().counts.block, 40);
    assert_eq!(delivered.take()[..40], (0..40).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_prepared_turn_can_dispatch_through_the_runtime() {
    let runtime = Runtime::builder().store(":memory:").agent(|_| async { Ok("hi") }).build();
    let (calls, inner) = (Calls::default(), runtime.clone());
    let delivered = calls.clone();
    let delivery = Delivery::new(move |reply, _| delivered.hook(reply.text.unwrap()));
    let turn =
        Turn::prepared(FinalizedMsgContext::new(false).with_session_key("s"), |ctx| async move {
            Ok(inner.dispatch_reply_with_buffered_block_dispatcher(ctx, delivery).await?)
        });
    assert!(runtime.run_prepared("irc", turn).await.unwrap().dispatch_result.unwrap().queued_final);
    assert_eq!(calls.take(), ["hi"]);
}

#[tokio::test]
async fn a_turn_whose_context_cannot_be_assembled_is_finalized() {
    let runtime = Runtime::builder().store(":memory:").agent(|_| async { Ok("hi") }).build();
    let calls = Calls::default();
    let error = runtime.run("irc", &calls, "bad extra").await.unwrap_err();
    assert!(error.to_string().starts_with("extra"), "{error}");
    assert_eq!(calls.take(), ["finalize"]);
}

#[tokio::test(start_paused = true)]
async fn a_hand_made_context_has_the_limits_of_facts() {
    let ctx = FinalizedMsgContext::new(false).with_body("x".repeat(4 * 1024 * 1024 + 1));
    let turn = Turn::assembled(ctx, Delivery::new(|_, _| ready(Ok(()))))
        .with_route_session_key("k")
        .with_record_inbound_session(|_, _| ready(Ok(())));
    let error = runtime().run_assembled("irc", turn).await.unwrap_err();
    assert_eq!(error.code(), &ErrorCode::LimitExceeded);
    assert!(error.to_string().starts_with("ctx.Body: "));
}
