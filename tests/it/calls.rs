//! Plays `tests/scenarios/calls` through both SDKs. Its README describes the format.

use std::{fs, io::Seek, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use turnkit::{Result, Runtime};
use turnkit_tests::{Node, output, root};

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
    let mut all = ["state.json", "pairing.json"].map(read).map(parse).concat();
    all.iter_mut().for_each(expand);
    all
}

fn typed<T: DeserializeOwned>(params: &Value) -> T {
    T::deserialize(params).unwrap()
}

async fn call(runtime: &Runtime, name: &str, with: &Value) -> Result<Option<Value>> {
    let (pairing, state) = (runtime.pairing(), || runtime.open_state(&typed(with)));
    let key = with["key"].as_str().unwrap_or_default();
    Ok(match name {
        "wait" => {
            tokio::time::sleep(Duration::from_millis(typed(&with["ms"]))).await;
            None
        }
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
    let replicas = [(); 2].map(|()| Runtime::builder().store(store).build());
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
            if let Some(time) = item.get_mut("createdAt").filter(|it| it.is_u64()) {
                *time = "TIME".into();
            }
        }
        let mut expected = step.as_object().unwrap().clone();
        expected.retain(|key, _| key == "gives" || key == "fails");
        assert_eq!(outcome, codes.fill_in(&expected.into()), "{}, step {number}", scenario["name"]);
    }
}

#[tokio::test]
async fn in_rust() {
    for scenario in scenarios() {
        let folder = tempfile::tempdir().unwrap();
        check(&scenario, play(&scenario, folder.path().join("db").to_str().unwrap()).await);
    }
}

#[test]
fn in_typescript() {
    let (mut scenarios, folder) = (scenarios(), tempfile::tempdir().unwrap());
    for (index, scenario) in scenarios.iter_mut().enumerate() {
        scenario["store"] = json!(folder.path().join(index.to_string()));
    }
    let mut input = tempfile::tempfile().unwrap();
    serde_json::to_writer(&input, &scenarios).unwrap();
    input.rewind().unwrap();
    let mut node = Node::prepare().unwrap().node("tests");
    let printed = output(node.arg("scenarios/calls/play.mjs").stdin(input)).unwrap();
    let played: Vec<Vec<Value>> = serde_json::from_str(&printed).unwrap();
    assert_eq!(played.len(), scenarios.len());
    scenarios.iter().zip(played).for_each(|(scenario, outcomes)| check(scenario, outcomes));
}
