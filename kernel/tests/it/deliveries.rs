//! The time limits around `deliver`, on a paused clock.

use std::{
    future::ready,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{Instant, sleep};
use turnkit::{Adapter, Delivery, Event, HookResult, Runtime, SendError, Turn, TurnInfo, types::*};

/// It has no store, so the paused clock drives everything.
struct Channel(Delivery);

impl Adapter for Channel {
    /// A message's id and text.
    type Raw = (&'static str, &'static str);

    async fn ingest(
        &self,
        raw: &Self::Raw,
        _: &TurnInfo,
    ) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(raw.0, raw.1)))
    }

    async fn resolve_turn(&self, _: Event<'_, Self::Raw>) -> HookResult<Turn> {
        let conversation = ConversationFacts::new(ConversationKind::Direct, "ada");
        Ok(Turn::new(TurnFacts::new(SenderFacts::default(), conversation), self.0.clone())
            .with_history(HistoryOptions::default().with_limit(0))
            .with_record_inbound_session(|_, _| ready(Ok(()))))
    }
}

fn runtime() -> Runtime {
    Runtime::builder().store(":memory:").agent(|_| ready(Ok("pong"))).build()
}

/// A platform that takes `seconds` to say that the reply has the id 7.
fn answering_after(seconds: u64) -> Channel {
    Channel(Delivery::new(move |_, _| async move {
        sleep(Duration::from_secs(seconds)).await;
        Ok(ChannelDeliveryResult::default().with_message_ids(vec!["7".to_owned()]))
    }))
}

async fn is_echo(runtime: &Runtime, id: &'static str) -> bool {
    let result = runtime.run("irc", &Channel(Delivery::noop()), (id, "pong")).await.unwrap();
    result.admission.reason() == Some("outbound-echo")
}

#[tokio::test(start_paused = true)]
async fn a_refused_piece_is_tried_for_a_minute() {
    let (began, tries) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
    let noted = Arc::clone(&tries);
    let channel = Channel(Delivery::new(move |_, _| {
        noted.lock().unwrap().push(began.elapsed().as_secs());
        let refusal = SendError::new("slow down").with_retry_after(Duration::from_secs(19));
        ready(HookResult::<()>::Err(refusal.into()))
    }));
    let result = runtime().run("irc", &channel, ("1", "ping")).await.unwrap();
    assert_eq!(*tries.lock().unwrap(), [0, 19, 38, 57]);
    assert_eq!(result.dispatch_result.unwrap().failed_counts.unwrap().final_, 1);
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_known_for_a_minute() {
    let runtime = runtime();
    runtime.run("irc", &answering_after(0), ("1", "ping")).await.unwrap();
    sleep(Duration::from_secs(59)).await;
    assert!(is_echo(&runtime, "7").await);
    sleep(Duration::from_secs(1)).await;
    assert!(!is_echo(&runtime, "7").await);
}

#[tokio::test(start_paused = true)]
async fn an_echo_that_overtakes_its_id_waits_two_seconds_for_it() {
    for (seconds, id, expected) in [(1, "7", (true, 1)), (1, "8", (false, 1)), (9, "7", (false, 2))]
    {
        let (runtime, channel, began) = (runtime(), answering_after(seconds), Instant::now());
        let echo = async {
            sleep(Duration::from_millis(10)).await;
            (is_echo(&runtime, id).await, began.elapsed().as_secs())
        };
        assert_eq!(tokio::join!(runtime.run("irc", &channel, ("1", "ping")), echo).1, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_replies_of_a_channels_own_dispatch_are_known_too() {
    let runtime = runtime();
    let ctx = FinalizedMsgContext::new(false).with_originating_channel("irc").with_to("ada");
    runtime.dispatch_reply_with_buffered_block_dispatcher(ctx, answering_after(0).0).await.unwrap();
    assert!(is_echo(&runtime, "7").await);
}
