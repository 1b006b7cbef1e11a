//! Plays `tests/scenarios/calls` through both SDKs. Its README describes the format.

use std::{
    fs,
    future::ready,
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;
use turnkit::{AgentTurn, Delivery, Result, Runtime, RuntimeBuilder, Turn, types::*};
use turnkit_tests::root;

use crate::{inbox_scenarios::new_store, typescript::play_on_node};

/// Replaces each `x*3` with `xxx`.
fn expand(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(expand),
        Value::Object(fields) => fields.values_mut().for_each(expand),
        Value::String(text) => {
            if let Some((unit, Ok(times))) = text.split_once('*').map(|(a, b)| (a, b.parse())) {
                *text = unit.repeat(times);
            }
        }
        _ => {}
    }
}

fn scenarios() -> Vec<Value> {
    let read = |name| fs::read(root().join("tests/scenarios/calls").join(name)).unwrap();
    let parse = |json: Vec<u8>| serde_json::from_slice::<Vec<Value>>(&json).unwrap();
    let mut all = ["state.json", "pairing.json", "transcript.json"].map(read).map(parse).concat();
    all.iter_mut().for_each(expand);
    all
}

/// Two replicas cannot share a store in memory.
fn shared_store(folder: &TempDir, name: &str) -> String {
    match new_store(name) {
        location if location == ":memory:" => folder.path().join(name).display().to_string(),
        location => location,
    }
}

fn typed<T: DeserializeOwned>(params: &Value) -> T {
    T::deserialize(params).unwrap()
}

tokio::task_local! {
    /// What the runtime's agent is to do, and where it leaves the texts that it has read.
    static SCRIPT: (Value, Arc<OnceLock<Value>>);
}

async fn agent(turn: AgentTurn) -> turnkit::HookResult<Vec<ReplyPayload>> {
    let (script, read) = SCRIPT.get();
    let entries = turn.read_transcript(&typed(&script)).await?;
    read.get_or_init(|| entries.into_iter().map(|entry| entry.text).collect());
    let list = |name: &str| script[name].as_array().cloned().unwrap_or_default();
    list("remember").iter().try_for_each(|data| turn.remember(data))?;
    for text in list("blocks") {
        turn.on_block_reply(typed::<String>(&text)).await;
    }
    turn.on_tool_result("a tool's result").await;
    Ok(typed(&list("finals").into()))
}

/// Gives the texts that the agent read.
async fn run_turn(runtime: &Runtime, script: &Value) -> Result<Option<Value>> {
    let mut ctx = json!({ "CommandAuthorized": false, "SessionKey": script["sessionKey"] });
    ctx.as_object_mut().unwrap().extend(typed::<serde_json::Map<_, _>>(&script["ctx"]));
    let (ctx, delivery): (FinalizedMsgContext, _) =
        (typed(&ctx), Delivery::new(|_, _| ready(Ok(()))));
    let store_path = script["storePath"].as_str().unwrap_or_default();
    let read = Arc::<OnceLock<Value>>::default();
    SCRIPT
        .scope((script.clone(), Arc::clone(&read)), async {
            if script["prepared"] == true {
                let own = runtime.clone();
                let turn = Turn::prepared(ctx, async move |ctx| {
                    Ok(own.dispatch_reply_with_buffered_block_dispatcher(ctx, delivery).await?)
                });
                return runtime.run_prepared("irc", turn.with_store_path(store_path)).await;
            }
            let is_wanted = |it: &ReplyPayload| !it.text.as_ref().unwrap().ends_with("cancelled");
            let delivery = delivery
                .with_chunk(ChunkOptions::new(8u64))
                .with_dispatcher_options(DispatcherOptions::default().with_response_prefix(">"))
                .prepare_payload(move |reply, _| ready(Ok(Some(reply).filter(is_wanted))));
            runtime
                .run_assembled("irc", Turn::assembled(ctx, delivery).with_store_path(store_path))
                .await
        })
        .await?;
    Ok(read.get().cloned())
}

