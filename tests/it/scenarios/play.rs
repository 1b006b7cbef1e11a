//! Plays a scenario through the Rust SDK.

use std::{
    future::{pending, ready},
    pin::Pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use turnkit::{
    Adapter, AgentTurn, CancellationToken, Delivery, Event, HistoryMap, HookResult, OutboundSender,
    RunOptions, Runtime, RuntimeBuilder, SendError, Turn, TurnInfo, TurnResult, Typing, types::*,
};

fn parse<T: DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap_or_else(|error| panic!("{value}: {error}"))
}

fn act<T: DeserializeOwned>(script: &Value, fallback: T) -> HookResult<T> {
    match script["throws"].as_str() {
        Some(message) if script["sendError"].is_object() => {
            Err(send_error(message, &script["sendError"]).into())
        }
        Some(message) => Err(message.into()),
        None => Ok(script.get("returns").map_or(fallback, parse)),
    }
}

fn send_error(message: &str, options: &Value) -> SendError {
    let is_permanent = options["permanent"] == true;
    let error = if is_permanent { SendError::permanent(message) } else { SendError::new(message) };
    match options["retryAfterMs"].as_u64() {
        Some(ms) => error.with_retry_after(Duration::from_millis(ms)),
        None => error,
    }
}

/// What the turns of one scenario share.
#[derive(Clone)]
struct Stage {
    runtime: Runtime,
    has_agent: bool,
    history_map: Option<HistoryMap>,
}

#[derive(Clone)]
struct Play {
    stage: Stage,
    script: Arc<Value>,
    seen: Arc<Mutex<Value>>,
    abort: CancellationToken,
}

pub async fn play(scenario: &Value) -> Vec<Value> {
    let options = scenario.get("runtime").map_or_else(RuntimeOptions::default, parse);
    let store = options.store.clone().unwrap_or(":memory:".into());
    let cfg = parse::<Option<_>>(&scenario["runtime"]["cfg"]).unwrap_or_default();
    let stage = Stage {
        runtime: RuntimeBuilder::from(options).store(store).cfg(cfg).build(),
        has_agent: scenario["runtime"]["agent"] != false,
        history_map: scenario.get("historyMap").map(|_| HistoryMap::default()),
    };
    let mut observed = Vec::new();
    for script in scenario["turns"].as_array().unwrap() {
        for _ in 1..script["repeat"].as_u64().unwrap_or(1) {
            Play::new(&stage, script).run().await;
        }
        observed.push(Play::new(&stage, script).run().await);
    }
    stage.runtime.close().await;
    observed
}

impl Play {
    fn new(stage: &Stage, script: &Value) -> Self {
        let seen = json!({
            "calls": [], "events": [], "payloads": [], "infos": [], "sends": [], "finalized": [],
            "deliveryErrors": [], "skipped": [], "sessions": {},
        });
        let (script, seen) = (Arc::new(script.clone()), Arc::new(Mutex::new(seen)));
        Self { stage: stage.clone(), script, seen, abort: CancellationToken::new() }
    }

    /// Gives the item's position.
    fn note(&self, list: &str, item: impl Serialize) -> usize {
        let mut seen = self.seen.lock().unwrap();
        let list = seen[list].as_array_mut().unwrap();
        list.push(json!(item));
        list.len() - 1
    }

    fn set(&self, key: &str, value: impl Serialize) {
        self.seen.lock().unwrap()[key] = json!(value);
    }

    fn hook<T: DeserializeOwned>(&self, name: &str, fallback: T) -> HookResult<T> {
        self.note("calls", name);
        act(&self.script[name], fallback)
    }

    fn optional_hook<T: DeserializeOwned>(&self, name: &str, fallback: T) -> HookResult<T> {
        if self.script.get(name).is_some() { self.hook(name, fallback) } else { Ok(fallback) }
    }

    fn id(&self) -> &str {
        self.script["id"].as_str().unwrap_or("m1")
    }

    fn input(&self) -> NormalizedTurnInput {
        NormalizedTurnInput::new(self.id(), self.script["text"].as_str().unwrap_or("hello"))
    }

