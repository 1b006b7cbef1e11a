//! Plays `tests/scenarios` through both SDKs. Its README describes the format.

mod check;
mod play;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::typescript::play_on_node;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios")
}

fn scenarios() -> Vec<Value> {
    let files = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|it| it == "json"));
    let read = |path| serde_json::from_slice::<Vec<Value>>(&fs::read(path).unwrap()).unwrap();
    files.flat_map(read).collect()
}

#[tokio::test]
async fn both_sdks_play_every_scenario_alike_and_as_expected() {
    let scenarios = scenarios();
    let in_typescript: Vec<Vec<Value>> = play_on_node("play.mjs", &scenarios);
    assert!(!scenarios.is_empty() && scenarios.len() == in_typescript.len());
    let mut faults = Vec::new();
    for (scenario, in_typescript) in scenarios.iter().zip(in_typescript) {
        for (index, rust) in play::play(scenario).await.into_iter().enumerate() {
            let place = format!("{}, turn {}", scenario["name"], index + 1);
            let [rust, typescript] =
                [rust, in_typescript[index].clone()].map(check::without_generated_values);
            let unmet = check::faults(&scenario["turns"][index], &rust);
            let all = unmet.into_iter().chain(check::differences(&rust, &typescript));
            faults.extend(all.map(|fault| format!("{place}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn build_context_gives_what_openclaws_gave_for_250_random_facts() {
    let runtime = turnkit::Runtime::builder().build();
    let cases = fs::read_to_string(folder().join("contexts.jsonl")).unwrap();
    assert_eq!(cases.lines().count(), 250);
    for line in cases.lines() {
        let mut case: Value = serde_json::from_str(line).unwrap();
        let facts = serde_json::from_value(case["facts"].take()).unwrap();
        assert_eq!(json!(runtime.build_context(&facts).unwrap()), case["context"]);
    }
}
