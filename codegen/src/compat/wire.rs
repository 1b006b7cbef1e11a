//! Finds every cause for which JSON of one version is refused by the other.
//!
//! Each cause that is found is excused and the question asked again, until none is left. That
//! finds the second cause behind the first, and keeps a waiver from hiding anything but its own.

use super::judge::{Break, Judge, Outcome, QUESTION_STEPS};
use super::ledger::{Ledger, Spot};
use super::{Direction, Finding, Mode, Rule, lenience};
use crate::solve::Adjustments;

/// Past this many causes, a definition is reported with its first alone.
const MAX_CAUSES: usize = 200;

/// The search for causes in one direction.
struct Inquiry<'i, 's, 'a> {
    judge: &'i mut Judge<'s, 'a>,
    way: Direction,
    mode: Mode,
    /// The lenience of SDK mode, and then an excuse for each of `causes`.
    adjustments: Adjustments<'a>,
    /// The index of each cause's finding, with its spot.
    causes: Vec<(usize, Spot)>,
    /// For each subject, whether it is broken and has not been looked into.
    is_pending: Vec<bool>,
}

pub(super) fn compare(judge: &mut Judge<'_, '_>, mode: Mode, ledger: &mut Ledger<'_>) {
    for way in Direction::WAYS {
        let (_, reader) = way.roles(judge.subjects.old, judge.subjects.new);
        let lenience = match mode {
            Mode::Strict => Adjustments::default(),
            Mode::Sdk => lenience::adjustments(way, reader, &judge.alignment, &mut judge.lowering),
        };
        let mut outcomes = judge_all(judge, way, &lenience);
        let is_pending =
            outcomes.iter().map(|outcome| matches!(outcome, Outcome::Broken(_))).collect();
        judge.steps = QUESTION_STEPS;
        let mut inquiry = Inquiry {
            judge,
            way,
            mode,
            adjustments: lenience.clone(),
            causes: Vec::new(),
            is_pending,
        };
        (0..outcomes.len()).for_each(|subject| inquiry.find_causes(subject, ledger));

        let excuses = inquiry.adjustments.excused.split_off(lenience.excused.len()).into_iter();
        let waived =
            excuses.zip(&inquiry.causes).filter(|(_, (index, _))| ledger.is_waived(*index));
        let waived: Vec<_> = waived.map(|(excuse, _)| excuse).collect();
        if !waived.is_empty() {
            let excused = [lenience.excused, waived].concat();
            outcomes = judge_all(inquiry.judge, way, &Adjustments { excused, ..lenience });
        }
        for outcome in outcomes {
            match outcome {
                Outcome::Safe => {}
                Outcome::Undecided(finding) => {
                    let definition = finding.definition.clone();
                    ledger.add_once(*finding, definition.as_deref(), Vec::new());
                }
                Outcome::Broken(found) => inquiry.file_under_cause(*found, ledger),
            }
        }
    }
}

fn judge_all<'a>(
    judge: &mut Judge<'_, 'a>,
    way: Direction,
    adjustments: &Adjustments<'a>,
) -> Vec<Outcome<'a>> {
    judge.lowering.adjust(adjustments);
    judge.steps = 2 * QUESTION_STEPS;
    judge.subjects.pairs.iter().map(|subject| judge.judge(subject, way)).collect()
}

impl<'a> Inquiry<'_, '_, 'a> {
    /// Reports each cause with a witness of the definition that it is written in, where that breaks too.
    fn find_causes(&mut self, subject: usize, ledger: &mut Ledger<'_>) {
        if !std::mem::take(&mut self.is_pending[subject]) {
            return;
        }
        while self.causes.len() < MAX_CAUSES
            && let Outcome::Broken(found) =
                self.judge.judge(&self.judge.subjects.pairs[subject], self.way)
        {
            if let Some(owner) = found.owner.filter(|&owner| self.is_pending[owner]) {
                self.find_causes(owner, ledger);
                continue;
            }
            if self.adjustments.excused.contains(&found.excuse) {
                break;
            }
            let Break { finding, spot, excuse, .. } = *found;
            let index = match self.mode {
                Mode::Strict => ledger.push(finding),
                Mode::Sdk => ledger.add_witnessed(finding, spot.clone()),
            };
            self.causes.push((index, spot));
            self.adjustments.excused.push(excuse);
            self.judge.lowering.adjust(&self.adjustments);
        }
    }

    /// Files a definition's break under the finding that explains it, or else as a finding of its own.
    fn file_under_cause(
        &mut self,
        Break { finding, spot, .. }: Break<'a>,
        ledger: &mut Ledger<'_>,
    ) {
        let cause =
            self.causes.iter().find(|(index, other)| *other == spot && !ledger.is_waived(*index));
        let Some(&(index, _)) = cause else {
            let (place, definition) = (finding.place.clone(), finding.definition.clone());
            let index = ledger.push(finding);
            self.causes.push((index, spot));
            if ledger.is_waived(index) {
                let message =
                    "there are too many waived causes to see whether another lies behind them";
                ledger.push(
                    Finding::new(Rule::Undecided, place, message).within(definition.as_deref()),
                );
            }
            return;
        };
        ledger.bear_on(index, finding.definition.as_deref());
        let known = &mut ledger.findings[index];
        if finding.definition != known.definition && finding.direction == known.direction {
            let name = finding.definition.unwrap_or_else(|| "#".to_owned());
            known.affects.extend(finding.witness.map(|witness| (name, witness)));
        }
    }
}
