//! The fields and the constructor of a struct.

use std::collections::{BTreeMap, BTreeSet};

use super::types::{Inner, kind};
use super::{Comparison, Site};
use crate::compat::ledger::Detail;
use crate::compat::subject::nearest;
use crate::compat::view::View;
use crate::compat::{Direction, Finding, Rule};
use crate::error::Place;
use crate::load::Node;
use crate::model::{Field, Kind, Model, Rest, Struct, Ty, TypeId};

impl<'a> Comparison<'_, 'a> {
    pub(super) fn structs(&mut self, old: &Struct, new: &Struct, site: &Site<'a>) {
        let view = View::of(&site.node);
        let mut added: BTreeMap<&str, &Field> =
            new.fields.iter().map(|field| (&*field.key, field)).collect();
        for before in &old.fields {
            match added.remove(&*before.key) {
                Some(now) => self.field(before, now, &view, site),
                None => self.field_removed(before, matches!(new.rest, Rest::Keep(_)), site),
            }
        }
        for now in added.into_values().filter(|now| now.required && site.way == Direction::Backward)
        {
            self.requirement(Rule::RequiredPropertyAdded, now, &view, site);
        }
        match (&old.rest, &new.rest) {
            (Rest::Keep(before), Rest::Keep(now)) => {
                self.types(before, now, &site.inner(Inner::Values))
            }
            (Rest::Keep(_), _) => {
                let message = format!("{} no longer has a place for other keys", site.label);
                let finding = Finding::new(Rule::GeneratedTypeChanged, site.node.place(), message);
                let closers = ["additionalProperties", "unevaluatedProperties"];
                self.report(
                    finding,
                    site,
                    true,
                    site.way == Direction::Backward,
                    &closers.map(|k| Detail::Keyword(k.into())),
                );
            }
            _ => {}
        }

        let order = |object: &Struct| {
            object.constructor.iter().map(|&at| object.fields[at].key.clone()).collect::<Vec<_>>()
        };
        let (mut before, mut now) = (order(old), order(new));
        before.retain(|key| now.contains(key));
        now.retain(|key| before.contains(key));
        if before != now && site.way == Direction::Backward {
            let moved =
                before.iter().zip(&now).find(|(before, now)| before != now).map(|(_, now)| now);
            let list = moved
                .and_then(|key| required_list(&view, key))
                .unwrap_or_else(|| site.node.clone());
            let message = format!(
                "`new` of {} now takes ({}), not ({})",
                site.label,
                now.join(", "),
                before.join(", ")
            );
            let finding = Finding::new(Rule::ConstructorChanged, list.place(), message);
            self.report(
                finding.within(self.definition_of(&list).as_deref()),
                site,
                true,
                false,
                &[],
            );
        }
    }

    fn field(&mut self, old: &Field, new: &Field, view: &View<'a>, object: &Site<'a>) {
        let node = view.property(&new.key).unwrap_or_else(|| object.node.clone());
        let site = Site { node, label: format!("`{}`", new.key), ..*object };
        match (old.required, new.required, site.way) {
            (false, true, Direction::Backward) => {
                self.requirement(Rule::RequiredPropertyAdded, new, view, object)
            }
            (true, false, Direction::Forward) => {
                self.requirement(Rule::RequiredPropertyRemoved, old, view, object)
            }
            (false, true, _) => self.optionality(
                Rule::GeneratedTypeChanged,
                "is no longer an `Option`",
                new,
                view,
                object,
            ),
            (true, false, _) => self.optionality(
                Rule::ConstructorChanged,
                "is no longer a parameter of `new`",
                old,
                view,
                object,
            ),
            (false, false, way) if new.ty != Ty::Any => {
                let admits_null =
                    (self.old.model[site.owners.0].ts_null, self.new.model[site.owners.1].ts_null);
                if way.roles(admits_null.0, admits_null.1) == (true, false) {
                    let change = if admits_null.0 { "no longer admits" } else { "now admits" };
                    let object = Site {
                        label: format!("an optional field of {}", object.label),
                        ..object.clone()
                    };
                    self.changed(&object, &format!("{change} `null` in TypeScript"), false, true);
                }
            }
            _ => {}
        }
        let is_constant = |field: &Field| matches!(field.ty, Ty::Const(_));
        if !is_constant(old) {
            self.renamed(&site, &old.rust_name, &new.rust_name);
        }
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
        if let Some(Kind::Union(union)) = kind(new_model, new) {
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

    fn field_removed(&mut self, field: &Field, has_index_signature: bool, site: &Site<'a>) {
        let key = &field.key;
        let declared = self.old.node(site.owners.0).and_then(|node| View::of(&node).property(key));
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
        let typescript = site.way == Direction::Forward || !has_index_signature;
        let rust = !matches!(field.ty, Ty::Const(_));
        self.report(finding.named(key), site, rust, typescript, &[Detail::Property(key.clone())]);
    }

    /// Where a declaration would be in the new version, unless it is still there.
    fn vacated_place(&self, old: &Node<'a>) -> Option<Place> {
        let Some(owner) = self.subjects.owner(old).map(|owner| &self.subjects.pairs[owner]) else {
            return Some(self.subjects.place_of_removed(old));
        };
        let inside = &old.location.pointer[owner.old.location.pointer.len()..];
        let around = nearest(&owner.new, inside).place();
        let pointer = format!("{}{inside}", owner.new.location.pointer);
        (pointer != around.pointer).then_some(Place { pointer, ..around })
    }

    /// A change to `required` that breaks JSON and TypeScript too.
    fn requirement(&mut self, rule: Rule, field: &Field, view: &View<'a>, site: &Site<'a>) {
        let change = if rule == Rule::RequiredPropertyAdded {
            "is now required"
        } else {
            "is no longer required"
        };
        let finding = self.about_required(rule, change, field, view, site);
        self.report(
            finding,
            site,
            !matches!(field.ty, Ty::Const(_)),
            true,
            &[Detail::Property(field.key.clone())],
        );
    }

    /// A change to `required` that only Rust minds. It says nothing new if the other direction broke as well.
    fn optionality(
        &mut self,
        rule: Rule,
        change: &str,
        field: &Field,
        view: &View<'a>,
        site: &Site<'a>,
    ) {
        let other_way =
            if site.way == Direction::Backward { Direction::Forward } else { Direction::Backward };
        if !self.seen.contains(&(site.owners.0, site.owners.1, other_way)) {
            let finding = self.about_required(rule, change, field, view, site);
            let is_stored = rule != Rule::ConstructorChanged || !matches!(field.ty, Ty::Const(_));
            self.report(finding, site, is_stored, false, &[]);
        }
    }

    fn about_required(
        &self,
        rule: Rule,
        change: &str,
        field: &Field,
        view: &View<'a>,
        site: &Site<'a>,
    ) -> Finding {
        let node = required_list(view, &field.key).or_else(|| view.property(&field.key));
        let node = node.unwrap_or_else(|| site.node.clone());
        let finding = Finding::new(rule, node.place(), format!("`{}` {change}", field.key));
        finding.named(&field.key).within(self.definition_of(&node).as_deref())
    }
}

/// The struct that a type is, or those that are its variants.
fn structs_in<'m>(model: &'m Model, ty: &'m Ty) -> Vec<(TypeId, &'m Struct)> {
    let members = match kind(model, ty) {
        Some(union @ Kind::Union(_)) => union.members(),
        _ => vec![ty],
    };
    let as_struct = |ty| match kind(model, ty)? {
        Kind::Struct(object) => Some((model.resolve(ty).mention()?, object)),
        _ => None,
    };
    members.into_iter().filter_map(as_struct).collect()
}

fn required_list<'a>(view: &View<'a>, key: &str) -> Option<Node<'a>> {
    view.keywords("required").find(|list| {
        list.value.as_array().is_some_and(|names| names.iter().any(|name| name == key))
    })
}
