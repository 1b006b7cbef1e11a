//! Whether one generated type can stand where another stood.

use serde_json::Value;

use super::{Comparison, Site};
use crate::compat::ledger::Detail;
use crate::compat::view::View;
use crate::compat::{Direction, Finding, Rule};
use crate::model::{self, Kind, Model, Rest, Ty, TypeId};

/// The keywords whose change can make another type of a value.
const SHAPING: [&str; 5] = ["type", "const", "enum", "anyOf", "oneOf"];

/// What a TypeScript type can hold, one bit for each sort of value.
mod sorts {
    pub const NULL: u8 = 1;
    pub const BOOLEAN: u8 = 2;
    pub const NUMBER: u8 = 4;
    pub const LISTED_STRING: u8 = 8;
    pub const STRING: u8 = 16 | LISTED_STRING;
    pub const ARRAY: u8 = 32;
    pub const OBJECT: u8 = 64;
}

impl<'a> Comparison<'_, 'a> {
    pub(super) fn types(&mut self, old: &Ty, new: &Ty, site: &Site<'a>) {
        let (old_model, new_model) = (&self.old.model, &self.new.model);
        // Two versions of one alias are compared where it is defined, and not at each use.
        if let (Some(old), Some(new)) = (alias(old_model, old), alias(new_model, new))
            && old_model[old].name == new_model[new].name
        {
            return self.enqueue(old, new, site.way);
        }
        match (old_model.resolve(old), new_model.resolve(new)) {
            (Ty::Named(old), Ty::Named(new)) | (Ty::Boxed(old), Ty::Boxed(new)) => {
                self.identity(*old, *new, site);
                self.enqueue(*old, *new, site.way);
            }
            (Ty::List(old), Ty::List(new)) => {
                self.readonly(site);
                self.types(old, new, &site.inner(Inner::Items));
            }
            (Ty::Map(old), Ty::Map(new)) => self.types(old, new, &site.inner(Inner::Values)),
            (Ty::Nullable(old), Ty::Nullable(new)) => self.types(old, new, site),
            (old, new) if old == new && old.mention().is_none() => {}
            (old, new) => self.mismatch(old, new, site),
        }
    }

    pub(super) fn enqueue(&mut self, old: TypeId, new: TypeId, way: Direction) {
        if self.seen.insert((old, new, way)) {
            self.pending.push_back((old, new, way));
        }
    }

    /// Rust programs know a type by its name, which may live on as an alias.
    fn identity(&mut self, old: TypeId, new: TypeId, site: &Site<'a>) {
        let (before, now) = (&self.old.model[old], &self.new.model[new]);
        let named = self.new.by_rust_name.get(&before.rust_name).map(|&id| Ty::Named(id));
        match named {
            Some(named) if self.new.model.resolve(&named).mention() == Some(new) => {}
            None if before.is_definition && before.name != now.name => {}
            Some(_) if before.is_definition && before.name != now.name => {
                self.changed(
                    site,
                    &format!("is now a `{}`, not a `{}`", now.rust_name, before.rust_name),
                    true,
                    false,
                );
            }
            _ => self.renamed(site, &before.rust_name, &now.rust_name),
        }
    }

    pub(super) fn declarations(&mut self, old: TypeId, new: TypeId, way: Direction) {
        let Some(node) = self.new.node(new) else { return };
        let (old_model, new_model) = (&self.old.model, &self.new.model);
        let site =
            Site { way, node, label: format!("`{}`", new_model[new].name), owners: (old, new) };
        match (&old_model[old].kind, &new_model[new].kind) {
            (Kind::Struct(before), Kind::Struct(now)) => self.structs(before, now, &site),
            (Kind::Enum(_), Kind::Enum(_)) | (Kind::Union(_), Kind::Union(_)) => {
                self.variants(&Ty::Named(old), &Ty::Named(new), &site);
            }
            (Kind::Alias(before), Kind::Alias(now))
            | (Kind::Newtype(before), Kind::Newtype(now)) => {
                self.types(before, now, &site);
            }
            (Kind::Tuple(before), Kind::Tuple(now)) => {
                let shape = |tuple: &model::Tuple| {
                    (tuple.items.len(), tuple.required, tuple.rest.is_some())
                };
                if shape(before) != shape(now) {
                    self.changed(&site, "is a tuple of another length", true, false);
                }
                self.readonly(&site);
                for (index, (before, now)) in before.items.iter().zip(&now.items).enumerate() {
                    self.types(before, now, &site.inner(Inner::Item(index)));
                }
                if let (Some(before), Some(now)) = (&before.rest, &now.rest) {
                    self.types(before, now, &site.inner(Inner::Items));
                }
            }
            _ => self.mismatch(&Ty::Named(old), &Ty::Named(new), &site),
        }
    }

    /// Two types that Rust spells differently. TypeScript may still take one for the other.
    fn mismatch(&mut self, old: &Ty, new: &Ty, site: &Site<'a>) {
        let (old_model, new_model) = (&self.old.model, &self.new.model);
        let (written, read) =
            site.way.roles(sorts_of(old_model, old, 0), sorts_of(new_model, new, 0));
        let are_constants = matches!((old, new), (Ty::Const(_), Ty::Const(_)));
        let loses_its_keys = matches!(old, Ty::Map(_))
            && matches!(kind(new_model, new), Some(Kind::Struct(object)) if !matches!(object.rest, Rest::Keep(_)));
        if !are_constants {
            let change =
                format!("is now {}, not {}", spelled(new_model, new), spelled(old_model, old));
            self.changed(site, &change, true, written & !read != 0 || loses_its_keys);
        }
        let has_variants =
            |model, ty| matches!(kind(model, ty), Some(Kind::Enum(_) | Kind::Union(_)));
        match (old, new) {
            (Ty::Nullable(old), new) => self.types(old, new, site),
            (old, Ty::Nullable(new)) => self.types(old, new, site),
            (Ty::Named(old), Ty::Boxed(new)) | (Ty::Boxed(old), Ty::Named(new)) => {
                self.enqueue(*old, *new, site.way);
            }
            _ => {
                self.lost_fields(old, new, site);
                if are_constants || has_variants(old_model, old) || has_variants(new_model, new) {
                    self.variants(old, new, site);
                }
            }
        }
    }

    /// TypeScript's arrays are `readonly` in the types that only travel in.
    fn readonly(&mut self, site: &Site<'a>) {
        let is_readonly = |model: &Model, id: TypeId| model[id].direction == model::Direction::In;
        let sides = (
            is_readonly(&self.old.model, site.owners.0),
            is_readonly(&self.new.model, site.owners.1),
        );
        if site.way.roles(sides.0, sides.1) == (true, false) {
            self.changed(
                site,
                if sides.0 { "is no longer `readonly`" } else { "is now `readonly`" },
                false,
                true,
            );
        }
    }

    pub(super) fn changed(&mut self, site: &Site<'a>, change: &str, rust: bool, typescript: bool) {
        let finding = Finding::new(
            Rule::GeneratedTypeChanged,
            site.node.place(),
            format!("{} {change}", site.label),
        );
        self.report(
            finding,
            site,
            rust,
            typescript,
            &SHAPING.map(|keyword| Detail::Keyword(keyword.to_owned())),
        );
    }
}

