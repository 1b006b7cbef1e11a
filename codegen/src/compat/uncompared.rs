//! What could not be compared. A run that compared nothing has proven nothing.

use super::findings::Findings;
use super::subject::Subjects;
use super::{Finding, Mode, Rule, Severity};
use crate::load::{Node, Schemas};

pub(super) fn add(subjects: &Subjects<'_>, mode: Mode, findings: &mut Findings<'_>) {
    if mode == Mode::Strict {
        removed_definitions(subjects, findings);
    }
    foreign_files(subjects, findings);
}

/// The root of the file in `other` that has the name of the file of `node`.
fn namesake<'a>(node: &Node<'_>, other: &'a Schemas) -> Option<Node<'a>> {
    other.roots().find(|root| root.file().path.file_name() == node.file().path.file_name())
}

fn removed_definitions(subjects: &Subjects<'_>, findings: &mut Findings<'_>) {
    let is_one_file = [subjects.old, subjects.new].iter().all(|it| it.entry_roots().count() == 1);
    let in_new_file = (subjects.added.iter())
        .find(|(_, node)| !is_one_file && namesake(node, subjects.old).is_none());
    for (name, node) in &subjects.removed {
        let place = subjects.place_of_removed(node);
        let message = format!("`{name}` is gone, so there is nothing to compare it with");
        let finding = match in_new_file.filter(|_| namesake(node, subjects.new).is_none()) {
            Some((added, _)) => {
                let message =
                    format!("`{name}` is gone and `{added}` is new, so it may be a rename");
                Finding::new(Rule::Undecided, place, message)
            }
            None if subjects.pairs.is_empty() => Finding::new(Rule::Undecided, place, message),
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
    let compared_nothing = subjects.pairs.is_empty();
    for (schemas, other) in [(subjects.new, subjects.old), (subjects.old, subjects.new)] {
        for root in schemas.entry_roots().filter(|root| !root.describes_values()) {
            let Some((key, node)) = root.unknown_keyword() else { continue };
            let is_changed = namesake(&root, other).is_some_and(|it| it.value != root.value);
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
