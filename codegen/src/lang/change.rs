//! What `compat` asks of a language.
//!
//! A program is taken to build the types that travel in (`Backward`), and to read and match on those that
//! travel out (`Forward`).

use crate::direction::Direction;
use crate::model::{Field, Ty, TypeId};
use crate::rule::Rule;

/// What a change breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Surface {
    /// Values that are sent or stored.
    Json,
    /// Programs that use the generated Rust.
    Rust,
    /// Programs that use the generated TypeScript.
    TypeScript,
}

/// One language's judgement of the step from an old model to a new one.
pub(crate) trait SourceRules {
    fn surface(&self) -> Surface;

    /// Whether a break of this language alone is worth a finding.
    fn is_checked(&self) -> bool;

    fn is_broken_by(&self, change: &Change<'_>, usage: &Usage<'_>) -> bool;

    /// The breaking differences between two parts that only this language's surface has.
    fn differences(&self, parts: &Parts<'_>, usage: &Usage<'_>) -> Vec<Difference>;
}

/// Where two types are compared, and what programs do with them there.
pub(crate) struct Usage<'a> {
    pub way: Direction,
    /// What messages call the place.
    pub label: &'a str,
    /// The old and the new named type that the place is in.
    pub owners: (TypeId, TypeId),
}

/// A difference between two models.
pub(crate) enum Change<'a> {
    FieldRemoved {
        field: &'a Field,
        keeps_other_keys: bool,
    },
    /// A field that programs build became required, or one that they read became optional.
    Requirement(&'a Field),
    OtherKeysDropped,
    Retyped {
        old: &'a Ty,
        new: &'a Ty,
    },
    /// `is_labelled` if a constant or a tag selects the variant.
    VariantRemoved {
        had_variants: bool,
        is_labelled: bool,
        is_open: bool,
    },
    VariantAdded {
        had_variants: bool,
    },
    Opened,
    Closed,
}

/// An old and a new part that play the same role.
pub(crate) enum Parts<'a> {
    /// Two mentions of named types.
    Mentions(TypeId, TypeId),
    /// The declarations of the owners.
    Declarations,
    Fields(&'a Field, &'a Field),
    /// A field that changed between required and optional, in the way that harms no value.
    Optionality(&'a Field),
    /// The names of two variants.
    Variants(&'a str, &'a str),
    Lists,
}

pub(crate) struct Difference {
    pub rule: Rule,
    pub message: String,
    /// The field, variant or type concerned.
    pub name: Option<String>,
    pub position: Position,
}

/// Where in the new schema a finding points.
pub(crate) enum Position {
    /// At the part that was compared.
    Part,
    /// At the named type that holds the part.
    Owner,
    /// At the `required` that lists this key.
    Required(String),
}

impl Difference {
    pub fn new(rule: Rule, message: String) -> Self {
        Self { rule, message, name: None, position: Position::Part }
    }

    pub fn retyped(usage: &Usage<'_>, change: &str) -> Self {
        Self::new(Rule::GeneratedTypeChanged, format!("{} {change}", usage.label))
    }
}
