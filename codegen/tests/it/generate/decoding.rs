//! What particular values decode into, and what their errors say.

use serde_json::Value;

use super::compilers::{OWN, refused_by_tsc};

/// Each value decodes into something whose `Debug` holds the given text, and encodes back unchanged.
#[track_caller]
fn decodes(module: &str, cases: &[(&str, &str, &str)]) {
    let texts: Vec<_> = cases.iter().map(|(ty, json, _)| (*ty, (*json).to_owned())).collect();
    for (decoded, (ty, json, debug)) in OWN.decode(module, &texts).into_iter().zip(cases) {
        let decoded = decoded.unwrap_or_else(|error| panic!("{ty} {json}: {error}"));
        assert!(decoded.debug.contains(debug), "{ty} {json} became {}", decoded.debug);
        assert_eq!(decoded.encoded, json.parse::<Value>().unwrap(), "{ty}");
    }
}

#[track_caller]
fn refuses(module: &str, cases: &[(&str, &str, &str)]) {
    let texts: Vec<_> = cases.iter().map(|(ty, json, _)| (*ty, (*json).to_owned())).collect();
    for (decoded, (ty, json, expected)) in OWN.decode(module, &texts).into_iter().zip(cases) {
        let error = decoded.expect_err(json);
        assert_eq!(error.split(" at line ").next(), Some(*expected), "{ty} {json}");
    }
}

