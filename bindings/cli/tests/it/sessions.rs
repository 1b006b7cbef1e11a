use std::fs;

use serde_json::{Map, Value, json};

use crate::support::Folder;

/// A folder whose `in.json` has more sessions than one page holds.
fn with_sessions() -> (Folder, Value) {
    let entry = |n| json!({ "lastTo": format!("to\u{9b}\t{n}"), "own": { "ratio": 0.1, "n": n } });
    let sessions = Value::from(Map::from_iter((0..2100).map(|n| (format!("s{n:04}"), entry(n)))));
    let folder = Folder::new();
    folder.write("in.json", sessions.to_string());
    (folder, sessions)
}

#[test]
fn what_is_imported_is_listed_shown_and_exported() {
    let (folder, sessions) = with_sessions();
    let imported = folder.run("sessions import in.json");
    assert_eq!(imported.out, "Imported 2100 of 2100 sessions; the store already had 0.\n");
    assert!(imported.err.starts_with("importing: 1000 of 2100\n"), "{imported:?}");
    assert_eq!(
        folder.run("sessions import in.json --json").lines(),
        [json!({ "total": 2100, "imported": 0 })]
    );

    let table = folder.run("sessions").ok();
    assert_eq!(table.lines().count(), 2101);
    assert!(table.ends_with("to\\u{9b}\\t2099\n"));
    assert_eq!(folder.run("sessions list --json").lines()[1500]["entry"], sessions["s1500"]);
    let shown = folder.run("sessions show S0007").ok();
    assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), sessions["s0007"]);
    assert_eq!(folder.run("sessions show none").code, 1);

    assert_eq!(folder.run("sessions export out.json").ok(), "Exported 2100 sessions.\n");
    let exported = fs::read_to_string(folder.path("out.json")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&exported).unwrap(), sessions);
    assert_eq!(folder.run("sessions export").ok(), exported);

    assert!(folder.run("sessions export in.json").err.contains("never overwrites"));
    assert_eq!(fs::read_to_string(folder.path("in.json")).unwrap(), sessions.to_string());
}

#[test]
fn prune_removes_only_idle_sessions_of_one_set() {
    let (folder, _) = with_sessions();
    folder.run("sessions import in.json").ok();
    folder.run("sessions import in.json --set other").ok();
    assert_eq!(folder.run("sessions prune --idle-for 1h").ok(), "Removed 0 of 2100 sessions.\n");
    assert_eq!(
        folder.run("sessions prune --idle-for 1h --dry-run").ok(),
        "Would remove 0 of 2100 sessions.\n"
    );
    assert_eq!(
        folder.run("sessions prune --idle-for 1ms --dry-run").ok(),
        "Would remove 2100 of 2100 sessions.\n"
    );
    assert_eq!(folder.run("sessions prune --idle-for 30").code, 2);
    assert_eq!(
        folder.run("sessions prune --idle-for 1ms").ok(),
        "Removed 2100 of 2100 sessions.\n"
    );
    assert_eq!(
        folder.run("sessions sets --json").lines(),
        [json!({ "storePath": "other", "sessions": 2100 })]
    );
}

#[test]
fn a_mistyped_set_makes_no_empty_backup() {
    let folder = Folder::new();
    folder.write("in.json", r#"{"a":{}}"#);
    folder.run("sessions import in.json --set other").ok();
    assert!(
        folder.run("sessions export out.json --set ohter").err.contains("no set is named `ohter`")
    );
    assert!(folder.run("sessions export out.json").err.contains("the default set is empty"));
    assert!(!folder.path("out.json").exists());
}

#[test]
fn a_failed_import_creates_no_store() {
    let folder = Folder::new();
    folder.write("cut.json", r#"{"a":{},"b":"#);
    folder.write("list.json", "[]");
    for file in ["cut.json", "list.json", "none.json", "."] {
        let ran = folder.run(&format!("sessions import {file}"));
        assert_eq!(ran.code, 2);
        assert!(ran.err.contains(&format!("cannot import {file}: ")), "{ran:?}");
        assert!(!folder.path(".turnkit").exists(), "{file}");
    }
}
