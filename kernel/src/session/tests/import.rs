use std::fs;

use tempfile::TempDir;

use super::*;

/// A `sessions.json` with this content, and the folder that keeps it.
fn file_with(content: impl AsRef<[u8]>) -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("sessions.json");
    fs::write(&path, content).unwrap();
    (folder, path.to_str().unwrap().to_owned())
}

fn sessions_in(path: &str) -> Value {
    let sessions = file::read(path.as_ref()).unwrap().into_iter();
    sessions.map(|(key, entry)| json!([key, entry.parse::<Value>().unwrap()])).collect()
}

#[tokio::test]
async fn takes_a_file_over_once_and_never_writes_it() {
    let old =
        json!({ "sessionId": "s", "updatedAt": 5, "cost": 0.1 + 0.2, "origin": { "own": [null] } });
    let content = json!({ "Key": old, "idle": { "sessionId": "i" } }).to_string();
    let (_folder, path) = file_with(&content);
    let sessions = in_memory();
    record(&sessions, json!({ "storePath": path, "sessionKey": "key" }), json!({ "To": "a" }))
        .await;
    assert_eq!(fs::read_to_string(&path).unwrap(), content);

    fs::write(&path, "no longer JSON").unwrap();
    let restarted = Sessions::new(sessions.store.clone());
    let mut expected = old;
    expected["origin"]["to"] = json!("a");
    assert_eq!(read_from(&restarted, Some(&path), "key").await, expected);
    assert_eq!(read_from(&restarted, Some(&path), "idle").await, json!({ "sessionId": "i" }));
}

#[tokio::test]
async fn a_path_without_a_file_only_names_a_set() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("sessions.json");
    let sessions = in_memory();
    record(&sessions, json!({ "storePath": path, "sessionKey": "k" }), json!({ "To": "a" })).await;
    assert_eq!(read_from(&sessions, path.to_str(), "k").await["origin"]["to"], "a");
    assert!(!path.exists());
}

#[tokio::test]
async fn a_file_that_does_not_parse_is_named_until_it_is_mended() {
    for (content, cause) in [
        (&b"{\n\"k\": {"[..], "line 2"),
        (b"", "line 1"),
        (b"[]", "expected an object"),
        (br#""secret""#, "string, expected an object"),
        (br#"{"k": "secret"}"#, r#"session "k" is not an object"#),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ] {
        let (_folder, path) = file_with(content);
        let (sessions, params) = (in_memory(), json!({ "storePath": path, "sessionKey": "k" }));
        let error = try_record(&sessions, params, json!({})).await.unwrap_err();
        assert_eq!(*error.code(), ErrorCode::ImportFailed);
        assert!(error.to_string().contains(&path) && error.to_string().contains(cause), "{error}");

        fs::write(&path, r#"{"k": {"mended": true}}"#).unwrap();
        assert_eq!(read_from(&sessions, Some(&path), "k").await, json!({ "mended": true }));
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let (_folder, path) = file_with("{}");
    fs::File::options().write(true).open(&path).unwrap().set_len((512 << 20) + 1).unwrap();
    let error = file::read(path.as_ref()).err().unwrap().to_string();
    assert!(error.contains(&path) && error.contains("larger than 512 MiB"), "{error}");
}

#[test]
fn reads_a_file_as_editors_and_javascript_save_it() {
    let (_folder, path) = file_with(
        "\u{feff}\r\n{\"k\": {\"a\": \"\\ud83d \\ud83d\\ude00 \\\\ud83d \\ude00\"},\r\n\"gone\": null, \" \": {}}\r\n",
    );
    assert_eq!(sessions_in(&path), json!([["k", { "a": "\u{fffd} 😀 \\ud83d \u{fffd}" }]]));
}

#[test]
fn of_keys_that_differ_in_case_the_newest_stays() {
    let at = |time: u32| json!({ "updatedAt": time });
    let (_folder, path) = file_with(json!({ " K": at(1), "K": at(3), "k": at(2) }).to_string());
    assert_eq!(sessions_in(&path), json!([["k", at(3)]]));
}

#[test]
fn a_typed_entry_loses_nothing() {
    let entry =
        json!({ "sessionId": "s", "subject": 5, "space": null, "own": [1], "updatedAt": 7 });
    let typed = to_entry(from_value(entry.clone()).unwrap());
    assert_eq!(typed.session_id.as_deref(), Some("s"));
    assert_eq!(json!(typed), entry);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_appears_later_is_still_taken_over() {
    let (folder, sessions) = (TempDir::new().unwrap(), in_memory());
    for (name, by_reading) in [("read.json", true), ("recorded.json", false)] {
        let path = folder.path().join(name);
        let turn = json!({ "storePath": path, "sessionKey": "k" });
        record(&sessions, turn.clone(), json!({})).await;
        fs::write(&path, r#"{"old": {}}"#).unwrap();
        if by_reading {
            read_from(&sessions, path.to_str(), "k").await;
        } else {
            tokio::time::advance(ABSENCE_TRUSTED).await;
            record(&sessions, turn, json!({})).await;
        }
        assert!(sessions.store.is_imported(path.to_str().unwrap()).await.unwrap());
    }
}
