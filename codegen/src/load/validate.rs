//! Validates values with the `jsonschema` crate, which shares no code with the solver.

use jsonschema::{Draft, Registry, Validator};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::dialect::asserts;
use super::{Location, Node, NodeId, Schemas};
use crate::error::{Error, Result};

/// Keywords that the crate would assert in some drafts where the specification does not.
const OVERREACHING: [&str; 4] = ["contentEncoding", "contentMediaType", "dependencies", "format"];

pub(crate) struct Validators {
    registry: Registry<'static>,
    built: FxHashMap<NodeId, Validator>,
}

impl Validators {
    /// Copies the files with every `$ref` spelled out, as the loader resolved it.
    pub fn new(schemas: &Schemas) -> Result<Self> {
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
        let registry = registry.map_err(|cause| Error::new(format!("invalid schema: {cause}")))?;
        Ok(Self { registry, built: FxHashMap::default() })
    }

    pub fn accepts(&mut self, node: &Node<'_>, value: &Value) -> Result<bool> {
        if !self.built.contains_key(&node.id()) {
            let options = jsonschema::options().offline().should_validate_formats(false);
            let validator =
                options.with_registry(&self.registry).build(&json!({ "$ref": address(node) }));
            let validator = validator.map_err(|cause| {
                node.error(format!("the validator refuses this schema: {cause}"))
            })?;
            self.built.insert(node.id(), validator);
        }
        Ok(self.built[&node.id()].is_valid(value))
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

fn meta_schema(draft: Draft) -> &'static str {
    match draft {
        Draft::Draft4 => "http://json-schema.org/draft-04/schema#",
        Draft::Draft6 => "http://json-schema.org/draft-06/schema#",
        Draft::Draft7 => "http://json-schema.org/draft-07/schema#",
        Draft::Draft201909 => "https://json-schema.org/draft/2019-09/schema",
        _ => "https://json-schema.org/draft/2020-12/schema",
    }
}
