//! Plays `tests/scenarios/streaming` through both SDKs. Its README describes the format.

mod play;

use std::{fs, time::Duration};

use serde_json::{Value, json};
use turnkit_tests::root;

use crate::{inbox_scenarios::new_store, typescript::play_on_node};

/// Each has connections of its own, and spends time waiting.
const AT_ONCE: usize = 12;

/// Each scenario once for each of its modes. They share a store, so each has a channel of its own.
fn scenarios(language: &str) -> Vec<Value> {
    let file = fs::read(root().join("tests/scenarios/streaming/cases.json")).unwrap();
    let (store, mut all) = (new_store(&format!("streaming_{language}")), Vec::new());
    for case in serde_json::from_slice::<Vec<Value>>(&file).unwrap() {
        for mode in ["direct", "durable", "inbox", "durableInbox"] {
            if case["modes"].as_array().is_some_and(|modes| !modes.contains(&mode.into())) {
                continue;
            }
            let mut scenario = json!({
                "mode": mode,
                "durable": mode.starts_with("durable"),
                "hasInbox": mode.ends_with("nbox"),
                "store": store,
                "channel": format!("chat{}", all.len()),
                "stream": { "minIntervalMs": 0 },
            });
            scenario.as_object_mut().unwrap().extend(case.as_object().unwrap().clone());
            all.push(scenario);
        }
    }
    all
}

fn check(scenarios: &[Value], observed: Vec<Value>) {
    assert!(!scenarios.is_empty() && scenarios.len() == observed.len());
    let mut faults = Vec::new();
    for (scenario, seen) in scenarios.iter().zip(observed) {
        let expected = scenario["expect"].as_object().unwrap();
        if let Some((key, wanted)) = expected.iter().find(|(key, it)| seen[key] != **it) {
            let (name, mode) = (&scenario["name"], &scenario["mode"]);
            faults.push(format!("{name}, {mode}: expected {key} {wanted} in {seen}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn rust_plays_every_scenario_as_expected() {
    let (scenarios, mut observed) = (scenarios("rust"), Vec::new());
    let in_time =
        |it: &Value| tokio::time::timeout(Duration::from_secs(60), play::play(it.clone()));
    for some in scenarios.chunks(AT_ONCE) {
        for play in Vec::from_iter(some.iter().map(in_time).map(tokio::spawn)) {
            observed.push(play.await.unwrap().unwrap_or("it never ended".into()));
        }
    }
    check(&scenarios, observed);
}

#[test]
fn typescript_plays_every_scenario_as_expected() {
    let scenarios = scenarios("typescript");
    let observed =
        scenarios.chunks(AT_ONCE).flat_map(|some| play_on_node("streaming/play.mjs", some));
    check(&scenarios, observed.collect());
}
