//! What a report says: each cause once, at its place, with the version that it needs.

use serde_json::{Value, json};
use turnkit_codegen::Schemas;
use turnkit_codegen::compat::{Bump, Direction, Options, Report, Rule, Verdict, compare};

use super::judge;

fn places(report: &Report) -> Vec<(Rule, &str)> {
    report.findings.iter().map(|finding| (finding.rule, finding.place.pointer.as_str())).collect()
}

fn notes(report: &Report) -> Vec<Rule> {
    report.notes.iter().map(|note| note.rule).collect()
}

fn shop(price: Value) -> Value {
    json!({ "$defs": {
        "Cart": { "type": "array", "items": { "$ref": "#/$defs/Item" } },
        "Item": { "type": "object", "properties": { "cost": { "$ref": "#/$defs/Price" }, "tax": { "$ref": "#/$defs/Price" } } },
        "Price": price,
        "Title": { "type": "string" },
    } })
}

#[test]
fn a_shared_cause_is_told_once_with_a_witness_for_each_definition() {
    let report = judge(
        &shop(json!({ "type": "number" })),
        &shop(json!({ "type": "integer" })),
        &Options::strict(),
    );
    assert_eq!(places(&report), [(Rule::TypeNarrowed, "/$defs/Price/type")]);
    let finding = &report.findings[0];
    assert_eq!(
        (finding.definition.as_deref(), &finding.witness),
        (Some("Price"), &Some(json!(0.5)))
    );
    assert_eq!(
        json!(finding.affects),
        json!({ "Cart": [{ "cost": 0.5 }], "Item": { "cost": 0.5 } })
    );
    assert_eq!(
        json!(report.definitions),
        json!({ "Cart": "breaking", "Item": "breaking", "Price": "breaking", "Title": "compatible" })
    );
}

#[test]
fn one_cause_does_not_hide_another() {
    let old = json!({ "type": "object", "properties": { "a": { "enum": ["x", "y", "z"] }, "b": { "type": "string" } } });
    let new = json!({
        "type": "object",
        "properties": { "a": { "enum": ["x"] }, "b": { "type": "string", "maxLength": 2 }, "c": { "type": "null" } },
        "required": ["a"],
    });
    let expected = [
        (Rule::VariantRemoved, "/properties/a/enum"),
        (Rule::VariantRemoved, "/properties/a/enum"),
        (Rule::ConstraintTightened, "/properties/b/maxLength"),
        (Rule::PropertyDeclared, "/properties/c"),
        (Rule::RequiredPropertyAdded, "/required"),
    ];
    assert_eq!(places(&judge(&old, &new, &Options::strict())), expected);
}

#[test]
fn a_forward_break_points_into_the_new_version() {
    let branch = |kind, required| json!({ "type": "object", "properties": { "kind": { "const": kind } }, "required": required });
    let old =
        json!({ "oneOf": [branch("a", json!(["kind", "id"])), branch("b", json!(["kind"]))] });
    let new = json!({ "oneOf": [branch("b", json!(["kind"])), branch("a", json!(["kind"]))] });
    let mut options = Options::strict();
    options.direction = Some(Direction::Forward);
    let report = judge(&old, &new, &options);
    assert_eq!(places(&report), [(Rule::RequiredPropertyRemoved, "/oneOf/1/required")]);
    assert!(report.findings[0].place.file.ends_with("new.json"));
    assert_eq!(report.findings[0].witness, Some(json!({ "kind": "a" })));
}

#[test]
fn overlapping_branches_are_named_as_such() {
    let branches = json!([{ "required": ["a"] }, { "required": ["b"] }]);
    let report =
        judge(&json!({ "anyOf": branches }), &json!({ "oneOf": branches }), &Options::strict());
    assert_eq!(places(&report), [(Rule::VariantsOverlap, "/oneOf")]);
}

