//! The variants of enums and unions.

use std::collections::BTreeMap;

use super::{Comparison, Site};
use crate::compat::describe::label;
use crate::compat::findings::Detail;
use crate::compat::{Direction, Finding, Rule};
use crate::lang::change::{Change, Parts};
use crate::model::sorts::sorts_of;
use crate::model::{Kind, Model, Ty};

/// The variants of a type. Any other type counts as having one.
#[derive(Default)]
struct Choices<'m> {
    /// By the constant or tag that selects them.
    labelled: BTreeMap<String, Choice<'m>>,
    unlabelled: Vec<Choice<'m>>,
    /// The name of the catch-all variant.
    other: Option<&'m str>,
    /// Whether the type is an enum or a union.
    is_enum: bool,
}

#[derive(Clone, Copy, Default)]
struct Choice<'m> {
    name: &'m str,
    ty: Option<&'m Ty>,
    /// The name of the definition that its branch refers to.
    base: Option<&'m str>,
}

fn choices<'m>(model: &'m Model, ty: &'m Ty, tag: Option<&str>) -> Choices<'m> {
    let mut found = Choices::default();
    match (model.resolve(ty), model.kind(ty)) {
        (_, Some(Kind::Enum(strings))) => {
            let values = strings.values.iter();
            found.labelled = values
                .map(|one| (one.value.clone(), Choice { name: &one.name, ..Choice::default() }))
                .collect();
            (found.other, found.is_enum) = (strings.other.as_deref(), true);
        }
        (_, Some(Kind::Union(union))) => {
            for variant in &union.variants {
                let choice = Choice {
                    name: &variant.name,
                    ty: Some(&variant.ty),
                    base: variant.base.map(|id| &*model[id].name),
                };
                match &variant.ty {
                    Ty::Const(value) => {
                        found.labelled.extend([(label(value), Choice { ty: None, ..choice })])
                    }
                    _ if variant.tags.is_empty() => found.unlabelled.push(choice),
                    _ => {
                        found.labelled.extend(variant.tags.iter().map(|tag| (tag.clone(), choice)))
                    }
                }
            }
            (found.other, found.is_enum) = (union.other.as_deref(), true);
        }
        (Ty::Const(value), _) => found.labelled.extend([(label(value), Choice::default())]),
        (_, declared) => {
            let choice = Choice { ty: Some(ty), ..Choice::default() };
            let fields =
                if let Some(Kind::Struct(object)) = declared { &object.fields[..] } else { &[] };
            let tags = fields
                .iter()
                .find(|field| Some(&*field.key) == tag)
                .map(|field| choices(model, &field.ty, None));
            match tags.filter(|tags| !tags.labelled.is_empty()) {
                Some(tags) => {
                    found.labelled.extend(tags.labelled.into_keys().map(|tag| (tag, choice)))
                }
                None => found.unlabelled.push(choice),
            }
        }
    }
    found
}

/// What sets an untagged variant apart: its constant fields, or the type of its items.
fn mark(model: &Model, ty: Option<&Ty>) -> Option<String> {
    match (model.resolve(ty?), model.kind(ty?)) {
        (_, Some(Kind::Struct(object))) => {
            let constants = object.fields.iter().filter(|field| matches!(field.ty, Ty::Const(_)));
            let constants: BTreeMap<_, _> =
                constants.map(|field| (&field.key, &field.ty)).collect();
            (!constants.is_empty()).then(|| format!("{constants:?}"))
        }
        (list @ Ty::List(item), _) => Some(match model.resolve(item).mention() {
            Some(id) => model[id].is_definition.then(|| format!("[{}]", model[id].name))?,
            None => model.identity(list),
        }),
        _ => None,
    }
}

