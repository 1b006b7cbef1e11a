//! The process that gets killed: an ordinary plugin, slowed down so that kills land everywhere.

use std::{
    collections::HashMap,
    io::{stdin, stdout},
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{sync::oneshot, time::sleep};
use turnkit::{
    Adapter, AgentTurn, Delivery, Event, HookResult, Inbox, OutboundSender, Reconciled, Runtime,
    SendError, Turn, TurnInfo, types::*,
};

use crate::{
    Options, Sabotage,
    reminders::PIECE_LIMIT,
    wire::{self, DRAFT_MARK, Message, REPLIES, ToGateway, ToPlatform},
};

pub const CHANNEL: &str = "crash";

#[derive(Clone)]
struct Plugin {
    options: Arc<Options>,
    requests: Arc<Mutex<HashMap<u64, oneshot::Sender<bool>>>>,
}

pub async fn run(options: Options, store: String) -> HookResult {
    let transcript = TranscriptOptions::default().with_max_turns(u64::MAX);
    let runtime = Runtime::builder().store(store).transcript(transcript).agent(agent).build();
    let plugin = Plugin { options: Arc::new(options), requests: Arc::default() };
    let streams = plugin.options.stream;
    let sender = SenderOptions::new(CHANNEL).with_retry_delay_ms(200).with_idempotent(streams);
    let sender = sender.with_chunk(ChunkOptions::new(PIECE_LIMIT));
    runtime
        .register_sender(&sender.with_can_edit(streams).with_can_remove(streams), plugin.clone())?;
    let inbox = loop {
        let options = InboxOptions::new(CHANNEL).with_retry_delay_ms(200);
        match runtime.open_inbox(options, plugin.clone()).await {
            Err(error) if *error.code() == ErrorCode::StoreFailed => pause(100).await,
            opened => break opened?,
        }
    };
    let listen = move || {
        for message in wire::read(stdin()) {
            match message {
                ToGateway::Event(event) => {
                    drop(tokio::spawn(plugin.clone().accept(inbox.clone(), event)))
                }
                ToGateway::Answer { request, is_posted } => {
                    let waiting = plugin.requests.lock().unwrap().remove(&request);
                    waiting.map(|waiting| waiting.send(is_posted));
                }
            }
        }
    };
    Ok(tokio::task::spawn_blocking(listen).await?)
}

async fn pause(up_to_ms: u64) {
    sleep(Duration::from_millis(fastrand::u64(..=up_to_ms))).await;
}

async fn agent(turn: AgentTurn) -> HookResult<Vec<String>> {
    for step in 0..2 {
        turn.on_partial_reply(format!("{} {step}{DRAFT_MARK}", turn.text()));
        pause(10).await;
    }
    Ok(answer(turn.text()))
}

pub fn answer(question: &str) -> Vec<String> {
    (0..REPLIES).map(|part| format!("{question}/{part}")).collect()
}

impl Plugin {
    async fn accept(self, inbox: Inbox<Message>, event: Message) -> HookResult {
        let mut key = event.key();
        match self.options.sabotage {
            Some(Sabotage::EarlyAck) => {
                wire::write(stdout(), &ToPlatform::Ack(event))?;
                // Long enough that kills land in it on a slow machine too.
                pause(500).await;
            }
            Some(Sabotage::FreshKeys) => key = fastrand::u64(..).to_string(),
            _ => {}
        }
        let params = AcceptParams::new(key, event.lane.to_string());
        while !inbox.accept(params.clone(), &event).await.is_ok_and(|it| it != AcceptResult::Full) {
            pause(100).await;
        }
        Ok(wire::write(stdout(), &ToPlatform::Ack(event))?)
    }

    async fn ask(&self, question: impl FnOnce(u64) -> ToPlatform) -> HookResult<bool> {
        let (request, (reply, answer)) = (fastrand::u64(..), oneshot::channel());
        self.requests.lock().unwrap().insert(request, reply);
        pause(5).await;
        wire::write(stdout(), &question(request))?;
        pause(5).await;
        Ok(answer.await?)
    }

    async fn request(&self, question: impl FnOnce(u64) -> ToPlatform) -> HookResult {
        if self.ask(question).await? {
            return Ok(());
        }
        Err(SendError::new("rate limited").with_retry_after(Duration::from_millis(10)).into())
    }
}

impl Adapter for Plugin {
    type Raw = Message;

    async fn ingest(&self, raw: &Message, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(raw.key(), raw.key())))
    }

    async fn resolve_turn(&self, event: Event<'_, Message>) -> HookResult<Turn> {
        let room = ConversationFacts::new(ConversationKind::Direct, event.raw.lane.to_string());
        let delivery = Delivery::noop().with_durable(DurableOptions::default());
        let delivery = delivery.with_stream(StreamOptions::default().with_min_interval_ms(1u64));
        Ok(Turn::new(TurnFacts::new(SenderFacts::default(), room), delivery))
    }
}

impl OutboundSender for Plugin {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        let (id, lane, text) = (info.id, info.target.to.parse()?, payload.text.unwrap_or_default());
        let receipt = MessageReceipt::new(vec![id.clone()]);
        self.request(|request| ToPlatform::Send { request, id, lane, text }).await.map(|()| receipt)
    }

    async fn edit(&self, id: String, payload: ReplyPayload, _: SendInfo) -> HookResult {
        self.request(|request| ToPlatform::Change { request, id, text: payload.text }).await
    }

    async fn remove(&self, id: String, _: SendInfo) -> HookResult {
        self.request(|request| ToPlatform::Change { request, id, text: None }).await
    }

    async fn reconcile(&self, info: SendInfo) -> HookResult<Reconciled> {
        if self.options.sabotage == Some(Sabotage::BlindResend) {
            return Ok(Reconciled::NotSent);
        }
        if self.options.no_reconcile || self.options.stream {
            return Ok(Reconciled::Unknown);
        }
        let is_posted = self.ask(|request| ToPlatform::Find { request, id: info.id }).await?;
        Ok(if is_posted {
            Reconciled::Sent(MessageReceipt::new(Vec::new()))
        } else {
            Reconciled::NotSent
        })
    }
}
