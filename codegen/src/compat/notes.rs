//! The changes that break nothing, which decide between a minor and a patch version.

use rustc_hash::FxHashSet;

use super::diff::{Edit, edit};
use super::ledger::Ledger;
use super::subject::Subjects;
use super::view::View;
use super::wire::Wire;
use super::{Direction, Finding, Mode, Rule, Severity};

pub(super) fn add<'a>(
    subjects: &Subjects<'a>,
    wire: &mut Wire<'_, 'a>,
    mode: Mode,
    ledger: &mut Ledger<'_>,
) {
    let edits: Vec<Edit> = (0..subjects.pairs.len()).map(|index| edit(subjects, index)).collect();
    for (name, node) in &subjects.added {
        ledger.push(
            Finding::new(Rule::Added, node.place(), format!("`{name}` is new")).within(Some(name)),
        );
    }
    if mode == Mode::Strict {
        for (name, node) in &subjects.removed {
            let message = format!("`{name}` is gone, so there is nothing to compare it with");
            let finding = Finding::new(Rule::TypeRemoved, subjects.place_of_removed(node), message);
            ledger.push(Finding { severity: Severity::Warning, ..finding.within(Some(name)) });
        }
    } else {
        add_properties(subjects, &edits, wire, ledger);
    }

    let reported: FxHashSet<Option<String>> = (ledger.findings.iter())
        .filter(|finding| {
            finding.definition.is_some()
                || finding.name.is_none()
                || !finding.place.pointer.starts_with("/x-")
        })
        .flat_map(|finding| {
            finding.affects.keys().cloned().map(Some).chain([finding.definition.clone()])
        })
        .collect();
    for (subject, edit) in
        subjects.pairs.iter().zip(edits).filter(|(subject, _)| !reported.contains(&subject.name))
    {
        let (rule, change) = match edit {
            Edit::None => continue,
            Edit::Annotations => (Rule::DocumentationChanged, "changed in its documentation only"),
            Edit::Assertions => match Direction::WAYS
                .map(|way| wire.separate(subject, way).map(|found| found.is_some()))
            {
                [Ok(false), Ok(false)] => {
                    (Rule::Refactored, "is written differently and means the same")
                }
                [Ok(false), Ok(true)] => {
                    (Rule::ValuesChanged, "was widened: it admits more values")
                }
                [Ok(true), Ok(false)] => {
                    (Rule::ValuesChanged, "was narrowed: it admits fewer values")
                }
                [Ok(true), Ok(true)] => (Rule::ValuesChanged, "admits other values"),
                _ => (Rule::ValuesChanged, "may admit other values"),
            },
        };
        let name =
            subject.name.as_ref().map_or("the schema".to_owned(), |name| format!("`{name}`"));
        ledger.push(
            Finding::new(rule, subject.new.place(), format!("{name} {change}"))
                .within(subject.name.as_deref()),
        );
    }
}

fn add_properties<'a>(
    subjects: &Subjects<'a>,
    edits: &[Edit],
    wire: &Wire<'_, 'a>,
    ledger: &mut Ledger<'_>,
) {
    let mut told: FxHashSet<_> = (ledger.findings.iter())
        .filter_map(|finding| Some((finding.definition.clone(), finding.name.clone()?)))
        .collect();
    for pair in &wire.alignment.pairs {
        let view = View::of(&pair.new);
        for name in pair.added_properties() {
            let Some(property) = view.property(name) else { continue };
            let Some(index) = subjects.owner(&property) else { continue };
            let owner = &subjects.pairs[index];
            if edits[index] == Edit::Assertions
                && told.insert((owner.name.clone(), name.to_owned()))
            {
                let note = Finding::new(
                    Rule::Added,
                    property.place(),
                    format!("the property `{name}` is new"),
                );
                ledger.push(note.named(name).within(owner.name.as_deref()));
            }
        }
    }
}
