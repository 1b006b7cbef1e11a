//! Refuses schemas that are not valid, and references that go round in a circle.

use std::sync::OnceLock;

use jsonschema::{Draft, Validator};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dialect::declared_draft;
use super::validate::meta_schema;
use super::{Location, Node, NodeId, Schemas};
use crate::error::{Error, Result};

/// How many schemas may apply to one value through each other, by `$ref`, `allOf` and the like.
const MAX_CHAIN: usize = 512;
const MAX_PATTERN_BYTES: usize = 64 << 10;

/// It asserts no `format`, which older drafts would hold against patterns and references that newer ones take.
fn meta_validator(draft: Draft) -> Result<&'static Validator> {
    static VALIDATORS: [OnceLock<Result<Validator>>; 5] = [const { OnceLock::new() }; 5];
    let older = [Draft::Draft4, Draft::Draft6, Draft::Draft7, Draft::Draft201909];
    let build = || {
        let options =
            jsonschema::options().offline().with_draft(draft).should_validate_formats(false);
        let validator = options.build(&serde_json::json!({ "$ref": meta_schema(draft) }));
        validator.map_err(|cause| Error::new(format!("cannot compile the meta-schema: {cause}")))
    };
    let index = older.iter().position(|other| *other == draft).unwrap_or(older.len());
    VALIDATORS[index].get_or_init(build).as_ref().map_err(Error::clone)
}

/// Validates a schema and all inside it against its draft's meta-schema.
pub(super) fn against_meta_schema(node: &Node<'_>) -> Result<()> {
    let draft = node.file().draft;
    let Err(error) = meta_validator(draft)?.validate(node.value) else { return Ok(()) };
    let pointer = format!("{}{}", node.location.pointer, error.instance_path().as_str());
    let culprit = node.schemas().node(&Location { pointer, ..node.location });
    let culprit = culprit.as_ref().unwrap_or(node);
    // A meta-schema's `anyOf` hides the place of a fault inside a subschema.
    culprit.items().iter().chain([culprit]).filter(|inner| inner.value.is_object()).try_for_each(
        |inner| if inner.id() == node.id() { Ok(()) } else { against_meta_schema(inner) },
    )?;
    let keyword = culprit.location.pointer.rsplit('/').next().unwrap_or_default();
    let cause = match keyword {
        "type" => "a type is null, boolean, integer, number, string, array or object".to_owned(),
        "items" if culprit.value.is_array() && draft == Draft::Draft202012 => {
            "draft 2020-12 writes a tuple as `prefixItems`; for draft-07, say so in `$schema`"
                .to_owned()
        }
        _ => error.masked_with("this value").to_string(),
    };
    Err(culprit.error(format!("invalid schema: {cause}")))
}

pub(super) fn linked(schemas: &Schemas) -> Result<()> {
    let (mut patterns, mut chains) = (FxHashSet::default(), FxHashMap::default());
    for node in schemas.all() {
        if declared_draft(&node)?.is_some_and(|draft| draft != node.file().draft) {
            return Err(node.error("a schema of another draft must be in a file of its own"));
        }
        if let Some(reference) = node.keyword("$ref").filter(|_| node.target().is_none()) {
            return Err(
                reference.error("this `$ref` leads into a part of a schema that is ignored")
            );
        }
        let own =
            node.keyword("pattern").and_then(|pattern| Some((pattern.value.as_str()?, pattern)));
        for (source, place) in node.members("patternProperties").into_iter().chain(own) {
            if source.len() > MAX_PATTERN_BYTES {
                return Err(
                    place.error(format!("a pattern may have {MAX_PATTERN_BYTES} bytes at most"))
                );
            }
            if patterns.insert(source) && !is_pattern(source) {
                return Err(
                    place.error("invalid schema: this is not an ECMA-262 regular expression")
                );
            }
        }
        chain_length(&node, 0, &mut chains)?;
    }
    Ok(())
}

/// Real schemas hold patterns that JavaScript takes only without the `u` flag, such as `[\w-.]`.
fn is_pattern(source: &str) -> bool {
    jsonschema_regex::is_valid_ecma_regex(source)
        || jsonschema_regex::to_rust_regex(source).is_ok()
        || regress::Regex::new(source).is_ok()
}

/// The length of the longest chain that starts at `node`. In `known`, `None` marks the current chain.
fn chain_length(
    node: &Node<'_>,
    depth: usize,
    known: &mut FxHashMap<NodeId, Option<usize>>,
) -> Result<usize> {
    let too_long =
        || node.error(format!("more than {MAX_CHAIN} schemas refer to each other in a row"));
    if let Some(&Some(length)) = known.get(&node.id()) {
        return Ok(length);
    }
    if depth > MAX_CHAIN {
        return Err(too_long());
    }
    known.insert(node.id(), None);
    let mut length = 0;
    for inner in node.in_place() {
        if known.get(&inner.id()) == Some(&None) {
            let message = format!(
                "`$ref` loop: this leads back to {} without going into an item or a property",
                inner.place()
            );
            return Err(node.get("$ref").as_ref().unwrap_or(node).error(message));
        }
        length = length.max(1 + chain_length(&inner, depth + 1, known)?);
    }
    known.insert(node.id(), Some(length));
    if length > MAX_CHAIN { Err(too_long()) } else { Ok(length) }
}
