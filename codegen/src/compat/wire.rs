//! Asks the solver for values that one version writes and the other refuses.
//!
//! Each cause that is found is then excused and the question asked again, until none is left. That
//! finds the second cause behind the first, and keeps a waiver from hiding anything but its own.

use std::cell::OnceCell;
use std::rc::Rc;

use serde_json::Value;

use super::align::Alignment;
use super::blame::blame;
use super::describe::{Vocabulary, describe};
use super::diff::Unchanged;
use super::ledger::{Detail, Ledger, Spot};
use super::subject::{Subject, Subjects};
use super::view::View;
use super::{Direction, Finding, Mode, Rule, Surface, lenience};
use crate::error::Result;
use crate::load::{Node, NodeId, Validators};
use crate::solve::{Adjustments, Answer, Cause, Clause, Doubt, Lowering, Reading, Term};

/// The steps that one question may take, and that all questions of one kind may take together.
const QUESTION_STEPS: usize = 12_000_000;
const SHARED_STEPS: usize = 24_000_000;
/// What a question still gets once the shared steps are spent.
const LEAST_STEPS: usize = 20_000;
/// Past this many causes, a definition is reported with its first alone.
const MAX_CAUSES: usize = 200;

pub(super) struct Wire<'s, 'a> {
    subjects: &'s Subjects<'a>,
    mode: Mode,
    unchanged: Unchanged<'a>,
    pub alignment: Alignment<'a>,
    lowering: Lowering<'a>,
    /// For the old and the new version, made when first needed.
    validators: Option<[Validators; 2]>,
    vocabularies: [OnceCell<Vocabulary>; 2],
    steps: usize,
}

struct Break<'a> {
    finding: Finding,
    spot: Spot,
    /// The subject in which the refusing clause is written.
    owner: Option<usize>,
    excuse: (NodeId, Clause<'a>, Term),
}

enum Outcome<'a> {
    Safe,
    Broken(Box<Break<'a>>),
    Undecided(Box<Finding>),
}

/// The search for causes in one direction.
struct Inquiry<'a> {
    way: Direction,
    /// The lenience of SDK mode, and then an excuse for each of `causes`.
    adjustments: Adjustments<'a>,
    /// The index of each cause's finding, with its spot.
    causes: Vec<(usize, Spot)>,
    is_pending: Vec<bool>,
}

impl<'s, 'a> Wire<'s, 'a> {
    pub fn new(subjects: &'s Subjects<'a>, mode: Mode) -> Self {
        let mut unchanged = Unchanged::find(subjects);
        let alignment = Alignment::new(subjects, &unchanged);
        let mut lowering = Lowering::new();
        lowering.stand_ins = std::mem::take(&mut unchanged.stand_ins);
        Self {
            subjects,
            mode,
            unchanged,
            alignment,
            lowering,
            validators: None,
            vocabularies: Default::default(),
            steps: 0,
        }
    }

    pub fn compare(&mut self, ledger: &mut Ledger<'_>) -> Result<()> {
        for way in Direction::WAYS {
            let (_, reader) = way.roles(self.subjects.old, self.subjects.new);
            let lenience = match self.mode {
                Mode::Strict => Adjustments::default(),
                Mode::Sdk => {
                    lenience::adjustments(way, reader, &self.alignment, &mut self.lowering)
                }
            };
            let mut outcomes = self.judge_all(way, &lenience)?;
            let is_pending =
                outcomes.iter().map(|outcome| matches!(outcome, Outcome::Broken(_))).collect();
            let mut inquiry =
                Inquiry { way, adjustments: lenience.clone(), causes: Vec::new(), is_pending };
            self.steps = SHARED_STEPS / 4;
            for subject in 0..outcomes.len() {
                self.find_causes(subject, &mut inquiry, ledger)?;
            }

            let excuses =
                inquiry.adjustments.excused[lenience.excused.len()..].iter().zip(&inquiry.causes);
            let waived: Vec<_> = excuses
                .filter(|(_, (index, _))| ledger.is_waived(*index))
                .map(|(excuse, _)| excuse.clone())
                .collect();
            if !waived.is_empty() {
                let excused = [lenience.excused, waived].concat();
                outcomes = self.judge_all(way, &Adjustments { excused, ..lenience })?;
            }
            for outcome in outcomes {
                self.record(outcome, &inquiry, ledger);
            }
        }
        self.lowering.adjust(&Adjustments::default());
        self.steps = SHARED_STEPS / 16;
        Ok(())
    }

