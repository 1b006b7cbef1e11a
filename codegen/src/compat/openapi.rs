//! What is particular to the schemas of OpenAPI, and to a report on them.

use std::collections::HashSet;

use super::align::Alignment;
use super::findings::Findings;
use super::subject::Subjects;
use super::{Direction, Finding, Rule, Surface};
use crate::load::{FlatSchema, Flow, Node};
use crate::solve::{Adjustments, Clause, Term};

/// What a reader asks of a property does not matter if that property is not sent its way.
pub(super) fn exempt_omitted_properties<'a>(
    way: Direction,
    alignment: &Alignment<'a>,
    adjustments: &mut Adjustments<'a>,
) {
    let mut seen = HashSet::new();
    for pair in alignment.pairs.iter().filter(|pair| pair.new.file().is_openapi()) {
        let (_, reader) = way.roles(&pair.old, &pair.new);
        for part in FlatSchema::of(reader).parts.iter().filter(|part| seen.insert(part.id())) {
            for (name, schema) in part.members("properties") {
                let writers = alignment.counterparts(&schema);
                let is_omitted = |node: &Node<'a>| node.is_omitted(way.flow());
                if writers.iter().all(is_omitted) && (!writers.is_empty() || is_omitted(&schema)) {
                    let clause = Clause { keyword: "properties", member: Some(name.to_owned()) };
                    adjustments.exempted.push((part.id(), clause, Term::ANYTHING));
                }
            }
        }
    }
}

/// Reports each property that used to travel some way, and is now marked as left out.
pub(super) fn report_access_changes(
    subjects: &Subjects<'_>,
    alignment: &Alignment<'_>,
    findings: &mut Findings<'_>,
) {
    let is_property =
        |node: &Node<'_>| node.location.parent().is_some_and(|it| it.key() == "properties");
    let pairs =
        alignment.differing.iter().filter(|(_, new)| new.file().is_openapi() && is_property(new));
    for (old, new) in pairs {
        for way in
            Flow::WAYS.into_iter().filter(|&way| old.flow().is_none_or(|flow| flow.includes(way)))
        {
            if new.is_omitted(way) && !old.is_omitted(way) {
                let (name, keyword) = (new.location.key(), way.omitting_keyword());
                let effect = if way == Flow::In {
                    "what older code sends in it is ignored or refused"
                } else {
                    "it is no longer sent"
                };
                let definition =
                    subjects.owner(new).and_then(|index| subjects.pairs[index].name.as_deref());
                let finding = Finding::new(
                    Rule::AccessChanged,
                    new.place(),
                    format!("`{name}` is now `{keyword}`, so {effect}"),
                );
                findings.add_once(
                    finding.named(&name).within(definition).breaking([Surface::Json]),
                    definition,
                    Vec::new(),
                );
            }
        }
    }
}