#[test]
fn safe_changes_set_the_version_bump() {
    let at_least_one = json!({ "type": "integer", "minimum": 1 });
    let cases = [
        (json!({ "anyOf": [at_least_one] }), vec![], Bump::None),
        (
            json!({ "anyOf": [at_least_one], "description": "Cents." }),
            vec![Rule::DocumentationChanged],
            Bump::Patch,
        ),
        (json!({ "type": "integer", "exclusiveMinimum": 0 }), vec![Rule::Refactored], Bump::Patch),
        (
            json!({ "anyOf": [at_least_one, { "type": "integer", "maximum": 1 }] }),
            vec![Rule::ValuesChanged],
            Bump::Minor,
        ),
    ];
    for (price, rules, bump) in cases {
        let report =
            judge(&shop(json!({ "anyOf": [at_least_one] })), &shop(price), &Options::strict());
        assert_eq!(
            (report.verdict, notes(&report), report.bump),
            (Verdict::Compatible, rules, bump)
        );
    }
}

#[test]
fn a_root_widens_with_the_definitions_that_it_refers_to() {
    let [old, new] = ["integer", "number"].map(|name| {
        let mut schema = shop(json!({ "type": name }));
        schema["$ref"] = json!("#/$defs/Cart");
        schema
    });
    assert_eq!(notes(&judge(&old, &new, &Options::strict())), [Rule::ValuesChanged]);
}

#[test]
fn a_witness_takes_the_short_way_through_a_cycle() {
    let [old, new] = ["number", "integer"].map(|name| {
        let mut long_way = json!({ "$ref": "#/$defs/Leaf" });
        (0..9).for_each(|_| long_way = json!({ "properties": { "long": long_way } }));
        long_way["properties"]["short"] = json!({ "$ref": "#/$defs/Leaf" });
        long_way["$defs"] = json!({ "Leaf": { "type": name, "items": { "$ref": "#" } } });
        long_way
    });
    assert_eq!(
        judge(&old, &new, &Options::strict()).findings[0].witness,
        Some(json!({ "short": 0.5 }))
    );
}

#[test]
fn an_array_of_itself_is_no_change() {
    let schema = json!({ "type": "array", "items": { "$ref": "#" } });
    let report = judge(&schema, &schema, &Options::default());
    assert_eq!((report.verdict, report.bump), (Verdict::Compatible, Bump::None), "{report}");
}

