//! A plugin and its tests, written against turnkit 0.2.0. Never edit this file.
#![allow(deprecated, clippy::all, reason = "it cannot follow later advice")]

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::stream;
use serde::{Deserialize, Serialize};
use serde_json::json;
use turnkit::{testing::*, types::*, *};

#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    pub from: String,
    pub room: Option<String>,
    pub text: String,
}

pub fn message(id: &str, from: &str, text: &str) -> Message {
    Message { id: id.into(), from: from.into(), room: None, text: text.into() }
}

/// The platform: it keeps each request, and refuses the text `busy` once.
#[derive(Clone, Default)]
pub struct Network(Arc<Mutex<Vec<String>>>);

impl Network {
    fn note(&self, line: String) {
        self.0.lock().unwrap().push(line);
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl OutboundSender for Network {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        let text = payload.text.unwrap_or_default();
        if text == "busy" && !self.0.lock().unwrap().iter().any(|line| line == "429") {
            self.note("429".into());
            let error = SendError::new("429").with_retry_after(Duration::from_millis(1));
            return Err(error.with_scope(SendErrorScope::Account).into());
        }
        self.note(format!("to {}: {text}", info.target.to));
        Ok(MessageReceipt::new(vec![info.id]))
    }

    async fn edit(&self, id: String, payload: ReplyPayload, _: SendInfo) -> HookResult {
        self.note(format!("edit {id}: {}", payload.text.unwrap_or_default()));
        Ok(())
    }

    async fn remove(&self, id: String, _: SendInfo) -> HookResult {
        self.note(format!("remove {id}"));
        Ok(())
    }
}

/// Answers everybody but `eve`, who must pair first.
struct PairingAdapter(Pairing);

impl Adapter for PairingAdapter {
    type Raw = Message;

    async fn ingest(&self, raw: &Message, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(&raw.id, &raw.text)))
    }

    async fn preflight(&self, event: Event<'_, Message>) -> HookResult<PreflightFacts> {
        let from = &event.raw.from;
        let approved = self.0.read_allow_from_store(&ReadAllowFromParams::new("chat")).await?;
        if from != "eve" || approved.contains(from) {
            return Ok(PreflightFacts::default());
        }
        let request = UpsertPairingRequestParams::new("chat", from).with_aliases(["eve2".into()]);
        self.0.upsert_pairing_request(&request).await?;
        Ok(ChannelTurnAdmission::handled("pairing").into())
    }

    async fn resolve_turn(&self, event: Event<'_, Message>) -> HookResult<Turn> {
        let from = &event.raw.from;
        let conversation =
            ConversationFacts::new(ConversationKind::Direct, from).with_case_sensitive(true);
        let delivery = Delivery::noop()
            .with_chunk(ChunkOptions::new(60).with_caption_limit(20u64))
            .with_durable(DurableOptions::default())
            .with_stream(StreamOptions::new().with_min_interval_ms(0u64));
        Ok(Turn::new(TurnFacts::new(SenderFacts::default().with_id(from), conversation), delivery))
    }
}

#[derive(Default)]
pub struct Chat {
    pub network: Network,
    pub inbox: Option<Inbox<Message>>,
}

impl Chat {
    pub fn inbox(&self) -> &Inbox<Message> {
        self.inbox.as_ref().unwrap()
    }

    pub async fn receive(&self, message: Message) -> Result<AcceptResult> {
        let params = AcceptParams::new(&message.id, &message.from);
        let accepted = self.inbox().accept(params, &message).await?;
        self.inbox().drain().await?;
        Ok(accepted)
    }
}

impl Plugin for Chat {
    fn manifest(&self) -> PluginManifest {
        let features = ["problems", "streaming", "transcript", "send", "retract", "state", "pairing"];
        PluginManifest::new("chat", 2).with_features(features.map(str::to_owned))
    }

    async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
        let sender = SenderOptions::new("chat")
            .with_idempotent(true)
            .with_can_edit(true)
            .with_can_remove(true)
            .with_chunk(ChunkOptions::new(60));
        runtime.register_sender(&sender, self.network.clone())?;
        let options = InboxOptions::new("chat")
            .with_max_attempts(2u64)
            .with_retry_delay_ms(1)
            .with_max_pending_per_lane(10u64)
            .with_failure_reply("sorry");
        self.inbox = Some(runtime.open_inbox(InboxSetup::new(options), PairingAdapter(runtime.pairing())).await?);
        Ok(())
    }

    async fn stop(&mut self) -> HookResult {
        self.inbox.take().unwrap().close(InboxCloseOptions::default()).await;
        Ok(())
    }
}

