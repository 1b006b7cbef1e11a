//! `sample` makes valid, varied and repeatable values.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use turnkit_codegen::{Sampling, Schemas, sample};

fn samples(schema: &Value, sampling: &Sampling) -> Vec<Value> {
    let schemas = Schemas::from_sources([("a.json", schema.to_string())]).unwrap();
    sample(&schemas, "#", sampling).unwrap()
}

fn shapes() -> Value {
    let shape = |kind: &str, field: &str| {
        json!({
            "type": "object",
            "properties": {
                "kind": { "const": kind },
                field: { "type": "number", "exclusiveMinimum": 0 },
                "id": { "type": "string", "pattern": "^[a-f]{2}-\\d{3}$" },
                "parts": { "type": "array", "items": { "$ref": "#" }, "uniqueItems": true },
            },
            "required": ["kind", field],
        })
    };
    json!({ "oneOf": [shape("circle", "radius"), shape("square", "side")] })
}

#[test]
fn samples_are_valid_and_reach_every_branch_and_property() {
    let values = samples(&shapes(), &Sampling::new(1, 60));
    let validator = jsonschema::validator_for(&shapes()).unwrap();
    assert!(values.iter().all(|value| validator.is_valid(value)));
    let keys = values.iter().flat_map(|value| value.as_object().unwrap().keys());
    let keys: BTreeSet<&str> = keys.map(String::as_str).collect();
    assert_eq!(keys, BTreeSet::from(["id", "kind", "parts", "radius", "side"]));
    assert!(values.iter().map(Value::to_string).collect::<BTreeSet<_>>().len() > 40);
}

#[test]
fn the_seed_decides_the_values() {
    let run = |seed| samples(&shapes(), &Sampling::new(seed, 8));
    assert_eq!(run(5), run(5));
    assert_ne!(run(5), run(6));
}

#[test]
fn unknown_keys_come_only_on_request() {
    let mut sampling = Sampling::new(1, 30);
    sampling.unknown_keys = true;
    assert!(samples(&shapes(), &sampling).iter().any(|value| value.get("extra0").is_some()));
}

#[test]
fn an_empty_or_missing_type_is_an_error() {
    let text = r#"{ "$defs": { "Never": { "type": "integer", "minimum": 2, "maximum": 1 } } }"#;
    let schemas = Schemas::from_sources([("a.json", text)]).unwrap();
    let error = |name| sample(&schemas, name, &Sampling::new(0, 1)).unwrap_err().to_string();
    assert_eq!(error("Never"), "a.json:1 (#/$defs/Never): no value satisfies this schema");
    assert_eq!(error("Nope"), "the schema has no definition named `Nope`");
}
