//! Whether one generated type can stand where another stood.

use super::{Comparison, Site};
use crate::compat::findings::Detail;
use crate::compat::{Direction, Finding, Rule};
use crate::lang::change::{Change, Parts};
use crate::load::FlatSchema;
use crate::model::{Kind, Model, Ty, TypeId};

/// The keywords whose change can make another type of a value.
pub(super) fn shaping_keywords() -> Vec<Detail> {
    ["type", "const", "enum", "anyOf", "oneOf"]
        .map(|keyword| Detail::Keyword(keyword.to_owned()))
        .into()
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
            (Ty::Named(old), Ty::Named(new)) | (Ty::Recursive(old), Ty::Recursive(new)) => {
                self.compare_surfaces(&Parts::Mentions(*old, *new), site);
                self.enqueue(*old, *new, site.way);
            }
            (Ty::List(old), Ty::List(new)) => {
                self.compare_surfaces(&Parts::Lists, site);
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
                self.compare_surfaces(&Parts::Lists, &site);
                for (index, (before, now)) in before.items.iter().zip(&now.items).enumerate() {
                    self.types(before, now, &site.inner(Inner::Item(index)));
                }
                if let (Some(before), Some(now)) = (&before.rest, &now.rest) {
                    self.types(before, now, &site.inner(Inner::Items));
                }
            }
            _ => self.mismatch(&Ty::Named(old), &Ty::Named(new), &site),
        }
        self.compare_surfaces(&Parts::Declarations, &site);
    }

    /// Two types of different kinds.
    fn mismatch(&mut self, old: &Ty, new: &Ty, site: &Site<'a>) {
        let (old_model, new_model) = (&self.old.model, &self.new.model);
        let are_constants = matches!((old, new), (Ty::Const(_), Ty::Const(_)));
        if !are_constants {
            let change =
                format!("is now {}, not {}", spelled(new_model, new), spelled(old_model, old));
            let message = format!("{} {change}", site.label);
            let finding = Finding::new(Rule::GeneratedTypeChanged, site.node.place(), message);
            self.report(finding, &Change::Retyped { old, new }, site, &shaping_keywords());
        }
        let has_variants =
            |model: &Model, ty| matches!(model.kind(ty), Some(Kind::Enum(_) | Kind::Union(_)));
        match (old, new) {
            (Ty::Nullable(old), new) => self.types(old, new, site),
            (old, Ty::Nullable(new)) => self.types(old, new, site),
            (Ty::Named(old), Ty::Recursive(new)) | (Ty::Recursive(old), Ty::Named(new)) => {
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
}

pub(super) enum Inner {
    Item(usize),
    Items,
    Values,
}

impl Site<'_> {
    pub(super) fn inner(&self, inner: Inner) -> Self {
        let parts = FlatSchema::wide(&self.node).parts;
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

fn spelled(model: &Model, ty: &Ty) -> String {
    match (ty, model.kind(ty)) {
        (Ty::Nullable(inner), _) => format!("{} or null", spelled(model, inner)),
        (Ty::Checked(inner, _), _) => spelled(model, inner),
        (Ty::Recursive(id), _) => format!("a boxed `{}`", model[*id].name),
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
