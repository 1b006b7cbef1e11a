//! Asks the solver for one value that a subject's writer may write and its reader refuses.

use std::cell::OnceCell;
use std::fmt::Display;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::align::Alignment;
use super::describe::{Vocabulary, describe};
use super::diff::{Edit, Unchanged, edit};
use super::findings::{CauseKey, Detail};
use super::refusal::find_refusals;
use super::subject::{Subject, Subjects};
use super::{Direction, Finding, Rule, Surface, structural};
use crate::error::Result;
use crate::load::{FlatSchema, Flow, Node, NodeId, Schemas, Validators};
use crate::solve::{Adjustments, Answer, Cause, Clause, Lowering, Reading, Term, Undecided};
use crate::stack::map_both;

/// The steps that one question may take.
pub(super) const QUESTION_STEPS: usize = 12_000_000;
/// What a question still gets once the shared steps are spent.
const LEAST_STEPS: usize = 20_000;
/// Once this many questions have spent those in vain, the rest get a tenth.
const MAX_STARVED: usize = 200;
const MANY_SUBJECTS: usize = 200;

pub(super) struct Checker<'s, 'a> {
    pub subjects: &'s Subjects<'a>,
    pub alignment: Alignment<'a>,
    pub lowering: Lowering<'a>,
    /// The steps that the next questions have to share.
    pub steps: usize,
    starved: usize,
    /// What the structure alone shows to be safe, under the assumptions in force.
    included: FxHashSet<(NodeId, NodeId)>,
    pub unchanged: Unchanged<'a>,
    /// For the old and the new version, made when first needed.
    validators: OnceCell<Result<[Validators; 2]>>,
    /// The way that values travel, in a schema where that matters.
    way: Option<Flow>,
    vocabularies: [OnceCell<Vocabulary>; 2],
}

#[derive(Clone)]
pub(super) struct Break<'a> {
    pub finding: Finding,
    pub key: CauseKey,
    /// The subject in which the refusing clause is written.
    pub owner: Option<usize>,
    pub exemption: (NodeId, Clause<'a>, Term),
}

pub(super) enum Outcome<'a> {
    Safe,
    Broken(Box<Break<'a>>),
    Undecided(Box<Finding>),
}

impl<'s, 'a> Checker<'s, 'a> {
    pub fn new(subjects: &'s Subjects<'a>) -> Self {
        let mut unchanged = Unchanged::find(subjects);
        let alignment = Alignment::new(subjects, &unchanged);
        let mut lowering = Lowering::new();
        lowering.equivalents = std::mem::take(&mut unchanged.equivalents);
        let (validators, vocabularies) = Default::default();
        Self {
            subjects,
            alignment,
            lowering,
            steps: 0,
            starved: 0,
            included: FxHashSet::default(),
            unchanged,
            validators,
            way: None,
            vocabularies,
        }
    }

    /// Turns to one way, with all of the solver's memory free for it.
    pub fn set_way(&mut self, way: Direction) {
        self.lowering.start_again(way.flow());
        let is_one_way =
            |node: Node<'_>| Flow::WAYS.iter().any(|&way| !node.not_required(way).is_empty());
        let has_one_way = |schemas: &Schemas| schemas.all().any(is_one_way);
        if self.way.is_some() || has_one_way(self.subjects.old) || has_one_way(self.subjects.new) {
            (self.way, self.validators) = (Some(way.flow()), OnceCell::new());
        }
    }

    /// Puts the assumptions in force. Exemptions that are added to them later only make more subjects safe.
    pub fn assume(&mut self, way: Direction, adjustments: &Adjustments<'a>) {
        self.lowering.adjust(adjustments);
        self.included = structural::included(
            self.subjects,
            &self.unchanged,
            way,
            adjustments,
            &mut self.lowering,
        );
    }

    /// The values that the subject's writer may write and its reader refuses.
    fn goal(&mut self, subject: &Subject<'a>, way: Direction) -> Term {
        let (writer, reader) = way.roles(&subject.old, &subject.new);
        let parts = [
            self.lowering.term(writer, Reading::Adjusted),
            !self.lowering.term(reader, Reading::Adjusted),
        ];
        self.lowering.terms().all(parts)
    }

    /// Where many definitions refer to each other, one that breaks means that most do, by a short way to it.
    pub fn expects_witnesses(&mut self, way: Direction) -> bool {
        let subjects = self.subjects;
        subjects.pairs.len() > MANY_SUBJECTS
            && subjects.pairs.iter().enumerate().any(|(index, subject)| {
                let is_edited = subject.direction.includes(way)
                    && !self.included.contains(&(subject.old.id(), subject.new.id()))
                    && edit(subjects, index) == Edit::Assertions;
                is_edited && {
                    let goal = self.goal(subject, way);
                    self.lowering.solver.has_shallow_value(goal, LEAST_STEPS)
                }
            })
    }

    /// The solver's answer, under the adjustments that are in force.
    pub fn find_witness(&mut self, subject: &Subject<'a>, way: Direction) -> Answer {
        if self.unchanged.holds(&subject.old, &subject.new) {
            return Ok(None);
        }
        let goal = self.goal(subject, way);
        let granted = self.steps.clamp(
            if self.starved < MAX_STARVED { LEAST_STEPS } else { LEAST_STEPS / 10 },
            QUESTION_STEPS,
        );
        let mut left = granted;
        let answer = self.lowering.solver.find(goal, &mut left);
        self.starved += usize::from(left == 0 && granted <= LEAST_STEPS);
        self.steps = self.steps.saturating_sub(granted - left);
        answer
    }

