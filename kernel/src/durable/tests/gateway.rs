//! A plugin, an agent and a platform that do what a message's text tells them to.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use crate::{
    Adapter, AgentTurn, Delivery, Event, HookResult, Inbox, InboxSetup, OutboundSender, Reconciled,
    Runtime, RuntimeBuilder, SendError, Turn, TurnInfo, TurnResult, store::tests::TestStore,
    types::*,
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    pub room: String,
    pub sender: String,
    pub timestamp: Option<i64>,
}

impl Message {
    pub fn new(room: &str, text: &str) -> Self {
        Self { text: text.into(), room: room.into(), sender: "ann".into(), timestamp: None }
    }
}

/// All that the outside world saw. It outlives a gateway.
#[derive(Clone)]
pub struct Journal {
    lines: Arc<Mutex<Vec<(&'static str, String)>>>,
    gate: Arc<Semaphore>,
}

impl Journal {
    pub fn new() -> Self {
        Self { lines: Arc::default(), gate: Arc::new(Semaphore::new(0)) }
    }

    /// Returns how often the line has now been written.
    fn write(&self, kind: &'static str, text: &str) -> usize {
        self.lines.lock().unwrap().push((kind, text.into()));
        self.times(kind, text)
    }

    pub fn read(&self, kind: &str) -> Vec<String> {
        let lines = self.lines.lock().unwrap();
        lines.iter().filter(|line| line.0 == kind).map(|line| line.1.clone()).collect()
    }

    pub fn times(&self, kind: &str, text: &str) -> usize {
        self.read(kind).iter().filter(|line| *line == text).count()
    }

    pub async fn wait_for(&self, kind: &str, text: &str, times: usize) {
        until(async || self.times(kind, text) >= times).await;
    }

    /// Lets everything that is held, now or later, go on.
    pub fn release(&self) {
        self.gate.close();
    }

    async fn hold(&self) {
        let _ = self.gate.acquire().await;
    }

    async fn agent(self, turn: AgentTurn) -> HookResult<Vec<String>> {
        let text = turn.text();
        let run = self.write("ran", text);
        if text.contains("stream") {
            turn.on_block_reply("streamed").await;
        }
        if text.contains("hold") || (text.contains("slow") && run < 3) {
            self.hold().await;
        }
        match text {
            "empty" => Ok(Vec::new()),
            "panic" => panic!("a bug in the agent"),
            _ if text.contains("fail") || (text.contains("flaky") && run < 3) => {
                Err("no model".into())
            }
            _ => Ok(text.split('|').map(str::to_owned).collect()),
        }
    }
}

impl Adapter for Journal {
    type Raw = Message;

    async fn ingest(
        &self,
        raw: &Message,
        info: &TurnInfo,
    ) -> HookResult<Option<NormalizedTurnInput>> {
        let mut input = NormalizedTurnInput::new(info.key.clone().unwrap_or_default(), &*raw.text);
        input.timestamp = raw.timestamp.map(Into::into);
        Ok(Some(input))
    }

    async fn preflight(&self, event: Event<'_, Message>) -> HookResult<PreflightFacts> {
        if event.raw.text.contains("held early") {
            self.write("preflight", &event.raw.text);
            self.hold().await;
        }
        let is_dropped = event.raw.sender == "mallory"
            || (event.raw.text.contains("dedupe") && event.info.attempt > 1);
        Ok(if is_dropped { ChannelTurnAdmission::drop("no").into() } else { Default::default() })
    }

    async fn resolve_turn(&self, event: Event<'_, Message>) -> HookResult<Turn> {
        let room =
            event.raw.room.repeat(if event.raw.text == "large session" { 100_000 } else { 1 });
        let conversation = ConversationFacts::new(ConversationKind::Direct, room);
        let facts =
            TurnFacts::new(SenderFacts::default().with_id(&*event.raw.sender), conversation);
        let journal = self.clone();
        if event.raw.text == "prepared" {
            let turn = Turn::prepared(FinalizedMsgContext::new(false), async move |_| {
                journal.write("ran", "prepared");
                Err("the dispatch broke".into())
            });
            return Ok(turn.with_facts(facts).into());
        }
        let delivery = Delivery::new(move |reply, _| {
            let (journal, text) = (journal.clone(), reply.text.unwrap_or_default());
            async move {
                if text == "undeliverable" {
                    return Err("banned from the room".into());
                }
                if text == "direct, stuck" {
                    journal.write("tried", &text);
                    journal.hold().await;
                }
                if text == "direct, refused" && journal.write("tried", &text) == 1 {
                    return Err("banned from the room".into());
                }
                journal.write("delivered", &text);
                journal.write("out", &text);
                Ok(())
            }
        });
        let is_durable = |reply: &ReplyPayload| {
            !reply.text.as_ref().is_some_and(|text| text.starts_with("direct"))
        };
        let delivery = delivery
            .with_durable_fn(move |reply, _| is_durable(reply).then(DurableOptions::default));
        let turn = Turn::new(facts, delivery);
        let unmentioned = DropAdmission::new("mention-required").with_record_history(true);
        Ok(if event.raw.text.contains("unmentioned") {
            turn.with_admission(unmentioned)
        } else {
            turn
        })
    }

