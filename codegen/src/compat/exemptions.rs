//! Finds required properties that a `readOnly` or `writeOnly` mark exempts in one version only.
//!
//! The solver finds those itself, unless a `$ref` or a branch lies between the `required` and the mark.

use std::collections::BTreeSet;
use std::ops::BitOr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::checker::Checker;
use super::findings::Findings;
use super::{Direction, Finding, Rule, Surface};
use crate::load::{FlatSchema, Flow, Node, NodeId};

/// Reports each property that both versions require, and that only the writer's marks as left out.
pub(super) fn report_lost(checker: &Checker<'_, '_>, findings: &mut Findings<'_>) {
    let Checker { subjects, alignment, .. } = checker;
    // A branch is reached from the schema that holds its union.
    let outermost =
        alignment.pairs.iter().filter(|it| it.around_old.is_none() && it.around_new.is_none());
    for pair in outermost.filter(|pair| pair.new.file().is_openapi()) {
        let is_used = |way: &Direction| pair.old.flow().is_none_or(|it| it.includes(way.flow()));
        for direction in Direction::WAYS.into_iter().filter(is_used) {
            let ((writer, reader), way) = (direction.roles(&pair.old, &pair.new), direction.flow());
            let everywhere = FlatSchema::wide(writer);
            let names = BTreeSet::from_iter(required(&everywhere, way));
            for name in names.into_iter().filter(|name| marks(&everywhere, name, way)) {
                let (known, answers) = Default::default();
                let mut search = Search { checker, name, direction, known, answers };
                if !search.is_lost(writer, reader, Default::default()) {
                    continue;
                }
                let (rule, change) = match way {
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

/// What some schemas that apply to one value say of a property.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Status {
    /// The solver takes it as required, in some branch at least.
    is_required: bool,
    /// It is required in some branch that has no mark.
    is_needed: bool,
    /// It is marked, whichever branches apply.
    is_marked: bool,
}

impl BitOr for Status {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let is_marked = self.is_marked || other.is_marked;
        let is_needed = (self.is_needed || other.is_needed) && !is_marked;
        Self { is_required: self.is_required || other.is_required, is_needed, is_marked }
    }
}

/// The branches of a union, or a schema that applies under a condition.
struct Choice<'a> {
    branches: Vec<Node<'a>>,
    is_conditional: bool,
}

fn choices<'a>(flat: &FlatSchema<'a>) -> Vec<Choice<'a>> {
    let unions = flat.keywords("oneOf").chain(flat.keywords("anyOf"));
    let dependents = flat.parts.iter().flat_map(|part| part.members("dependentSchemas"));
    let conditionals = (flat.keywords("then").chain(flat.keywords("else")))
        .chain(dependents.map(|(_, schema)| schema));
    (unions.map(|union| Choice { branches: union.items(), is_conditional: false }))
        .chain(conditionals.map(|it| Choice { branches: vec![it], is_conditional: true }))
        .collect()
}

/// Follows one property through the branches of two versions of a schema.
struct Search<'s, 'a> {
    checker: &'s Checker<'s, 'a>,
    name: &'s str,
    direction: Direction,
    known: FxHashMap<NodeId, Status>,
    answers: FxHashMap<(NodeId, NodeId, [Status; 2]), bool>,
}

