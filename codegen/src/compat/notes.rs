//! The changes that break nothing, which decide between a minor and a patch version.

use rustc_hash::FxHashSet;

use super::checker::{Checker, QUESTION_STEPS};
use super::diff::{Edit, edit};
use super::findings::Findings;
use super::subject::Subject;
use super::{Direction, Finding, Mode, Rule};
use crate::load::FlatSchema;
use crate::solve::Adjustments;

pub(super) fn add(checker: &mut Checker<'_, '_>, mode: Mode, findings: &mut Findings<'_>) {
    let subjects = checker.subjects;
    let edits: Vec<Edit> = (0..subjects.pairs.len()).map(|index| edit(subjects, index)).collect();
    for (name, node) in &subjects.added {
        findings.push(
            Finding::new(Rule::Added, node.place(), format!("`{name}` is new")).within(Some(name)),
        );
    }
    if mode == Mode::Sdk {
        add_properties(checker, &edits, findings);
    }

    let is_about_a_subject = |finding: &&Finding| {
        finding.rule != Rule::NoEffect
            && (!finding.place.pointer.starts_with("/x-") || finding.definition.is_some())
    };
    let reported: FxHashSet<Option<String>> = (findings.all.iter().filter(is_about_a_subject))
        .flat_map(|finding| {
            finding.affects.keys().cloned().map(Some).chain([finding.definition.clone()])
        })
        .collect();
    checker.lowering.adjust(&Adjustments::default());
    checker.steps = QUESTION_STEPS / 8;
    for (subject, edit) in subjects.pairs.iter().zip(edits) {
        let is_turned =
            mode == Mode::Sdk && subject.old.text("x-direction") != subject.new.text("x-direction");
        let (rule, change) = match edit {
            _ if is_turned => (Rule::DirectionChanged, "has another `x-direction`"),
            _ if reported.contains(&subject.name) => continue,
            Edit::None => continue,
            Edit::Annotations => (Rule::DocumentationChanged, "changed in its documentation only"),
            Edit::Assertions => change_of_meaning(checker, subject),
        };
        let name =
            subject.name.as_ref().map_or("the schema".to_owned(), |name| format!("`{name}`"));
        findings.push(
            Finding::new(rule, subject.new.place(), format!("{name} {change}"))
                .within(subject.name.as_deref()),
        );
    }

    let mut roots = subjects.old.roots().zip(subjects.new.roots());
    let is_untold = findings.all.iter().all(|finding| finding.rule == Rule::NoEffect);
    if let Some((_, root)) = roots.find(|(old, new)| is_untold && old.value != new.value) {
        let message =
            "only documentation changed, or where definitions are, or those that nothing uses";
        findings.push(Finding::new(Rule::DocumentationChanged, root.place(), message));
    }
}

fn change_of_meaning<'a>(
    checker: &mut Checker<'_, 'a>,
    subject: &Subject<'a>,
) -> (Rule, &'static str) {
    match Direction::WAYS.map(|way| checker.find_witness(subject, way).map(|found| found.is_some()))
    {
        [Ok(false), Ok(false)] => (Rule::Refactored, "is written differently and means the same"),
        [Ok(false), Ok(true)] => (Rule::ValuesChanged, "was widened: it admits more values"),
        [Ok(true), Ok(false)] => (Rule::ValuesChanged, "was narrowed: it admits fewer values"),
        [Ok(true), Ok(true)] => (Rule::ValuesChanged, "admits other values"),
        _ => (Rule::ValuesChanged, "may admit other values"),
    }
}

fn add_properties(checker: &Checker<'_, '_>, edits: &[Edit], findings: &mut Findings<'_>) {
    let mut told: FxHashSet<_> = (findings.all.iter())
        .filter_map(|finding| Some((finding.definition.clone(), finding.name.clone()?)))
        .collect();
    for pair in &checker.alignment.pairs {
        let flat = FlatSchema::of(&pair.new);
        for name in pair.added_properties() {
            let Some(property) = flat.property(name) else { continue };
            let Some(index) = checker.subjects.owner(&property) else { continue };
            let owner = &checker.subjects.pairs[index].name;
            if edits[index] == Edit::Assertions && told.insert((owner.clone(), name.to_owned())) {
                let note = Finding::new(
                    Rule::Added,
                    property.place(),
                    format!("the property `{name}` is new"),
                );
                findings.push(note.named(name).within(owner.as_deref()));
            }
        }
    }
}