/// Repeats the questions of the transcript, then the message.
pub async fn agent(turn: AgentTurn) -> HookResult<String> {
    if turn.text() == "broken" {
        return Err("a fault".into());
    }
    turn.remember(&json!([turn.key(), turn.attempt()]))?;
    let entries = turn.read_transcript(&ReadTranscriptOptions::new().with_limit(1u64)).await?;
    let asked = entries.iter().filter(|it| it.role == TranscriptRole::User);
    Ok(asked.map(|it| format!("{} | ", it.text)).collect::<String>() + turn.text())
}

#[tokio::test]
async fn it_holds_a_conversation() -> Result<()> {
    let problems = Network::default();
    let heard = problems.clone();
    let runtime = Runtime::builder()
        .store(":memory:")
        .agent(agent)
        .transcript(TranscriptOptions::new().with_max_turns(10u64))
        .on_problem(move |problem| heard.note(problem.kind.to_string()))
        .build();
    let chat = runtime.start(Chat::default()).await?;
    for (message, expected) in [
        (message("1", "ada", "one"), &["to ada: one"][..]),
        (message("2", "ada", "two"), &["to ada: one | two"]),
        (message("3", "bob", "busy"), &["429", "to bob: busy"]),
        (message("4", "cy", "broken"), &["to cy: sorry"]),
        (message("5", "eve", "hello"), &[]),
    ] {
        assert_eq!(chat.receive(message).await?, AcceptResult::Accepted);
        assert_eq!(chat.network.take(), expected);
    }
    assert_eq!(problems.take(), ["dead-letter"]);
    let health = runtime.health().await;
    assert_eq!((health.store, health.inboxes[0].dead_letters), (StoreHealth::Up, 1));

    let session = "agent:main:chat:direct:ada";
    assert_eq!(chat.inbox().retract("1").await?, Some(EventState::Done));
    let entries = runtime.read_transcript(&ReadTranscriptParams::new(session)).await?;
    assert_eq!((&*entries[0].text, &entries[1].data), ("two", &Some(json!(["2", 1]))));
    runtime.reset_session(&ResetSessionParams::new(session)).await?;
    assert!(runtime.read_transcript(&ReadTranscriptParams::new(session)).await?.is_empty());

    let pairing = runtime.pairing();
    let code = pairing.list_requests(&ListPairingRequestsParams::new("chat")).await?.remove(0).code;
    assert!(pairing.build_pairing_reply(&PairingReplyParams::new("chat", "id", &code)).contains(&code));
    assert_eq!(pairing.approve(&ApprovePairingParams::new("chat", code)).await?.unwrap(), "eve");
    chat.receive(message("6", "eve", "hello")).await?;
    assert_eq!(chat.network.take(), ["to eve: hello"]);
    let revoked = pairing.remove_allow_from_store_entry(&RemoveAllowFromParams::new("chat", "eve2")).await?;
    assert!(revoked.changed && revoked.allow_from.is_empty());

    let alert = |key: &str| SendParams::new("chat", SendTarget::new("ada"), "Tea").with_key(key);
    assert_eq!(runtime.send(&alert("now")).await?, SendResult::Accepted);
    runtime.send(&alert("later").with_at(7_000_000_000_000u64)).await?;
    assert!(runtime.cancel_send(&CancelSendParams::new("chat", "later")).await?);
    chat.inbox().drain().await?;
    assert_eq!(chat.network.take(), ["to ada: Tea"]);

    let state = runtime.open_state(&OpenStateParams::new("chat"))?;
    state.set("a", "one").await?;
    state.set_with("b", &2, &SetStateOptions::new().with_ttl_ms(3_600_000u64)).await?;
    state.delete("a").await?;
    assert_eq!((state.get::<String>("a").await?, state.get("b").await?), (None, Some(2)));
    chat.stop().await?;
    runtime.close().await;
    Ok(())
}

#[tokio::test]
async fn it_streams() -> Result<()> {
    let platform = EditablePlatform::new();
    let agent = |turn: AgentTurn| async move {
        if turn.text() == "outage" {
            return Err(RetryLater::new("down").with_after(Duration::from_secs(1)).into());
        }
        turn.on_partial_reply("He");
        Ok(Replies::stream(stream::iter(["Hel", "lo"].map(Ok::<_, BoxError>))))
    };
    let runtime = test_runtime().agent(agent).build();
    let adapter = TextAdapter::new(group_facts("#ops", "ada", true), platform.delivery());
    runtime.run("chat", &adapter, "hi".into()).await?;
    assert!(runtime.run("chat", &adapter, "outage".into()).await.is_err());
    assert_eq!(platform.visible(), ["Hello"]);
    assert!(platform.requests()[0].starts_with("post 1: He"));
    Ok(())
}
