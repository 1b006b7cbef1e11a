//! What breaks a TypeScript program.

use super::surface::{absent_values, has_readonly_arrays};
use crate::direction::Direction;
use crate::lang::change::{Change, Difference, Parts, Position, SourceRules, Surface, Usage};
use crate::model::sorts::sorts_of;
use crate::model::{Kind, Model, Rest, Ty};

pub(crate) struct Rules<'m> {
    old: &'m Model,
    new: &'m Model,
}

impl<'m> Rules<'m> {
    pub fn new(old: &'m Model, new: &'m Model) -> Self {
        Self { old, new }
    }
}

impl SourceRules for Rules<'_> {
    fn surface(&self) -> Surface {
        Surface::TypeScript
    }

    fn is_checked(&self) -> bool {
        true
    }

    fn is_broken_by(&self, change: &Change<'_>, usage: &Usage<'_>) -> bool {
        let is_read = usage.way == Direction::Forward;
        match *change {
            Change::FieldRemoved { keeps_other_keys, .. } => is_read || !keeps_other_keys,
            Change::Requirement(_) | Change::VariantAdded { .. } => true,
            Change::OtherKeysDropped | Change::Closed => !is_read,
            Change::Opened => is_read,
            // A program that reads a union can name a variant only by its label.
            Change::VariantRemoved { is_labelled, is_open, .. } => {
                !is_open && (is_labelled || !is_read)
            }
            Change::Retyped { old, new } => {
                let (written, read) =
                    usage.way.roles(sorts_of(self.old, old), sorts_of(self.new, new));
                let loses_its_keys = matches!(old, Ty::Map(_))
                    && matches!(self.new.kind(new), Some(Kind::Struct(object)) if !matches!(object.rest, Rest::Keep(_)));
                written & !read != 0 || loses_its_keys
            }
        }
    }

    fn differences(&self, parts: &Parts<'_>, usage: &Usage<'_>) -> Vec<Difference> {
        let (old, new) = (&self.old[usage.owners.0], &self.new[usage.owners.1]);
        let only_writer_has = |before, now| usage.way.roles(before, now) == (true, false);
        Vec::from_iter(match *parts {
            Parts::Lists => {
                let was = has_readonly_arrays(old);
                let change = if was { "is no longer `readonly`" } else { "is now `readonly`" };
                only_writer_has(was, has_readonly_arrays(new))
                    .then(|| Difference::retyped(usage, change))
            }
            Parts::Fields(before, now) => {
                let (was, is) =
                    (absent_values(self.old, old, before), absent_values(self.new, new, now));
                let change = if was.contains(&"null") { "no longer admits" } else { "now admits" };
                let label = &format!("an optional field of `{}`", new.name);
                let is_broken = !was.is_empty()
                    && !is.is_empty()
                    && only_writer_has(was.contains(&"null"), is.contains(&"null"));
                is_broken.then(|| Difference {
                    position: Position::Owner,
                    ..Difference::retyped(
                        &Usage { label, ..*usage },
                        &format!("{change} `null` in TypeScript"),
                    )
                })
            }
            _ => None,
        })
    }
}
