//! What cannot be decided is `unknown`, and what only looks hard is decided.

use serde_json::{Map, Value, json};
use turnkit_codegen::compat::{Options, Verdict};

use super::judge;

#[test]
fn an_undecided_finding_says_where_and_why() {
    let cases = [
        (
            json!({ "pattern": "^(a|b)\\1$" }),
            json!({ "pattern": "^(b|a)\\1$" }),
            "/properties/p/pattern",
            "automaton",
        ),
        (
            json!({ "type": "string" }),
            json!({ "maxLength": 1_u64 << 40 }),
            "/properties/p",
            "too large",
        ),
    ];
    for (old, new, pointer, cause) in cases {
        let [old, new] = [old, new].map(|schema| json!({ "properties": { "p": schema } }));
        let report = judge(&old, &new, &Options::strict());
        assert_eq!(
            (report.verdict, report.findings[0].place.pointer.as_str()),
            (Verdict::Unknown, pointer)
        );
        assert!(report.findings[0].message.contains(cause), "{report}");
    }
}

#[test]
fn a_dynamic_reference_with_two_targets_is_not_guessed() {
    let schema = |item: Value| {
        json!({
            "$id": "urn:example:outer",
            "$ref": "urn:example:list",
            "$defs": {
                "Item": { "$dynamicAnchor": "item", "allOf": [item] },
                "List": { "$id": "urn:example:list", "items": { "$dynamicRef": "#item" }, "$defs": { "Any": { "$dynamicAnchor": "item" } } },
            },
        })
    };
    let report =
        judge(&schema(json!(true)), &schema(json!({ "type": "string" })), &Options::strict());
    assert_eq!(report.verdict, Verdict::Unknown, "{report}");
}

#[test]
fn forty_unions_side_by_side_are_not_multiplied_out() {
    let schema = |least: u8| {
        let union = |n| json!({ "anyOf": [{ "properties": { format!("a{n}"): { "minimum": least } } }, { "required": [format!("b{n}")] }] });
        json!({ "allOf": (0..40).map(union).collect::<Vec<_>>() })
    };
    assert_eq!(judge(&schema(1), &schema(0), &Options::strict()).verdict, Verdict::Compatible);
}

#[test]
fn a_definition_that_doubles_forty_times_is_not_unfolded() {
    let schema = |leaf: &str| {
        let level = |n: usize| {
            let next = json!({ "$ref": format!("#/$defs/D{}", n + 1) });
            (format!("D{n}"), json!({ "properties": { "left": next, "right": next } }))
        };
        let definitions: Map<String, Value> =
            (0..40).map(level).chain([("D40".into(), json!({ "type": leaf }))]).collect();
        json!({ "$ref": "#/$defs/D0", "$defs": definitions })
    };
    assert_eq!(
        judge(&schema("integer"), &schema("number"), &Options::strict()).verdict,
        Verdict::Compatible
    );
    assert_eq!(
        judge(&schema("number"), &schema("integer"), &Options::strict()).verdict,
        Verdict::Breaking
    );
}

#[test]
#[ignore = "spends the whole budget"]
fn a_search_that_explodes_ends_as_unknown() {
    let holes = 12;
    let seat = |pigeon: usize, hole: usize| format!("{pigeon} in {hole}");
    let mut rules = Vec::new();
    for pigeon in 0..=holes {
        rules.push(json!({ "anyOf": (0..holes).map(|hole| json!({ "required": [seat(pigeon, hole)] })).collect::<Vec<_>>() }));
        for (hole, other) in (0..holes).flat_map(|hole| (0..pigeon).map(move |other| (hole, other)))
        {
            rules.push(json!({ "not": { "required": [seat(pigeon, hole), seat(other, hole)] } }));
        }
    }
    let report =
        judge(&json!({ "type": "object", "allOf": rules }), &json!(false), &Options::strict());
    assert_eq!(report.verdict, Verdict::Unknown);
    assert!(report.findings[0].message.contains("ran out of steps"));
}

#[test]
fn thousands_of_definitions_in_one_cycle_are_decided() {
    const COUNT: usize = 2_500;
    let schema = |first: Value| {
        let link = |n: usize| json!({ "$ref": format!("#/$defs/T{}", n % COUNT) });
        let definition = |n: usize| {
            let list = json!({ "type": "array", "items": link(n + 1) });
            let properties =
                json!({ "next": list, "own": if n == 0 { first.clone() } else { json!(true) } });
            (format!("T{n}"), json!({ "type": "object", "properties": properties }))
        };
        json!({ "$defs": (0..COUNT).map(definition).collect::<Map<_, _>>() })
    };
    let (narrow, wide) = (schema(json!({ "maximum": 1 })), schema(json!({ "maximum": 2 })));
    assert_eq!(judge(&narrow, &wide, &Options::strict()).verdict, Verdict::Compatible);
}
