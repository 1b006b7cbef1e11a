//! The fields and the constructor of a struct.

use std::collections::BTreeMap;

use super::types::Inner;
use super::{Comparison, Site};
use crate::compat::ledger::Detail;
use crate::compat::subject::nearest;
use crate::compat::view::View;
use crate::compat::{Direction, Finding, Rule};
use crate::error::Place;
use crate::load::Node;
use crate::model::{Field, Rest, Struct, Ty};

impl<'a> Comparison<'_, 'a> {
    pub(super) fn structs(&mut self, old: &Struct, new: &Struct, site: &Site<'a>) {
        let view = View::of(&site.node);
        let mut added: BTreeMap<&str, &Field> =
            new.fields.iter().map(|field| (&*field.key, field)).collect();
        for before in &old.fields {
            match added.remove(&*before.key) {
                Some(now) => self.field(before, now, &view, site),
                None => self.field_removed(before, new, site),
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

    fn field_removed(&mut self, field: &Field, new: &Struct, site: &Site<'a>) {
        let declared =
            self.old.node(site.owners.0).and_then(|node| View::of(&node).property(&field.key));
        let (place, definition) = match &declared {
            Some(old) => (self.place_in_owner(old), self.definition_of(old)),
            None => (site.node.place(), None),
        };
        let finding = Finding::new(
            Rule::FieldRemoved,
            place,
            format!("the field `{}` was removed or renamed", field.key),
        );
        let typescript = site.way == Direction::Forward || !matches!(new.rest, Rest::Keep(_));
        let rust = !matches!(field.ty, Ty::Const(_));
        let finding = finding.named(&field.key).within(definition.as_deref());
        self.report(finding, site, rust, typescript, &[Detail::Property(field.key.clone())]);
    }

    /// Where something that is gone would be, in the new version of the definition that held it.
    fn place_in_owner(&self, old: &Node<'a>) -> Place {
        let Some(owner) = self.subjects.owner(old).map(|owner| &self.subjects.pairs[owner]) else {
            return self.subjects.place_of_removed(old);
        };
        let inside = &old.location.pointer[owner.old.location.pointer.len()..];
        let around = nearest(&owner.new, inside).place();
        Place { pointer: format!("{}{inside}", owner.new.location.pointer), ..around }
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

fn required_list<'a>(view: &View<'a>, key: &str) -> Option<Node<'a>> {
    view.keywords("required").find(|list| {
        list.value.as_array().is_some_and(|names| names.iter().any(|name| name == key))
    })
}
