//! What OpenAPI 3.0 writes differently from JSON Schema 2020-12.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::error::Result;
use crate::load::dialect::{Dialect, is_access_keyword};
use crate::load::{Location, Node, Schemas};

/// With one of these, adding `null` to `type` is not enough to admit it.
const COMBINING: [&str; 6] = ["allOf", "anyOf", "oneOf", "not", "const", "if"];

/// The schemas of OpenAPI 3.0 that have one of these keys.
fn schemas_with(schemas: &Schemas, keys: &[&str]) -> Vec<Location> {
    let old = schemas.all().filter(|node| node.file().dialect == Dialect::OpenApi30);
    old.filter(|node| keys.iter().any(|key| node.value.get(key).is_some()))
        .map(|node| node.location)
        .collect()
}

/// Drops what stands beside a `$ref`, and turns the flags of exclusive bounds into numbers.
pub(super) fn apply_rules_of_3_0(schemas: &mut Schemas) {
    for at in schemas_with(schemas, &["$ref", "examples", "exclusiveMaximum", "exclusiveMinimum"]) {
        let Some(node) = schemas.node(&at) else { continue };
        let mut ignored = Vec::new();
        if node.is_reference_in_3_0() {
            let keywords =
                node.keywords().into_iter().chain(node.get("nullable").map(|it| ("nullable", it)));
            ignored.extend(
                keywords
                    .filter(|(key, _)| *key != "$ref")
                    .map(|(key, it)| (key.to_owned(), it.place())),
            );
        }
        let Some(Value::Object(schema)) = schemas.value_mut(&at) else { continue };
        for (keyword, _) in &ignored {
            schema.remove(keyword);
        }
        for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if let Some(is_exclusive) = schema.get(flag).and_then(Value::as_bool) {
                schema.remove(flag);
                let limit = is_exclusive.then(|| schema.remove(bound)).flatten();
                schema.extend(limit.map(|limit| (flag.to_owned(), limit)));
            }
        }
        // Here it is no keyword, and so may hold anything.
        schema.remove("examples");
        for (keyword, place) in ignored {
            let cause =
                "is ignored beside `$ref`, as OpenAPI 3.0 requires; put the `$ref` in an `allOf`";
            schemas.warn(place, format!("`{keyword}` {cause}"));
        }
    }
    schemas.forget_removed();
}

/// Makes each `nullable` schema admit `null`, whatever else it says, as its author means it to.
pub(super) fn admit_null(schemas: &mut Schemas) -> Result<()> {
    let mut wrapped = Vec::new();
    for at in schemas_with(schemas, &["allOf", "nullable"]) {
        if let Some(flag) = schemas.node(&at.child("nullable")).filter(|it| !it.value.is_boolean())
        {
            return Err(flag.error("invalid schema: `nullable` must be true or false"));
        }
        let only_says_so = |part: &Node<'_>| {
            part.value["nullable"] == true
                && part.keywords().iter().all(|(keyword, _)| is_access_keyword(keyword))
        };
        let has_part =
            schemas.node(&at).is_some_and(|node| node.elements("allOf").iter().any(only_says_so));
        let Some(Value::Object(schema)) = schemas.value_mut(&at) else { continue };
        if schema.remove("nullable") != Some(true.into()) && !has_part {
            continue;
        }
        if COMBINING.iter().any(|keyword| schema.contains_key(*keyword)) {
            wrapped.push(at);
            continue;
        }
        if let Some(name) =
            schema.get_mut("type").filter(|name| name.is_string() && **name != "null")
        {
            *name = json!([name, "null"]);
        }
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.extend((!values.contains(&Value::Null)).then_some(Value::Null));
        }
    }
    wrap(schemas, wrapped);
    Ok(())
}

/// Rewrites each schema as `anyOf` what it asserts and `null`. Its annotations stay where they are.
fn wrap(schemas: &mut Schemas, mut wrapped: Vec<Location>) {
    // Inner schemas first, while their pointers still lead to them.
    wrapped.sort_by_key(|at| std::cmp::Reverse(at.pointer.len()));
    let mut moved_keywords = HashSet::new();
    for at in &wrapped {
        let keywords = schemas.node(at).map(|node| node.keywords()).unwrap_or_default().into_iter();
        let keywords =
            keywords.map(|(keyword, _)| keyword).filter(|keyword| !is_access_keyword(keyword));
        let keywords: Vec<String> = keywords.chain(["x-open"]).map(str::to_owned).collect();
        let Some(Value::Object(schema)) = schemas.value_mut(at) else { continue };
        let inner: Map<_, _> =
            keywords.iter().filter_map(|keyword| schema.remove_entry(keyword)).collect();
        schema.insert("anyOf".to_owned(), json!([inner, { "type": "null" }]));
        moved_keywords.extend(keywords.iter().map(|keyword| at.child(keyword)));
    }
    if wrapped.is_empty() {
        return;
    }
    let moved = |at: &Location| {
        let (mut old, mut pointer) =
            (Location { file: at.file, pointer: String::new() }, String::new());
        for token in at.pointer.split('/').skip(1) {
            old.pointer.extend(["/", token]);
            pointer.extend([if moved_keywords.contains(&old) { "/anyOf/0/" } else { "/" }, token]);
        }
        Location { file: at.file, pointer }
    };
    let written: Vec<_> = wrapped.iter().map(|at| schemas.place(at).pointer).collect();
    schemas.relocate(moved);
    for (at, written) in wrapped.iter().zip(written) {
        let union = moved(at).child("anyOf");
        schemas.add_made_up(union.child("0"), written.clone());
        schemas.add_made_up(union.child("1"), format!("{written}/nullable"));
        schemas.files[at.file].positions.show_as(union.pointer, format!("{written}/nullable"));
    }
}
