//! `compat` on OpenAPI documents.

use serde_json::json;
use turnkit_codegen::Schemas;
use turnkit_codegen::compat::{Options, Report, Rule, Severity, Verdict, compare};

use crate::generate::repository;
use crate::project::Project;

const SHOP: &str = include_str!("../../fixtures/generate/shop-openapi.yaml");

pub fn report(old: &str, new: &str, options: &Options) -> Report {
    assert_ne!(old, new);
    let load = |name, text| Schemas::from_sources([(name, text)]).unwrap();
    compare(&load("old.yaml", old), &load("new.yaml", new), options).unwrap()
}

/// The ids of what is breaking, undecided or warned of.
pub fn ids(report: &Report) -> String {
    let warnings = report.notes.iter().filter(|note| note.severity == Severity::Warning);
    let ids: Vec<_> = report.findings.iter().chain(warnings).map(|it| it.rule.id()).collect();
    ids.join(" ")
}

#[test]
fn each_edit_gets_its_findings_in_both_modes() {
    // The text to replace, its replacement, and the findings.
    let cases = [
        ("  /notes:", "  /memos:", "operation_removed"),
        (
            "{shop}/orders:\n    parameters:\n      - { name: shop,",
            "{id}/orders:\n    parameters:\n      - { name: id,",
            "",
        ),
        ("201:", "200:", "response_removed"),
        ("201:", "2XX:", ""),
        ("404:", "410:", ""),
        ("          text/plain: {}\n", "", "media_type_removed"),
        ("text/plain: {}", "text/*: {}", ""),
        ("text/plain: {}", "text/plain: { schema: { maxLength: 9 } }", "constraint_tightened"),
        ("limit, in: query,", "limit, in: query, required: true,", "required_parameter_added"),
        ("name: limit", "name: size", "parameter_removed"),
        ("maximum: 100", "maximum: 50", "constraint_tightened"),
        ("maximum: 100", "maximum: 500", ""),
        ("tags, in: query,", "tags, in: query, explode: false,", "parameter_style_changed"),
        ("limit, in: query,", "limit, in: query, explode: false,", ""),
        ("X-Total: { required: true,", "x-total: {", "required_parameter_removed"),
        (
            "put:\n      requestBody:",
            "put:\n      requestBody:\n        required: true",
            "body_requirement_changed",
        ),
        ("next: { type: string,", "next: { nullable: true, type: string,", "type_widened"),
        ("text: { type: string, nullable: true }", "text: { type: string }", "type_narrowed"),
        ("mood: { type: string,", "mood: { nullable: true, type: string,", ""),
        ("gift: { nullable: true,", "gift: {", "type_narrowed"),
        ("[good, bad]", "[good, bad, odd]", ""),
        ("[fresh, stale]", "[fresh, stale, odd]", "variant_added"),
        (
            "                serial:",
            "                serial: { readOnly: true, type: integer }\n                x-was:",
            "",
        ),
        (
            "serial: { type: string, readOnly: true }",
            "serial: { type: string, readOnly: true }\n              required: [serial]",
            "",
        ),
        (
            "serial: { type: string, readOnly: true }",
            "serial: { type: string }\n              required: [serial]",
            "required_property_added",
        ),
        ("mood: { type", "mood: { readOnly: true, type", "access_changed"),
        ("[id, secret, count]", "[secret, count]", "required_property_removed"),
        ("[id, secret, count]", "[id, count]", ""),
        ("exclusiveMinimum: true", "exclusiveMinimum: false", "constraint_loosened"),
        ("lives: { type: integer }", "lives: { type: number }", "type_widened"),
        ("radius: { type: number }", "radius: { type: number, minimum: 0 }", ""),
        ("{ card: \"#", "{ plastic: \"#", "variant_removed variant_added"),
        ("{ card: \"#", "{ pet: Dog, card: \"#", "undecided"),
        ("{ cat: Cat }", "{ cat: Cat, fox: Fox }", "undecided no_effect"),
        ("{ cat: Cat }", "{ cat: Cat, cash: Cash }", "undecided"),
        (
            "servers:",
            "security: [{ key: [] }]\nservers:",
            "security_tightened security_tightened security_tightened",
        ),
        ("servers:", "security: [{ key: [] }, {}]\nservers:", ""),
        ("url: /v1", "url: /v2", "not_compared"),
        ("format: uri", "format: uuid", "not_compared"),
        ("pet: { $ref", "pet: { nullable: true, $ref", "no_effect"),
    ];
    let mut wrong = String::new();
    for (from, to, expected) in cases {
        for options in [Options::default(), Options::strict()] {
            let report = report(SHOP, &SHOP.replace(from, to), &options);
            if ids(&report) != expected {
                wrong +=
                    &format!("{to:?} in {:?} mode, not `{expected}`:\n{report}\n", options.mode);
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_finding_names_the_operation_with_line_and_witness() {
    let report = report(SHOP, &SHOP.replace("maxLength: 4", "maxLength: 3"), &Options::default());
    let [finding] = &report.findings[..] else { panic!("{report}") };
    let line = SHOP.lines().position(|line| line.contains("maxLength: 4")).unwrap() + 1;
    assert_eq!((finding.place.line, &finding.witness), (line, &Some(json!({ "last4": "aaaa" }))));
    assert!(finding.operations.iter().eq(["POST /orders"]));
    assert!(report.to_string().contains("\nnot compared: format, servers\n"), "{report}");
}

#[test]
fn webhooks_and_callbacks_travel_the_other_way() {
    let item = "{ post: { requestBody: { content: { application/json: { schema: { enum: [a, b] } } } } } }";
    let callback = format!(
        "paths: {{ /a: {{ get: {{ callbacks: {{ done: {{ '{{$url}}': {item} }} }} }} }} }}"
    );
    for body in [format!("webhooks: {{ done: {item} }}"), callback] {
        let old = format!("openapi: 3.1.0\n{body}");
        assert_eq!(
            ids(&report(&old, &old.replace("a, b", "a, b, c"), &Options::strict())),
            "variant_added"
        );
        assert_eq!(ids(&report(&old, &old.replace("a, b", "a"), &Options::strict())), "");
    }
}

#[test]
fn nullable_and_read_only_mean_nothing_elsewhere() {
    let old = "type: object\nproperties: { id: { type: string, readOnly: true } }";
    assert_eq!(
        ids(&report(old, &old.replace("readOnly", "nullable"), &Options::default())),
        "no_effect"
    );
    assert_eq!(
        ids(&report(old, &format!("{old}\nrequired: [id]"), &Options::default())),
        "required_property_added"
    );

    let moved = SHOP
        .replace("3.0.3", "3.1.0")
        .replace("minimum: 0, exclusiveMinimum: true", "exclusiveMinimum: 0");
    assert_eq!(report(SHOP, &moved, &Options::strict()).verdict, Verdict::Breaking);
}

#[test]
fn a_lost_mark_is_not_made_up_for_by_a_branch_that_takes_other_values() {
    let document = |branches: &str| {
        let body = format!(
            "{{ content: {{ a/b: {{ schema: {{ required: [a], anyOf: [{branches}] }} }} }} }}"
        );
        format!("openapi: 3.0.3\npaths: {{ /a: {{ put: {{ requestBody: {body} }} }} }}")
    };
    let marked =
        |name| format!("{{ required: [{name}], properties: {{ a: {{ readOnly: true }} }} }}");
    let (old, new) = (marked("b"), marked("c") + ", anyOf: [required: [b]]");
    let report = report(&document(&old), &document(&new), &Options::strict());
    assert_eq!(ids(&report), "required_property_added");
}

#[test]
fn a_document_may_be_spread_over_files() {
    let project = Project::with(&[]);
    for (folder, nullable) in [("old", false), ("new", true)] {
        let write = |name: &str, text: &str| project.write(&format!("{folder}/{name}"), text);
        write(
            "api.yaml",
            "openapi: 3.0.0\npaths: { /pets: { $ref: paths/pets.yaml } }\ncomponents: { schemas: { Animal: { $ref: pet.yaml } } }",
        );
        write(
            "paths/pets.yaml",
            "get: { responses: { 200: { $ref: '#/x-ok' } } }\nx-ok: { content: { '*/*': { schema: { $ref: ../pet.yaml } } } }",
        );
        write(
            "pet.yaml",
            &format!("type: object\nproperties:\n  name: {{ type: string, nullable: {nullable} }}"),
        );
    }
    for paths in ["old new", "old/api.yaml new/api.yaml"] {
        let report = project.compat(paths, 1);
        assert!(
            report.contains("pet.yaml:3 (#/properties/name")
                && report.contains("a value of `Animal`"),
            "{report}"
        );
        assert!(report.contains("operations: GET /pets\n"), "{report}");
    }
    project.compat("new old --mode strict", 0);
}

#[test]
fn a_document_with_nothing_to_compare_is_not_compatible() {
    let report = report("openapi: 3.1.0", "openapi: 3.1.0\npaths: {}", &Options::default());
    assert_eq!(report.verdict, Verdict::Unknown);
}

#[test]
#[ignore = "needs ../shared"]
fn the_real_documents_break_where_they_changed() {
    for (name, rule, witnessed) in [
        ("petstore-X.yaml", Rule::MediaTypeRemoved, false),
        ("museum-X.yaml", Rule::RequiredPropertyRemoved, true),
        ("transfers-X.json", Rule::VariantAdded, true),
    ] {
        let load = |version| {
            Schemas::load(repository().join("../shared/openapi").join(name.replace('X', version)))
                .unwrap()
        };
        let (old, new) = (load("old"), load("new"));
        for options in [Options::default(), Options::strict()] {
            let report = compare(&old, &new, &options).unwrap();
            let mut found = report.findings.iter().filter(|finding| finding.rule == rule);
            assert!(
                found.any(|it| it.witness.is_some() == witnessed && !it.operations.is_empty()),
                "{report}"
            );
            assert!(
                report.findings.iter().all(|finding| finding.rule != Rule::Undecided),
                "{report}"
            );
            let unnamed = (report.findings.iter())
                .find(|it| it.operations.is_empty() && it.rule != Rule::TypeRemoved);
            assert!(unnamed.is_none(), "{unnamed:?}");
            assert_eq!(compare(&new, &new, &options).unwrap().verdict, Verdict::Compatible);
        }
    }
}
