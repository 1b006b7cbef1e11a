//! A simulated process: a plugin, an agent and a sender that do what each message plans.

use std::{
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{
    drafts::{DRAFT_MARK, Drafts},
    plan::{Agent, Kind, Message, Plan, Platform, Replies, pause},
    promises::{FAILURE_REPLY, Promises},
    reminders::PIECE_LIMIT,
};
use crate::{
    Adapter, AgentTurn, Delivery, Event, HookResult, Inbox, InboxSetup, OutboundSender, Reconciled,
    RetryLater, Runtime, RuntimeBuilder, SendError, Turn, TurnInfo, TurnResult, problems::Problems,
    store::simulated::Database, types::*,
};

pub struct World {
    pub plan: Plan,
    pub database: Database,
    pub promises: Arc<Promises>,
    pub random: Mutex<fastrand::Rng>,
    pub drafts: Mutex<Drafts>,
}

impl World {
    pub fn roll(&self, sides: usize) -> usize {
        self.random.lock().unwrap().usize(..sides)
    }
}

#[derive(Clone)]
pub struct Gateway {
    pub id: i64,
    world: Arc<World>,
    /// From then on its hooks do nothing, and never return.
    killed: CancellationToken,
}

impl Gateway {
    pub fn new(world: &Arc<World>, id: i64) -> Self {
        Self { id, world: Arc::clone(world), killed: CancellationToken::new() }
    }

    pub fn kill(&self) {
        self.killed.cancel();
        self.world.database.disconnect(self.id);
    }

    pub fn runtime(&self) -> Runtime {
        let (gateway, World { plan, database, .. }) = (self.clone(), &*self.world);
        let on_problem = move |problem: &Problem| gateway.world.promises.told(gateway.id, problem);
        let store = database.connect(self.id, Problems::new(on_problem.clone()));
        let transcript = plan.keeps_transcripts.then(TranscriptOptions::default);
        let options = RuntimeOptions { transcript, ..RuntimeOptions::default() };
        let runtime = RuntimeBuilder::from(options).on_problem(on_problem).build_on(store);
        let options = SenderOptions::new("chat").with_retry_delay_ms(100).with_max_attempts(4);
        let options = options.with_idempotent(plan.platform == Platform::Idempotent);
        let options = options.with_can_edit(true).with_can_remove(true);
        let options = options.with_chunk(ChunkOptions::new(PIECE_LIMIT));
        runtime.register_sender(&options, self.clone()).unwrap();
        runtime
    }

    pub async fn open_inbox(&self, runtime: &Runtime) -> crate::Result<Inbox<Message>> {
        let plan = &self.world.plan;
        let options = InboxOptions::new("chat")
            .with_concurrency(plan.concurrency)
            .with_max_attempts(3)
            .with_retry_delay_ms(100)
            .with_turn_timeout_ms(3000)
            .with_max_outage_ms(1500)
            .with_max_pending_per_lane(3)
            .with_failure_reply(FAILURE_REPLY);
        let mut setup = InboxSetup::new(options);
        if plan.debounces {
            let by = |message: &Message| Some(format!("{:?}", message.replies));
            setup = setup.with_debounce(DebounceOptions::new(80), by, |mut all| all.swap_remove(0));
        }
        runtime.open_inbox(setup, self.clone()).await
    }

    /// Takes a while, and for ever once the process is dead.
    async fn work(&self, longest_ms: u64) {
        let duration = pause(&mut self.world.random.lock().unwrap(), longest_ms);
        sleep(duration).await;
        self.stop_if_dead().await;
    }

    async fn stop_if_dead(&self) {
        if self.killed.is_cancelled() {
            pending().await
        }
    }

    /// Makes a request for a draft, which may be refused, or fail before or after it has arrived.
    async fn draft_request(&self, what: String, make: impl FnOnce(&mut Drafts)) -> HookResult {
        self.stop_if_dead().await;
        let roll = self.world.roll(20);
        if roll > 1 {
            self.world.promises.step(format!("gateway {} {what}", self.id));
            make(&mut self.world.drafts.lock().unwrap());
        }
        self.work(100).await;
        match roll {
            0 => Err(SendError::new("wait").with_retry_after(Duration::from_millis(400)).into()),
            1 | 2 => Err("timed out".into()),
            _ => Ok(()),
        }
    }

    fn is_streamed(&self, text: &str) -> bool {
        let key = text.split(' ').next();
        let mut all = self.world.plan.messages.iter();
        all.any(|(_, it)| it.replies == Replies::Streamed && Some(&*it.key) == key)
    }

    async fn agent(self, message: Message, turn: AgentTurn) -> HookResult<Vec<String>> {
        self.stop_if_dead().await;
        let run = self.world.promises.agent_starts(self.id, &message);
        self.work(600).await;
        if message.replies == Replies::Streamed {
            for step in 0..2 {
                turn.on_partial_reply(format!("{}{DRAFT_MARK} {run} {step}", message.key));
                self.work(400).await;
            }
        }
        if message.replies == Replies::BlockThenStored {
            turn.on_block_reply(format!("{} 0", message.key)).await;
            self.work(300).await;
        }
        match message.agent {
            Agent::FailsTimes(times) if run <= times => Err("a bug".into()),
            Agent::RetriesLaterTimes(times) if run <= times => Err(RetryLater::new("down").into()),
            Agent::Hangs => pending().await,
            _ => Ok(vec![format!("{} 1", message.key), format!("{} 2", message.key)]),
        }
    }
}

/// A failure reply is the same text for every event, so each delivery adds its key.
fn delivery(gateway: &Gateway, message: &Message) -> Delivery {
    let (gateway, key, replies) = (gateway.clone(), message.key.clone(), message.replies);
    let deliver = move |reply: ReplyPayload, _| {
        let gateway = gateway.clone();
        async move {
            gateway.stop_if_dead().await;
            gateway.world.promises.shown(gateway.id, &reply.text.unwrap(), None);
            gateway.work(100).await;
            Ok(())
        }
    };
    let is_stored = move |reply: &ReplyPayload| match replies {
        Replies::Direct => false,
        Replies::StoredThenDirect => !reply.text.as_ref().unwrap().ends_with(" 2"),
        Replies::Stored | Replies::BlockThenStored | Replies::Streamed => true,
    };
    Delivery::new(deliver)
        .prepare_payload(move |mut reply, _| {
            if reply.text.as_deref() == Some(FAILURE_REPLY) {
                reply.text = Some(format!("{key} {FAILURE_REPLY}"));
            }
            std::future::ready(Ok(reply))
        })
        .with_stream(StreamOptions::default().with_min_interval_ms(100u64))
        .with_durable_fn(move |reply, _| is_stored(reply).then(DurableOptions::default))
}

impl Adapter for Gateway {
    type Raw = Message;

    async fn ingest(&self, raw: &Message, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        self.work(30).await;
        Ok(Some(NormalizedTurnInput::new(&*raw.key, format!("{} asks", raw.key))))
    }

    async fn resolve_turn(&self, Event { raw, .. }: Event<'_, Message>) -> HookResult<Turn> {
        let room = ConversationFacts::new(ConversationKind::Direct, raw.lane.to_string());
        let facts = TurnFacts::new(SenderFacts::default(), room);
        let (gateway, message) = (self.clone(), raw.clone());
        let turn = Turn::new(facts, delivery(self, raw))
            .with_reply_resolver(move |turn| gateway.clone().agent(message.clone(), turn));
        Ok(match raw.kind {
            Kind::DeniedInterrupt => Turn::refused(ChannelTurnAdmission::drop("dm-denied")),
            Kind::Unmentioned => turn
                .with_admission(DropAdmission::new("mention-required").with_record_history(true)),
            Kind::ObservingInterrupt => {
                turn.with_admission(ChannelTurnAdmission::observe_only("quiet"))
            }
            _ => turn,
        })
    }

    async fn on_finalize(&self, _: &TurnResult, raw: &Message, _: &TurnInfo) -> HookResult {
        if raw.finalize_hangs {
            pending::<()>().await;
        }
        self.work(30).await;
        Ok(())
    }
}

impl OutboundSender for Gateway {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        self.stop_if_dead().await;
        let (promises, text, roll) =
            (&self.world.promises, payload.text.unwrap(), self.world.roll(20));
        if info.draft == Some(true) {
            let post = |it: &mut Drafts| it.post(&info.id, &text, self.world.plan.platform);
            self.draft_request(format!("posts {text:?}"), post).await?;
            return Ok(MessageReceipt::new(vec![info.id]));
        }
        promises.send_starts(self.id, &text, &info.id);
        self.world.plan.reminders.iter().for_each(|it| it.check_start(&self.world, &text));
        let is_repeat =
            self.world.plan.platform == Platform::Idempotent && promises.has_arrived(&info.id);
        if roll > 3 && !is_repeat && self.is_streamed(&text) {
            promises.shown_in_place_of_draft(self.id, &text, &info.id, false);
            self.world.drafts.lock().unwrap().sent_anew(&text);
        } else if roll > 3 && !is_repeat {
            promises.shown(self.id, &text, Some(&info.id));
        }
        self.work(100).await;
        let wait = Duration::from_millis(400);
        match roll {
            0 => Err(SendError::new("slow down").with_retry_after(wait).into()),
            1 => {
                promises.account_must_wait(self.id, &info.id, wait);
                Err(SendError::new("slow down")
                    .with_retry_after(wait)
                    .with_scope(SendErrorScope::Account)
                    .into())
            }
            2 if self.world.roll(4) == 0 => Err(SendError::permanent("no such room").into()),
            2 => Err(SendError::new("refused").into()),
            3 | 4 => Err("timed out".into()),
            _ => Ok(MessageReceipt::new(Vec::new())),
        }
    }

    async fn reconcile(&self, info: SendInfo) -> HookResult<Reconciled> {
        self.work(50).await;
        Ok(match self.world.plan.platform {
            _ if self.world.roll(10) == 0 => return Err("timed out".into()),
            Platform::CannotTell => Reconciled::Unknown,
            _ if self.world.promises.has_arrived(&info.id)
                || self.world.drafts.lock().unwrap().has(&info.id) =>
            {
                Reconciled::Sent(MessageReceipt::new(vec![info.id]))
            }
            _ => Reconciled::NotSent,
        })
    }

    async fn edit(&self, id: String, payload: ReplyPayload, info: SendInfo) -> HookResult {
        let text = payload.text.unwrap();
        let edit = |drafts: &mut Drafts| {
            drafts.change(&id, Some(&text));
            if let Some(send) = info.id.strip_suffix("-edit") {
                self.world.promises.shown_in_place_of_draft(self.id, &text, send, true);
            }
        };
        self.draft_request(format!("edits a draft to {text:?}"), edit).await
    }

    async fn remove(&self, id: String, _: SendInfo) -> HookResult {
        self.draft_request("removes a draft".to_owned(), |drafts| drafts.change(&id, None)).await
    }
}
