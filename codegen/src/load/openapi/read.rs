//! Reads the operations of an OpenAPI document, and finds its schemas.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::definitions::name_bodies;
use super::{Body, Flow, Message, NamedSchema, Operation, Parameter, Uncompared};
use crate::error::{Error, Result};
use crate::load::refs::Linker;
use crate::load::{Location, Node};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
/// The sections of `components` that mean something only where an operation refers to them.
const SHARED: [&str; 6] =
    ["callbacks", "headers", "parameters", "pathItems", "requestBodies", "responses"];
const MAX_REFERENCES: usize = 64;
const MAX_CALLBACK_DEPTH: usize = 8;
/// References multiply, so a small document can describe a great many.
const MAX_PARTS: usize = 1_000_000;

struct Reader<'r, 'f> {
    linker: &'r mut Linker<'f>,
    root: Location,
    operations: Vec<Operation>,
    /// What the operation that is being read has that is not compared.
    uncompared: Vec<Uncompared>,
    referred_to: HashSet<Location>,
    parts: usize,
}

/// Where a path item is listed.
struct Route<'a> {
    /// The path, or what messages call a webhook or a callback.
    name: &'a str,
    /// The same, without the names of path parameters.
    key: &'a str,
    flow: Flow,
    /// How many callbacks lead to it.
    depth: usize,
}

pub(in crate::load) fn read_document(linker: &mut Linker<'_>, file: usize) -> Result<()> {
    let root = Location { file, pointer: String::new() };
    let (operations, uncompared, referred_to) = Default::default();
    let mut reader =
        Reader { linker, root: root.clone(), operations, uncompared, referred_to, parts: 0 };
    let components = root.child("components");
    let mut named = Vec::new();
    for (name, at) in reader.members(&components.child("schemas"))? {
        reader.linker.add_schema(&at)?;
        named.push(NamedSchema { name, at, is_body: false });
    }
    for (path, item) in reader.members_without_extensions(&root.child("paths"))? {
        let key = without_parameter_names(&path);
        reader.path_item(&item, &Route { name: &path, key: &key, flow: Flow::In, depth: 0 })?;
    }
    for section in ["webhooks", "x-webhooks"] {
        for (name, item) in reader.members(&root.child(section))? {
            let name = &format!("webhook {name}");
            reader.path_item(&item, &Route { name, key: name, flow: Flow::Out, depth: 0 })?;
        }
    }
    reader.skip(&root, "servers", "");
    reader.skip(&components, "securitySchemes", "");
    reader.skip(&components, "links", "");
    for section in SHARED {
        for (name, at) in reader.members(&components.child(section))? {
            if !reader.referred_to.contains(&at) {
                let label = format!("the unused `{name}` of `{section}`");
                reader.uncompared.push(Uncompared { keyword: "unused components", label, at });
            }
        }
    }
    let Reader { linker, operations, uncompared, .. } = reader;
    named.extend(name_bodies(&linker.schemas, &operations));
    let api = &mut linker.schemas.api;
    api.definitions.extend(named);
    api.operations.extend(operations);
    api.uncompared.extend(uncompared);
    Ok(())
}