async fn call(runtime: &Runtime, name: &str, with: &Value) -> Result<Option<Value>> {
    let (pairing, state) = (runtime.pairing(), || runtime.open_state(&typed(with)));
    let key = with["key"].as_str().unwrap_or_default();
    Ok(match name {
        "wait" => {
            tokio::time::sleep(Duration::from_millis(typed(&with["ms"]))).await;
            None
        }
        "turn" => run_turn(runtime, with).await?,
        "readTranscript" => Some(json!(runtime.read_transcript(&typed(with)).await?)),
        "reset" => runtime.reset_session(&typed(with)).await.map(|()| None)?,
        "get" => state()?.get(key).await?,
        "set" => state()?.set_with(key, &with["value"], &typed(with)).await.map(|()| None)?,
        "delete" => state()?.delete(key).await.map(|()| None)?,
        "upsertPairingRequest" => Some(json!(pairing.upsert_pairing_request(&typed(with)).await?)),
        "readAllowFromStore" => Some(json!(pairing.read_allow_from_store(&typed(with)).await?)),
        "removeAllowFromStoreEntry" => {
            Some(json!(pairing.remove_allow_from_store_entry(&typed(with)).await?))
        }
        "buildPairingReply" => Some(json!(pairing.build_pairing_reply(&typed(with)))),
        "listRequests" => Some(json!(pairing.list_requests(&typed(with)).await?)),
        "approve" => pairing.approve(&typed(with)).await?.map(Value::from),
        _ => panic!("no such call: {name}"),
    })
}

/// The pairing codes that a scenario was given, in order.
#[derive(Default)]
struct Codes(Vec<String>);

impl Codes {
    fn note(&mut self, outcome: &Value) {
        if outcome["gives"]["created"] == true {
            let code: String = typed(&outcome["gives"]["code"]);
            let is_clear = |c| matches!(c, '2'..='9' | 'A'..='Z') && c != 'I' && c != 'O';
            assert!(code.len() == 8 && code.chars().all(is_clear) && !self.0.contains(&code));
            self.0.push(code);
        }
    }

    fn fill_in(&self, value: &Value) -> Value {
        let json = (1..).zip(&self.0).fold(value.to_string(), |json, (number, code)| {
            json.replace(&format!("CODE{number}"), code)
                .replace(&format!("code{number}"), &code.to_lowercase())
        });
        serde_json::from_str(&json).unwrap()
    }
}

async fn play(scenario: &Value, store: &str) -> Vec<Value> {
    let replicas = [(); 2].map(|()| {
        RuntimeBuilder::from(typed::<RuntimeOptions>(scenario)).agent(agent).store(store).build()
    });
    let (mut outcomes, mut codes) = (Vec::new(), Codes::default());
    for step in scenario["steps"].as_array().unwrap() {
        let runtime = &replicas[usize::from(step["replica"] == 1)];
        let (name, with) = (step["call"].as_str().unwrap(), codes.fill_in(&step["with"]));
        let outcome = match call(runtime, name, &with).await {
            Ok(None) => json!({}),
            Ok(Some(value)) => json!({ "gives": value }),
            Err(error) => json!({ "fails": format!("{error:?}") }),
        };
        codes.note(&outcome);
        outcomes.push(outcome);
    }
    outcomes
}

fn check(scenario: &Value, outcomes: Vec<Value>) {
    let (steps, mut codes) = (scenario["steps"].as_array().unwrap(), Codes::default());
    assert_eq!(steps.len(), outcomes.len());
    for (number, (step, mut outcome)) in (1..).zip(steps.iter().zip(outcomes)) {
        codes.note(&outcome);
        for item in outcome.get_mut("gives").and_then(Value::as_array_mut).into_iter().flatten() {
            for field in ["createdAt", "at"] {
                if let Some(time) = item.get_mut(field).filter(|it| it.as_u64() > Some(1 << 40)) {
                    *time = "TIME".into();
                }
            }
        }
        let mut expected = step.as_object().unwrap().clone();
        expected.retain(|key, _| key == "gives" || key == "fails");
        assert_eq!(outcome, codes.fill_in(&expected.into()), "{}, step {number}", scenario["name"]);
    }
}

#[tokio::test]
async fn in_rust() {
    let folder = tempfile::tempdir().unwrap();
    for (index, scenario) in scenarios().iter().enumerate() {
        let store = shared_store(&folder, &format!("calls_rust_{index}"));
        check(scenario, play(scenario, &store).await);
    }
}

#[test]
fn in_typescript() {
    let (mut scenarios, folder) = (scenarios(), tempfile::tempdir().unwrap());
    for (index, scenario) in scenarios.iter_mut().enumerate() {
        scenario["store"] = shared_store(&folder, &format!("calls_typescript_{index}")).into();
    }
    let played: Vec<Vec<Value>> = play_on_node("calls/play.mjs", &scenarios);
    assert_eq!(played.len(), scenarios.len());
    scenarios.iter().zip(played).for_each(|(scenario, outcomes)| check(scenario, outcomes));
}
