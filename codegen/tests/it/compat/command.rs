//! `turnkit-codegen compat`, as a user runs it.

use std::fs;

use serde_json::{Value, json};

use crate::generate::repository;
use crate::project::Project;

pub const CONFIG: &str = "[[target]]\nschema = \".\"\nbaseline = \"released\"\n";

/// The code blocks of the manual that are in `language`.
fn documented(language: &str) -> Vec<String> {
    let manual = fs::read_to_string(repository().join("docs/compat.md")).unwrap();
    let blocks = manual.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

/// The manual's example: a schema, released before `roles` was required.
fn example() -> Project {
    let new = &documented("json")[0];
    let old = new.replace(r#"["id", "roles"]"#, r#"["id"]"#);
    Project::with(&[
        ("schema/sender.json", new),
        ("schema/released/sender.json", &old),
        ("schema/codegen.toml", CONFIG),
    ])
}

#[test]
#[cfg(unix)]
fn prints_the_report_that_the_manual_shows() {
    assert_eq!(example().compat("", 1), documented("text")[0]);
}

#[test]
fn json_has_the_verdicts_and_the_witness() {
    let report: Value = serde_json::from_str(&example().compat("--format json", 1)).unwrap();
    assert_eq!(
        (&report["verdict"], &report["definitions"]),
        (&json!("breaking"), &json!({ "Sender": "breaking" }))
    );
    let finding = &report["findings"][0];
    let fields =
        ["rule", "severity", "definition", "line", "pointer", "witness"].map(|key| &finding[key]);
    assert_eq!(
        json!(fields),
        json!(["required_property_added", "breaking", "Sender", 10, "/$defs/Sender/required", { "id": "" }])
    );
}

#[test]
fn a_null_witness_keeps_its_key() {
    let project = Project::with(&[("a.json", r#"{ "type": "null" }"#), ("b.json", "false")]);
    let report: Value =
        serde_json::from_str(&project.compat("a.json b.json --mode strict --format json", 1))
            .unwrap();
    assert_eq!(report["findings"][0].get("witness"), Some(&Value::Null));
    project.compat("a.json b.json --mode strict --direction forward", 0);
}

#[test]
fn text_from_a_schema_stays_text() {
    let hostile =
        json!({ "type": "object", "required": ["a\n::error::100%\u{1b}[2J"] }).to_string();
    let project = Project::with(&[("a.json", r#"{ "type": "object" }"#), ("b,c.json", &hostile)]);
    let annotations = project.compat("a.json b,c.json --mode strict --format github", 1);
    let start = r"::error file=b%2Cc.json,line=1,title=required_property_added::`a\n::error::100%25\u{1b}[2J` is now required%0A";
    assert!(annotations.starts_with(start), "{annotations}");
    assert_eq!(annotations.lines().count(), 2);
    assert!(!project.compat("a.json b,c.json --mode strict", 1).contains('\u{1b}'));
}

#[test]
fn a_waiver_accepts_its_own_finding_and_no_other() {
    let project = example();
    project.write("schema/codegen.toml", &documented("toml")[0]);
    assert!(project.compat("", 0).contains("waived[required_property_added]"));

    let new = &documented("json")[0];
    project.write("schema/sender.json", &new.replace(r#""id": { "#, r#""id": { "minLength": 1, "#));
    assert!(project.compat("", 1).contains("breaking[constraint_tightened]"));
    project.write("schema/sender.json", &new.replace(r#""roles"]"#, r#""roles", "name"]"#));
    assert!(project.compat("", 1).contains("`name` is now required"));

    project.write("schema/sender.json", new);
    project.write("schema/released/sender.json", new);
    assert!(project.compat("", 0).contains("warning[unused_waiver] schema/codegen.toml:5"));
}

#[test]
fn a_waiver_needs_a_known_rule_and_a_reason() {
    let project = example();
    for (rule, reason, complaint) in [
        ("nope", "Why.", "unknown variant `nope`"),
        ("undecided", " ", "needs a place and a reason"),
    ] {
        let waiver = format!(
            "[[target.waiver]]\nrule = \"{rule}\"\nplace = \"Sender\"\nreason = \"{reason}\"\n"
        );
        project.write("schema/codegen.toml", &format!("{CONFIG}{waiver}"));
        assert!(project.compat("", 2).contains(complaint));
    }
}

#[test]
fn exit_codes_tell_bad_input_from_undecided() {
    let project = Project::with(&[
        ("any.json", r#"{ "type": "string" }"#),
        ("huge.json", r#"{ "type": "string", "maxLength": 1000000000000 }"#),
        ("loop.json", r##"{ "$ref": "#" }"##),
    ]);
    assert!(
        project
            .compat("any.json huge.json --mode strict", 3)
            .contains("unknown[undecided] huge.json:1")
    );
    assert!(project.compat("any.json loop.json", 2).contains("loop.json:1 (#/$ref): `$ref` loop"));
    assert!(project.compat("any.json gone.json", 2).contains("cannot read gone.json"));
    assert!(project.compat("any.json", 2).contains("give both OLD and NEW"));
}

#[test]
fn explains_a_rule() {
    let project = Project::with(&[]);
    assert!(project.compat("--explain field_removed", 0).contains("fix: Keep the property"));
    assert!(project.compat("--explain nope", 2).contains("the rules are required_property_added,"));
}

#[test]
fn a_file_that_is_no_schema_is_never_compatible() {
    let project = Project::with(&[
        ("a.json", r#"{ "messages": { "Ping": { "type": "string" } } }"#),
        ("b.json", r#"{ "messages": { "Ping": { "type": "integer" } } }"#),
        ("swagger.json", r#"{ "swagger": "2.0", "definitions": {} }"#),
        ("async.json", r#"{ "asyncapi": "3.0.0" }"#),
    ]);
    for mode in ["sdk", "strict"] {
        let report = project.compat(&format!("a.json b.json --mode {mode}"), 3);
        assert!(report.contains("nothing in this file was compared"), "{report}");
    }
    assert!(project.compat("swagger.json swagger.json", 2).contains("Swagger 2 is not supported"));
    assert!(project.compat("async.json async.json", 2).contains("AsyncAPI is not supported"));
}

#[test]
fn a_file_of_a_folder_is_followed_to_its_new_name() {
    let user =
        r#"{ "title": "User", "type": "object", "properties": { "id": { "type": "string" } } }"#;
    let (other, broken) =
        (r#"{ "type": "null" }"#, user.replace(r#""string""#, r#""string", "minLength": 1"#));
    let project = Project::with(&[
        ("old/user.json", user),
        ("old/other.json", other),
        ("new/person.json", &broken),
        ("new/other.json", other),
        ("unrelated/tags.json", r#"{ "enum": ["a"] }"#),
        ("unrelated/other.json", other),
    ]);
    for mode in ["sdk", "strict"] {
        assert!(
            project.compat(&format!("old new --mode {mode}"), 1).contains("constraint_tightened")
        );
    }
    assert!(project.compat("old unrelated --mode strict", 3).contains("may be a rename"));
}
