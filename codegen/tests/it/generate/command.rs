//! `turnkit-codegen generate`, as a user runs it.

use std::fs::{self, File};
use std::process::Command;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::project::Project;

const USER: &str = r#"{ "$defs": { "User": { "type": "object", "properties": { "name": { "type": "string" } } } } }"#;
const BOTH: &str = "user.json --rust out/user.rs --ts out/user.ts";

impl Project {
    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.0.path().join(name)).ok()
    }

    /// Checks the exit code, and returns all that was printed. Nothing is on `PATH`, so there is no rustfmt.
    #[track_caller]
    fn generate(&self, args: &str, code: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_turnkit-codegen"));
        command
            .arg("generate")
            .args(args.split_whitespace())
            .current_dir(self.0.path())
            .env("PATH", "");
        let output = command.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{printed}");
        printed
    }
}

#[track_caller]
fn assert_says(printed: &str, expected: &str) {
    assert!(printed.contains(expected), "`{expected}` is not in:\n{printed}");
}

#[test]
fn check_shows_a_diff_and_writes_nothing() {
    let project = Project::with(&[("user.json", USER)]);
    assert_says(&project.generate(&format!("{BOTH} --check"), 1), "+pub struct User {");
    assert_eq!(project.read("out/user.rs"), None);
    project.generate(BOTH, 0);
    assert_eq!(project.generate(&format!("{BOTH} --check"), 0), "");

    project.write("user.json", &USER.replace("name", "nick"));
    assert_says(
        &project.generate(&format!("{BOTH} --check"), 1),
        "-  name?: string;\n+  nick?: string;",
    );
    assert_says(&project.read("out/user.ts").unwrap(), "name?");
}

