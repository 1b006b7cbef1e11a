//! Schemas as other tools write them, and the settings that say what to make of them.

use crate::project::{Project, exits_with};

/// The TypeScript for `main.json` and its siblings, and the warnings.
#[track_caller]
fn typescript(files: &[(&str, &str)], settings: &str) -> (String, String) {
    let project = Project::with(files);
    project.write(
        "codegen.toml",
        &format!("[[target]]\nschema = 'main.json'\nts = 'out.ts'\n{settings}"),
    );
    let printed = exits_with(&mut project.command("", "generate --config codegen.toml"), 0);
    (std::fs::read_to_string(project.0.path().join("out.ts")).unwrap(), printed)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[test]
fn a_name_in_two_files_takes_each_files_name_unless_it_is_renamed() {
    let files = [
        ("main.json", r#"{ "$defs": { "Id": { "$ref": "user.json#/$defs/Id" } } }"#),
        ("user.json", r#"{ "$defs": { "Id": { "type": "string" } } }"#),
    ];
    assert_has(&typescript(&files, "").0, &["type MainId = UserId;", "type UserId = string;"]);
    let rename = "rename = { 'user.json#/$defs/Id' = 'Login' }";
    assert_has(&typescript(&files, rename).0, &["type Id = Login;"]);
}

#[test]
fn a_sibling_is_found_by_its_id() {
    for (id, reference) in [
        ("person", "person"),
        ("https://example.com/person", "person"),
        ("urn:example:p", "urn:example:p"),
    ] {
        let main = format!(r#"{{ "type": "array", "items": {{ "$ref": "{reference}" }} }}"#);
        let user = format!(r#"{{ "$id": "{id}", "type": "string" }}"#);
        let files = [("main.json", &*main), ("user.json", &user), ("notes.json", "not JSON")];
        assert_has(&typescript(&files, "").0, &["type Main = User[];"]);
    }
}

#[test]
fn a_dangling_reference_in_a_sibling_is_an_error_only_where_it_is_used() {
    let common = r##"{ "$defs": { "Id": { "type": "string" }, "Old": { "$ref": "gone.json" }, "Olds": { "items": { "$ref": "#/$defs/Old" } } } }"##;
    let main = r#"{ "$ref": "common.json#/$defs/Id" }"#;
    let (types, warnings) = typescript(&[("main.json", main), ("common.json", common)], "");
    assert!(!types.contains("Old"), "{types}");
    assert_has(&warnings, &["warning: common.json:1 (#/$defs/Old/$ref)", "left out"]);

    let project =
        Project::with(&[("main.json", &main.replace("Id", "Olds")), ("common.json", common)]);
    assert_has(
        &exits_with(&mut project.command("", "generate main.json --ts a.ts"), 2),
        &["gone.json"],
    );
}

#[test]
fn typeboxs_tuples_and_repeated_ids_are_taken() {
    let point = r#"{ "$id": "Point", "type": "array", "items": [{ "type": "number" }], "additionalItems": false, "minItems": 1 }"#;
    let main = format!(
        r#"{{ "type": "object", "properties": {{ "a": {point}, "b": {point}, "c": {{ "$ref": "Point" }} }} }}"#
    );
    assert_has(&typescript(&[("main.json", &main)], "").0, &["b?: [number];", "c?: MainA;"]);

    let project = Project::with(&[("main.json", &main.replacen("number", "string", 1))]);
    assert_has(
        &exits_with(&mut project.command("", "generate main.json --ts a.ts"), 2),
        &["is ambiguous"],
    );
}

#[test]
fn every_draft_takes_loose_patterns_and_references() {
    for draft in
        ["draft-04/schema#", "draft-06/schema#", "draft-07/schema#", "draft/2019-09/schema"]
    {
        let main = format!(
            r##"{{ "$schema": "http://json-schema.org/{draft}", "type": "array", "items": {{ "$ref": "#/definitions/Page<User>" }},
                "definitions": {{ "Page<User>": {{ "type": "string", "pattern": "^[\\w-.]+$" }} }} }}"##
        );
        assert_has(&typescript(&[("main.json", &main)], "").0, &["type Main = PageUser[];"]);
        let project = Project::with(&[
            ("a.json", &main),
            ("b.json", &main.replace(r#""string","#, r#""string", "maxLength": 2,"#)),
        ]);
        assert_has(&project.compat("a.json b.json", 1), &["constraint_tightened"]);
    }
}

#[test]
fn the_warnings_name_the_settings_that_give_exact_types() {
    let files = [("main.json", include_str!("../../fixtures/generate/conditions.json"))];
    let (types, warnings) = typescript(&files, "");
    assert_has(
        &types,
        &["interface Customer {", "  vat?: string;", "  age?: number;", "interface Untyped {"],
    );
    assert_has(&warnings, &["`untyped_admits_all = true`", "`conditions_as_unions = true`"]);

    let (types, warnings) =
        typescript(&files, "untyped_admits_all = true\nconditions_as_unions = true");
    assert_has(&types, &["kind: \"guest\";", "  vat: string;", "type Untyped =\n  | string"]);
    assert_eq!(warnings, "wrote out.ts\n");
}

#[test]
fn the_types_of_a_file_that_is_only_referred_to_can_be_imported() {
    let main = r#"{ "$defs": { "Team": { "type": "array", "items": { "$ref": "user.json#/$defs/User" } } } }"#;
    let user = r#"{ "$defs": { "User": { "type": "object", "properties": { "role": { "enum": ["a"] } } } } }"#;
    let project = Project::with(&[("main.json", main), ("user.json", user)]);
    let generate = |rust: &str, code| {
        let target = "[[target]]\nschema = 'main.json'\nts = 'out.ts'\nrust = 'out.rs'";
        let imports = format!("imports = {{ rust = '{rust}', ts = './user.js' }}");
        project.write("codegen.toml", &format!("{target}\n{imports}"));
        exits_with(&mut project.command("", "generate --config codegen.toml"), code)
    };
    generate("crate::user", 0);
    let read = |name| std::fs::read_to_string(project.0.path().join(name)).unwrap();
    let (ts, rust) = (read("out.ts"), read("out.rs"));
    assert_has(&ts, &["import type {\n  User,\n} from \"./user.js\";", "type Team = User[];"]);
    assert_has(&rust, &["use crate::user::*;", "pub type Team = Vec<User>;"]);
    assert!(!ts.contains("role") && !rust.contains("Role"), "{ts}{rust}");
    assert_has(&generate("no path", 2), &["`imports.rust` is not a Rust path"]);
}
