//! Plays a scenario for streaming through the Rust SDK.

use std::{
    collections::HashMap,
    future::{pending, ready},
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    time::{Duration, Instant},
};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::sleep;
use turnkit::{
    Adapter, AgentTurn, BoxError, CancellationToken, Delivery, Event, HookResult, Inbox,
    OutboundSender, Replies, RetryLater, RunOptions, Runtime, SendError, Turn, TurnInfo,
    testing::EditablePlatform, types::*,
};

fn parse<T: DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap_or_else(|error| panic!("{value}: {error}"))
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(Duration::from_millis(5)).await;
    }
}

#[derive(Clone, Default)]
struct Play {
    scenario: Arc<Value>,
    platform: EditablePlatform,
    seen: Arc<Mutex<Seen>>,
    inbox: Arc<OnceLock<Inbox<String>>>,
    aborter: CancellationToken,
}

#[derive(Default)]
struct Seen {
    draft_flags: Vec<bool>,
    delivered: Vec<String>,
    errors: Vec<String>,
    was_early: bool,
    draft_after_block: bool,
    calls: HashMap<&'static str, usize>,
    not_before: Option<Instant>,
    has_block: bool,
    is_waiting: bool,
}

pub async fn play(scenario: Value) -> Value {
    Play { scenario: Arc::new(scenario), ..Play::default() }.run().await
}

impl Play {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    /// The scenario's entry for this call, of which the last repeats.
    fn next(&self, list: &'static str) -> Value {
        let call = *self.seen().calls.entry(list).and_modify(|it| *it += 1).or_default();
        let script = self.scenario[list].as_array();
        script.map_or("ok".into(), |script| script[call.min(script.len() - 1)].clone())
    }

    async fn request<T>(
        &self,
        kind: &'static str,
        draft: Option<bool>,
        make: impl Future<Output = HookResult<T>>,
    ) -> HookResult<T> {
        let (action, is_draft) = (self.next(kind), draft == Some(true));
        {
            let seen = &mut *self.seen();
            seen.draft_flags.push(is_draft);
            seen.was_early |= seen.not_before.is_some_and(|at| Instant::now() < at);
            seen.draft_after_block |= seen.has_block && kind == "post" && is_draft;
            if let Some(ms) = action["retryAfterMs"].as_u64() {
                seen.not_before = Some(Instant::now() + Duration::from_millis(ms - 20));
                let refusal = SendError::new("slow down");
                return Err(refusal.with_retry_after(Duration::from_millis(ms)).into());
            }
        }
        match action.as_str() {
            Some("throws") => Err("a bug".into()),
            Some("arrivesAndThrows") => make.await.and(Err("a bug".into())),
            Some("hangs") => pending().await,
            Some("stops") => {
                self.stop().await;
                sleep(Duration::from_millis(300)).await;
                make.await
            }
            Some("slow") => tokio::join!(make, sleep(Duration::from_millis(200))).0,
            _ => make.await,
        }
    }

    /// Gives what the step streams.
    async fn step(self, step: Value, turn: AgentTurn) -> HookResult<Vec<String>> {
        let (name, value) = step.as_object().unwrap().iter().next().unwrap();
        let later = |ms| RetryLater::new("down").with_after(Duration::from_millis(ms)).into();
        match (name.as_str(), value.as_str().unwrap_or("")) {
            ("partial", text) => turn.on_partial_reply(text),
            ("block", text) => turn.on_block_reply(text).await,
            ("delta", text) => return Ok(vec![text.to_owned()]),
            ("sees", _) => until(|| json!(self.platform.visible()) == *value).await,
            ("calls", _) => until(|| self.seen().draft_flags.len() >= parse(value)).await,
            ("sleep", _) => sleep(Duration::from_millis(parse(value))).await,
            ("throw", "bug") => return Err("a bug".into()),
            ("throw", "retryLater") => return Err(later(10)),
            ("throw", _) => return Err(later(600_000)),
            ("abort", _) => tokio::join!(self.stop(), pending()).1,
            _ => {}
        }
        Ok(Vec::new())
    }

    async fn agent(self, turn: AgentTurn) -> HookResult<Replies> {
        let steps: Vec<Value> = parse(&self.next("attempts"));
        if let Some(text) = steps[0]["endless"].as_str() {
            return Ok(Replies::stream(stream::repeat(text.to_owned()).map(Ok::<_, BoxError>)));
        }
        let last = steps.last().unwrap().get("final").cloned();
        let is_stream = steps.iter().any(|step| step.get("delta").is_some());
        let deltas = stream::iter(steps).then(move |step| self.clone().step(step, turn.clone()));
        if is_stream {
            let deltas = deltas.map_ok(|it| stream::iter(it).map(Ok::<_, BoxError>));
            return Ok(Replies::stream(deltas.try_flatten()));
        }
        deltas.try_collect::<Vec<_>>().await?;
        let payload = |it: Value| it.as_str().map_or_else(|| parse(&it), ReplyPayload::from);
        Ok(last.map(payload).into())
    }

    async fn stop(&self) {
        let Some(inbox) = self.inbox.get() else { return self.aborter.cancel() };
        if self.scenario["retracts"] == true {
            inbox.retract("m1").await.unwrap();
            return;
        }
        let params = AcceptParams::new("stop", "ada").with_interrupt(InterruptMode::Stop);
        inbox.accept(params, &"stop".to_owned()).await.unwrap();
    }

    /// A direct delivery does what the sender does, under an id that is never repeated.
    fn as_send(&self, info: ChannelDeliveryInfo) -> (Self, SendInfo) {
        let id = self.seen().draft_flags.len().to_string();
        self.seen().has_block |= info.kind == ReplyKind::Block;
        let mut send = SendInfo::new(id, "default", info.target.unwrap());
        send.draft = info.draft;
        (self.clone(), send)
    }