impl<'a> Comparison<'_, 'a> {
    pub(super) fn variants(&mut self, old: &Ty, new: &Ty, site: &Site<'a>) {
        let (old_model, new_model) = (&self.old.model, &self.new.model);
        let tag =
            [old_model.kind(old), new_model.kind(new)].into_iter().find_map(|kind| match kind {
                Some(Kind::Union(union)) => union.tag.as_deref(),
                _ => None,
            });
        let (mut before, mut now) = (choices(old_model, old, tag), choices(new_model, new, tag));
        let are_enums = before.is_enum && now.is_enum;
        let (had_variants, is_open) = (before.is_enum, now.other.is_some());
        let is_read = site.way == Direction::Forward;
        // A plain string or object has room for every label.
        let (had_room, has_room) = (
            !before.is_enum && before.labelled.is_empty(),
            !now.is_enum && now.labelled.is_empty(),
        );

        // A branch that only gains a tag, as by a new `discriminator`, is the variant that it was.
        for choice in std::mem::take(&mut before.unlabelled) {
            let is_it = |name: &String, other: &Choice<'_>| {
                choice.base.is_some()
                    && other.base == choice.base
                    && !before.labelled.contains_key(name)
            };
            let kept = now
                .labelled
                .iter()
                .find(|(name, other)| is_it(name, other))
                .map(|(_, other)| *other);
            now.labelled.retain(|name, other| !is_it(name, other));
            match kept {
                Some(kept) => self.same_variant(choice, kept, are_enums, site),
                None => before.unlabelled.push(choice),
            }
        }
        for (name, choice) in &before.labelled {
            match now.labelled.remove(name) {
                Some(kept) => self.same_variant(*choice, kept, are_enums, site),
                None if has_room => {}
                None => {
                    let change =
                        Change::VariantRemoved { had_variants, is_labelled: true, is_open };
                    self.variant(&change, name, true, site);
                }
            }
        }
        if is_read && before.other.is_none() && !had_room {
            for name in now.labelled.keys() {
                self.variant(&Change::VariantAdded { had_variants }, name, true, site);
            }
        }

        let sorts = |model, choice: &Choice<'_>| choice.ty.map_or(0, |ty| sorts_of(model, ty));
        let mut gone = Vec::new();
        let mut marks: Vec<_> = now.unlabelled.iter().map(|it| mark(new_model, it.ty)).collect();
        let mut unmarked = Vec::new();
        // Names are numbered by position, so what a variant holds says more than its name.
        for choice in &before.unlabelled {
            let own = mark(old_model, choice.ty);
            let alike: Vec<_> =
                (0..marks.len()).filter(|&at| own.is_some() && marks[at] == own).collect();
            match alike[..] {
                [at] => {
                    marks.remove(at);
                    self.same_variant(*choice, now.unlabelled.remove(at), are_enums, site);
                }
                _ => unmarked.push(choice),
            }
        }
        for choice in unmarked {
            match now.unlabelled.iter().position(|other| other.name == choice.name) {
                Some(at) => self.same_variant(*choice, now.unlabelled.remove(at), are_enums, site),
                None => gone.push(choice),
            }
        }
        for choice in gone {
            match now
                .unlabelled
                .iter()
                .position(|other| sorts(new_model, other) == sorts(old_model, choice))
            {
                Some(at) => self.same_variant(*choice, now.unlabelled.remove(at), are_enums, site),
                None if are_enums => {
                    let change =
                        Change::VariantRemoved { had_variants, is_labelled: false, is_open };
                    self.variant(&change, choice.name, false, site);
                }
                None => {}
            }
        }
        if are_enums && is_read && before.other.is_none() {
            for choice in &now.unlabelled {
                self.variant(&Change::VariantAdded { had_variants }, choice.name, false, site);
            }
        }
        if are_enums {
            self.openness(before.other, now.other, site);
        }
    }

    fn same_variant(&mut self, old: Choice<'_>, new: Choice<'_>, are_enums: bool, site: &Site<'a>) {
        if are_enums {
            self.compare_surfaces(&Parts::Variants(old.name, new.name), site);
        }
        let (Some(before), Some(now)) = (old.ty, new.ty) else { return };
        let (old_model, new_model) = (&self.old.model, &self.new.model);
        match (old_model.resolve(before).mention(), new_model.resolve(now).mention()) {
            _ if are_enums => self.types(
                before,
                now,
                &Site { label: format!("the variant `{}`", new.name), ..site.clone() },
            ),
            // A struct that was split into variants has each of its fields in some of them only.
            (Some(before), Some(now)) if old_model[before].name == new_model[now].name => {
                self.enqueue(before, now, site.way)
            }
            _ => {}
        }
    }

    fn variant(&mut self, change: &Change<'_>, name: &str, is_labelled: bool, site: &Site<'a>) {
        let (rule, is) = match change {
            Change::VariantAdded { .. } => (Rule::VariantAdded, "is now"),
            _ => (Rule::VariantRemoved, "is no longer"),
        };
        let message = format!("`{name}` {is} one of the variants of {}", site.label);
        let finding = Finding::new(rule, site.node.place(), message);
        if is_labelled {
            self.report(finding.named(name), change, site, &[Detail::Variant(name.to_owned())]);
        } else {
            let details =
                ["anyOf", "oneOf", "type"].map(|keyword| Detail::Keyword(keyword.to_owned()));
            self.report(finding, change, site, &details);
        }
    }

    fn openness(&mut self, old: Option<&str>, new: Option<&str>, site: &Site<'a>) {
        let (change, is) = match (old, new) {
            (Some(old), Some(new)) => {
                return self.compare_surfaces(&Parts::Variants(old, new), site);
            }
            (None, None) => return,
            (Some(_), None) => (Change::Closed, "is no longer"),
            (None, Some(_)) => (Change::Opened, "is now"),
        };
        let message = format!("{} {is} open", site.label);
        self.report(
            Finding::new(Rule::OpennessChanged, site.node.place(), message),
            &change,
            site,
            &[],
        );
    }
}