    async fn on_finalize(&self, _: &TurnResult, raw: &Message, _: &TurnInfo) -> HookResult {
        self.write("finalized", &raw.text);
        if raw.text.contains("linger") {
            self.hold().await;
        }
        Ok(())
    }
}

struct Platform {
    journal: Journal,
    reconciles: bool,
}

impl OutboundSender for Platform {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        let (journal, text) = (&self.journal, payload.text.unwrap_or_default());
        let is_first = journal.write("tried", &text) == 1;
        journal.write("id", &info.id);
        match &*text {
            "limited" if is_first => {
                let wait = Duration::from_millis(300);
                return Err(SendError::new("slow down").with_retry_after(wait).into());
            }
            "rejected" if is_first => return Err(SendError::permanent("no such room").into()),
            "down" => return Err(SendError::new("connection refused").into()),
            "lost" if is_first => return Err("timed out".into()),
            "stuck early" if is_first => journal.hold().await,
            _ => {}
        }
        journal.write("sent", &text);
        journal.write("out", &text);
        journal.write("arrived", &info.id);
        journal.write("target", &format!("{} {}", info.account_id, info.target.to));
        match &*text {
            "unconfirmed" if is_first => return Err("timed out".into()),
            "stuck late" => journal.hold().await,
            _ => {}
        }
        Ok(MessageReceipt::new(vec![format!("id of {text}")]))
    }

    async fn reconcile(&self, info: SendInfo) -> HookResult<Reconciled> {
        Ok(match self.journal.times("arrived", &info.id) {
            _ if !self.reconciles => Reconciled::Unknown,
            0 => Reconciled::NotSent,
            _ => Reconciled::Sent(MessageReceipt::new(vec!["found".to_owned()])),
        })
    }
}

pub struct Gateway {
    pub runtime: Runtime,
    pub inbox: Inbox<Message>,
}

pub fn options() -> InboxOptions {
    InboxOptions::new("test").with_retry_delay_ms(5)
}

impl Gateway {
    pub fn builder(location: &str, journal: &Journal) -> RuntimeBuilder {
        let agent = journal.clone();
        Runtime::builder().store(location).agent(move |turn| agent.clone().agent(turn))
    }

    pub fn runtime(location: &str, journal: &Journal, reconciles: Option<bool>) -> Runtime {
        let runtime = Self::builder(location, journal).build();
        if let Some(reconciles) = reconciles {
            let options = SenderOptions::new("test").with_retry_delay_ms(5).with_max_attempts(3);
            runtime
                .register_sender(&options, Platform { journal: journal.clone(), reconciles })
                .unwrap();
        }
        runtime
    }

    /// A gateway with no sender, which therefore delivers directly.
    pub async fn open(
        place: &TestStore,
        journal: &Journal,
        setup: impl Into<InboxSetup<Message>>,
    ) -> Self {
        Self::on(Self::runtime(&place.location, journal, None), journal, setup).await
    }

    pub async fn with_sender(place: &TestStore, journal: &Journal, reconciles: bool) -> Self {
        Self::on(Self::runtime(&place.location, journal, Some(reconciles)), journal, options())
            .await
    }

    pub async fn on(
        runtime: Runtime,
        journal: &Journal,
        setup: impl Into<InboxSetup<Message>>,
    ) -> Self {
        Self { inbox: runtime.open_inbox(setup, journal.clone()).await.unwrap(), runtime }
    }

    /// Accepts a message whose key is its text.
    pub async fn say(&self, room: &str, text: &str) -> AcceptResult {
        self.accept(Message::new(room, text), false).await
    }

    pub async fn accept(&self, message: Message, interrupt: impl Into<Interrupt>) -> AcceptResult {
        let params = AcceptParams::new(&*message.text, &*message.room).with_interrupt(interrupt);
        self.inbox.accept(params, &message).await.unwrap()
    }

    pub async fn drain(&self) {
        tokio::time::timeout(WAIT_LIMIT, self.inbox.drain())
            .await
            .expect("it never drained")
            .unwrap();
    }

    pub async fn outcome(&self, key: &str) -> EventOutcome {
        self.inbox.outcome(key).await.unwrap().expect(key)
    }

    /// An event's state, attempts and delivered replies.
    pub async fn summary(&self, key: &str) -> (EventState, u64, u64) {
        let outcome = self.outcome(key).await;
        (outcome.state, outcome.attempts, outcome.delivered)
    }

    /// As the store sees it, the process dies: its lease ends, and it writes nothing more.
    pub async fn crash(self) {
        self.runtime.store().close().await;
        self.runtime.close().await;
    }
}

const WAIT_LIMIT: Duration = Duration::from_secs(60);

pub async fn until(condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(WAIT_LIMIT, wait).await.expect("it never happened");
}