    async fn agent(self, turn: AgentTurn) -> HookResult<Vec<ReplyPayload>> {
        self.note("calls", "agent");
        self.set("context", turn.ctx());
        for step in self.script["agent"]["steps"].as_array().into_iter().flatten() {
            let (kind, value) = step.as_object().unwrap().iter().next().unwrap();
            match kind.as_str() {
                "block" => turn.on_block_reply(parse::<ReplyPayload>(value)).await,
                "tool" => turn.on_tool_result(parse::<ReplyPayload>(value)).await,
                "start" => turn.on_reply_start().await,
                "model" => turn.on_model_selected(&parse(value)),
                "meanwhile" => drop(Play::new(&self.stage, value).run().await),
                "abort" => {
                    self.abort.cancel();
                    pending().await
                }
                other => panic!("unknown step {other}"),
            }
        }
        act(&self.script["agent"], vec![format!("You said: {}", turn.text()).into()])
    }

    fn delivery(&self) -> Delivery {
        let script = &self.script["delivery"];
        let [deliver, delivered, failed, skipped, start, stop] = [(); 6].map(|()| self.clone());
        let mut delivery = Delivery::new(move |payload, info| {
            deliver.note("calls", "deliver");
            deliver.note("infos", info);
            let result = &deliver.script["delivery"]["results"][deliver.note("payloads", payload)];
            ready(act(result, ChannelDeliveryResult::default()))
        })
        .on_delivered(move |_, _, _| {
            delivered.note("calls", "onDelivered");
            panic_if_told(&delivered.script["delivery"]["onDelivered"]);
        })
        .on_error(move |error, _| {
            failed.note("deliveryErrors", error.to_string());
            panic_if_told(&failed.script["delivery"]["onError"]);
        })
        .on_skip(move |_, _, reason| _ = skipped.note("skipped", reason));

        for (option, value) in script.as_object().into_iter().flatten() {
            delivery = match option.as_str() {
                "chunk" => delivery.with_chunk(parse(value)),
                "durable" => delivery.with_durable(parse(value)),
                "configuredPrefix" => delivery.with_configured_prefix(),
                "dispatcherOptions" => delivery.with_dispatcher_options(parse(value)),
                "replyOptions" => delivery.with_reply_options(parse(value)),
                _ => delivery,
            };
        }
        if let Some(suffix) = script["prepareSuffix"].as_str().map(str::to_owned) {
            delivery = delivery.prepare_payload(move |mut payload, _| {
                payload.text.get_or_insert_default().push_str(&suffix);
                ready(Ok(payload))
            });
        }
        if script["typing"] == true {
            let typing = Typing::new(move || ready(start.hook("typing.start", ())));
            delivery =
                delivery.with_typing(typing.with_stop(move || ready(stop.hook("typing.stop", ()))));
        }
        delivery
    }

    fn ctx(&self) -> FinalizedMsgContext {
        parse(&self.script["ctxPayload"])
    }

    fn assembled(&self) -> Turn<turnkit::Assembled> {
        self.complete(Turn::assembled(self.ctx(), self.delivery()))
    }

    fn prepared(&self) -> Turn<turnkit::Prepared> {
        let play = self.clone();
        let nothing = DispatchResult::new(false, ReplyCounts::new(0, 0, 0));
        self.complete(Turn::prepared(self.ctx(), move |_| ready(play.hook("runDispatch", nothing))))
    }

    fn resolve(&self) -> HookResult<Turn> {
        self.hook("resolveTurn", ())?;
        let turn = &self.script["turn"];
        Ok(match self.script["form"].as_str() {
            Some("assembled") => self.assembled().into(),
            Some("prepared") => self.prepared().into(),
            Some("refused") => Turn::refused(parse::<ChannelTurnAdmission>(&turn["admission"])),
            _ => self.complete(Turn::new(parse(&turn["facts"]), self.delivery())),
        })
    }

    fn complete<Form>(&self, mut turn: Turn<Form>) -> Turn<Form> {
        for (key, value) in self.script["turn"].as_object().into_iter().flatten() {
            turn = match key.as_str() {
                "facts" => turn.with_facts(parse(value)),
                "admission" => turn.with_admission(parse::<ChannelTurnAdmission>(value)),
                "agentId" => turn.with_agent_id(parse::<String>(value)),
                "routeSessionKey" => turn.with_route_session_key(parse::<String>(value)),
                "allowBots" => turn.with_allow_bots(parse(value)),
                "record" => turn.with_record(parse(value)),
                "history" => turn.with_history(parse(value)),
                other => panic!("unknown turn parameter {other}"),
            };
        }
        let [agent, record, failure] = [(); 3].map(|()| self.clone());
        if self.stage.has_agent {
            turn = turn.with_reply_resolver(move |turn| agent.clone().agent(turn));
        }
        if self.script.get("record").is_some() {
            turn = turn.with_record_inbound_session(move |_, _| ready(record.hook("record", ())));
        }
        turn.on_pre_dispatch_failure(move |_| {
            failure.optional_hook("onPreDispatchFailure", ()).expect("the scenario panics here");
        })
    }