    pub fn check(&mut self, subject: &Subject<'a>, way: Direction) -> Outcome<'a> {
        if !subject.direction.includes(way) {
            return Outcome::Safe;
        }
        let undecided = |node: &Node<'a>, cause: &dyn Display| {
            let finding = Finding::new(
                Rule::Undecided,
                node.place(),
                format!("cannot decide this change: {cause}"),
            );
            Outcome::Undecided(Box::new(finding.within(subject.name.as_deref())))
        };
        let is_included = self.included.contains(&(subject.old.id(), subject.new.id()));
        let witness = match if is_included { Ok(None) } else { self.find_witness(subject, way) } {
            Ok(None) if self.sends_nothing(subject, way) => {
                let cause = "no value satisfies this schema, so any change to it would pass";
                return undecided(&subject.new, &cause);
            }
            Ok(None) => return Outcome::Safe,
            Ok(Some(witness)) => witness,
            Err(reason) => return undecided(&undecided_part(&subject.new, &reason), &reason.cause),
        };
        let accepted = match self.validators() {
            Ok([old, new]) => {
                way.roles(old.accepts(&subject.old, &witness), new.accepts(&subject.new, &witness))
            }
            Err(error) => return undecided(&subject.new, error),
        };
        match (accepted == (true, false)).then(|| self.explain(subject, way, &witness)).flatten() {
            Some(found) => Outcome::Broken(Box::new(found)),
            None => {
                undecided(&subject.new, &"the validator did not confirm the value that was found")
            }
        }
    }

    /// Whether a body or a parameter that has changed contradicts itself.
    fn sends_nothing(&mut self, subject: &Subject<'a>, way: Direction) -> bool {
        if subject.operations.is_empty() || self.unchanged.holds(&subject.old, &subject.new) {
            return false;
        }
        let (writer, _) = way.roles(&subject.old, &subject.new);
        let values = self.lowering.term(writer, Reading::Exact);
        matches!(self.lowering.solver.find(values, &mut (LEAST_STEPS / 10)), Ok(None))
    }

    fn validators(&self) -> &Result<[Validators; 2]> {
        self.validators.get_or_init(|| {
            let changed = self
                .subjects
                .pairs
                .iter()
                .filter(|subject| !self.unchanged.holds(&subject.old, &subject.new));
            let (olds, news): (Vec<_>, Vec<_>) =
                changed.map(|subject| (subject.old.clone(), subject.new.clone())).unzip();
            let (versions, way) =
                ([(self.subjects.old, olds), (self.subjects.new, news)], self.way);
            let [old, new] = map_both(versions, |(schemas, nodes)| {
                Validators::new(schemas, nodes.iter().cloned(), way)
            });
            Ok([old?, new?])
        })
    }

    fn explain(
        &mut self,
        subject: &Subject<'a>,
        way: Direction,
        witness: &Value,
    ) -> Option<Break<'a>> {
        let (writer, reader) = way.roles(&subject.old, &subject.new);
        let found = find_refusals(reader, witness, &self.alignment, &mut self.lowering)?;
        let written = way.roles(&self.vocabularies[0], &self.vocabularies[1]).0;
        let written = written.get_or_init(|| Vocabulary::of(writer.schemas()));
        let description = describe(&found.leaf, way, written, &mut self.lowering);

        // The report points into the new version, which is the one that can be edited.
        let (site, clause) = (&found.site.node, found.site.clause);
        let in_new = |node: Node<'a>| match way {
            Direction::Forward => {
                self.alignment.across(&node).unwrap_or_else(|| subject.new.clone())
            }
            _ => node,
        };
        let place = in_new(clause.schema(site)).place();
        let mut finding = Finding::new(description.rule, place, description.message)
            .within(subject.name.as_deref())
            .breaking([Surface::Json]);
        if let Detail::Property(name) | Detail::Variant(name) = &description.detail {
            finding = finding.named(name);
        }
        (finding.witness, finding.direction) = (Some(witness.clone()), Some(way));
        let exemption = if std::ptr::eq(found.site.value, found.leaf.value) {
            description.exemption
        } else {
            Term::ANYTHING
        };
        Some(Break {
            finding,
            key: (in_new(site.clone()).id(), description.detail),
            owner: self.subjects.owner(site),
            exemption: (site.id(), clause, exemption),
        })
    }
}

/// The schema in the new version that an undecided question is about, as nearly as that can be told.
fn undecided_part<'a>(subject: &Node<'a>, reason: &Undecided) -> Node<'a> {
    let mut node = subject.clone();
    for name in reason.path.iter().rev() {
        match FlatSchema::wide(&node).property(name) {
            Some(inner) => node = inner,
            None => break,
        }
    }
    let is_the_pattern = |pattern: &Node<'a>| matches!(&reason.cause, Cause::Pattern(source) if *pattern.value == **source);
    FlatSchema::wide(&node).keywords("pattern").find(is_the_pattern).unwrap_or(node)
}
