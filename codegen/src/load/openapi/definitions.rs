//! Names the schemas that are not in `components.schemas`: bodies written in place, and those of other files.

use std::collections::HashSet;

use super::{Body, NamedSchema, Operation};
use crate::load::files::file_stem;
use crate::load::{Location, Node, Schemas};

/// A body is named after its operation, as in `listPets Response200`, or after the component that it is in.
pub(super) fn name_bodies(schemas: &Schemas, operations: &[Operation]) -> Vec<NamedSchema> {
    let (mut named, mut seen) = (Vec::new(), HashSet::new());
    for operation in operations {
        let owner = operation.id.clone().unwrap_or_else(|| operation.name.to_lowercase());
        let responses = operation.responses.iter().map(|(status, response)| {
            ("Response", status.replace("DEFAULT", "Default").replace("XX", "xx"), response)
        });
        for (noun, status, message) in
            [("Request", String::new(), &operation.request)].into_iter().chain(responses)
        {
            let component = message.at.pointer.strip_prefix("/components/");
            let component = component
                .and_then(|rest| rest.split_once('/'))
                .filter(|(_, name)| !name.contains('/'));
            let name = match component {
                Some((_, name)) => format!("{} {noun}", name.trim_end_matches(noun)),
                None => format!("{owner} {noun}{status}"),
            };
            let mut bodies: Vec<&Body> = message.bodies.iter().collect();
            bodies.sort_by_key(|body| {
                (body.media_type != "application/json", !body.media_type.contains("json"))
            });
            let mut values = Vec::new();
            for (index, body) in bodies.into_iter().enumerate() {
                let Some(node) = schemas.node(&body.schema) else { continue };
                let is_written_here = node.keywords().iter().any(|(keyword, _)| *keyword != "$ref")
                    && !node.is_reference_in_3_0();
                if is_written_here && !values.contains(&node.value) && seen.insert(&body.schema) {
                    let subtype = if index == 0 {
                        ""
                    } else {
                        body.media_type.rsplit('/').next().unwrap_or_default()
                    };
                    named.push(NamedSchema {
                        name: format!("{name} {subtype}"),
                        at: node.location,
                        is_body: true,
                    });
                }
                values.push(node.value);
            }
        }
    }
    named
}

/// A schema in another file takes the name of the component that stands for it, or else its own.
pub(super) fn name_external_schemas(schemas: &mut Schemas) {
    if !schemas.has_api() {
        return;
    }
    let own_name = |node: &Node<'_>| match node.location.pointer.rsplit_once('/') {
        _ if !node.file().is_openapi() || node.file().is_entry => None,
        None => Some(file_stem(&node.file().path)),
        Some(("" | "/components/schemas" | "/schemas" | "/definitions" | "/$defs", _)) => {
            Some(node.location.key())
        }
        Some(_) => None,
    };
    let mut definitions = std::mem::take(&mut schemas.api.definitions);
    let mut named: HashSet<Location> = definitions.iter().map(|named| named.at.clone()).collect();
    for definition in definitions.iter_mut().filter(|definition| !definition.is_body) {
        let node = schemas.node(&definition.at).filter(|node| node.keywords().len() == 1);
        if let Some(target) = node.and_then(|node| node.target())
            && own_name(&target).is_some()
            && named.insert(target.location.clone())
        {
            definition.at = target.location;
        }
    }
    for target in schemas
        .all()
        .filter_map(|node| node.target())
        .chain(schemas.api.mappings.values().filter_map(|at| schemas.node(at)))
    {
        if let Some(name) = own_name(&target).filter(|_| named.insert(target.location.clone())) {
            definitions.push(NamedSchema { name, at: target.location, is_body: false });
        }
    }
    schemas.api.definitions = definitions;
}
