//! Plays a scenario for the inbox through the Rust SDK.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
    time::{Duration, UNIX_EPOCH},
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::sleep;
use turnkit::{
    Adapter, AgentTurn, CancellationToken, Delivery, Event, HookResult, Inbox, InboxSetup,
    OutboundSender, Reconciled, RetryLater, Runtime, RuntimeBuilder, SendError, Turn, TurnInfo,
    TurnResult, types::*,
};

use super::contains;

fn parse<T: DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap_or_else(|error| panic!("{value}: {error}"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn now_ms() -> i64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

fn options<T: DeserializeOwned>(given: &Value) -> T {
    let mut all = json!({ "channel": "chat", "retryDelayMs": 5 });
    all.as_object_mut().unwrap().extend(given.as_object().cloned().unwrap_or_default());
    parse(&all)
}

#[derive(Clone)]
struct Play {
    scenario: Arc<Value>,
    seen: Arc<Mutex<Value>>,
    ids: Arc<Mutex<HashSet<String>>>,
    calls: Arc<Mutex<HashMap<String, usize>>>,
    released: CancellationToken,
}

pub async fn play(scenario: Value) -> Value {
    let seen = json!({
        "ran": [], "delivered": [], "tried": [], "sent": [], "finalized": [], "problems": [],
        "infos": [], "early": [], "dueAt": {},
        "steps": [], "outcomes": {}, "read": [],
    });
    let (scenario, seen) = (Arc::new(scenario), Arc::new(Mutex::new(seen)));
    let (ids, calls, released) = Default::default();
    Play { scenario, seen, ids, calls, released }.run().await
}

impl Play {
    fn note(&self, list: &str, item: impl Serialize) {
        self.seen.lock().unwrap()[list].as_array_mut().unwrap().push(json!(item));
    }

    async fn act(&self, key: &str, hook: &str) -> HookResult {
        let Some(script) = self.scenario["events"][key][hook].as_array() else { return Ok(()) };
        let call = *self
            .calls
            .lock()
            .unwrap()
            .entry(format!("{key} {hook}"))
            .and_modify(|it| *it += 1)
            .or_default();
        let action = &script[call.min(script.len() - 1)];
        let (outage, wait) = (RetryLater::new("the model is down"), |name: &str| {
            action[name].as_u64().map(Duration::from_millis)
        });
        match (action.as_str(), wait("retryLater"), wait("retryAfterMs")) {
            (Some("answers"), ..) => {}
            (Some("hold"), ..) => self.released.cancelled().await,
            (Some("throws"), ..) => return Err("a bug".into()),
            (Some("retryLater"), ..) => return Err(outage.into()),
            (Some("retryLaterAsCause"), ..) => {
                return Err(anyhow::Error::new(outage).context("the model is down").into());
            }
            (_, Some(wait), _) => return Err(outage.with_after(wait).into()),
            (_, _, wait) => {
                let scope = action.get("scope").map_or(SendErrorScope::Conversation, parse);
                return Err(SendError::new("refused")
                    .with_retry_after(wait.unwrap())
                    .with_scope(scope)
                    .into());
            }
        }
        Ok(())
    }

    async fn agent(self, turn: AgentTurn) -> HookResult<String> {
        let key = turn.key().unwrap();
        let earlier = turn.read_transcript(&Default::default()).await?;
        self.note("read", Vec::from_iter(earlier.into_iter().map(|it| it.text)).join(" "));
        turn.remember(&json!({ "attempt": turn.attempt() }))?;
        self.note("ran", format!("{key} {}", turn.attempt()));
        if self.scenario["events"][key]["tool"] == true {
            turn.on_tool_result("tool").await;
        }
        if self.scenario["events"][key]["block"] == true {
            turn.on_block_reply("block").await;
        }
        self.act(key, "agent").await.map(|()| turn.text().to_owned())
    }

    async fn send_unprompted(&self, runtime: &Runtime, message: &str, step: &Value) -> SendResult {
        let (lane, at) = (text(&step["lane"]), step["inMs"].as_i64().map(|ms| now_ms() + ms));
        self.seen.lock().unwrap()["dueAt"][message] = json!(at);
        let mut target = SendTarget::new(lane);
        target.thread_id = parse(&step["threadId"]);
        let mut params = SendParams::new("chat", target, message);
        (params.key, params.at) = (parse(&step["key"]), at.map(Into::into));
        params.session_key = step.get("joins").map(|_| format!("agent:main:chat:direct:{lane}"));
        runtime.send(&params).await.unwrap()
    }

    async fn step(&self, runtime: &Runtime, inbox: &Inbox<Value>, step: &Value) -> Value {
        if let Some(message) = step["send"].as_str() {
            return json!(self.send_unprompted(runtime, message, step).await);
        }
        if let Some(key) = step["cancel"].as_str() {
            return json!(runtime.cancel_send(&CancelSendParams::new("chat", key)).await.unwrap());
        }
        if let Some(key) = step["accept"].as_str() {
            let mut params = AcceptParams::new(key, text(&step["lane"]));
            params.interrupt = parse(&step["interrupt"]);
            return json!(
                inbox.accept(params, &json!({ "text": key, "lane": step["lane"] })).await.unwrap()
            );
        }
        if let Some(key) = step["retract"].as_str() {
            return json!(inbox.retract(key).await.unwrap());
        }
        let session =
            |name: &str| step[name].as_str().map(|lane| format!("agent:main:chat:direct:{lane}"));
        if let Some(key) = session("transcript") {
            return json!(runtime.read_transcript(&ReadTranscriptParams::new(key)).await.unwrap());
        }
        if let Some(key) = session("reset") {
            runtime.reset_session(&ResetSessionParams::new(key)).await.unwrap();
        }
        if step.get("health").is_some() {
            return json!(runtime.health().await);
        }
        while let Some(list) = step["until"].as_str()
            && !self.seen.lock().unwrap()[list].as_array().unwrap().contains(&step["has"])
        {
            sleep(Duration::from_millis(10)).await;
        }
        while let Some(key) = step["untilOutcome"].as_str()
            && !contains(&json!(inbox.outcome(key).await.unwrap()), &step["has"])
        {
            sleep(Duration::from_millis(10)).await;
        }
        if let Some(ms) = step["sleep"].as_u64() {
            sleep(Duration::from_millis(ms)).await;
        }
        if step["release"] == true {
            self.released.cancel();
        }
        if step["drain"] == true {
            inbox.drain().await.unwrap();
        }
        Value::Null
    }

    async fn run(self) -> Value {
        let (scenario, [agent, host]) = (&*self.scenario, [(); 2].map(|()| self.clone()));
        let given = json!({ "transcript": scenario["transcript"] });
        let runtime = RuntimeBuilder::from(parse::<RuntimeOptions>(&given))
            .store(text(&scenario["store"]))
            .agent(move |turn| agent.clone().agent(turn))
            .on_problem(move |problem| host.note("problems", problem))
            .build();
        if let Some(sender) = scenario.get("sender") {
            runtime.register_sender(&options(sender), self.clone()).unwrap();
        }
        let mut setup = InboxSetup::new(options(&scenario["inbox"]));
        if let Some(debounce) = scenario.get("debounce") {
            let merge = |all: Vec<Value>| {
                let texts = Vec::from_iter(all.iter().map(|it| text(&it["text"])));
                json!({ "text": texts.join("+"), "lane": all[0]["lane"] })
            };
            setup = setup.with_debounce(parse(debounce), |_| Some("ada".to_owned()), merge);
        }
        let inbox = runtime.open_inbox(setup, self.clone()).await.unwrap();
        for step in scenario["steps"].as_array().unwrap() {
            self.note("steps", self.step(&runtime, &inbox, step).await);
        }
        if scenario["drains"] != false {
            inbox.drain().await.unwrap();
        }
        let mut seen = self.seen.lock().unwrap().clone();
        seen["distinctIds"] = self.ids.lock().unwrap().len().into();
        for (key, _) in scenario["expect"]["outcomes"].as_object().into_iter().flatten() {
            seen["outcomes"][key] = json!(inbox.outcome(key).await.unwrap());
        }
        inbox.close(InboxCloseOptions::default().with_grace_ms(0)).await;
        runtime.close().await;
        seen
    }
}

fn key(info: &TurnInfo) -> &str {
    info.key.as_deref().unwrap()
}

impl Adapter for Play {
    type Raw = Value;

    async fn ingest(
        &self,
        raw: &Value,
        info: &TurnInfo,
    ) -> HookResult<Option<NormalizedTurnInput>> {
        self.act(key(info), "ingest").await?;
        Ok(Some(NormalizedTurnInput::new(key(info), text(&raw["text"]))))
    }

    async fn resolve_turn(&self, Event { raw, info, .. }: Event<'_, Value>) -> HookResult<Turn> {
        let script = &self.scenario["events"][key(info)];
        let [deliver, prepare] = [(); 2].map(|()| (self.clone(), key(info).to_owned()));
        let mut delivery =
            Delivery::new(move |reply, _| {
                let (play, key) = deliver.clone();
                async move {
                    play.act(&key, "deliver").await.map(|()| play.note("delivered", reply.text))
                }
            })
            .prepare_payload(move |reply, _| {
                let (play, key) = prepare.clone();
                async move { play.act(&key, "preparePayload").await.map(|()| reply) }
            });
        if script["durable"] == true {
            delivery = delivery.with_durable(DurableOptions::default());
        }
        let room = ConversationFacts::new(ConversationKind::Direct, text(&raw["lane"]));
        let turn = Turn::new(TurnFacts::new(SenderFacts::default(), room), delivery);
        Ok(turn.with_admission(
            script.get("admission").map_or_else(ChannelTurnAdmission::dispatch, parse),
        ))
    }

    async fn on_admitted(&self, _: &ChannelTurnAdmission, event: Event<'_, Value>) -> HookResult {
        self.act(key(event.info), "onAdmitted").await
    }

    async fn on_finalize(&self, _: &TurnResult, _: &Value, info: &TurnInfo) -> HookResult {
        self.note("finalized", key(info));
        self.act(key(info), "onFinalize").await
    }
}

impl OutboundSender for Play {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        let text = payload.text.unwrap();
        self.note("tried", &text);
        self.note("infos", &info);
        if self.seen.lock().unwrap()["dueAt"][&text].as_i64() > Some(now_ms()) {
            self.note("early", &text);
        }
        self.ids.lock().unwrap().insert(info.id);
        self.act(&text, "send").await?;
        self.note("sent", text);
        Ok(MessageReceipt::new(Vec::new()))
    }

    async fn reconcile(&self, _: SendInfo) -> HookResult<Reconciled> {
        Ok(if self.scenario["reconcile"] == "notSent" {
            Reconciled::NotSent
        } else {
            Reconciled::Unknown
        })
    }
}
