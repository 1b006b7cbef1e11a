//! Validates values with the `jsonschema` crate, which shares no code with the solver.

use std::fmt::Display;

use jsonschema::{Draft, Registry, Validator};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::dialect::asserts;
use super::{Flow, Location, Node, Schemas, strict_pattern};
use crate::error::{Error, Result};

/// Keywords that the crate would assert in some drafts where the specification does not.
const OVERREACHING: [&str; 4] = ["contentEncoding", "contentMediaType", "dependencies", "format"];

/// Validates against any of several schemas, which it compiles together because they share parts.
pub(crate) struct Validators(Validator);

impl Validators {
    /// Compiles `nodes` from copies of the files, with every `$ref` spelled out as the loader resolved it.
    ///
    /// With a `way`, the properties that do not travel that way are not required.
    pub fn new<'a>(
        schemas: &Schemas,
        nodes: impl IntoIterator<Item = Node<'a>>,
        way: Option<Flow>,
    ) -> Result<Self> {
        let mut copies: Vec<Value> = schemas.files.iter().map(|file| file.root.clone()).collect();
        let dynamic = |node: Node<'_>| {
            node.keyword("$dynamicRef").or(node.keyword("$recursiveRef")).is_some()
        };
        let needs_ids = schemas.all().any(dynamic);
        for node in schemas.all() {
            let Location { file, pointer } = &node.location;
            let Some(Value::Object(copy)) = copies[*file].pointer_mut(pointer) else { continue };
            let draft = node.file().draft;
            for keyword in OVERREACHING.into_iter().filter(|keyword| !asserts(keyword, draft)) {
                copy.remove(keyword);
            }
            if let (Some(way), Some(Value::Array(names))) = (way, copy.get_mut("required")) {
                names.retain(|name| !node.not_required(way).contains(name));
            }
            if let Some(Value::String(source)) = copy.get_mut("pattern") {
                *source = strict_pattern(source).into_owned();
            }
            copy.remove("$schema");
            if !needs_ids {
                copy.retain(|keyword, _| keyword != "$id" && keyword != "id");
            }
            if let Some(target) = node.target() {
                copy.insert("$ref".into(), address(&target).into());
            }
        }
        for (copy, file) in copies.iter_mut().zip(&schemas.files) {
            if let Value::Object(copy) = copy {
                copy.insert("$schema".into(), meta_schema(file.draft).into());
            }
        }
        let resources = schemas.files.iter().map(|file| file.uri.as_str()).zip(copies);
        let registry = Registry::new().extend(resources).and_then(|registry| registry.prepare());
        let refused =
            |cause: &dyn Display| Error::new(format!("the validator refuses the schema: {cause}"));
        let registry = registry.map_err(|cause| refused(&cause))?;
        let property = |node: Node<'a>| (address(&node), json!({ "$ref": address(&node) }));
        let all = json!({ "properties": nodes.into_iter().map(property).collect::<Value>() });
        let options = jsonschema::options().offline().should_validate_formats(false);
        options.with_registry(&registry).build(&all).map(Self).map_err(|cause| refused(&cause))
    }

    /// `node` must be one of those that were compiled.
    pub fn accepts(&self, node: &Node<'_>, value: &Value) -> bool {
        self.0.is_valid(&json!({ address(node): value }))
    }
}

fn address(node: &Node<'_>) -> String {
    let tokens = node
        .location
        .pointer
        .split('/')
        .map(|token| utf8_percent_encode(token, NON_ALPHANUMERIC).to_string());
    format!("{}#{}", node.file().uri, tokens.collect::<Vec<_>>().join("/"))
}

pub(super) fn meta_schema(draft: Draft) -> &'static str {
    match draft {
        Draft::Draft4 => "http://json-schema.org/draft-04/schema#",
        Draft::Draft6 => "http://json-schema.org/draft-06/schema#",
        Draft::Draft7 => "http://json-schema.org/draft-07/schema#",
        Draft::Draft201909 => "https://json-schema.org/draft/2019-09/schema",
        _ => "https://json-schema.org/draft/2020-12/schema",
    }
}