    fn delivery(&self) -> Delivery {
        let [poster, editor, remover, observer, told] = [(); 5].map(|()| self.clone());
        let scenario = &*self.scenario;
        let suffix = scenario["draftSuffix"].as_str().unwrap_or("").to_owned();
        let mut delivery = Delivery::new(move |reply, info| {
            let (play, info) = poster.as_send(info);
            async move {
                let ids = play.send(reply, info).await?.platform_message_ids;
                Ok(ChannelDeliveryResult::default().with_message_ids(ids))
            }
        })
        .with_dispatcher_options(parse(&json!({ "responsePrefix": scenario["prefix"] })))
        .prepare_payload(move |mut reply, info| {
            reply.text.as_mut().unwrap().push_str(if info.draft.is_some() { &suffix } else { "" });
            ready(Ok(reply))
        })
        .on_delivered(move |reply, _, result| {
            let (text, ids) = (reply.text.as_ref().unwrap(), result.message_ids.as_ref().unwrap());
            observer.seen().delivered.push(format!("{text} as {}", ids.join(",")));
        })
        .on_error(move |error, info| {
            let what = if info.draft.is_some() { "draft" } else { "reply" };
            told.seen().errors.push(format!("{what}: {error}"));
        });
        if let Some(options) = parse(&scenario["stream"]) {
            delivery = delivery.with_stream(options);
        }
        if let Some(options) = parse(&scenario["chunk"]) {
            delivery = delivery.with_chunk(options);
        }
        if scenario["durable"] == true {
            return delivery.with_durable(DurableOptions::default());
        }
        if scenario["lacks"] != "edit" {
            delivery = delivery.with_edit(move |id, reply, info| {
                let (play, info) = editor.as_send(info);
                async move { play.edit(id, reply, info).await }
            });
        }
        if scenario["lacks"] != "remove" {
            delivery = delivery.with_remove(move |id, info| {
                let (play, info) = remover.as_send(info);
                async move { play.remove(id, info).await }
            });
        }
        delivery
    }

    async fn run(self) -> Value {
        let (scenario, [agent, host]) = (&*self.scenario, [(); 2].map(|()| self.clone()));
        let channel = scenario["channel"].as_str().unwrap();
        let runtime = Runtime::builder()
            .store(scenario["store"].as_str().unwrap())
            .agent(move |turn| agent.clone().agent(turn))
            .on_problem(move |it| host.seen().is_waiting |= it.kind == ProblemKind::RetryLater)
            .build();
        if scenario["durable"] == true {
            let options = EditablePlatform::sender_options(channel).with_retry_delay_ms(5);
            let options = options.with_can_edit(scenario["lacks"] != "edit");
            let options = options.with_can_remove(scenario["lacks"] != "remove");
            runtime.register_sender(&options, self.clone()).unwrap();
        }
        let (mut state, mut error) = (None, None);
        if scenario["hasInbox"] == true {
            let mut options = json!({ "channel": channel, "retryDelayMs": 5 });
            options.as_object_mut().unwrap().extend(
                parse::<Option<serde_json::Map<_, _>>>(&scenario["inbox"]).unwrap_or_default(),
            );
            let opened = runtime.open_inbox(parse::<InboxOptions>(&options), self.clone()).await;
            let inbox = self.inbox.get_or_init(|| opened.unwrap());
            inbox.accept(AcceptParams::new("m1", "ada"), &"m1".to_owned()).await.unwrap();
            if scenario["stopsLater"] == true {
                until(|| self.seen().is_waiting).await;
                self.stop().await;
            }
            inbox.drain().await.unwrap();
            state = inbox.outcome("m1").await.unwrap().map(|it| it.state);
        } else {
            let options = RunOptions::new(channel).with_abort_signal(self.aborter.clone());
            error = runtime.run(options, &self, "m1".into()).await.err().map(|it| it.to_string());
        }
        if scenario["leavesToOutbox"] == true {
            until(|| json!(self.platform.visible()) == scenario["expect"]["visible"]).await;
        }
        let (visible, requests) = (self.platform.visible(), self.platform.requests());
        runtime.close().await;
        let seen = self.seen();
        json!({
            "visible": visible, "requests": requests, "state": state, "error": error,
            "draftFlags": seen.draft_flags, "delivered": seen.delivered, "errors": seen.errors,
            "wasEarly": seen.was_early, "draftAfterBlock": seen.draft_after_block,
        })
    }
}

impl Adapter for Play {
    type Raw = String;

    async fn ingest(&self, raw: &String, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(&**raw, &**raw)))
    }

    async fn resolve_turn(&self, _: Event<'_, String>) -> HookResult<Turn> {
        let room = ConversationFacts::new(ConversationKind::Direct, "ada");
        let admission = self.scenario.get("admission").map(parse);
        let turn = Turn::new(TurnFacts::new(SenderFacts::default(), room), self.delivery());
        Ok(turn.with_admission(admission.unwrap_or_else(ChannelTurnAdmission::dispatch)))
    }
}

impl OutboundSender for Play {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        self.request("post", info.draft, self.platform.send(payload, info)).await
    }

    async fn edit(&self, id: String, payload: ReplyPayload, info: SendInfo) -> HookResult {
        self.request("edit", info.draft, self.platform.edit(id, payload, info)).await
    }

    async fn remove(&self, id: String, info: SendInfo) -> HookResult {
        self.request("remove", info.draft, self.platform.remove(id, info)).await
    }
}
