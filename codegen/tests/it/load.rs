//! Bad schemas are refused with their place.

use serde_json::{Map, Value, json};
use turnkit_codegen::Schemas;

fn refusal(text: &str) -> String {
    Schemas::from_sources([("a.json", text)]).unwrap_err().to_string()
}

#[test]
fn each_fault_is_named_with_its_line() {
    let cases = [
        ("{\n\"type\": }", "a.json:2: invalid JSON"),
        ("[]", "a.json:1: a schema must be an object or a boolean"),
        ("{\n\"type\": \"text\" }", "a.json:2 (#/type): invalid schema: a type is"),
        (
            "{ \"properties\": { \"a\": {\n\"minLength\": -1 } } }",
            "a.json:2 (#/properties/a/minLength): invalid schema",
        ),
        (
            "{ \"items\": [true], \"prefixItems\": [true] }",
            "a.json:1 (#/items): invalid schema: draft 2020-12 writes a tuple",
        ),
        ("{ \"multipleOf\": 0 }", "a.json:1 (#/multipleOf): invalid schema"),
        ("{ \"pattern\": \"(\" }", "a.json:1 (#/pattern): invalid schema"),
        (
            "{ \"patternProperties\": { \"[\": true } }",
            "a.json:1 (#/patternProperties/[): invalid schema",
        ),
        ("{ \"$schema\": \"urn:mine\" }", "a.json:1 (#/$schema): `$schema` must name"),
        (
            "{\n\"$ref\": \"#/$defs/Gone\" }",
            "a.json:2 (#/$ref): `$ref` to `#/$defs/Gone` leads nowhere",
        ),
        ("{ \"$ref\": \"#\" }", "a.json:1 (#/$ref): `$ref` loop"),
        (
            "{ \"anyOf\": [true,\n{ \"not\": { \"$ref\": \"#\" } }] }",
            "a.json:2 (#/anyOf/1/not/$ref): `$ref` loop",
        ),
        (
            "{ \"$ref\": \"#/x/y\", \"x\": { \"y\": { \"required\": 1 } } }",
            "a.json:1 (#/x/y/required): invalid schema",
        ),
        (
            "{ \"$ref\": \"urn:example:elsewhere\" }",
            "a.json:1 (#/$ref): `$ref` to `urn:example:elsewhere` matches no local",
        ),
        (
            "{ \"x-entry-points\": { \"run\": { \"params\": { \"$ref\": \"#/a\" } } } }",
            "a.json:1 (#/x-entry-points/run/params/$ref)",
        ),
    ];
    for (text, start) in cases {
        assert!(refusal(text).starts_with(start), "{text}: {}", refusal(text));
    }
}

#[test]
fn a_fault_under_draft_07_items_is_placed_exactly() {
    let schema =
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "items": [{ "type": 1 }] });
    assert!(refusal(&schema.to_string()).starts_with("a.json:1 (#/items/0/type)"));
}

#[test]
fn each_limit_is_exact() {
    #[track_caller]
    fn assert_limit(limit: usize, schema: impl Fn(usize) -> String, cause: &str) {
        Schemas::from_sources([("a.json", schema(limit))]).unwrap();
        let refusal = refusal(&schema(limit + 1));
        assert!(refusal.contains(cause), "{refusal}");
    }
    let nested = |depth| format!("{}true{}", "{\"not\":".repeat(depth), "}".repeat(depth));
    assert_limit(127, nested, "127 deep");
    assert_limit(16 << 20, |bytes| format!("{{}}{}", " ".repeat(bytes - 2)), "16 MiB");
    assert_limit(64 << 10, |bytes| json!({ "pattern": "a".repeat(bytes) }).to_string(), "65536");
    let values = |count: usize| json!({ "default": vec![0; count - 2] }).to_string();
    assert_limit(500_000, values, "500000 values");
    let chain = |length: usize| {
        let alias = |n: usize| (format!("T{n}"), json!({ "$ref": format!("#/$defs/T{}", n + 1) }));
        let chain = (0..length).map(alias).chain([(format!("T{length}"), json!(true))]);
        json!({ "$defs": chain.collect::<Map<String, Value>>() }).to_string()
    };
    assert_limit(512, chain, "more than 512");

    assert!(refusal(&nested(100_000)).contains("127 deep"));
    let long_key = json!({ "x".repeat(1 << 20): vec![0; 100] });
    assert!(refusal(&long_key.to_string()).contains("48 MiB"));
}

#[test]
fn an_absolute_ref_resolves_against_a_local_id() {
    let user = r#"{ "properties": { "id": { "$ref": "urn:example:id" } } }"#;
    let id = r#"{ "$id": "urn:example:id", "type": "string" }"#;
    assert_eq!(
        Schemas::from_sources([("user.json", user), ("id.json", id)]).unwrap().paths().count(),
        2
    );
}
