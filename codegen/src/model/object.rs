//! Objects: structs and maps.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::conjunction::{
    Case, Conjunction, Types, conditional_properties, declared_keys, property_schemas,
    required_keys, unique,
};
use super::lower::{Lowering, Shape, Site, docs};
use super::names;
use super::scalar::checked;
use super::{Check, Docs, Field, Kind, Rest, Struct, Ty};
use crate::config::UnknownKeys;
use crate::error::Result;
use crate::load::{Flow, Node};

fn with_access(docs: Docs, omitted: Option<Flow>) -> Docs {
    let note = match omitted {
        None => return docs,
        Some(Flow::In) => "Read-only: the server sends it, and clients do not.",
        Some(_) => "Write-only: clients send it, and the server does not.",
    };
    Docs { text: format!("{}\n\n{note}", docs.text).trim_start().to_owned(), ..docs }
}

impl<'a> Lowering<'a> {
    pub fn object(&mut self, conjunction: &Conjunction<'a>, site: &Site<'a>) -> Result<Shape> {
        let required = required_keys(conjunction);
        let keys = unique(declared_keys(conjunction).into_iter().chain(required.iter().copied()));
        let rest = self.rest(conjunction, site)?;
        // Under `additionalProperties`, a condition cannot give a property another type.
        let is_open = matches!(rest, Rest::Keep(Ty::Any) | Rest::Ignore);
        let conditional = if is_open { conditional_properties(conjunction) } else { Vec::new() };
        let is_map = match rest {
            Rest::Refuse => false,
            Rest::Keep(Ty::Any) | Rest::Ignore => !conjunction.has("properties"),
            Rest::Keep(_) => true,
        };
        if keys.is_empty() && conditional.is_empty() && is_map {
            let values = if let Rest::Keep(ty) = rest { ty } else { Ty::Any };
            let checks = self.limits(
                conjunction,
                &[("minProperties", Check::Min), ("maxProperties", Check::Max)],
                true,
            );
            return Ok(Shape::Plain(checked(Ty::Map(Box::new(values)), checks)));
        }

        if matches!(&rest, Rest::Keep(ty) if *ty != Ty::Any) {
            // A TypeScript index signature has to admit the types of the declared properties too.
            conjunction
                .keywords("additionalProperties")
                .for_each(|node| self.coverage.checked(&node));
        }
        let is_required: HashSet<_> = required.iter().collect();
        let is_definition = self.definitions.contains_key(&site.node.location);
        let flow = match is_definition {
            true => site.node.flow(),
            false => conjunction
                .schemas()
                .filter_map(Node::flow)
                .reduce(|one, other| if one == other { one } else { Flow::Both }),
        };
        let mut fields = Vec::new();
        for key in keys {
            let nodes = property_schemas(conjunction, key);
            let site = self.property_site(conjunction, key, site).inner(nodes.first(), key);
            let omitted =
                Flow::WAYS.into_iter().find(|&way| nodes.iter().any(|node| node.is_omitted(way)));
            let value = self.conjunction(nodes);
            // One type serves every way that it travels, so it can require only what all of them have.
            let required = is_required.contains(&key)
                && omitted.is_none_or(|way| flow == Some(way.reversed()));
            let ty = match conjunction.case.as_ref().filter(|case| case.key == key) {
                Some(Case { value: Ok(tag), .. }) => Ty::Const(tag.as_str().into()),
                Some(Case { value: Err(others), .. }) => {
                    checked(self.string(&value), vec![Check::NoneOf(others.clone())])
                }
                None => self.ty(&value, &site)?,
            };
            let ty = match ty {
                // A definition stays a struct even so, as the unions that wrap it expect.
                Ty::Never if required && !is_definition => return Ok(Shape::Plain(Ty::Never)),
                Ty::Never if !required && matches!(rest, Rest::Refuse) => continue,
                ty @ Ty::Const(_) if required => ty,
                Ty::Nullable(inner) if !required && self.target.null_is_absent => *inner,
                ty => self.storable(ty, &site),
            };
            let docs =
                docs(value.parts.iter().filter(|part| !part.inherited).map(|part| &part.node));
            fields.push(Field {
                key: key.to_owned(),
                docs: with_access(docs, omitted),
                required,
                omitted,
                ty,
            });
        }
        for (key, nodes) in conditional {
            let ty = match self.conditional_ty(&nodes, &site.inner(nodes.first(), key))? {
                Ty::Nullable(inner) if self.target.null_is_absent => *inner,
                ty => ty,
            };
            fields.push(Field {
                key: key.to_owned(),
                docs: docs(&nodes),
                required: false,
                omitted: None,
                ty,
            });
        }
        conjunction.keywords("not").for_each(|not| self.exclude(&not, &mut fields));
        let stored = fields
            .iter()
            .enumerate()
            .filter(|(_, field)| field.required && !matches!(field.ty, Ty::Const(_)));
        let positions: HashMap<_, _> =
            stored.map(|(index, field)| (field.key.as_str(), index)).collect();
        let constructor = required.iter().filter_map(|key| positions.get(key).copied()).collect();
        Ok(Shape::Declared(Kind::Struct(Struct { fields, constructor, rest })))
    }

