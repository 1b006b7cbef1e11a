//! Plays `tests/scenarios/inbox` through both SDKs. Its README describes the format.

mod play;

use std::{env, fs, process::Command, time::Duration};

use serde_json::{Value, json};
use turnkit_tests::{output, root};

use crate::typescript::play_on_node;

/// The scenarios, each with an empty store of its own.
fn scenarios(language: &str) -> Vec<Value> {
    let read = |name| fs::read(root().join("tests/scenarios/inbox").join(name)).unwrap();
    let files =
        ["events.json", "sends.json", "unprompted.json", "transcripts.json", "retractions.json"]
            .map(|name| serde_json::from_slice::<Vec<Value>>(&read(name)).unwrap());
    let mut scenarios = files.concat();
    for (number, scenario) in scenarios.iter_mut().enumerate() {
        scenario["store"] = new_store(&format!("scenario_{language}_{number}")).into();
    }
    scenarios
}

pub fn new_store(name: &str) -> String {
    let Ok(url) = env::var("TURNKIT_TEST_POSTGRES") else { return ":memory:".to_owned() };
    let create = format!("CREATE SCHEMA {name}");
    output(Command::new("psql").args([&url, "--no-psqlrc", "--command", &create])).unwrap();
    format!("{url}?options=-c%20search_path%3D{name}")
}

/// Only the keys that `expected` lists matter.
fn contains(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(keys)) => keys.iter().all(|(key, it)| contains(&actual[key], it)),
        (Value::Array(all), Value::Array(wanted)) => {
            all.len() == wanted.len()
                && all.iter().zip(wanted).all(|(it, wanted)| contains(it, wanted))
        }
        _ => actual == expected,
    }
}

/// A problem as one line. A send's id differs from run to run, so it is left out.
fn describe(problem: &Value) -> String {
    assert_eq!(
        (&problem["channel"], &problem["accountId"]),
        (&json!("chat"), &json!("default")),
        "{problem}"
    );
    let kind = problem["kind"].as_str().unwrap();
    let key = problem["key"].as_str().filter(|_| kind != "send-stuck").map(|key| format!(" {key}"));
    let error = problem["error"].as_str().map(|error| format!(": {error}"));
    format!("{kind}{}{}", key.unwrap_or_default(), error.unwrap_or_default())
}

fn check(scenarios: &[Value], observed: Vec<Value>) {
    assert!(!scenarios.is_empty() && scenarios.len() == observed.len());
    let mut faults = Vec::new();
    for (scenario, mut seen) in scenarios.iter().zip(observed) {
        seen["problems"] = seen["problems"].as_array().unwrap().iter().map(describe).collect();
        let answers =
            scenario["steps"].as_array().unwrap().iter().map(|step| match step.get("accept") {
                Some(_) => step.get("gives").cloned().unwrap_or("accepted".into()),
                None => step.get("gives").unwrap_or(&step["health"]).clone(),
            });
        let mut expected = scenario["expect"].as_object().unwrap().clone();
        expected.insert("steps".into(), answers.collect());
        for (key, expected) in expected.iter().filter(|(key, it)| !contains(&seen[key], it)) {
            faults.push(format!(
                "{}: {key}: expected {expected}, got {}",
                scenario["name"], seen[key]
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// They are played a few at a time, since each has connections of its own and spends time waiting.
const AT_ONCE: usize = 7;

#[tokio::test]
async fn rust_plays_every_scenario_as_expected() {
    let (scenarios, mut observed) = (scenarios("rust"), Vec::new());
    for some in scenarios.chunks(AT_ONCE) {
        let plays =
            Vec::from_iter(some.iter().map(|it| (it, tokio::spawn(play::play(it.clone())))));
        for (scenario, play) in plays {
            let played = tokio::time::timeout(Duration::from_secs(60), play).await;
            observed.push(
                played.unwrap_or_else(|_| panic!("{} never ended", scenario["name"])).unwrap(),
            );
        }
    }
    check(&scenarios, observed);
}

#[test]
fn typescript_plays_every_scenario_as_expected() {
    let scenarios = scenarios("typescript");
    let observed = scenarios.chunks(AT_ONCE).flat_map(|some| play_on_node("inbox/play.mjs", some));
    check(&scenarios, observed.collect());
}
