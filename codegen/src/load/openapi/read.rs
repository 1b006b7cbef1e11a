//! Reads the operations of an OpenAPI document, and finds its schemas.

use serde_json::{Value, json};

use super::definitions::name_bodies;
use super::reader::Reader;
use super::{
    Body, Flow, Message, NamedSchema, Operation, Parameter, UNUSED_COMPONENTS, Uncompared,
};
use crate::error::Result;
use crate::load::Location;
use crate::load::refs::Linker;

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
/// The sections of `components` that mean something only where an operation refers to them.
const SHARED: [&str; 6] =
    ["callbacks", "headers", "parameters", "pathItems", "requestBodies", "responses"];
/// The keys that each kind of object may have, besides those that document it.
const PATH_KEYS: &str = "delete get head options parameters patch post put servers trace";
const OPERATION_KEYS: &str =
    "callbacks operationId parameters requestBody responses security servers";
const PARAMETER_KEYS: &str =
    "allowEmptyValue allowReserved content explode in name required schema style";
const MAX_CALLBACK_DEPTH: usize = 8;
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
    let mut reader = Reader::new(linker, root.clone());
    let components = reader.follow(&root.child("components"))?;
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
    for (name, at) in reader.members(&components.child("securitySchemes"))? {
        let (label, at) = (format!("`{name}` of `securitySchemes`"), reader.follow(&at)?);
        reader.linker.schemas.api.security_schemes.insert((file, name), at.clone());
        reader.uncompared.push(Uncompared { keyword: "securitySchemes", label, at });
    }
    reader.skip(&components, "links", "");
    for section in SHARED {
        for (name, at) in reader.members(&components.child(section))? {
            if !reader.referred_to.contains(&at) {
                let label = format!("the unused `{name}` of `{section}`");
                reader.uncompared.push(Uncompared { keyword: UNUSED_COMPONENTS, label, at });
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
    fn path_item(&mut self, at: &Location, route: &Route<'_>) -> Result<()> {
        let items = self.chain(at)?;
        for item in &items {
            self.skip_unknown(item, PATH_KEYS, &format!("`{}`", route.key));
        }
        for method in METHODS {
            let Some(at) =
                items.iter().map(|item| item.child(method)).find(|at| self.node(at).is_some())
            else {
                continue;
            };
            let operation = self.operation(&method.to_uppercase(), &at, &items, route)?;
            let (name, key) = (operation.name.clone(), operation.route.clone());
            let at = operation.at.clone();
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
        let earlier = self.uncompared.len();
        let at = &self.object(at, OPERATION_KEYS, "the operation")?;
        let body = at.child("requestBody");
        let body = match self.node(&body) {
            Some(_) => self.object(&body, "content required", "the request")?,
            None => at.clone(),
        };
        let mut request = self.message(body, "the request")?;
        // The operation's own parameters override those of its path.
        for holder in [at].into_iter().chain(items) {
            let overriding = request.parameters.len();
            for listed in self.elements(&holder.child("parameters"))? {
                let at = self.follow(&listed)?;
                let (Some(name), Some(place)) = (self.text(&at, "name"), self.text(&at, "in"))
                else {
                    return Err(self.fault(&at, "a parameter needs `name` and `in`"));
                };
                let before = self.uncompared.len();
                let parameter = self.parameter(&listed, name, place, route.name, "the request")?;
                match request.parameters.iter().position(|other| other.key == parameter.key) {
                    None => request.parameters.push(parameter),
                    Some(first) => {
                        self.uncompared.truncate(before);
                        if first >= overriding {
                            let schemas = &mut self.linker.schemas;
                            let message = format!(
                                "`{}` is listed twice, and only the first counts",
                                parameter.name
                            );
                            schemas.warn(schemas.place(&listed), message);
                        }
                    }
                }
            }
        }
        let mut responses = Vec::new();
        for (status, response) in self.members_without_extensions(&at.child("responses"))? {
            let label = &format!("the response {status}");
            let response = self.object(&response, "content headers links", label)?;
            let mut message = self.message(response.clone(), label)?;
            for (name, header) in self.members(&response.child("headers"))? {
                message.parameters.push(self.parameter(
                    &header,
                    name,
                    "header".into(),
                    "",
                    label,
                )?);
            }
            responses.push((status.to_uppercase(), message));
        }
        self.skip(at, "servers", "");
        items.iter().for_each(|item| self.skip(item, "servers", " of the path"));
        let inherited = (route.flow == Flow::In).then_some(&self.root);
        let mut security = [at].into_iter().chain(inherited).map(|holder| holder.child("security"));
        let security = security.find(|at| self.node(at).is_some());
        security.iter().try_for_each(|at| self.check_security(at))?;
        Ok(Operation {
            name: format!("{method} {}", route.name),
            route: format!("{method} {}", route.key),
            id: self.text(at, "operationId"),
            at: at.clone(),
            document: self.root.file,
            flow: route.flow,
            request,
            responses,
            security,
            uncompared: self.uncompared.split_off(earlier),
        })
    }

    /// Passed over, a malformed requirement would read as none at all.
    fn check_security(&self, at: &Location) -> Result<()> {
        let is_scopes = |scopes: &Value| scopes.is_array() || scopes.is_null();
        for requirement in self.elements(at)? {
            let schemes = self.node(&requirement).and_then(|node| node.value.as_object());
            if !schemes.is_some_and(|schemes| schemes.values().all(is_scopes)) {
                let cause = "a security requirement maps each scheme to a list, as in `key: []`";
                return Err(self.fault(&requirement, cause));
            }
        }
        Ok(())
    }

    fn message(&mut self, at: Location, label: &str) -> Result<Message> {
        let mut bodies = Vec::new();
        for (media_type, content) in self.members(&at.child("content"))? {
            let label = format!("{label} as {media_type}");
            let content = self.object(&content, "encoding schema", &label)?;
            self.skip(&content, "encoding", &format!(" of {label}"));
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
        at: &Location,
        name: String,
        place: String,
        path: &str,
        of: &str,
    ) -> Result<Parameter> {
        let label = &format!("the {place} parameter `{name}` of {of}");
        let at = self.object(at, PARAMETER_KEYS, label)?;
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
            Some((media_type, content)) => (
                normal_media_type(&media_type),
                self.object(&content, "schema", &format!("the content of {label}"))?,
            ),
            None => (self.text(&at, "style").unwrap_or_else(|| usual_style.to_owned()), at.clone()),
        };
        for keyword in ["allowEmptyValue", "allowReserved"] {
            self.skip(&at, keyword, &format!(" of {label}"));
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