    #[expect(deprecated, reason = "the aliases stay for good, so they are played too")]
    async fn call(&self) -> turnkit::Result<TurnResult> {
        let play = self.clone();
        let mut options =
            RunOptions::new("irc").with_abort_signal(self.abort.clone()).with_log(move |event| {
                play.note("events", event);
                panic_if_told(&play.script["log"]);
            });
        if let Some(account_id) = self.script["accountId"].as_str() {
            options = options.with_account_id(account_id);
        }
        if let Some(map) = &self.stage.history_map {
            options = options.with_history_map(map.clone());
        }
        let runtime = &self.stage.runtime;
        match self.script["entry"].as_str() {
            None => runtime.run(options, self, ()).await,
            Some("runResolved") => {
                runtime.run_resolved(options, self.input(), |_| self.resolve()).await
            }
            Some("runAssembled") => runtime.run_assembled(options, self.assembled()).await,
            Some("dispatchAssembled") => {
                runtime.dispatch_assembled(options, self.assembled()).await
            }
            Some("runPrepared") => runtime.run_prepared(options, self.prepared()).await,
            Some(other) => panic!("unknown entry point {other}"),
        }
    }

    async fn perform(&self) -> turnkit::Result<()> {
        let runtime = &self.stage.runtime;
        if self.script["delivery"].get("durable").is_some() {
            runtime.register_sender(&SenderOptions::new("irc"), self.clone())?;
        }
        if self.script["entry"] != "inbox" {
            return self.call().await.map(|result| self.note_result(&result));
        }
        let inbox = runtime.open_inbox(InboxOptions::new("irc"), self.clone()).await?;
        inbox.accept(AcceptParams::new(self.id(), "a"), &()).await?;
        inbox.drain().await?;
        self.set("outcome", inbox.outcome(self.id()).await?);
        inbox.close(InboxCloseOptions::default()).await;
        Ok(())
    }

    /// Boxed, since an agent may play a turn of its own. That it compiles shows that turns are `Send`.
    fn run(self) -> Pin<Box<dyn Future<Output = Value> + Send>> {
        Box::pin(async move {
            if let Err(error) = self.perform().await {
                self.set("error", error.to_string());
                self.set("code", error.code());
            }
            for (key, _) in self.script["expect"]["sessions"].as_object().into_iter().flatten() {
                let entry = self.stage.runtime.read_session(&ReadSessionParams::new(key)).await;
                self.seen.lock().unwrap()["sessions"][key] = json!(entry.unwrap());
            }
            self.seen.lock().unwrap().clone()
        })
    }

    fn note_result(&self, result: &TurnResult) {
        self.set("admission", &result.admission);
        self.set("dispatched", result.dispatched());
        self.set("messageIds", &result.message_ids);
        self.set("receipts", &result.receipts);
        if result.dispatched() {
            self.set("dispatchResult", &result.dispatch_result);
            self.set("routeSessionKey", &result.route_session_key);
        }
    }
}

/// Hooks that return nothing can fail only by panicking.
fn panic_if_told(script: &Value) {
    act(script, ()).expect("the scenario panics here");
}

impl OutboundSender for Play {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        let index = self.note("sends", json!({ "text": payload.text, "piece": info.piece }));
        Ok(MessageReceipt::new(vec![format!("s{}", index + 1)]))
    }
}

impl Adapter for Play {
    type Raw = ();

    async fn ingest(&self, (): &(), _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        self.hook("ingest", Some(self.input()))
    }

    async fn classify(&self, event: Event<'_, ()>) -> HookResult<ChannelEventClass> {
        self.optional_hook("classify", event.class.clone())
    }

    async fn preflight(&self, _: Event<'_, ()>) -> HookResult<PreflightFacts> {
        self.optional_hook("preflight", PreflightFacts::default())
    }

    async fn resolve_turn(&self, _: Event<'_, ()>) -> HookResult<Turn> {
        self.resolve()
    }

    async fn on_admitted(&self, _: &ChannelTurnAdmission, _: Event<'_, ()>) -> HookResult {
        self.hook("onAdmitted", ())
    }

    async fn on_finalize(&self, result: &TurnResult, (): &(), _: &TurnInfo) -> HookResult {
        let mut seen = json!({ "admission": result.admission, "dispatched": result.dispatched() });
        if let Some(error) = &result.error {
            seen["error"] = error.to_string().into();
        }
        self.note("finalized", seen);
        self.hook("onFinalize", ())
    }
}
