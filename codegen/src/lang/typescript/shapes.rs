//! The run-time table of declared fields, with which a binding copies just those out of a live object.

use std::collections::HashSet;

use askama::Template;
use serde_json::Value;

use super::names::{Names, property, string};
use crate::error::Result;
use crate::model::{Kind, Model, Ty, TypeId};

#[derive(Template)]
#[template(path = "typescript/templates/shapes.ts.txt")]
struct Table {
    header: &'static str,
    shapes: Vec<(String, String)>,
}

/// What the alternatives of a type have in common.
#[derive(Default)]
struct Survey<'a> {
    scalars: Vec<&'static str>,
    items: Vec<&'a Ty>,
    values: Vec<&'a Ty>,
    fields: Option<Vec<(&'a str, Vec<&'a Ty>)>>,
    is_any: bool,
    seen: HashSet<TypeId>,
}

struct Emitter<'a> {
    model: &'a Model,
    names: Names,
}

/// Branches that give one key different recursive types could be merged for ever.
const MAX_DEPTH: usize = 8;

pub(crate) fn render(model: &Model) -> Result<String> {
    let emitter = Emitter { model, names: Names::new(model) };
    let declared = model.types().filter(|(id, _)| emitter.names.get(*id).is_some());
    let shape = |id| super::indent(&super::indent(&emitter.merged(&[&Ty::Named(id)], 0)));
    let shapes = declared.map(|(id, def)| (key(&def.name), shape(id))).collect();
    crate::lang::fill(&Table { header: crate::lang::HEADER, shapes })
}

/// In an object literal, a plain `__proto__` would set the prototype.
fn key(name: &str) -> String {
    if name == "__proto__" { format!("[{}]", string(name)) } else { property(name) }
}

impl Emitter<'_> {
    fn shape(&self, types: &[&Ty], depth: usize) -> String {
        let ty = if let Ty::Nullable(inner) = types[0] { inner } else { types[0] };
        match ty {
            Ty::Named(id) | Ty::Recursive(id)
                if self.names.get(*id).is_some() && types.iter().all(|ty| *ty == types[0]) =>
            {
                format!("{{ kind: \"ref\", name: {} }}", string(&self.model[*id].name))
            }
            _ => self.merged(types, depth + 1),
        }
    }

    fn merged(&self, types: &[&Ty], depth: usize) -> String {
        let mut survey = Survey::default();
        types.iter().for_each(|ty| survey.add(self.model, ty));
        let Survey { scalars, items, values, fields, is_any, .. } = survey;
        match (&scalars[..], &items[..], &values[..], fields) {
            _ if is_any || depth > MAX_DEPTH => "{ kind: \"any\" }".to_owned(),
            (_, [], [], None) => {
                let types = ["string", "number", "boolean"]
                    .into_iter()
                    .filter(|name| scalars.contains(name));
                match Vec::from_iter(types)[..] {
                    [only] => format!("scalars.{only}"),
                    ref all => {
                        let all = Vec::from_iter(all.iter().map(|name| string(name)));
                        format!("{{ kind: \"scalar\", types: [{}] }}", all.join(", "))
                    }
                }
            }
            ([], _, [], None) => {
                format!("{{ kind: \"list\", items: {} }}", self.shape(&items, depth))
            }
            ([], [], _, None) => {
                format!("{{ kind: \"map\", values: {} }}", self.shape(&values, depth))
            }
            ([], [], [], Some(fields)) => {
                let field = |(name, types): &(&str, Vec<&Ty>)| {
                    format!("\n{}: {},", key(name), self.shape(types, depth))
                };
                let fields =
                    super::indent(&super::indent(&fields.iter().map(field).collect::<String>()));
                format!("{{\n  kind: \"object\",\n  fields: {{{fields}\n  }},\n}}")
            }
            _ => "{ kind: \"any\" }".to_owned(),
        }
    }
}

impl<'a> Survey<'a> {
    fn add(&mut self, model: &'a Model, ty: &'a Ty) {
        match ty {
            Ty::Null | Ty::Never | Ty::Const(Value::Null) => {}
            Ty::String | Ty::Const(Value::String(_)) => self.scalars.push("string"),
            Ty::Signed | Ty::Unsigned | Ty::Number | Ty::Const(Value::Number(_)) => {
                self.scalars.push("number")
            }
            Ty::Bool | Ty::Const(Value::Bool(_)) => self.scalars.push("boolean"),
            Ty::List(item) => self.items.push(item),
            Ty::Map(value) if **value != Ty::Any => self.values.push(value),
            Ty::Any | Ty::Map(_) | Ty::Const(_) => self.is_any = true,
            Ty::Nullable(inner) | Ty::Checked(inner, _) => self.add(model, inner),
            Ty::Named(id) | Ty::Recursive(id) if !self.seen.insert(*id) => {}
            Ty::Named(id) | Ty::Recursive(id) => match &model[*id].kind {
                Kind::Enum(_) => self.scalars.push("string"),
                Kind::Tuple(_) => self.is_any = true,
                Kind::Alias(ty) | Kind::Newtype(ty) => self.add(model, ty),
                Kind::Struct(object) => {
                    self.fields.get_or_insert_default();
                    object.fields.iter().for_each(|field| self.add_field(&field.key, &field.ty));
                }
                Kind::Union(union) => {
                    self.is_any |= union.other.is_some();
                    union.tag.iter().for_each(|tag| self.add_field(tag, &Ty::String));
                    union.variants.iter().for_each(|variant| self.add(model, &variant.ty));
                }
            },
        }
    }

    fn add_field(&mut self, key: &'a str, ty: &'a Ty) {
        let fields = self.fields.get_or_insert_default();
        match fields.iter_mut().find(|(known, _)| *known == key) {
            Some((_, types)) => types.push(ty),
            None => fields.push((key, vec![ty])),
        }
    }
}