impl<'a> Search<'_, 'a> {
    /// `around` is what applies beside the writer's schema, and beside the reader's.
    fn is_lost(&mut self, writer: &Node<'a>, reader: &Node<'a>, around: [Status; 2]) -> bool {
        let key = (writer.id(), reader.id(), around);
        if let Some(answer) = self.answers.get(&key) {
            return *answer;
        }
        let (written, read) = (around[0] | self.status(writer), around[1] | self.status(reader));
        // A mark that only the branches have is judged there, beside the reader's like branch.
        let is_marked = (around[0] | self.own_status(&FlatSchema::of(writer))).is_marked;
        let is_suspect = written.is_required && is_marked && read.is_needed
            || self.is_lost_in_a_branch(writer, reader, around);
        let answer = is_suspect && !self.is_kept_as_a_branch(writer, reader, around);
        self.answers.insert(key, answer);
        answer
    }

    fn is_lost_in_a_branch(
        &mut self,
        writer: &Node<'a>,
        reader: &Node<'a>,
        around: [Status; 2],
    ) -> bool {
        if self.is_unchanged(writer, reader) {
            return false;
        }
        let (ours, theirs) = (self.branches(writer), self.branches(reader));
        let theirs = FxHashMap::from_iter(theirs.iter().map(|(it, beside)| (it.id(), *beside)));
        ours.iter().any(|(branch, beside)| {
            let others = self.checker.alignment.counterparts(branch).iter();
            let mut others = Vec::from_iter(
                others.filter_map(|other| Some((other, around[1] | *theirs.get(&other.id())?))),
            );
            // Branches are paired by likeness, and one that requires more may not take these values.
            let names = FlatSchema::of(branch).required();
            others.retain(|(other, _)| FlatSchema::of(other).required().is_subset(&names));
            // The reader may have dropped this union, and the mark in it.
            if others.is_empty() {
                others.push((reader, around[1]));
            }
            let beside = around[0] | *beside;
            others.into_iter().any(|(other, read)| self.is_lost(branch, other, [beside, read]))
        })
    }

    fn is_unchanged(&self, writer: &Node<'a>, reader: &Node<'a>) -> bool {
        let (old, new) = self.direction.roles(writer, reader);
        self.checker.unchanged.holds_anywhere(old, new)
    }

    /// Whether the reader has the writer's very schema as a branch, at any depth, and asks no more of it.
    fn is_kept_as_a_branch(
        &mut self,
        writer: &Node<'a>,
        reader: &Node<'a>,
        around: [Status; 2],
    ) -> bool {
        let (mut pending, mut seen) = (vec![(reader.clone(), around[1])], FxHashSet::default());
        while let Some((node, outer)) = pending.pop() {
            for (branch, beside) in self.branches(&node) {
                let beside = outer | beside;
                if self.is_unchanged(writer, &branch)
                    && !self.is_lost(writer, &branch, [around[0], beside])
                {
                    return true;
                }
                if seen.insert((branch.id(), beside)) {
                    pending.push((branch, beside));
                }
            }
        }
        false
    }

    fn status(&mut self, node: &Node<'a>) -> Status {
        if let Some(known) = self.known.get(&node.id()) {
            return *known;
        }
        let flat = FlatSchema::of(node);
        let own = self.own_status(&flat);
        let status = choices(&flat).iter().fold(own, |all, it| all | self.choice_status(it));
        self.known.insert(node.id(), status);
        status
    }

    fn own_status(&self, flat: &FlatSchema<'a>) -> Status {
        let is_required = required(flat, self.direction.flow()).any(|name| name == self.name);
        let is_marked = marks(flat, self.name, self.direction.flow());
        Status { is_required, is_needed: is_required && !is_marked, is_marked }
    }

    fn choice_status(&mut self, choice: &Choice<'a>) -> Status {
        let all = Vec::from_iter(choice.branches.iter().map(|branch| self.status(branch)));
        Status {
            is_required: all.iter().any(|it| it.is_required),
            is_needed: all.iter().any(|it| it.is_needed),
            is_marked: !choice.is_conditional && all.iter().all(|it| it.is_marked),
        }
    }

    /// Each branch of `node`, with what applies beside it. That leaves out its siblings.
    fn branches(&mut self, node: &Node<'a>) -> Vec<(Node<'a>, Status)> {
        let flat = FlatSchema::of(node);
        let (own, choices) = (self.own_status(&flat), choices(&flat));
        let statuses = Vec::from_iter(choices.iter().map(|choice| self.choice_status(choice)));
        let with_others = |(index, choice): (usize, Choice<'a>)| {
            let others = statuses[..index].iter().chain(&statuses[index + 1..]);
            let beside = others.fold(own, |all, other| all | *other);
            choice.branches.into_iter().map(move |branch| (branch, beside))
        };
        choices.into_iter().enumerate().flat_map(with_others).collect()
    }
}

fn marks(flat: &FlatSchema<'_>, name: &str, way: Flow) -> bool {
    flat.keywords("properties").filter_map(|all| all.get(name)).any(|it| it.is_omitted(way))
}

/// The names that the solver takes as required.
fn required<'a>(flat: &FlatSchema<'a>, way: Flow) -> impl Iterator<Item = &'a str> {
    flat.parts.iter().flat_map(move |part| {
        let listed = part.value["required"].as_array().into_iter().flatten();
        let counted = listed.filter(move |name| !part.not_required(way).contains(name));
        counted.filter_map(|name| name.as_str())
    })
}