#[test]
fn empty_null_absent_and_unknown_all_survive() {
    decodes(
        "m_everyday",
        &[
            ("Order", r#"{"id":"a","status":"open"}"#, "lines: None, note: None"),
            (
                "Order",
                r#"{"id":"a","status":"open","lines":[],"note":null}"#,
                "lines: Some([]), note: Some(None)",
            ),
            ("Order", r#"{"id":"a","status":"done","gift":false,"x":[null]}"#, "gift: Some(false)"),
            ("Line", r#"{"sku":"ABC","count":18446744073709551615,"parent":null}"#, "parent: None"),
            ("Point", "[1, 1.0]", "Point(Number(1), Number(1.0))"),
            ("Carrier", r#""other""#, "Other"),
            ("Carrier", r#""drone""#, r#"Unknown("drone")"#),
        ],
    );
}

#[test]
fn a_whole_float_is_an_integer() {
    let line = OWN
        .decode("m_everyday", &[("Line", r#"{"sku":"ABC","count":2.0,"parent":-1e2}"#.to_owned())])
        .remove(0);
    assert_eq!(line.unwrap().debug, r#"Line { sku: "ABC", count: 2, parent: Some(-100) }"#);
}

#[test]
fn a_value_takes_the_variant_that_fits_best() {
    decodes(
        "m_unions",
        &[
            ("Untagged", "{}", "Anything("),
            ("Untagged", r#"{"text":"a"}"#, "Text("),
            ("Untagged", r#"{"text":"a","blob":"b","size":1}"#, "Blob("),
            ("Untagged", r#"{"text":1}"#, "Anything("),
            (
                "TagBeside",
                r#"{"type":"quote","text":"a"}"#,
                r#"Quote(Text { text: "a", additional: {} })"#,
            ),
            ("PropertiesBeside", r#"{"id":1,"op":"put","value":null}"#, "Put("),
            ("PropertiesBeside", r#"{"id":1,"op":"delete"}"#, "op: Delete"),
            ("CatchAll", r#"{"mode":"new"}"#, "Other("),
            ("Open", r#"{"kind":"new","n":"x"}"#, "Other("),
            ("Amount", "1", "Integer(1)"),
            ("Amount", "1.0", "Number("),
            ("Code", "404", "NotFound"),
            ("Code", "405", "Integer(405)"),
            ("Suggested", r#""auto""#, "Auto"),
            ("ByPattern", r#""12""#, "Digits("),
            ("ByPattern", r#""1a""#, "Name("),
            ("EitherKey", r#"{"url":"u"}"#, "Url("),
        ],
    );
}

#[test]
fn an_error_names_the_path_and_the_branch() {
    refuses(
        "m_everyday",
        &[
            ("Order", r#"{"id":"a"}"#, "missing field `status`"),
            ("Order", r#"["a","open"]"#, "invalid type: sequence, expected an object"),
            (
                "Order",
                r#"{"status":"lost"}"#,
                "at status: unknown value `lost`, expected `open`, `in-transit`, `done`",
            ),
            ("Order", r#"{"gift":null}"#, "at gift: invalid type: null, expected a boolean"),
            (
                "Order",
                r#"{"lines":[{"sku":"ABC","count":1}]}"#,
                "at lines[0]: missing field `parent`",
            ),
            (
                "Order",
                r#"{"lines":[{"count":0}]}"#,
                "at lines[0].count: invalid value: expected at least 1",
            ),
            ("Order", r#"{"lines":[{"colour":0}]}"#, "at lines[0]: unknown field `colour`"),
            (
                "Order",
                r#"{"discounts":{"may":[]}}"#,
                "at discounts.may: invalid type: sequence, expected a JSON number",
            ),
            (
                "Order",
                r#"{"payment":{"kind":"card"}}"#,
                "at payment(kind=card): missing field `last4`",
            ),
            (
                "Order",
                r#"{"payment":{"kind":"card","last4":4}}"#,
                "at payment(kind=card).last4: invalid type: integer `4`, expected a string",
            ),
            (
                "Order",
                r#"{"payment":{"kind":"iou"}}"#,
                "at payment.kind: unknown value `iou`, expected `card`, `cash`",
            ),
            ("Order", r#"{"payment":{}}"#, "at payment: missing field `kind`"),
            (
                "Card",
                r#"{"kind":"cash","last4":"1"}"#,
                r#"at kind: invalid value: expected "card""#,
            ),
            (
                "Line",
                r#"{"sku":"abc"}"#,
                "at sku: invalid value: expected a string that matches `^[A-Z]{3}$`",
            ),
            ("Point", "[1,2,3]", "invalid length: expected at most 2 items"),
        ],
    );
    refuses(
        "m_unions",
        &[
            ("CatchAll", r#"{"mode":"url"}"#, "at (mode=url): missing field `url`"),
            ("Open", r#"{"kind":"known"}"#, "at (kind=known): missing field `n`"),
            ("Slug", r#""A""#, "invalid value: expected a string that matches `^[a-z]+$`"),
            ("Scalar", "[]", "invalid type: expected a boolean or a string or an integer or null"),
        ],
    );
}

#[test]
fn an_error_does_not_quote_misplaced_text() {
    refuses(
        "m_everyday",
        &[
            ("Order", r#""secret""#, "invalid type: string, expected an object"),
            ("Order", r#"{"gift":"secret"}"#, "at gift: invalid type: string, expected a boolean"),
            (
                "Order",
                r#"{"lines":"secret\", expected "}"#,
                "at lines: invalid type: string, expected an array",
            ),
        ],
    );
}

#[test]
fn turnkits_facts_skip_unknown_keys_and_read_null_as_absent() {
    let admission = r#"{"kind":"drop","reason":"r","recordHistory":null,"extra":1}"#.to_owned();
    let decoded = OWN.decode("m_schema", &[("ChannelTurnAdmission", admission)]).remove(0).unwrap();
    assert_eq!(decoded.debug, r#"Drop(DropAdmission { reason: "r", record_history: None })"#);
}

#[test]
fn typescript_refuses_a_mixed_admission_and_a_typo() {
    let cases = [
        ("ChannelTurnAdmission", r#"{ kind: "drop", reason: "r", recordHistory: true }"#),
        ("ChannelTurnAdmission", r#"{ kind: "dispatch", recordHistory: true }"#),
        ("SenderFacts", r#"{ id: "a", name: null, username: undefined, roles: ["x"] as const }"#),
        ("SenderFacts", r#"{ id: "a", nmae: "b" }"#),
    ];
    let turnkit = OWN.modules.last().unwrap();
    assert_eq!(
        refused_by_tsc(turnkit, &cases.map(|(ty, literal)| (ty, literal.to_owned()))),
        [1, 3].into()
    );
}