    /// An inherited property's type is named after the definition that declares it.
    fn property_site(&self, conjunction: &Conjunction<'a>, key: &str, site: &Site<'a>) -> Site<'a> {
        let declares = |node: &&Node<'a>| {
            node.value.get("properties").is_some_and(|all| all.get(key).is_some())
        };
        let declarers: Vec<_> = conjunction.schemas().filter(declares).collect();
        match declarers[..] {
            [only] if self.definitions.contains_key(&only.location) => Site {
                node: only.clone(),
                name: names::type_name(&self.types[self.definitions[&only.location].0].name),
            },
            _ => site.clone(),
        }
    }

    fn rest(&mut self, conjunction: &Conjunction<'a>, site: &Site<'a>) -> Result<Rest> {
        let mut nodes = Vec::new();
        for node in conjunction.schemas() {
            let additional = node.get("additionalProperties");
            match node.get("patternProperties").map(|patterns| patterns.entries()).as_deref() {
                None | Some([]) => nodes.extend(additional),
                Some([(_, only)]) if additional.is_some_and(|node| *node.value == false) => {
                    nodes.push(only.clone())
                }
                Some(_) => {}
            }
        }
        let evaluates_more =
            ["additionalProperties", "patternProperties", "anyOf", "if", "dependentSchemas"];
        if !evaluates_more.iter().any(|keyword| conjunction.has(keyword)) {
            nodes.extend(
                conjunction
                    .keywords("unevaluatedProperties")
                    .inspect(|node| self.coverage.expressed(node)),
            );
        }
        if nodes.is_empty()
            && self.target.unknown_keys == UnknownKeys::Ignore
            && !conjunction.has("patternProperties")
        {
            return Ok(Rest::Ignore);
        }
        let site = site.inner(nodes.first(), "Value");
        Ok(match self.ty(&self.conjunction(nodes), &site)? {
            Ty::Never => Rest::Refuse,
            ty => Rest::Keep(self.storable(ty, &site)),
        })
    }

    /// Enforces a `not` that only rules out values of a string field, as the catch-all branch of a union does.
    fn exclude(&mut self, not: &Node<'a>, fields: &mut [Field]) {
        let only = |node: &Node<'_>, allowed: &[&str]| {
            node.entries().iter().all(|(key, _)| {
                allowed.contains(key) || ["type", "title", "description"].contains(key)
            })
        };
        let branches = match not.get("anyOf") {
            Some(branches) if only(not, &["anyOf"]) => branches.items(),
            _ => vec![not.clone()],
        };
        let mut excluded = (None, Vec::new());
        for branch in branches {
            let properties =
                branch.get("properties").map(|properties| properties.entries()).unwrap_or_default();
            let [(key, value)] = &properties[..] else { return };
            let object = self.conjunction([branch.clone()]);
            let simple = only(&branch, &["properties", "required"])
                && only(value, &["const", "enum"])
                && object.types().contains(Types::OBJECT)
                && required_keys(&object).iter().all(|required| required == key);
            match self.conjunction([value.clone()]).values() {
                Some(values) if simple && *excluded.0.get_or_insert(*key) == *key => {
                    excluded
                        .1
                        .extend(values.into_iter().filter_map(Value::as_str).map(str::to_owned));
                }
                _ => return,
            }
        }
        let field = fields.iter_mut().find(|field| Some(field.key.as_str()) == excluded.0);
        if let Some(field) = field.filter(|field| field.required && field.ty == Ty::String) {
            field.ty = checked(Ty::String, vec![Check::NoneOf(excluded.1)]);
            self.coverage.checked(not);
        }
    }
}
