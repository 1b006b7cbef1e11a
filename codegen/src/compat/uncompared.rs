//! What could not be compared. A run that compared nothing has proven nothing.

use std::collections::BTreeSet;

use super::diff::visit_pairs;
use super::findings::Findings;
use super::subject::Subjects;
use super::{Direction, Finding, Mode, Options, Rule, Severity};
use crate::load::{Node, Schemas};
use crate::model::NULLABLE_HAS_NO_EFFECT;

/// In OpenAPI these may bear on what is sent, though JSON Schema 2020-12 gives them no say in what is valid.
const ANNOTATIONS: [&str; 8] = [
    "additionalItems",
    "contentEncoding",
    "contentMediaType",
    "default",
    "dependencies",
    "format",
    "x-nullable",
    "xml",
];

pub(super) fn add(subjects: &Subjects<'_>, options: &Options, findings: &mut Findings<'_>) {
    let is_turned = options.direction.is_some_and(|direction| direction != Direction::Backward);
    if let Some(operation) = subjects.new.api.operations.first().filter(|_| is_turned) {
        let message = "`--direction` has no effect on operations; for new clients of an old server, swap OLD and NEW";
        findings.push(Finding::new(Rule::NoEffect, subjects.new.place(&operation.at), message));
    }
    if options.mode == Mode::Strict {
        removed_definitions(subjects, findings);
    }
    foreign_files(subjects, findings);
    let root = subjects.new.entry_roots().next().filter(|_| subjects.new.has_api());
    if let Some(root) =
        root.filter(|_| subjects.pairs.is_empty() && subjects.old.api.operations.is_empty())
    {
        let message = "nothing was compared: the old document has no operation, and shares no schema with this one";
        findings.push(Finding::new(Rule::Undecided, root.place(), message));
    }
}

/// Warns of changes to what has no effect or is not compared, and returns all that is not compared.
pub(super) fn annotations(
    subjects: &Subjects<'_>,
    findings: &mut Findings<'_>,
) -> BTreeSet<String> {
    let (old, new) = (subjects.old, subjects.new);
    let known: BTreeSet<_> =
        old.warnings.iter().map(|it| (&it.place.pointer, &it.message)).collect();
    for warning in &new.warnings {
        if new.has_dangling_references
            || !known.contains(&(&warning.place.pointer, &warning.message))
        {
            findings.push(Finding::new(Rule::NoEffect, warning.place.clone(), &warning.message));
        }
    }
    let operations = new.api.operations.iter().flat_map(|operation| &operation.uncompared);
    let mut skipped: BTreeSet<&str> =
        new.api.uncompared.iter().chain(operations).map(|it| it.keyword).collect();
    for (index, subject) in subjects.pairs.iter().enumerate() {
        visit_pairs(subjects, index, |old, new| {
            let changed = |key| {
                let value = |node: &Node<'_>| {
                    node.value
                        .get(key)
                        .filter(|value| **value != false || key != "nullable")
                        .cloned()
                };
                (value(old) != value(new)).then(|| new.get(key).as_ref().unwrap_or(new).place())
            };
            let mut warn = |rule, place, message: String| {
                findings.add_once(
                    Finding::new(rule, place, message).within(subject.name.as_deref()),
                    None,
                    Vec::new(),
                );
            };
            if let Some(place) = changed("nullable") {
                warn(Rule::NoEffect, place, NULLABLE_HAS_NO_EFFECT.to_owned());
            }
            if old.mistyped_members() != new.mistyped_members()
                && !new.mistyped_members().is_empty()
            {
                let message = "listed values changed that are not of the schema's `type`, so they were not compared";
                warn(Rule::Undecided, new.place(), message.to_owned());
            }
            if old.unmatched_mappings() != new.unmatched_mappings() {
                let place = new.get("discriminator").as_ref().unwrap_or(new).place();
                let message = "an entry of `mapping` changed that leads to no branch or subtype, so it was not compared";
                warn(Rule::Undecided, place, message.to_owned());
            }
            let idle =
                [old, new].into_iter().any(Node::has_idle_discriminator).then_some("discriminator");
            for key in ANNOTATIONS.into_iter().chain(idle).filter(|_| new.file().is_openapi()) {
                skipped.extend(new.value.get(key).map(|_| key));
                if let Some(place) = changed(key) {
                    warn(Rule::NotCompared, place, format!("`{key}` changed, and is not compared"));
                }
            }
        });
    }
    skipped.into_iter().map(str::to_owned).collect()
}

/// The root of the file in `other` that has the name of the file of `node`.
fn root_with_same_name<'a>(node: &Node<'_>, other: &'a Schemas) -> Option<Node<'a>> {
    other.roots().find(|root| root.file().path.file_name() == node.file().path.file_name())
}

fn removed_definitions(subjects: &Subjects<'_>, findings: &mut Findings<'_>) {
    let is_one_file = [subjects.old, subjects.new].iter().all(|it| it.entry_roots().count() == 1);
    let in_new_file = (subjects.added.iter())
        .find(|(_, node)| !is_one_file && root_with_same_name(node, subjects.old).is_none());
    for (name, node) in &subjects.removed {
        let place = subjects.place_of_removed(node);
        let message = format!("`{name}` is gone, so there is nothing to compare it with");
        let finding = match in_new_file.filter(|_| {
            !node.file().is_openapi() && root_with_same_name(node, subjects.new).is_none()
        }) {
            Some((added, _)) => {
                let message =
                    format!("`{name}` is gone and `{added}` is new, so it may be a rename");
                Finding::new(Rule::Undecided, place, message)
            }
            None if subjects.pairs.is_empty() && !subjects.old.has_api() => {
                Finding::new(Rule::Undecided, place, message)
            }
            None => Finding {
                severity: Severity::Warning,
                ..Finding::new(Rule::TypeRemoved, place, message)
            },
        };
        findings.push(finding.within(Some(name)));
    }
}

/// Any JSON object is a schema that admits everything, so a file of another format would always pass.
fn foreign_files(subjects: &Subjects<'_>, findings: &mut Findings<'_>) {
    let compared_nothing = subjects.pairs.is_empty() && subjects.old.api.operations.is_empty();
    for (schemas, other) in [(subjects.new, subjects.old), (subjects.old, subjects.new)] {
        for root in schemas.entry_roots().filter(|root| !root.describes_values()) {
            let Some((key, node)) = root.unknown_keyword() else { continue };
            let is_changed =
                root_with_same_name(&root, other).is_some_and(|it| it.value != root.value);
            let is_referred_to = || {
                schemas
                    .all()
                    .filter_map(|it| it.target())
                    .any(|it| it.location.file == root.location.file)
            };
            if compared_nothing || is_changed && !is_referred_to() {
                let message = format!(
                    "nothing in this file was compared: it has no keyword of JSON Schema that limits values, and `{key}` is unknown"
                );
                findings.push(Finding::new(Rule::Undecided, node.place(), message));
                return;
            }
        }
    }
}
