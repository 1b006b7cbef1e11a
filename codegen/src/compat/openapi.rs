//! What is particular to the schemas of OpenAPI, and to a report on them.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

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

/// Reports each property that both versions require, and that only the writer's marks as left out.
///
/// The solver finds that itself, unless a `$ref` or a branch lies between the `required` and the mark.
pub(super) fn report_lost_exemptions(
    subjects: &Subjects<'_>,
    alignment: &Alignment<'_>,
    findings: &mut Findings<'_>,
) {
    for pair in alignment.pairs.iter().filter(|pair| pair.new.file().is_openapi()) {
        let is_used = |way: &Direction| pair.old.flow().is_none_or(|it| it.includes(way.flow()));
        for way in Direction::WAYS.into_iter().filter(is_used) {
            let (writer, reader) = way.roles(&pair.old, &pair.new);
            let exempt = Requirements::of(writer, way.flow()).exempt;
            if exempt.is_empty() {
                continue;
            }
            for name in exempt.intersection(&Requirements::of(reader, way.flow()).needed) {
                let (rule, change) = match way.flow() {
                    Flow::In => {
                        (Rule::RequiredPropertyAdded, "no longer `readOnly`, so it is now required")
                    }
                    _ => {
                        (Rule::RequiredPropertyRemoved, "now `writeOnly`, so it is no longer sent")
                    }
                };
                let owner = subjects.owner(&pair.new);
                let definition = owner.and_then(|index| subjects.pairs[index].name.as_deref());
                let finding = Finding::new(rule, pair.new.place(), format!("`{name}` is {change}"));
                let finding = finding.named(name).within(definition).breaking([Surface::Json]);
                findings.add_once(finding, definition, Vec::new());
            }
        }
    }
}

/// The names that the solver takes as required of a schema's values, when they travel one way.
struct Requirements<'a> {
    /// Those that a part which applies to the same value marks as left out.
    exempt: BTreeSet<&'a str>,
    needed: BTreeSet<&'a str>,
}

impl<'a> Requirements<'a> {
    /// A branch is paired with what is outside its union, and never with a sibling.
    fn of(node: &Node<'a>, way: Flow) -> Self {
        let is_marked = |flat: &FlatSchema<'a>, name: &str| {
            flat.keywords("properties").filter_map(|all| all.get(name)).any(|it| it.is_omitted(way))
        };
        let outer = FlatSchema::of(node);
        let branches = Vec::from_iter(outer.branches().iter().map(FlatSchema::of));
        let (mut exempt, mut needed): (BTreeSet<_>, BTreeSet<_>) = required(&outer, way)
            .partition(|name| [&outer].into_iter().chain(&branches).any(|it| is_marked(it, name)));
        for branch in &branches {
            for name in required(branch, way).filter(|name| !is_marked(branch, name)) {
                let set = if is_marked(&outer, name) { &mut exempt } else { &mut needed };
                set.insert(name);
            }
        }
        needed.retain(|name| !exempt.contains(name));
        Self { exempt, needed }
    }
}

fn required<'a>(flat: &FlatSchema<'a>, way: Flow) -> impl Iterator<Item = &'a str> {
    flat.parts.iter().flat_map(move |part| {
        let listed = part.value["required"].as_array().into_iter().flatten();
        listed.filter(move |name| !part.not_required(way).contains(name)).filter_map(Value::as_str)
    })
}