#[test]
fn a_current_file_is_left_alone_even_with_crlf() {
    let project = Project::with(&[("user.json", USER)]);
    project.generate(BOTH, 0);
    project.write("out/user.rs", &project.read("out/user.rs").unwrap().replace('\n', "\r\n"));
    project.write("out/user.ts", "stale");
    let rust = project.0.path().join("out/user.rs");
    File::options().write(true).open(&rust).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

    assert_eq!(project.generate(BOTH, 0), "unchanged out/user.rs\nwrote out/user.ts\n");
    assert_eq!(fs::metadata(rust).unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
    assert_eq!(fs::read_dir(project.0.path().join("out")).unwrap().count(), 2);
}

#[test]
fn a_fault_in_one_target_leaves_every_file_untouched() {
    let config =
        "[[target]]\nschema = 'a.json'\nts = 'a.ts'\n[[target]]\nschema = 'b.json'\nts = 'b.ts'";
    let project = Project::with(&[
        ("schema/codegen.toml", config),
        ("schema/a.json", USER),
        ("schema/b.json", "{\n\"a\" 1}"),
    ]);
    assert_says(&project.generate("", 2), "b.json:2: invalid JSON");
    assert_eq!(project.read("schema/a.ts"), None);
}

#[test]
fn a_bad_config_gets_its_cause() {
    for (setting, expected) in [
        ("rsut = 'a.rs'", "codegen.toml:3: unknown field `rsut`"),
        ("rename = { Usr = 'Person' }", "renames `Usr`, which"),
        ("rust = 'user.json'", "user.json is already a schema or another output"),
        ("rust = 'a'\nts = './a'", "a is already a schema or another output"),
        ("rust = 'a'\n[[target]]\nschema = 'user.json'\nts = 'a'", "two targets write a"),
    ] {
        let config = format!("[[target]]\nschema = 'user.json'\n{setting}");
        let project = Project::with(&[("codegen.toml", &config), ("user.json", USER)]);
        assert_says(&project.generate("--config codegen.toml", 2), expected);
        assert_eq!(project.read("user.json").unwrap(), USER);
    }
}

#[test]
fn a_schema_that_cannot_be_generated_gets_its_place_and_cause() {
    let either = |n: usize| json!({ "anyOf": [{ "required": [format!("a{n}")] }, { "required": [format!("b{n}")] }] });
    let explosive =
        json!({ "type": "object", "allOf": (0..40).map(either).collect::<Value>() }).to_string();
    for (definition, expected) in [
        (r##"{ "$ref": "#/$defs/B" }"##, "user.json:2 (#/$defs/A/$ref)"),
        (r#"{ "type": "text" }"#, "user.json:2 (#/$defs/A/type)"),
        (
            r#"{ "x-direction": "up" }"#,
            "user.json:2 (#/$defs/A/x-direction): `x-direction` must be",
        ),
        (
            r#"{ "enum": ["a"], "x-open": "yes" }"#,
            "user.json:2 (#/$defs/A/x-open): `x-open` must be",
        ),
        (
            &explosive,
            "user.json:2 (#/$defs/A/allOf/0/anyOf): this union and those beside it combine into more",
        ),
    ] {
        let project = Project::with(&[(
            "user.json",
            &format!("{{ \"$defs\": {{\n\"A\": {definition} }} }}"),
        )]);
        assert_says(&project.generate(BOTH, 2), expected);
    }
    assert_says(
        &Project::with(&[("a.json", "{}"), ("b.json", "{}")]).generate(". --ts a.ts", 2),
        ". defines no type",
    );
}

#[test]
fn fields_and_variants_are_limited_in_all() {
    let with_values = |count: usize| {
        let values: Value = (0..count).map(|n| format!("v{n}")).collect();
        let closed = json!({ "type": "object", "properties": { "id": true }, "additionalProperties": false });
        let schema = json!({ "$defs": { "A": closed, "B": { "enum": values } } });
        Project::with(&[("user.json", &schema.to_string())])
    };
    with_values(99_999).generate("user.json --ts out.ts", 0);
    assert_says(
        &with_values(100_000).generate(BOTH, 2),
        "user.json:1 (#/$defs/B): the schema needs more than 100000 fields and variants",
    );
}

#[test]
fn a_keyword_that_types_cannot_express_is_reported_with_its_place() {
    let schema = "{ \"type\": \"object\",\n\"if\": { \"required\": [\"a\"] },\n\"then\": { \"required\": [\"b\"] } }";
    let printed = Project::with(&[("user.json", schema)]).generate(BOTH, 0);
    assert_says(
        &printed,
        "warning: user.json:2 (#/if): `if` is not enforced by the generated types",
    );
    assert_says(&printed, "warning: user.json:3 (#/then): `then` is not enforced");
}

#[test]
fn validators_check_the_loose_patterns_of_openapi_and_warn_of_new_syntax() {
    let api = "openapi: 3.0.3\ncomponents:\n  schemas:\n    A: { type: string, pattern: '^[\\w-.]+$' }\n    \
               B: { type: string, pattern: '(?i:a)' }\n    C: { type: string, enum: [a, 1.0] }";
    let project = Project::with(&[("api.yaml", api)]);
    let printed = project.generate("api.yaml --ts api.ts --validators check.ts", 0);
    assert_says(&project.read("check.ts").unwrap(), r"^[\\w\\-.]+$");
    assert_says(&printed, "B/pattern): this `pattern` needs Node 23");
    assert_says(&printed, "C/type): the listed value 1.0 is not of the schema's `type`");
}

#[test]
fn habits_of_other_dialects_are_warned_of() {
    let schema = r#"{ "type": "string", "pattern": "^[\\w-.]+$", "nullable": true }"#;
    let printed = Project::with(&[("user.json", schema)]).generate(BOTH, 0);
    assert_says(&printed, "(#/pattern): `pattern` is not enforced");
    assert_says(&printed, "(#/nullable): `nullable` is OpenAPI's, and is ignored");
}

#[test]
fn a_schema_needs_an_output_and_an_output_a_schema() {
    let project = Project::with(&[("user.json", USER)]);
    assert_says(&project.generate("user.json", 2), "--rust");
    assert_says(&project.generate("--ts a.ts", 2), "<SCHEMA>");
}

#[test]
fn the_manuals_example_gives_what_the_manual_shows() {
    let manual = include_str!("../../../../docs/codegen.md");
    let block = |language: &str| {
        manual.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
    };
    let project = Project::with(&[
        ("schema/codegen.toml", block("toml")),
        ("schema/orders.json", block("json")),
        ("schema/billing/invoice.json", USER),
        ("schema/billing/legacy.json", USER),
    ]);
    project.generate("", 0);
    assert_says(&project.read("crates/orders/src/types.rs").unwrap(), block("rust,ignore"));
    assert_says(&project.read("packages/orders/src/types.ts").unwrap(), block("ts"));
}
