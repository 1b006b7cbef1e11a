//! The fields and the constructor of a struct.

use std::collections::{BTreeMap, BTreeSet};

use super::types::Inner;
use super::{Comparison, Site};
use crate::compat::findings::Detail;
use crate::compat::places::nearest;
use crate::compat::{Direction, Finding, Rule};
use crate::error::Place;
use crate::lang::change::{Change, Parts};
use crate::load::{FlatSchema, Node};
use crate::model::{Field, Kind, Model, Rest, Struct, Ty, TypeId};

impl<'a> Comparison<'_, 'a> {
    pub(super) fn structs(&mut self, old: &Struct, new: &Struct, site: &Site<'a>) {
        let flat = FlatSchema::of(&site.node);
        let mut added: BTreeMap<&str, &Field> =
            new.fields.iter().map(|field| (&*field.key, field)).collect();
        for before in &old.fields {
            match added.remove(&*before.key) {
                // Programs do not touch a field on the way that it does not travel.
                _ if before.omitted == Some(site.way.flow()) => {}
                Some(now) => self.field(before, now, &flat, site),
                None => self.field_removed(before, matches!(new.rest, Rest::Keep(_)), site),
            }
        }
        for now in added.into_values().filter(|now| now.required && site.way == Direction::Backward)
        {
            self.requirement(Rule::RequiredPropertyAdded, now, site);
        }
        match (&old.rest, &new.rest) {
            (Rest::Keep(before), Rest::Keep(now)) => {
                self.types(before, now, &site.inner(Inner::Values))
            }
            (Rest::Keep(_), _) => {
                let message = format!("{} no longer has a place for other keys", site.label);
                let finding = Finding::new(Rule::GeneratedTypeChanged, site.node.place(), message);
                let closers = ["additionalProperties", "unevaluatedProperties"];
                let details = closers.map(|keyword| Detail::Keyword(keyword.into()));
                self.report(finding, &Change::OtherKeysDropped, site, &details);
            }
            _ => {}
        }
    }

    fn field(&mut self, old: &Field, new: &Field, flat: &FlatSchema<'a>, object: &Site<'a>) {
        let node = flat.property(&new.key).unwrap_or_else(|| object.node.clone());
        let site = Site { node, label: format!("`{}`", new.key), ..*object };
        match (old.required, new.required, site.way) {
            // Whether its type requires such a field follows from the operations, and not from the schema.
            _ if new.omitted.is_some() && !self.is_generated => {}
            (false, true, Direction::Backward) => {
                self.requirement(Rule::RequiredPropertyAdded, new, object)
            }
            (true, false, Direction::Forward) => {
                self.requirement(Rule::RequiredPropertyRemoved, old, object)
            }
            (false, true, _) => self.optionality(new, object),
            (true, false, _) => self.optionality(old, object),
            _ => {}
        }
        let is_constant = |field: &Field| matches!(field.ty, Ty::Const(_));
        self.compare_surfaces(&Parts::Fields(old, new), &site);
        // A constant that is not required is stored as an enum, which is the same change over again.
        if old.required == new.required || !(is_constant(old) || is_constant(new)) {
            self.types(&old.ty, &new.ty, &site);
        }
    }

    /// Reports the fields that are lost when structs become a type of another kind that also holds objects.
    pub(super) fn lost_fields(&mut self, old: &Ty, new: &Ty, site: &Site<'a>) {
        let (old_model, new_model) = (&self.old.model, &self.new.model);
        let (kept, is_loose) =
            (structs_in(new_model, new), matches!(new_model.resolve(new), Ty::Map(_) | Ty::Any));
        let mut keys: BTreeSet<&str> =
            kept.iter().flat_map(|(_, object)| &object.fields).map(|field| &*field.key).collect();
        if let Some(Kind::Union(union)) = new_model.kind(new) {
            keys.extend(union.tag.as_deref());
        }
        for (id, object) in
            structs_in(old_model, old).into_iter().filter(|_| is_loose || !kept.is_empty())
        {
            for field in object.fields.iter().filter(|field| !keys.contains(&*field.key)) {
                self.field_removed(
                    field,
                    is_loose,
                    &Site { owners: (id, site.owners.1), ..site.clone() },
                );
            }
        }
    }

    fn field_removed(&mut self, field: &Field, keeps_other_keys: bool, site: &Site<'a>) {
        let key = &field.key;
        let declared =
            self.old.node(site.owners.0).and_then(|node| FlatSchema::of(&node).property(key));
        let finding = match declared.and_then(|old| Some((self.vacated_place(&old)?, old))) {
            Some((place, old)) => Finding::new(
                Rule::FieldRemoved,
                place,
                format!("the field `{key}` was removed or renamed"),
            )
            .within(self.definition_of(&old).as_deref()),
            None => Finding::new(
                Rule::FieldRemoved,
                site.node.place(),
                format!("{} lacks the field `{key}` that was here", site.label),
            ),
        };
        let change = Change::FieldRemoved { field, keeps_other_keys };
        self.report(finding.named(key), &change, site, &[Detail::Property(key.clone())]);
    }

    /// Where a declaration would be in the new version, unless it is still there.
    fn vacated_place(&self, old: &Node<'a>) -> Option<Place> {
        let Some(owner) = self.subjects.owner(old).map(|owner| &self.subjects.pairs[owner]) else {
            return Some(self.subjects.place_of_removed(old));
        };
        let inside = &old.location.pointer[owner.old.location.pointer.len()..];
        let around = nearest(&owner.new, inside);
        let is_vacant =
            around.location.pointer != format!("{}{inside}", owner.new.location.pointer);
        let written = old.place().pointer;
        let written = written.strip_prefix(&owner.old.place().pointer).unwrap_or(inside);
        is_vacant.then(|| Place { pointer: owner.new.place().pointer + written, ..around.place() })
    }

    /// A change to `required` that breaks JSON too.
    fn requirement(&mut self, rule: Rule, field: &Field, site: &Site<'a>) {
        let key = &field.key;
        let is = if rule == Rule::RequiredPropertyAdded { "is now" } else { "is no longer" };
        let node = requirement_of(&site.node, key).unwrap_or_else(|| site.node.clone());
        let finding = Finding::new(rule, node.place(), format!("`{key}` {is} required"));
        let finding = finding.named(key).within(self.definition_of(&node).as_deref());
        self.report(finding, &Change::Requirement(field), site, &[Detail::Property(key.clone())]);
    }

    /// A change to `required` that harms no value. It says nothing new if the other direction broke as well.
    fn optionality(&mut self, field: &Field, site: &Site<'a>) {
        let (other_way, _) = site.way.roles(Direction::Forward, Direction::Backward);
        if !self.seen.contains(&(site.owners.0, site.owners.1, other_way)) {
            self.compare_surfaces(&Parts::Optionality(field), site);
        }
    }
}

/// The struct that a type is, or those that are its variants.
fn structs_in<'m>(model: &'m Model, ty: &'m Ty) -> Vec<(TypeId, &'m Struct)> {
    let members = match model.kind(ty) {
        Some(union @ Kind::Union(_)) => union.members(),
        _ => vec![ty],
    };
    let as_struct = |ty| match model.kind(ty)? {
        Kind::Struct(object) => Some((model.resolve(ty).mention()?, object)),
        _ => None,
    };
    members.into_iter().filter_map(as_struct).collect()
}

/// The `required` that lists a key, or else the key's declaration.
pub(super) fn requirement_of<'a>(object: &Node<'a>, key: &str) -> Option<Node<'a>> {
    let flat = FlatSchema::of(object);
    let lists =
        |list: &Node<'a>| list.value.as_array().is_some_and(|all| all.contains(&key.into()));
    flat.keywords("required").find(lists).or_else(|| flat.property(key))
}
