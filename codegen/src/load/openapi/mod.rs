//! OpenAPI 3.0 and 3.1, which end here as JSON Schema and a list of operations.

mod definitions;
mod discriminator;
mod flow;
mod nullable;
mod read;
mod reader;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Location, NodeId, Schemas};
use crate::error::Result;
pub(crate) use flow::Flow;
pub(super) use read::read_document;

/// The kinds of [`Uncompared`] that are no keyword.
pub(crate) const UNKNOWN_KEYS: &str = "unknown keys";
pub(crate) const UNUSED_COMPONENTS: &str = "unused components";

/// What the OpenAPI documents of a schema say, besides their schemas.
#[derive(Debug, Default)]
pub(crate) struct Api {
    pub operations: Vec<Operation>,
    /// The parts of the documents, outside operations, that `compat` does not compare.
    pub uncompared: Vec<Uncompared>,
    /// By document and name.
    pub security_schemes: FxHashMap<(usize, String), Location>,
    pub(super) definitions: Vec<NamedSchema>,
    /// Where each entry of a discriminator's `mapping` leads.
    pub(super) mappings: FxHashMap<Location, Location>,
    /// For a schema with a discriminator, the values that its `mapping` leads to none of its branches,
    /// each with its target: a pointer if that is in the same file, and else as it is written.
    pub(super) unmatched_mappings: FxHashMap<Location, BTreeMap<String, String>>,
    /// Which way each schema that an operation uses travels.
    pub(super) flows: FxHashMap<NodeId, Flow>,
}

#[derive(Debug)]
pub(super) struct NamedSchema {
    pub name: String,
    pub at: Location,
    /// Whether it is a body that is written in place, so that its name is made up.
    pub is_body: bool,
}

#[derive(Debug)]
pub(crate) struct Operation {
    /// Such as `GET /pets/{id}`.
    pub name: String,
    /// The name without those of the path's parameters, which no request shows.
    pub route: String,
    pub id: Option<String>,
    pub at: Location,
    /// The document that lists it.
    pub document: usize,
    /// The way that the request travels. It is `Out` for a webhook or a callback.
    pub flow: Flow,
    pub request: Message,
    /// By status: `200`, `2XX` or `DEFAULT`.
    pub responses: Vec<(String, Message)>,
    /// The `security` that applies.
    pub security: Option<Location>,
    pub uncompared: Vec<Uncompared>,
}

/// A request or a response.
#[derive(Debug)]
pub(crate) struct Message {
    /// The request body or the response. For a request without a body, the operation.
    pub at: Location,
    pub needs_body: bool,
    pub bodies: Vec<Body>,
    /// For a response, its headers.
    pub parameters: Vec<Parameter>,
}

#[derive(Debug)]
pub(crate) struct Body {
    /// In lower case, without `charset`.
    pub media_type: String,
    pub schema: Location,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    /// What a message knows it by: its place, and its name or its position in the path.
    pub key: String,
    pub name: String,
    /// `path`, `query`, `header` or `cookie`.
    pub place: String,
    pub at: Location,
    pub is_required: bool,
    pub schema: Location,
    /// Its `style`, or the media type of its `content`.
    pub style: String,
    pub explodes: bool,
}

#[derive(Debug)]
pub(crate) struct Uncompared {
    pub keyword: &'static str,
    /// Tells it from the others of its operation or document.
    pub label: String,
    pub at: Location,
}

impl Operation {
    /// The request and the responses, each with the way that it travels.
    pub fn messages(&self) -> impl Iterator<Item = (Flow, &Message)> {
        let responses = self.responses.iter().map(|(_, response)| (self.flow.reversed(), response));
        [(self.flow, &self.request)].into_iter().chain(responses)
    }
}

impl Message {
    pub fn schemas(&self) -> impl Iterator<Item = &Location> {
        let parameters = self.parameters.iter().map(|parameter| &parameter.schema);
        self.bodies.iter().map(|body| &body.schema).chain(parameters)
    }
}

/// Rewrites the schemas of OpenAPI files as plain JSON Schema, once their `$ref`s are resolved.
pub(super) fn rewrite(schemas: &mut Schemas) -> Result<()> {
    nullable::apply_rules_of_3_0(schemas);
    definitions::name_external_schemas(schemas);
    discriminator::add_tags(schemas);
    flow::mark_one_way_requirements(schemas);
    nullable::admit_null(schemas)?;
    schemas.api.flows = flow::of_each_schema(schemas);
    Ok(())
}