    fn judge_all(
        &mut self,
        way: Direction,
        adjustments: &Adjustments<'a>,
    ) -> Result<Vec<Outcome<'a>>> {
        self.lowering.adjust(adjustments);
        self.steps = SHARED_STEPS;
        self.subjects.pairs.iter().map(|subject| self.judge(subject, way)).collect()
    }

    /// Reports each cause with a witness of the definition that it is written in, where that breaks too.
    fn find_causes(
        &mut self,
        subject: usize,
        inquiry: &mut Inquiry<'a>,
        ledger: &mut Ledger<'_>,
    ) -> Result<()> {
        if !std::mem::take(&mut inquiry.is_pending[subject]) {
            return Ok(());
        }
        while inquiry.causes.len() < MAX_CAUSES
            && let Outcome::Broken(found) =
                self.judge(&self.subjects.pairs[subject], inquiry.way)?
        {
            if let Some(owner) = found.owner.filter(|&owner| inquiry.is_pending[owner]) {
                self.find_causes(owner, inquiry, ledger)?;
                continue;
            }
            if inquiry.adjustments.excused.contains(&found.excuse) {
                break;
            }
            let Break { finding, spot, excuse, .. } = *found;
            let index = match self.mode {
                Mode::Strict => ledger.push(finding),
                Mode::Sdk => ledger.add_witnessed(finding, spot.clone()),
            };
            inquiry.causes.push((index, spot));
            inquiry.adjustments.excused.push(excuse);
            self.lowering.adjust(&inquiry.adjustments);
        }
        Ok(())
    }

    /// Files a definition's verdict under the finding that explains it, or else as a finding of its own.
    fn record(&self, outcome: Outcome<'a>, inquiry: &Inquiry<'a>, ledger: &mut Ledger<'_>) {
        match outcome {
            Outcome::Safe => {}
            Outcome::Undecided(finding) => {
                let is_same =
                    |other: &Finding| other.rule == finding.rule && other.place == finding.place;
                match ledger.findings.iter().position(is_same) {
                    Some(index) => ledger.bear_on(index, finding.definition.as_deref()),
                    None => _ = ledger.push(*finding),
                }
            }
            Outcome::Broken(found) => {
                let Break { finding, spot, .. } = *found;
                let cause = inquiry
                    .causes
                    .iter()
                    .find(|(index, other)| *other == spot && !ledger.is_waived(*index));
                let Some(&(index, _)) = cause else {
                    let index = ledger.push(finding);
                    if ledger.is_waived(index) {
                        let Finding { place, definition, .. } = ledger.findings[index].clone();
                        let message = "there are too many waived causes to see whether another lies behind them";
                        ledger.push(
                            Finding::new(Rule::Undecided, place, message)
                                .within(definition.as_deref()),
                        );
                    }
                    return;
                };
                ledger.bear_on(index, finding.definition.as_deref());
                let known = &mut ledger.findings[index];
                if finding.definition != known.definition && finding.direction == known.direction {
                    known.affects.extend(
                        finding
                            .witness
                            .map(|witness| (finding.definition.unwrap_or("#".into()), witness)),
                    );
                }
            }
        }
    }

    /// A value that the subject's writer may write and its reader refuses.
    pub fn separate(&mut self, subject: &Subject<'a>, way: Direction) -> Answer {
        if self.unchanged.holds(&subject.old, &subject.new) {
            return Ok(None);
        }
        let (writer, reader) = way.roles(&subject.old, &subject.new);
        let parts = [
            self.lowering.term(writer, Reading::Adjusted),
            !self.lowering.term(reader, Reading::Adjusted),
        ];
        let goal = self.lowering.terms().all(parts);
        let granted = self.steps.clamp(LEAST_STEPS, QUESTION_STEPS);
        let mut left = granted;
        let answer = self.lowering.solver.find(goal, &mut left);
        self.steps = self.steps.saturating_sub(granted - left);
        answer
    }

    fn judge(&mut self, subject: &Subject<'a>, way: Direction) -> Result<Outcome<'a>> {
        if !subject.direction.includes(way) {
            return Ok(Outcome::Safe);
        }
        let undecided = |node: &Node<'a>, cause: &dyn std::fmt::Display| {
            let finding = Finding::new(
                Rule::Undecided,
                node.place(),
                format!("cannot decide this change: {cause}"),
            );
            Outcome::Undecided(Box::new(finding.within(subject.name.as_deref())))
        };
        Ok(match self.separate(subject, way) {
            Ok(None) => Outcome::Safe,
            Err(doubt) => undecided(&hard_part(&subject.new, &doubt), &doubt.cause),
            Ok(Some(witness)) => {
                let found = self
                    .confirms(subject, way, &witness)?
                    .then(|| self.explain(subject, way, &witness));
                found.flatten().map_or_else(
                    || {
                        undecided(
                            &subject.new,
                            &"the validator did not confirm the value that was found",
                        )
                    },
                    |found| Outcome::Broken(Box::new(found)),
                )
            }
        })
    }

    fn confirms(&mut self, subject: &Subject<'a>, way: Direction, witness: &Value) -> Result<bool> {
        let [old, new] = match &mut self.validators {
            Some(validators) => validators,
            none => none
                .insert([Validators::new(self.subjects.old)?, Validators::new(self.subjects.new)?]),
        };
        Ok(way.roles(old.accepts(&subject.old, witness)?, new.accepts(&subject.new, witness)?)
            == (true, false))
    }

    fn explain(
        &mut self,
        subject: &Subject<'a>,
        way: Direction,
        witness: &Rc<Value>,
    ) -> Option<Break<'a>> {
        let (writer, reader) = way.roles(&subject.old, &subject.new);
        let found = blame(reader, witness, &self.alignment, &mut self.lowering)?;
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
        (finding.witness, finding.direction) = (Some(Value::clone(witness)), Some(way));
        let excuse = if std::ptr::eq(found.site.value, found.leaf.value) {
            description.excuse
        } else {
            Term::ANYTHING
        };
        Some(Break {
            finding,
            spot: (in_new(site.clone()).id(), description.detail),
            owner: self.subjects.owner(site),
            excuse: (site.id(), clause, excuse),
        })
    }
}

/// The schema in the new version that a doubt is about, as nearly as that can be told.
fn hard_part<'a>(subject: &Node<'a>, doubt: &Doubt) -> Node<'a> {
    let mut node = subject.clone();
    for name in doubt.path.iter().rev() {
        match View::wide(&node).property(name) {
            Some(inner) => node = inner,
            None => break,
        }
    }
    let is_the_pattern = |pattern: &Node<'a>| matches!(&doubt.cause, Cause::Pattern(source) if *pattern.value == **source);
    View::wide(&node).keywords("pattern").find(is_the_pattern).unwrap_or(node)
}