impl Reader<'_, '_> {
    fn node(&self, at: &Location) -> Option<Node<'_>> {
        self.linker.schemas.node(at).filter(|node| !node.value.is_null())
    }

    fn text(&self, at: &Location, key: &str) -> Option<String> {
        self.node(at)?.text(key).map(str::to_owned)
    }

    fn flag(&self, at: &Location, key: &str) -> Result<Option<bool>> {
        let at = at.child(key);
        let read = |node: Node<'_>| {
            node.value.as_bool().ok_or_else(|| self.fault(&at, "this must be true or false"))
        };
        self.node(&at).map(read).transpose()
    }

    fn fault(&self, at: &Location, cause: &str) -> Error {
        Error::at(self.linker.schemas.place(at), format!("invalid OpenAPI: {cause}"))
    }

    /// The entries of an object that may be left out.
    fn members(&self, at: &Location) -> Result<Vec<(String, Location)>> {
        match self.node(at) {
            None => Ok(Vec::new()),
            Some(node) if node.text("$ref").is_some() => {
                Err(self.fault(at, "`$ref` is not allowed here"))
            }
            Some(node) if node.value.is_object() => Ok(node
                .entries()
                .into_iter()
                .map(|(key, node)| (key.to_owned(), node.location))
                .collect()),
            Some(_) => Err(self.fault(at, "this must be an object")),
        }
    }

    fn members_without_extensions(&self, at: &Location) -> Result<Vec<(String, Location)>> {
        Ok(self.members(at)?.into_iter().filter(|(key, _)| !key.starts_with("x-")).collect())
    }

    /// An object, and those that its `$ref` leads through.
    fn chain(&mut self, at: &Location) -> Result<Vec<Location>> {
        self.parts += 1;
        if self.parts > MAX_PARTS {
            return Err(self.fault(at, &format!("the operations have more than {MAX_PARTS} parts")));
        }
        let mut chain = vec![at.clone()];
        while let Some(last) = chain.last() {
            if self.node(last).is_some_and(|node| !node.value.is_object()) {
                return Err(self.fault(last, "this must be an object"));
            }
            let Some(text) = self.text(last, "$ref") else { break };
            if chain.len() > MAX_REFERENCES {
                return Err(self.fault(at, "`$ref` loop"));
            }
            let target = self.linker.follow(last, &text)?;
            self.referred_to.insert(target.clone());
            chain.push(target);
        }
        Ok(chain)
    }

    fn follow(&mut self, at: &Location) -> Result<Location> {
        Ok(self.chain(at)?.pop().unwrap_or_else(|| at.clone()))
    }

    fn skip(&mut self, holder: &Location, keyword: &'static str, of: &str) {
        let at = holder.child(keyword);
        if self.node(&at).is_some() {
            self.uncompared.push(Uncompared { keyword, label: format!("`{keyword}`{of}"), at });
        }
    }

    fn path_item(&mut self, at: &Location, route: &Route<'_>) -> Result<()> {
        let items = self.chain(at)?;
        for method in METHODS {
            let Some(at) =
                items.iter().map(|item| item.child(method)).find(|at| self.node(at).is_some())
            else {
                continue;
            };
            let at = self.follow(&at)?;
            let operation = self.operation(&method.to_uppercase(), &at, &items, route)?;
            let (name, key) = (operation.name.clone(), operation.route.clone());
            self.operations.push(operation);
            for (label, callback) in self.members(&at.child("callbacks"))? {
                if route.depth == MAX_CALLBACK_DEPTH {
                    return Err(self.fault(
                        &callback,
                        &format!("callbacks may nest {MAX_CALLBACK_DEPTH} deep"),
                    ));
                }
                let callback = self.follow(&callback)?;
                for (url, item) in self.members_without_extensions(&callback)? {
                    let (name, key) =
                        (&format!("{url}, callback {label} of {name}"), &format!("{url} of {key}"));
                    self.path_item(
                        &item,
                        &Route { name, key, flow: route.flow.reversed(), depth: route.depth + 1 },
                    )?;
                }
            }
        }
        Ok(())
    }

    fn operation(
        &mut self,
        method: &str,
        at: &Location,
        items: &[Location],
        route: &Route<'_>,
    ) -> Result<Operation> {
        let body = at.child("requestBody");
        let body = if self.node(&body).is_some() { self.follow(&body)? } else { at.clone() };
        let mut request = self.message(body, "the request")?;
        // The operation's own parameters override those of its path.
        for list in [at].into_iter().chain(items).map(|holder| holder.child("parameters")) {
            let list =
                self.node(&list).map(|list| (list.value.as_array().map(Vec::len), list.location));
            let Some((length, list)) = list else { continue };
            for index in 0..length.ok_or_else(|| self.fault(&list, "this must be a list"))? {
                let at = self.follow(&list.child(&index.to_string()))?;
                let (Some(name), Some(place)) = (self.text(&at, "name"), self.text(&at, "in"))
                else {
                    return Err(self.fault(&at, "a parameter needs `name` and `in`"));
                };
                let parameter = self.parameter(at, name, place, route.name)?;
                if request.parameters.iter().all(|other| other.key != parameter.key) {
                    request.parameters.push(parameter);
                }
            }
        }
        let mut responses = Vec::new();
        for (status, response) in self.members_without_extensions(&at.child("responses"))? {
            let response = self.follow(&response)?;
            let mut message = self.message(response.clone(), &format!("the response {status}"))?;
            for (name, header) in self.members(&response.child("headers"))? {
                let header = self.follow(&header)?;
                message.parameters.push(self.parameter(header, name, "header".to_owned(), "")?);
            }
            responses.push((status.to_uppercase(), message));
        }
        self.skip(at, "servers", "");
        items.iter().for_each(|item| self.skip(item, "servers", " of the path"));
        let inherited = (route.flow == Flow::In).then_some(&self.root);
        let mut security = [at].into_iter().chain(inherited).map(|holder| holder.child("security"));
        Ok(Operation {
            name: format!("{method} {}", route.name),
            route: format!("{method} {}", route.key),
            id: self.text(at, "operationId"),
            at: at.clone(),
            document: self.root.file,
            flow: route.flow,
            request,
            responses,
            security: security.find(|at| self.node(at).is_some()),
            uncompared: std::mem::take(&mut self.uncompared),
        })
    }

    fn message(&mut self, at: Location, label: &str) -> Result<Message> {
        let mut bodies = Vec::new();
        for (media_type, content) in self.members(&at.child("content"))? {
            let content = self.follow(&content)?;
            self.skip(&content, "encoding", &format!(" of {label} as {media_type}"));
            bodies.push(Body {
                media_type: normal_media_type(&media_type),
                schema: self.schema(&content)?,
            });
        }
        self.skip(&at, "links", &format!(" of {label}"));
        let needs_body = self.flag(&at, "required")?.unwrap_or(false);
        Ok(Message { at, needs_body, bodies, parameters: Vec::new() })
    }

    fn parameter(
        &mut self,
        at: Location,
        name: String,
        place: String,
        path: &str,
    ) -> Result<Parameter> {
        let (key, usual_style) = match &*place {
            "path" => {
                let mut names = path.split('{').skip(1).filter_map(|rest| rest.split('}').next());
                (
                    names.position(|other| other == name).map_or(name.clone(), |at| at.to_string()),
                    "simple",
                )
            }
            "header" => (name.to_lowercase(), "simple"),
            "query" | "cookie" => (name.clone(), "form"),
            _ => {
                return Err(
                    self.fault(&at.child("in"), "`in` must be path, query, header or cookie")
                );
            }
        };
        let (style, holder) = match self.members(&at.child("content"))?.into_iter().next() {
            Some((media_type, content)) => (normal_media_type(&media_type), content),
            None => (self.text(&at, "style").unwrap_or_else(|| usual_style.to_owned()), at.clone()),
        };
        for keyword in ["allowEmptyValue", "allowReserved"] {
            self.skip(&at, keyword, &format!(" of `{name}`"));
        }
        Ok(Parameter {
            key: format!("{place} {key}"),
            is_required: place == "path" || self.flag(&at, "required")?.unwrap_or(false),
            explodes: self.flag(&at, "explode")?.unwrap_or(style == "form"),
            schema: self.schema(&holder)?,
            name,
            place,
            at,
            style,
        })
    }

    /// The `schema` of a body or a parameter. One that is left out admits everything.
    fn schema(&mut self, holder: &Location) -> Result<Location> {
        let at = holder.child("schema");
        if self.node(&at).is_none() {
            match self.linker.schemas.value_mut(holder) {
                Some(holder @ (Value::Null | Value::Object(_))) => holder["schema"] = json!({}),
                _ => return Err(self.fault(holder, "this must be an object")),
            }
        }
        self.linker.add_schema(&at)?;
        Ok(at)
    }
}

fn without_parameter_names(path: &str) -> String {
    let pieces = path.split('{').map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest));
    pieces.collect::<Vec<_>>().join("{}")
}

fn normal_media_type(text: &str) -> String {
    let text = text.to_lowercase();
    let parts = text.split(';').map(str::trim).filter(|part| !part.starts_with("charset="));
    parts.collect::<Vec<_>>().join(";")
}
