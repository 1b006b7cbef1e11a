//! What a comparison found, as data.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::{Direction, Rule, Surface};
use crate::error::Place;

/// The outcome of a comparison. `Display` gives the text for people.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The worst verdict of any part.
    pub verdict: Verdict,
    /// The part of the version number that has to rise.
    pub bump: Bump,
    /// The verdict on each definition of the old schema that was compared.
    pub definitions: BTreeMap<String, Verdict>,
    /// What is breaking or undecided, each cause once.
    pub findings: Vec<Finding>,
    /// What does not affect the verdict: warnings, waived findings and safe changes.
    pub notes: Vec<Finding>,
    /// What OpenAPI documents have that is not compared, such as `servers`. A change to one of these is in `notes`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub not_compared: BTreeSet<String>,
}

impl Report {
    /// Adds the report on another schema.
    pub fn merge(&mut self, other: Self) {
        self.verdict = self.verdict.max(other.verdict);
        self.bump = self.bump.max(other.bump);
        for (name, verdict) in other.definitions {
            let worst = self.definitions.entry(name).or_default();
            *worst = verdict.max(*worst);
        }
        self.findings.extend(other.findings);
        self.notes.extend(other.notes);
        self.not_compared.extend(other.not_compared);
    }
}

/// Whether a change is safe. A later variant is worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Proven safe.
    #[default]
    Compatible,
    /// Neither proven safe nor shown to break.
    Unknown,
    /// Shown to break.
    Breaking,
}

/// A part of a semantic version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bump {
    /// Nothing changed.
    #[default]
    None,
    /// The meaning is the same.
    Patch,
    /// Something changed safely, or under a waiver.
    Minor,
    /// Something breaks, or may break.
    Major,
}

/// How much a finding matters. An earlier variant matters more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It breaks something.
    Breaking,
    /// It could not be decided.
    Unknown,
    /// It deserves a look, and fails nothing.
    Warning,
    /// It is breaking or undecided, and the config accepts that.
    Waived,
    /// It is safe.
    Note,
}

/// One change, and what comes of it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of change.
    pub rule: Rule,
    /// How much it matters.
    pub severity: Severity,
    /// The definition that the finding is about and that the witness is a value of. `None` for the root.
    pub definition: Option<String>,
    /// Where it is in the new schema. What was removed has its old pointer, and the line of what held it.
    #[serde(flatten)]
    pub place: Place,
    /// The property, variant or export concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The OpenAPI operations that it bears on, such as `GET /pets/{id}`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub operations: BTreeSet<String>,
    /// The cause, in a sentence.
    pub message: String,
    /// What it breaks.
    pub breaks: BTreeSet<Surface>,
    /// A value that one version accepts and the other refuses, confirmed by a validator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Value>,
    /// `Backward` if it is the old version that accepts the witness, and `Forward` if the new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    /// Other definitions that break for the same cause, each with a witness of its own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub affects: BTreeMap<String, Value>,
    /// What to do about it.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub fix: &'static str,
    /// The reason that its waiver gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<String>,
}

impl Finding {
    pub(super) fn new(rule: Rule, place: Place, message: impl Into<String>) -> Self {
        let severity = match rule {
            Rule::Undecided => Severity::Unknown,
            Rule::UnusedWaiver
            | Rule::DirectionChanged
            | Rule::ParameterRemoved
            | Rule::NotCompared
            | Rule::NoEffect => Severity::Warning,
            Rule::Added | Rule::ValuesChanged | Rule::Refactored | Rule::DocumentationChanged => {
                Severity::Note
            }
            _ => Severity::Breaking,
        };
        Self {
            rule,
            severity,
            definition: None,
            place,
            name: None,
            operations: BTreeSet::new(),
            message: message.into(),
            breaks: BTreeSet::new(),
            witness: None,
            direction: None,
            affects: BTreeMap::new(),
            fix: rule.fix(),
            waiver: None,
        }
    }

    pub(super) fn named(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    pub(super) fn in_operation(self, name: &str) -> Self {
        Self { operations: [name.to_owned()].into(), ..self }
    }

    pub(super) fn within(self, definition: Option<&str>) -> Self {
        Self { definition: definition.map(str::to_owned), ..self }
    }

    pub(super) fn breaking(self, surfaces: impl IntoIterator<Item = Surface>) -> Self {
        Self { breaks: surfaces.into_iter().collect(), ..self }
    }

    pub(super) fn verdict(&self) -> Verdict {
        match self.severity {
            Severity::Breaking => Verdict::Breaking,
            Severity::Unknown => Verdict::Unknown,
            Severity::Warning | Severity::Waived | Severity::Note => Verdict::Compatible,
        }
    }

    pub(super) fn bump(&self) -> Bump {
        match (self.severity, self.rule) {
            (Severity::Breaking | Severity::Unknown, _) => Bump::Major,
            (_, Rule::UnusedWaiver | Rule::NoEffect) => Bump::None,
            (_, Rule::Refactored | Rule::DocumentationChanged) => Bump::Patch,
            _ => Bump::Minor,
        }
    }
}
