//! A plugin and its tests, written against turnkit 0.1.0. Never edit this file.
#![allow(deprecated, clippy::all, reason = "it cannot follow later advice")]

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use turnkit::{testing::*, types::*, *};

#[derive(Clone, Serialize, Deserialize)]
pub struct Page {
    pub id: String,
    pub from: String,
    pub room: Option<String>,
    pub text: String,
}

pub fn page(id: &str, from: &str, room: Option<&str>, text: &str) -> Page {
    Page { id: id.into(), from: from.into(), room: room.map(Into::into), text: text.into() }
}

/// The platform: it keeps what it is sent, and refuses the text `busy` once.
#[derive(Clone, Default)]
pub struct Network(Arc<Mutex<Vec<String>>>);

impl Network {
    fn note(&self, line: String) {
        self.0.lock().unwrap().push(line);
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn delivery(&self) -> Delivery {
        let (network, typist) = (self.clone(), self.clone());
        let typing = Typing::new(move || {
            typist.note("typing".into());
            async { Ok(()) }
        });
        Delivery::new(move |reply: ReplyPayload, info: ChannelDeliveryInfo| {
            network.note(format!("{} {}", info.kind, reply.text.unwrap_or_default()));
            async { Ok(ChannelDeliveryResult::default().with_message_ids(["p1".to_owned()])) }
        })
        .with_chunk(ChunkOptions::new(60))
        .with_durable(DurableOptions::default())
        .with_typing(typing.with_stop(|| async { Ok(()) }))
        .prepare_payload(|reply, _| async { Ok(reply) })
        .on_delivered(|_, _, _| {})
        .on_skip(|_, _, _| {})
        .on_error(|error, _| eprintln!("{}", error.code()))
    }
}

impl Adapter for Network {
    type Raw = Page;

    async fn ingest(&self, raw: &Page, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(&raw.id, &raw.text)))
    }

    async fn classify(&self, event: Event<'_, Page>) -> HookResult<ChannelEventClass> {
        Ok(match event.input.raw_text.as_str() {
            "+1" => ChannelEventClass::new(ChannelEventKind::Reaction, false),
            _ => ChannelEventClass::new(ChannelEventKind::Message, true),
        })
    }

    async fn preflight(&self, event: Event<'_, Page>) -> HookResult<PreflightFacts> {
        Ok(match event.raw.from.as_str() {
            "auditor" => ChannelTurnAdmission::observe_only("audit").into(),
            _ => PreflightFacts::default(),
        })
    }

    async fn resolve_turn(&self, event: Event<'_, Page>) -> HookResult<Turn> {
        let Page { from, room, text, .. } = event.raw;
        let sender = SenderFacts::default().with_id(from).with_is_self(from == "bot");
        let facts = match room {
            None => TurnFacts::new(sender, ConversationFacts::new(ConversationKind::Direct, from)),
            Some(room) => {
                let access = AccessFacts::default()
                    .with_group(GroupAccessFacts::allowlist(from != "spammer"))
                    .with_mentions(MentionFacts::required(text.contains("@bot")));
                TurnFacts::new(sender, ConversationFacts::new(ConversationKind::Group, room))
                    .with_access(access)
            }
        };
        Ok(Turn::new(facts, self.delivery()))
    }

    async fn on_admitted(&self, _: &ChannelTurnAdmission, _: Event<'_, Page>) -> HookResult {
        Ok(())
    }

    async fn on_finalize(&self, result: &TurnResult, raw: &Page, _: &TurnInfo) -> HookResult {
        // No wildcard: admissions are a closed set.
        match &result.admission {
            ChannelTurnAdmission::Dispatch(_) => {}
            ChannelTurnAdmission::ObserveOnly(it) => self.note(format!("saw {}", it.reason)),
            ChannelTurnAdmission::Handled(it) => self.note(format!("handled {}", it.reason)),
            ChannelTurnAdmission::Drop(it) => self.note(format!("drop {} {}", raw.id, it.reason)),
        }
        Ok(())
    }
}

impl OutboundSender for Network {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        let text = payload.text.unwrap_or_default();
        if text == "busy" && !self.0.lock().unwrap().iter().any(|line| line == "429") {
            self.note("429".into());
            return Err(SendError::new("429").with_retry_after(Duration::from_millis(1)).into());
        }
        self.note(format!("to {}: {text}", info.target.to));
        Ok(MessageReceipt::new(vec![info.id]))
    }

    async fn reconcile(&self, _: SendInfo) -> HookResult<Reconciled> {
        Ok(Reconciled::NotSent)
    }
}

#[derive(Default)]
pub struct Pager {
    pub network: Network,
    pub inbox: Option<Inbox<Page>>,
}

impl Pager {
    pub async fn receive(&self, page: Page) -> Result<AcceptResult> {
        let inbox = self.inbox.as_ref().unwrap();
        let params = AcceptParams::new(&page.id, page.room.as_ref().unwrap_or(&page.from));
        let accepted = inbox.accept(params, &page).await?;
        inbox.drain().await?;
        Ok(accepted)
    }
}

impl Plugin for Pager {
    fn manifest(&self) -> PluginManifest {
        PluginManifest::new("pager", 1).with_features(["inbox".to_owned(), "outbox".to_owned()])
    }