#[test]
fn a_break_in_another_file_is_placed_there() {
    let load = |id: &str| {
        let user = r#"{ "properties": { "id": { "$ref": "common/id.json" } } }"#;
        Schemas::from_sources([("user.json", user), ("common/id.json", id)]).unwrap()
    };
    let report =
        compare(&load(r#"{ "minLength": 1 }"#), &load("{\n\"minLength\": 2 }"), &Options::strict())
            .unwrap();
    assert_eq!(report.findings.len(), 1);
    assert_eq!(report.findings[0].place.to_string(), "common/id.json:2 (#/minLength)");
    assert_eq!(report.findings[0].affects["user.json"], json!({ "id": "a" }));
}

#[test]
fn sdk_mode_takes_no_new_key_of_a_map_for_an_addition() {
    let old = json!({ "type": "object", "additionalProperties": { "type": "string" } });
    let mut new = old.clone();
    new["properties"] = json!({ "count": { "type": "integer" } });
    assert!(
        places(&judge(&old, &new, &Options::default()))
            .contains(&(Rule::PropertyDeclared, "/properties/count"))
    );
}

#[test]
fn an_entry_point_is_checked_by_its_signature() {
    let schema = |entry_point: Value| {
        let mut schema = shop(json!({ "type": "number" }));
        schema["x-entry-points"] = json!({ "buy": entry_point });
        schema
    };
    let old = schema(
        json!({ "params": { "$ref": "#/$defs/Item" }, "result": { "$ref": "#/$defs/Title" } }),
    );
    let report =
        judge(&old, &schema(json!({ "params": { "$ref": "#/$defs/Cart" } })), &Options::default());
    let expected = [
        (Rule::EntryPointChanged, "/x-entry-points/buy"),
        (Rule::TypeNarrowed, "/x-entry-points/buy/params/$ref"),
    ];
    assert_eq!(places(&report), expected);
}

#[test]
fn strict_mode_warns_of_a_removed_definition_and_vouches_for_nothing_else() {
    let title = json!({ "$defs": { "Title": { "type": "string" } } });
    let report = judge(&shop(json!(true)), &title, &Options::strict());
    assert_eq!((report.verdict, notes(&report)), (Verdict::Compatible, vec![Rule::TypeRemoved; 3]));
    let unrelated = json!({ "$defs": { "Name": true } });
    assert_eq!(judge(&title, &unrelated, &Options::strict()).verdict, Verdict::Unknown);
}

#[test]
fn the_released_direction_counts_and_a_turn_is_warned_of() {
    let schema = |direction: &str, values: Value| json!({ "$ref": "#/$defs/Mode", "$defs": { "Mode": { "x-direction": direction, "enum": values } } });
    let grown = schema("in", json!(["a", "b", "c"]));
    let verdict =
        |direction| judge(&schema(direction, json!(["a", "b"])), &grown, &Options::default());
    assert_eq!(verdict("in").verdict, Verdict::Compatible);
    assert_eq!(
        (verdict("out").verdict, notes(&verdict("out"))),
        (Verdict::Breaking, vec![Rule::DirectionChanged])
    );
}

fn judge_as_sdk(old: &Value, new: &Value) -> Report {
    judge(old, new, &Options::default())
}

#[test]
fn sdk_mode_takes_no_key_that_a_pattern_typed_for_an_addition() {
    let with = |properties: Value| {
        json!({ "type": "object", "properties": properties, "additionalProperties": false,
                "patternProperties": { "^y": { "type": "string" } } })
    };
    let verdict = |name: &str| {
        judge_as_sdk(
            &with(json!({ "id": true })),
            &with(json!({ "id": true, name: { "type": "integer" } })),
        )
        .verdict
    };
    assert_eq!([verdict("y1"), verdict("z1")], [Verdict::Breaking, Verdict::Compatible]);
}

#[test]
fn sdk_mode_follows_branches_that_change_places() {
    let tagged = |tag: Value, field: &str| {
        json!({ "type": "object", "properties": { "v": { "const": tag }, field: { "type": "string" } },
                "required": ["v", field] })
    };
    let list = |items: &str| json!({ "type": "array", "items": { "type": items } });
    for [a, b] in [
        [tagged(json!(true), "r"), tagged(json!(false), "e")],
        [tagged(json!(1), "r"), tagged(json!(2), "e")],
        [list("string"), list("integer")],
    ] {
        let report = judge_as_sdk(&json!({ "anyOf": [a, b] }), &json!({ "anyOf": [b, a] }));
        assert_eq!(report.verdict, Verdict::Compatible, "{report}");
    }
}

#[test]
fn a_root_that_asserts_nothing_is_not_renamed_with_its_file() {
    assert_eq!(judge_as_sdk(&json!({}), &json!({})).verdict, Verdict::Compatible);
}

#[test]
fn a_pattern_that_is_invalid_with_the_u_flag_does_not_hide_the_rest() {
    let with = |max: u8| {
        json!({ "properties": { "name": { "pattern": "^[\\w-.]+$" }, "code": { "pattern": "^{{.*}}$" },
                                "n": { "maximum": max } } })
    };
    assert_eq!(judge_as_sdk(&with(1), &with(1)).verdict, Verdict::Compatible);
    assert_ne!(judge_as_sdk(&with(2), &with(1)).verdict, Verdict::Compatible);
}

#[test]
fn a_new_optional_property_makes_no_overlap_unless_a_rival_knows_it() {
    let schema = |signal: serde_json::Value, rival: &str| {
        let closed =
            json!({ "type": "object", "properties": signal, "additionalProperties": false });
        let open = json!({ "type": "object", "properties": signal, "required": ["signal"] });
        let other = json!({ "type": "object", "properties": { rival: { "type": "string" } }, "required": ["field"] });
        let list = |item| json!({ "type": "array", "items": item });
        json!({ "$defs": {
            "Open": { "oneOf": [list(open), list(other)] },
            "Closed": { "oneOf": [closed, { "type": "object", "minProperties": 1, "properties": { rival: true } }] },
        } })
    };
    let (old, new) =
        (json!({ "signal": true }), json!({ "signal": true, "note": { "type": "string" } }));
    let report =
        judge(&schema(old.clone(), "field"), &schema(new.clone(), "field"), &Options::default());
    assert!(report.findings.is_empty(), "{report}");

    let report = judge(&schema(old, "note"), &schema(new, "note"), &Options::default());
    let overlaps =
        |finding: &&turnkit_codegen::compat::Finding| finding.rule == Rule::VariantsOverlap;
    assert!(
        report.findings.iter().find(overlaps).is_some_and(|it| it.witness.is_some()),
        "{report}"
    );
}
