//! What breaks a Rust program. Rust's types are nominal, so that is more than breaks TypeScript.

use std::collections::{HashMap, HashSet};

use super::names::identifier;
use super::surface::{RustSurface, RustType, Source};
use crate::config::Target;
use crate::direction::Direction;
use crate::lang::change::{Change, Difference, Parts, Position, SourceRules, Surface, Usage};
use crate::model::{Enum, Field, Kind, Model, Tuple, Ty, TypeId, Union};
use crate::rule::Rule;

pub(crate) struct Rules<'m> {
    old: RustSurface<'m>,
    new: RustSurface<'m>,
    /// What each name of the new surface stands for, through aliases.
    meanings: HashMap<String, Option<TypeId>>,
    is_generated: bool,
}

impl<'m> Rules<'m> {
    pub fn new(old: &'m Model, new_model: &'m Model, target: &Target) -> Self {
        let (old, new) = (RustSurface::of(old), RustSurface::of(new_model));
        let meaning = |id| (new[id].name.clone(), new_model.resolve(&Ty::Named(id)).mention());
        let meanings = new_model.types().map(|(id, _)| meaning(id)).collect();
        Self { old, new, meanings, is_generated: target.rust.is_some() }
    }

    /// Programs know a type by its name, which may live on as an alias.
    fn mention(&self, old: TypeId, new: TypeId, usage: &Usage<'_>) -> Option<Difference> {
        let (before, now) = (&self.old[old], &self.new[new]);
        let is_another_definition = before.def.is_definition && before.def.name != now.def.name;
        match self.meanings.get(&before.name) {
            Some(meaning) if *meaning == Some(new) => None,
            None if is_another_definition => None,
            Some(_) if is_another_definition => {
                let change = format!("is now a `{}`, not a `{}`", now.name, before.name);
                Some(Difference::retyped(usage, &change))
            }
            _ => renamed(&before.name, &now.name, usage),
        }
    }
}

impl SourceRules for Rules<'_> {
    fn surface(&self) -> Surface {
        Surface::Rust
    }

    fn is_checked(&self) -> bool {
        self.is_generated
    }

    fn is_broken_by(&self, change: &Change<'_>, usage: &Usage<'_>) -> bool {
        match change {
            Change::FieldRemoved { field, .. } | Change::Requirement(field) => is_stored(field),
            Change::VariantRemoved { had_variants, .. } | Change::VariantAdded { had_variants } => {
                *had_variants
            }
            Change::Opened => {
                usage.way == Direction::Forward || self.old[usage.owners.0].derives.contains("Copy")
            }
            Change::OtherKeysDropped | Change::Retyped { .. } | Change::Closed => true,
        }
    }

    fn differences(&self, parts: &Parts<'_>, usage: &Usage<'_>) -> Vec<Difference> {
        let (old, new) = (&self.old[usage.owners.0], &self.new[usage.owners.1]);
        let is_built = usage.way == Direction::Backward;
        Vec::from_iter(match *parts {
            Parts::Declarations if !is_built && loses_exhaustive_matches(old, new) => {
                Some(Difference::retyped(
                    usage,
                    "is now `#[non_exhaustive]`, as it only travels in, so a `match` needs another arm",
                ))
            }
            Parts::Mentions(old, new) => self.mention(old, new, usage),
            Parts::Fields(before, now) if is_stored(before) => {
                renamed(old.field_name(before), new.field_name(now), usage)
            }
            Parts::Optionality(field) => optionality(field, is_built),
            Parts::Variants(old, new) => renamed(identifier(old), identifier(new), usage),
            Parts::Declarations => match (&old.def.kind, &new.def.kind) {
                (Kind::Struct(_), Kind::Struct(_)) if is_built => constructor(old, new, usage),
                (Kind::Union(_), Kind::Union(_)) if is_built => {
                    return lost_conversions(old, new, usage);
                }
                (Kind::Tuple(before), Kind::Tuple(now)) => {
                    let shape = |it: &Tuple| (it.items.len(), it.required, it.rest.is_some());
                    (shape(before) != shape(now))
                        .then(|| Difference::retyped(usage, "is a tuple of another length"))
                }
                _ => None,
            },
            Parts::Fields(..) | Parts::Lists => None,
        })
    }
}

/// An enum that became open is told of as that.
fn loses_exhaustive_matches(old: &RustType<'_>, new: &RustType<'_>) -> bool {
    let is_closed = |ty: &RustType<'_>| {
        matches!(
            &ty.def.kind,
            Kind::Enum(Enum { other: None, .. }) | Kind::Union(Union { other: None, .. })
        )
    };
    is_closed(old) && is_closed(new) && !old.is_non_exhaustive && new.is_non_exhaustive
}

fn is_stored(field: &Field) -> bool {
    !matches!(field.ty, Ty::Const(_))
}

fn renamed(old: &str, new: &str, usage: &Usage<'_>) -> Option<Difference> {
    (old != new).then(|| {
        let message = format!("Rust's `{old}`, in {}, is now `{new}`", usage.label);
        Difference { name: Some(old.to_owned()), ..Difference::new(Rule::RustNameChanged, message) }
    })
}

fn optionality(field: &Field, is_built: bool) -> Option<Difference> {
    let (rule, change) = match is_built {
        true if !is_stored(field) => return None,
        true => (Rule::ConstructorChanged, "is no longer a parameter of `new`"),
        false => (Rule::GeneratedTypeChanged, "is no longer an `Option`"),
    };
    let (message, name) = (format!("`{}` {change}", field.key), Some(field.key.clone()));
    Some(Difference { rule, message, name, position: Position::Required(field.key.clone()) })
}

/// A change to the order of the parameters that both versions have.
fn constructor(old: &RustType<'_>, new: &RustType<'_>, usage: &Usage<'_>) -> Option<Difference> {
    let [mut before, mut now] = [&old.constructor, &new.constructor]
        .map(|all| Vec::from_iter(all.iter().map(|it| &*it.key)));
    before.retain(|key| now.contains(key));
    now.retain(|key| before.contains(key));
    let (_, moved) = before.iter().zip(&now).find(|(before, now)| before != now)?;
    let (label, now, before) = (usage.label, now.join(", "), before.join(", "));
    let message = format!("`new` of {label} now takes ({now}), not ({before})");
    let position = Position::Required((*moved).to_owned());
    Some(Difference { position, ..Difference::new(Rule::ConstructorChanged, message) })
}

fn lost_conversions(old: &RustType<'_>, new: &RustType<'_>, usage: &Usage<'_>) -> Vec<Difference> {
    fn converted<'m>(ty: &RustType<'m>) -> Vec<&'m str> {
        let held = ty.conversions.iter().filter(|(source, _)| *source == Source::Held);
        held.map(|(_, variant)| identifier(&variant.name)).collect()
    }
    let holders = new.members.iter().filter(|member| member.ty.is_some());
    let without: HashSet<_> = holders.map(|member| &*member.name).collect();
    let without = &without - &HashSet::from_iter(converted(new));
    let lost = converted(old).into_iter().filter(|name| without.contains(name));
    let change = |name| format!("loses its `From` for `{name}`, whose type two variants hold");
    lost.map(|name| Difference::retyped(usage, &change(name))).collect()
}