    async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
        let sender = SenderOptions::new("pager").with_account_id("ops").with_retry_delay_ms(1);
        runtime.register_sender(&sender, self.network.clone())?;
        let options = InboxOptions::new("pager").with_account_id("ops").with_retry_delay_ms(1);
        let merge = |pages: Vec<Page>| {
            let text = pages.iter().map(|page| &*page.text).collect::<Vec<_>>().join(" ");
            Page { text, ..pages[0].clone() }
        };
        let setup = InboxSetup::new(options).with_log(|_| {}).with_debounce(
            DebounceOptions::new(1),
            |page: &Page| (page.from == "chatty").then(|| page.from.clone()),
            merge,
        );
        self.inbox = Some(runtime.open_inbox(setup, self.network.clone()).await?);
        Ok(())
    }

    async fn stop(&mut self) -> HookResult {
        self.inbox.take().unwrap().close(InboxCloseOptions::default()).await;
        Ok(())
    }
}

/// Repeats the room's pending history, then the message.
pub async fn agent(turn: AgentTurn) -> HookResult<String> {
    if turn.text() == "think" {
        turn.on_reply_start().await;
        turn.on_block_reply("hm").await;
    }
    let missed = turn.ctx().inbound_history.iter().flatten();
    Ok(missed.map(|it| format!("{} | ", it.body)).collect::<String>() + turn.text())
}

#[tokio::test]
async fn it_answers_through_the_inbox_and_the_outbox() -> Result<()> {
    let runtime = Runtime::builder().store(":memory:").agent(agent).build();
    let pager: RunningPlugin<Pager> = runtime.start(Pager::default()).await?;
    for (page, expected) in [
        (page("1", "ada", None, "think"), &["typing", "block hm", "to ada: think"][..]),
        (page("2", "ada", None, "busy"), &["429", "to ada: busy"]),
        (page("3", "ada", None, "+1"), &["handled event:reaction"]),
        (page("4", "auditor", None, "hello"), &["saw audit"]),
        (page("5", "spammer", Some("#ops"), "buy"), &["drop 5 sender-denied"]),
        (page("6", "bob", Some("#ops"), "deploy"), &["drop 6 mention-required"]),
        (page("7", "ada", Some("#ops"), "@bot"), &["to #ops: deploy | @bot"]),
    ] {
        assert_eq!(pager.receive(page.clone()).await?, AcceptResult::Accepted);
        assert_eq!(pager.receive(page).await?, AcceptResult::Duplicate);
        assert_eq!(pager.network.take(), expected);
    }
    let outcome = pager.inbox.as_ref().unwrap().outcome("7").await?.unwrap();
    assert_eq!((outcome.state, outcome.delivered), (EventState::Done, 1));
    let session = ReadSessionParams::new("agent:main:pager:ops:group:#ops");
    assert_eq!(runtime.read_session(&session).await?.unwrap().last_to.unwrap(), "#ops");
    pager.stop().await?;
    runtime.close().await;
    let late = runtime.run("pager", &Network::default(), page("8", "ada", None, "hi")).await;
    assert_eq!(*late.unwrap_err().code(), ErrorCode::Closed);
    Ok(())
}

#[tokio::test]
async fn it_brings_its_own_context() -> Result<()> {
    let (agent, replies) = (ScriptedAgent::new().reply("a").reply("b"), RecordingDelivery::new());
    let runtime = test_runtime().agent(agent.agent()).build();
    let route =
        resolve_agent_route(&GatewayConfig::default(), &ResolveAgentRouteParams::new("pager"));
    let mut ctx = runtime.build_context(&BuildContextParams::new(
        "pager",
        "pager:ada",
        SenderFacts::default().with_id("ada"),
        ConversationFacts::new(ConversationKind::Direct, "ada"),
        RouteFacts::new(route.agent_id, route.session_key),
        ReplyPlanFacts::new("ada"),
        MessageFacts::new("one\r\ntwo"),
    ))?;
    finalize_inbound_context(&mut ctx);
    assert_eq!(ctx.body_for_agent.as_deref(), Some("one\ntwo"));

    let options = RunOptions::new("pager")
        .with_abort_signal(CancellationToken::new())
        .with_history_map(HistoryMap::default());
    let turn = || Turn::assembled(ctx.clone(), replies.delivery());
    runtime.run_assembled(options, turn()).await?;
    runtime.dispatch_assembled("pager", turn()).await?;
    assert_eq!(replies.texts(), ["a", "b"]);

    let own = |_| async { Ok(DispatchResult::new(true, ReplyCounts::new(0u64, 0u64, 3u64))) };
    let result = runtime.run_prepared("pager", Turn::prepared(ctx, own)).await?;
    assert_eq!(result.route_session_key.unwrap(), "agent:main:main");
    assert_eq!(result.dispatch_result.unwrap().counts.final_, 3);

    let chatter = TextAdapter::new(group_facts("#ops", "bob", false), Delivery::noop());
    assert!(!runtime.run("pager", &chatter, "hello".into()).await?.dispatched());
    assert_eq!(chunk_text("one two", &ChunkOptions::new(4))?, ["one", "two"]);
    Ok(())
}
