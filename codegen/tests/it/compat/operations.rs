//! Edits to each part of an OpenAPI operation, wherever a document may put that part.

use turnkit_codegen::Schemas;
use turnkit_codegen::compat::{Direction, Finding, Options};

use super::openapi::{ids, report};
use crate::project::Project;

/// The two versions of a text in which each edit is written `«old|new»`.
fn versions(text: &str) -> [String; 2] {
    [0, 1].map(|version| {
        let pieces = text.split(['«', '»']).enumerate();
        let pick = |(index, piece): (usize, &str)| match index % 2 {
            0 => piece.to_owned(),
            _ => piece.split('|').nth(version).unwrap().to_owned(),
        };
        pieces.map(pick).collect()
    })
}

/// Each line of `cases` is the findings in both modes, then `<-`, then what takes the place of `CASE`.
#[track_caller]
fn check(document: &str, cases: &str) {
    let mut wrong = String::new();
    for line in cases.trim().lines() {
        let (expected, case) = line.split_once("<-").unwrap();
        let [old, new] = versions(&format!("openapi: 3.0.3\n{}", document.replace("CASE", case)));
        for options in [Options::default(), Options::strict()] {
            let report = report(&old, &new, &options);
            if ids(&report) != expected.trim() {
                wrong += &format!("{line}, in {:?} mode:\n{report}\n", options.mode);
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn parameters_count_on_the_path_and_behind_a_reference() {
    check(
        "paths: { '/a/{id}': { CASE } }",
        "
        required_parameter_added <- get: { parameters: [$ref: '#/paths/~1a~1{id}/x-q'] }, x-q: { name: q, in: query«|, required: true» }
        constraint_tightened <- get: {}, parameters: [{ name: q, in: query, schema: { «|maxLength: 3» } }]
        required_parameter_added <- get: { «parameters: [{ name: q, in: query }]|» }, parameters: [{ name: q, in: query, required: true }]
        <- get: { parameters: [{ name: q, in: query }] }, parameters: [{ name: q, in: query«|, required: true» }]
        required_parameter_added parameter_removed <- get: { parameters: [{ name: q, in: «query|header», required: true }] }
        variant_removed <- get: { parameters: [{ name: q, in: cookie, content: { a/b: { schema: { enum: [a«, b|»] } } } }] }
        not_compared <- get: { parameters: [«|{ name: id, in: path, schema: { maxLength: 2 } }»] }
        ",
    );
}

#[test]
fn a_response_is_compared_with_the_range_or_default_that_stands_for_it() {
    check(
        "paths: { /a: { get: { responses: { CASE } } } }",
        "
        constraint_loosened <- 200: {}, «404|4XX»: { headers: { X: { schema: { «maxLength: 1|» } } } }
        constraint_loosened <- 200: {}, 4XX: { headers: { X: { schema: { maxLength: 1 } } } }«|, 404: { headers: { X: {} } }»
        media_type_removed <- 200: {}, «404|default»: { content: { application/«json|xml»: {} } }
        media_type_removed <- 2XX: { content: { a/b: {} } }«|, 201: { content: { c/d: {} } }»
        required_parameter_removed <- 2XX: { headers: { X: { required: true } } }«|, 201: {}»
        constraint_loosened <- 200: {}, default: { content: { a/b: { schema: { maxLength: 1 } } } }«|, 404: { content: { a/b: {} } }»
        <- 200: {}, default: { content: { a/b: {} } }«|, 404: {}»
        <- 200: {}, default: {}«, 404: { content: { a/b: {} } }|»
        <- «default|200»: { content: { a/b: {} } }
        constraint_loosened <- «default|200»: { content: { a/b: { schema: { «maxLength: 1|» } } } }
        response_removed <- 200: {}, «201|default»: {}
        ",
    );
}

#[test]
fn the_receiver_of_a_webhook_writes_its_responses() {
    check(
        "webhooks: { done: { post: { CASE } } }",
        "
        media_type_added <- requestBody: { content: { a/b: {}«|, c/d: {}» } }
        media_type_added <- responses: { 200: { «|content: { a/b: {} }» } }
        response_removed <- responses: { «2XX|200»: {} }
        <- responses: { «200|2XX»: {} }
        required_parameter_added <- responses: { 200: { «|headers: { X: { required: true } }» } }
        ",
    );
}

#[test]
fn a_scheme_that_is_sent_in_another_way_breaks_its_operations() {
    check(
        "security: [key: []]\npaths: { /a: { get: {} } }\n\
         components: { securitySchemes: { key: { $ref: '#/x-key' } } }\nx-key: { CASE }",
        "
        security_tightened not_compared <- type: apiKey, in: header, name: «A|B»
        security_tightened not_compared <- type: apiKey, in: query, name: «A|a»
        not_compared <- type: apiKey, in: header, name: «A|a»
        security_tightened not_compared <- type: http, scheme: «basic|bearer»
        security_tightened not_compared <- type: oauth2, flows: { implicit: {}«, password: {}|» }
        not_compared <- type: oauth2, flows: { implicit: {}«|, password: {}» }
        ",
    );
}

#[test]
fn a_change_to_a_misplaced_key_is_not_compatible() {
    check(
        "x-q: { name: q, in: query }\npaths: { /a: { put: {}, CASE } }",
        "
        undecided <- POST: { «|parameters: []» }
        undecided <- get: { parameters: [{ name: q, in: query, type: «string|integer» }] }
        undecided <- get: { parameters: [{ $ref: '#/x-q'«|, required: true» }] }
        undecided <- get: { requestBody: { a/b: { schema: { type: «string|integer» } } } }
        undecided <- get: { responses: { 200: { schema: { type: «string|integer» } } } }
        undecided <- get: { responses: { 200: { content: { a/b: { type: «string|integer» } } } } }
        <- get: { produces: [a/b], x-owner: «a|b», responses: { 200: { summary: «a|b» } } }
        ",
    );
}

#[test]
fn a_schema_counts_through_merge_keys_and_access_marks() {
    check(
        "x-five: &five { maxLength: 5 }\nx-one: &one { maxLength: 1 }\n\
         paths: { /a: { put: { requestBody: { content: { a/b: { schema: { CASE } } } } } } }",
        "
        constraint_tightened <- <<: [«*five, *one|*one, *five»]
        constraint_tightened <- <<: *one«, maxLength: 5|»
        required_property_added <- required: [a], properties: { a: { «readOnly: true|» } }
        type_narrowed <- type: object, properties: { a: { writeOnly: true, type: «number|integer» } }
        not_compared <- dependencies: { «|a: [b]» }
        not_compared <- discriminator: { propertyName: «a|b» }
        undecided no_effect <- oneOf: [type: object], discriminator: { propertyName: a, mapping: { b: «Fox|Wolf» } }
        ",
    );
}

#[test]
fn a_mark_counts_wherever_its_required_is() {
    let schemas = "x-needs: { required: [a] }\nx-has: { properties: { a: { readOnly: true } } }\n";
    check(
        &format!("{schemas}paths: {{ /a: {{ put: {{ requestBody: {{ content: {{ a/b: {{ schema: {{ CASE }} }} }} }} }} }} }}"),
        "
        required_property_added <- allOf: [$ref: '#/x-needs'], properties: { a: { «readOnly: true|» } }
        required_property_added <- oneOf: [$ref: '#/x-needs'], properties: { a: { «readOnly: true|» } }
        required_property_added <- required: [a], oneOf: [properties: { a: { «readOnly: true|» } }]
        required_property_added <- allOf: [$ref: '#/x-needs', «$ref: '#/x-has'|properties: { a: {} }»]
        required_property_added <- required: [a], properties: { a: { anyOf: [{ «readOnly: true|» }, type: 'null'] } }
        required_property_added <- required: [a], oneOf: [oneOf: [properties: { a: { «readOnly: true|» } }]]
        required_property_added <- allOf: [oneOf: [$ref: '#/x-needs'], oneOf: [properties: { a: { «readOnly: true|» } }]]
        required_property_added <- required: [a], anyOf: [$ref: '#/x-has', { minProperties: 2, properties: { a: { «readOnly: true|» } } }]
        required_property_added <- required: [a], if: { minProperties: 2 }, then: { properties: { a: { «readOnly: true|» } } }
        required_property_added <- required: [a], allOf: [anyOf: [maxProperties: 3]«, anyOf: [$ref: '#/x-has']|»]
        <- required: [a], anyOf: [anyOf: [$ref: '#/x-has', minProperties: 2]], maxProperties: «3|4»
        <- required: [a], anyOf: [$ref: '#/x-has', minProperties: 2], maxProperties: «3|4»
        <- required: [a], anyOf: [$ref: '#/x-has', minProperties: «3|2»]
        <- required: [a], allOf: [anyOf: [$ref: '#/x-has', minProperties: 2], anyOf: [maxProperties: «3|4»]]
        <- required: [a], anyOf: [$ref: '#/x-has'«|, minProperties: 2»]
        <- «allOf: [$ref: '#/x-needs', $ref: '#/x-has']|anyOf: [allOf: [$ref: '#/x-needs', $ref: '#/x-has'], $ref: '#/x-needs']»
        <- «|anyOf: [»anyOf: [allOf: [$ref: '#/x-needs', $ref: '#/x-has'], $ref: '#/x-needs']«|, type: 'null']»
        <- anyOf: [$ref: '#/x-needs', properties: { a: { «readOnly: true|» } }]
        <- allOf: [$ref: '#/x-needs', $ref: '#/x-has'], maxProperties: «3|4»
        ",
    );
}

#[test]
fn a_change_to_what_no_value_satisfies_is_not_compatible() {
    check(
        "paths: { /a: { put: { requestBody: { content: { a/b: { schema: { CASE } } } } } } }",
        "
        undecided <- properties: { a: { type: string, enum: [a, «01, 02|01»] } }
        undecided no_effect <- properties: { a: { type: string, enum: [a«|, 01»] } }
        undecided <- type: object, required: [a], additionalProperties: false, maxProperties: «9|3»
        ",
    );
}

#[test]
fn a_nullable_part_may_have_a_description() {
    check(
        "paths: { /a: { put: { requestBody: { content: { a/b: { schema: { allOf: [type: string, { CASE }] } } } } } } }",
        "
        type_narrowed <- description: d«, nullable: true|»
        <- nullable: true«|, description: d»
        ",
    );
}

#[test]
fn a_path_that_old_calls_reach_in_another_way_is_told_of() {
    check(
        "x-a: &a { name: a, in: path }\nx-b: &b { name: b, in: path }\npaths: { CASE }",
        "
        not_compared <- '/p/{a}': { get: {} }«|, /p/mine: { get: {} }»
        <- '/p/{a}': { get: {} }«|, /p/mine: { put: {} }, /p/mine/all: { get: {} }»
        not_compared not_compared <- '/«{a}/{b}|{b}/{a}»': { get: { parameters: [*a, *b] } }
        parameter_style_changed <- '/{«a|b»}': { get: { parameters: [{ <<: «*a|*b», style: matrix }] } }
        no_effect <- /p: { get: { parameters: [{ name: a, in: header }«|, { name: A, in: header, required: true }»] } }
        ",
    );
}

#[test]
fn what_would_be_misread_is_refused() {
    for (text, message) in [
        ("security: [key]", "(#/security/0): invalid OpenAPI: a security requirement maps"),
        ("security: { key: [] }", "(#/security): invalid OpenAPI: this must be a list"),
        ("components: { schemas: { A: { nullable: yes } } }", "`nullable` must be true or false"),
    ] {
        let text = format!("openapi: 3.0.0\npaths: {{ /a: {{ get: {{}} }} }}\n{text}");
        let error = Schemas::from_sources([("a.yaml", text)]).unwrap_err().to_string();
        assert!(error.starts_with("a.yaml:3") && error.contains(message), "{error}");
    }
}

#[test]
fn asking_for_another_direction_gets_a_warning() {
    let [old, new] = versions("openapi: 3.1.0\npaths: { /a: { get: {}«|, put: {}» } }");
    let mut options = Options::strict();
    options.direction = Some(Direction::Both);
    assert_eq!(ids(&report(&old, &new, &options)), "no_effect");
}

#[test]
fn a_whole_map_may_be_in_another_file() {
    let project = Project::with(&[]);
    for (name, text) in [
        (
            "api",
            "openapi: 3.0.0\npaths: { $ref: paths.yaml }\ncomponents: { schemas: { $ref: all.yaml } }",
        ),
        (
            "paths.yaml",
            "/a: { put: { requestBody: { content: { a/b: { schema: { $ref: 'all.yaml#/Pet' } } } } } }",
        ),
        ("all.yaml", "Pet: { type: object«|, required: [id]» }"),
    ] {
        for (folder, text) in ["old", "new"].into_iter().zip(versions(text)) {
            project.write(&format!("{folder}/{name}"), &text);
        }
    }
    let report = project.compat("old/api new/api", 1);
    for part in [
        "all.yaml:1 (#/Pet/required)",
        "a value of `Pet` that",
        "PUT /a",
        "breaking: 1 breaking change",
    ] {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn every_finding_names_the_operations_that_send_its_schema_that_way() {
    let [old, new] = versions(
        "openapi: 3.1.0
x-list: &list { content: { a/b: { schema: { items: { $ref: '#/components/schemas/«Old|New»' } } } } }
paths: { /a: { get: { responses: { 200: *list } }, put: { requestBody: *list }, delete: {} } }
components:
  schemas:
    «Old|New»: { items: { $ref: '#/components/schemas/Size' } }
    Size: { enum: [s, «m|l, xl»] }",
    );
    let report = report(&old, &new, &Options::default());
    let line = |it: &Finding| format!("{} {:?} {:?}", it.rule, it.name.as_deref(), it.operations);
    let mut lines: Vec<_> = report.findings.iter().map(line).collect();
    lines.sort();
    let expected = [
        r#"type_removed None {"GET /a", "PUT /a"}"#,
        r#"variant_added Some("l") {"GET /a"}"#,
        r#"variant_added Some("xl") {"GET /a"}"#,
        r#"variant_removed Some("m") {"PUT /a"}"#,
    ];
    assert_eq!(lines, expected);
}
