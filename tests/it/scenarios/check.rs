//! Holds what a runner observed against what a turn expects.

use serde_json::{Value, json};

/// The ways in which `seen` falls short of `turn`'s expectations, and of what every turn promises.
pub fn faults(turn: &Value, seen: &Value) -> Vec<String> {
    let mut faults = Vec::new();
    for (key, expected) in turn["expect"].as_object().into_iter().flatten() {
        let actual = view(key, seen);
        let lists_some_keys = key == "context" || key == "sessions";
        if !(if lists_some_keys { contains(&actual, expected) } else { actual == *expected }) {
            faults.push(format!("{key}: expected {expected}, got {actual}"));
        }
    }
    if turn.get("entry").is_none() && items(seen, "finalized").len() != 1 {
        faults.push(format!("onFinalize must run once, but got {}", seen["finalized"]));
    }
    if seen["events"].to_string().contains(turn["text"].as_str().map_or("hello", distinctive)) {
        faults.push("the log holds message text".into());
    }
    faults
}

/// A text short enough to occur by chance is not looked for.
fn distinctive(text: &str) -> &str {
    if text.len() > 4 { text } else { "hello" }
}

fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn view(key: &str, seen: &Value) -> Value {
    let column = |list, field| items(seen, list).iter().map(|it| it[field].clone()).collect();
    match key {
        "calls" => items(seen, "calls").iter().map(text).collect::<Vec<_>>().join(" ").into(),
        "log" => items(seen, "events").chunks(2).map(stage).collect::<Vec<_>>().join(" ").into(),
        "lastEvent" => json!(items(seen, "events").last()),
        "texts" => column("payloads", "text"),
        "kinds" => column("infos", "kind"),
        "pieces" => column("infos", "piece"),
        "targets" => column("infos", "target"),
        "history" if seen["context"].is_object() => items(&seen["context"], "InboundHistory")
            .iter()
            .map(|entry| format!("{}: {}", text(&entry["sender"]), text(&entry["body"])))
            .collect(),
        _ => seen[key].clone(),
    }
}

/// One stage's two events as one word.
fn stage(events: &[Value]) -> String {
    let [start, end] = events else { return format!("unpaired {}", events[0]) };
    let name = text(&start["stage"]);
    match text(&end["event"]) {
        _ if start["event"] != "start" || end["stage"] != name => format!("unpaired {start}"),
        "done" if end["reason"] == "no-facts" => format!("{name}:no-facts"),
        "done" => name.to_owned(),
        event => format!("{name}:{event}"),
    }
}

fn contains(actual: &Value, expected: &Value) -> bool {
    match expected.as_object() {
        Some(keys) => actual.is_object() && keys.iter().all(|(key, it)| contains(&actual[key], it)),
        None => actual == expected,
    }
}

/// Removes what differs from run to run.
pub fn without_generated_values(mut seen: Value) -> Value {
    let sessions = seen["sessions"].as_object_mut().into_iter().flatten();
    for entry in sessions.filter_map(|(_, entry)| entry.as_object_mut()) {
        entry.retain(|key, _| !["sessionId", "sessionStartedAt", "updatedAt"].contains(&&**key));
    }
    seen
}

pub fn differences(rust: &Value, typescript: &Value) -> Vec<String> {
    let keys = [rust, typescript].into_iter().flat_map(|seen| seen.as_object().unwrap().keys());
    let keys: std::collections::BTreeSet<_> = keys.collect();
    keys.into_iter()
        .filter(|key| rust[key] != typescript[key])
        .map(|key| format!("{key}: Rust saw {}, TypeScript {}", rust[key], typescript[key]))
        .collect()
}
