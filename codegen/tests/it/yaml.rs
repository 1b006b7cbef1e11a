//! YAML reads as the JSON that it stands for, and keeps its lines.

use serde_json::{Value, json};
use turnkit_codegen::{Sampling, Schemas, sample};

use crate::project::Project;

fn constant(yaml: &str) -> Value {
    let schemas = Schemas::from_sources([("a.yaml", yaml)]).unwrap();
    sample(&schemas, "#", &Sampling::new(0, 1)).unwrap().remove(0)
}

fn refusal(yaml: &str) -> String {
    Schemas::from_sources([("a.yml", yaml)]).unwrap_err().to_string()
}

#[test]
fn scalars_follow_the_core_schema() {
    let yaml =
        "const: { 200: [no, ~, True, 0x1f, -2, 1.5e1, '1', !!str 2, 2024-01-01, 09:00, inf, 1_0] }";
    let expected = json!({ "200": ["no", null, true, 31, -2, 15, "1", "2", "2024-01-01", "09:00", "inf", "1_0"] });
    assert_eq!(constant(yaml), expected);
    assert_eq!(constant(&format!("\u{feff}---\r\n\r\n{yaml}\r\n")), expected);
}

#[test]
fn anchors_and_merge_keys_work() {
    let yaml = "x-a: &a { p: 1, q: 1 }\nx-b: &b { q: 2, r: 2 }\nconst:\n  p: *b\n  <<: [*a, *b]\n";
    assert_eq!(constant(yaml), json!({ "p": { "q": 2, "r": 2 }, "q": 1, "r": 2 }));
}

#[test]
fn each_fault_is_named_with_its_line() {
    let bomb: String = (1..30)
        .map(|n| format!("x{n}: &x{n} [{}]\n", format!("*x{}, ", n - 1).repeat(9)))
        .collect();
    for (yaml, start) in [
        ("title: a\n\ntype: text", "a.yml:3 (#/type): invalid schema"),
        ("x-a: &a\n  minLength: -1\nitems: *a", "a.yml:2 (#/items/minLength): invalid schema"),
        ("type: string\ntype: number", "a.yml:2 (#/type): this key is already set on line 1"),
        ("a: [1\nb: 2", "a.yml:2: invalid YAML"),
        ("a: 1\n---\nb: 2", "a.yml:3: invalid YAML: a file may hold one document"),
        ("a: !include b.yaml", "a.yml:1: invalid YAML: the tag `!include`"),
        ("a: &a [*a]", "a.yml:1: invalid YAML: an alias is inside its own anchor"),
        ("# nothing", "a.yml:"),
        (&format!("x0: &x0 lol\n{bomb}"), "a.yml:7: YAML anchors and aliases may expand to"),
        (&"- ".repeat(100_000), "a.yml:1: a schema file may nest"),
        ("openapi: 3.2.0", "a.yml:1 (#/openapi): OpenAPI 3.2.0 is not supported"),
        ("swagger: 2.0", "a.yml:1 (#/swagger): Swagger 2 is not supported"),
    ] {
        assert!(refusal(yaml).starts_with(start), "{start}: {}", refusal(yaml));
    }
}

#[test]
fn a_folders_yaml_counts_where_it_is_a_schema() {
    let project = Project::with(&[
        ("a.json", "true"),
        ("a.yaml", "type: string"),
        ("b.yml", "type: string"),
        ("lint.yaml", "rules: {}"),
    ]);
    let schemas = Schemas::load(project.0.path()).unwrap();
    assert!(schemas.paths().map(|path| path.file_name().unwrap()).eq(["a.json", "b.yml"]));
}