pub(super) enum Inner {
    Item(usize),
    Items,
    Values,
}

impl Site<'_> {
    pub(super) fn inner(&self, inner: Inner) -> Self {
        let parts = View::wide(&self.node).parts;
        let node = parts.iter().find_map(|part| match inner {
            Inner::Item(index) => part.tuple_items().into_iter().nth(index),
            Inner::Items => part.further_items(),
            Inner::Values => part.keyword("additionalProperties"),
        });
        let noun = if matches!(inner, Inner::Values) { "a value" } else { "an item" };
        Self {
            node: node.unwrap_or_else(|| self.node.clone()),
            label: format!("{noun} of {}", self.label),
            ..*self
        }
    }
}

fn alias(model: &Model, ty: &Ty) -> Option<TypeId> {
    let Ty::Named(id) = ty else { return None };
    matches!(model[*id].kind, Kind::Alias(_)).then_some(*id)
}

pub(super) fn kind<'m>(model: &'m Model, ty: &'m Ty) -> Option<&'m Kind> {
    let (Ty::Named(id) | Ty::Boxed(id)) = model.resolve(ty) else { return None };
    Some(&model[*id].kind)
}

pub(super) fn sorts_of(model: &Model, ty: &Ty, depth: usize) -> u8 {
    const MAX_DEPTH: usize = 4;
    match (model.resolve(ty), kind(model, ty)) {
        _ if depth > MAX_DEPTH => 0,
        (Ty::Never, _) => 0,
        (Ty::Null, _) => sorts::NULL,
        (Ty::Bool | Ty::Const(Value::Bool(_)), _) => sorts::BOOLEAN,
        (Ty::Signed | Ty::Unsigned | Ty::Number | Ty::Const(Value::Number(_)), _) => sorts::NUMBER,
        (Ty::Const(Value::String(_)), _) => sorts::LISTED_STRING,
        (_, Some(Kind::Enum(strings))) if strings.other.is_none() => sorts::LISTED_STRING,
        (Ty::String, _) | (_, Some(Kind::Enum(_))) => sorts::STRING,
        (Ty::List(_) | Ty::Const(Value::Array(_)), _) | (_, Some(Kind::Tuple(_))) => sorts::ARRAY,
        (Ty::Map(_) | Ty::Const(_), _) | (_, Some(Kind::Struct(_))) => sorts::OBJECT,
        (Ty::Nullable(inner), _) => sorts::NULL | sorts_of(model, inner, depth + 1),
        (_, Some(Kind::Union(union))) if union.other.is_some() && union.tag.is_none() => u8::MAX,
        (_, Some(kind)) => {
            kind.members().iter().fold(0, |all, member| all | sorts_of(model, member, depth + 1))
        }
        _ => u8::MAX,
    }
}

fn spelled(model: &Model, ty: &Ty) -> String {
    match (ty, kind(model, ty)) {
        (Ty::Nullable(inner), _) => format!("{} or null", spelled(model, inner)),
        (Ty::Checked(inner, _), _) => spelled(model, inner),
        (Ty::Boxed(id), _) => format!("a boxed `{}`", model[*id].name),
        (Ty::Named(id), None) => format!("`{}`", model[*id].name),
        (Ty::Const(value), _) => format!("the constant {value}"),
        (ty, kind) => match (ty, kind) {
            (_, Some(Kind::Struct(_))) => "a struct",
            (_, Some(Kind::Enum(_))) => "an enum",
            (_, Some(Kind::Union(_))) => "a union",
            (_, Some(Kind::Tuple(_))) => "a tuple",
            (_, Some(_)) => "a newtype",
            (Ty::Bool, _) => "a boolean",
            (Ty::Signed, _) => "a signed integer",
            (Ty::Unsigned, _) => "an unsigned integer",
            (Ty::Number, _) => "a number",
            (Ty::String, _) => "a string",
            (Ty::List(_), _) => "a list",
            (Ty::Map(_), _) => "a map",
            (Ty::Null, _) => "null",
            _ => "any value",
        }
        .to_owned(),
    }
}
