//! Finds every cause for which JSON of one version is refused by the other.
//!
//! Each cause that is found is exempted and the question asked again, until none is left. That
//! finds the second cause behind the first, and keeps a waiver from hiding anything but its own.

use super::checker::{Break, Checker, Outcome, QUESTION_STEPS};
use super::findings::{CauseKey, Findings};
use super::{Direction, Finding, Mode, Rule, assumptions, openapi};
use crate::solve::Adjustments;

/// Past this many causes, a definition is reported with its first alone.
const MAX_CAUSES: usize = 200;

/// The search for causes in one direction.
struct CauseSearch<'i, 's, 'a> {
    checker: &'i mut Checker<'s, 'a>,
    way: Direction,
    mode: Mode,
    /// The assumptions of SDK mode, and then an exemption for each of `causes`.
    adjustments: Adjustments<'a>,
    /// The index of each cause's finding, with its key.
    causes: Vec<(usize, CauseKey)>,
    /// For each subject, whether it is broken and has not been looked into.
    is_pending: Vec<bool>,
}

pub(super) fn compare(checker: &mut Checker<'_, '_>, mode: Mode, findings: &mut Findings<'_>) {
    for way in Direction::WAYS {
        let (_, reader) = way.roles(checker.subjects.old, checker.subjects.new);
        checker.set_way(way);
        let mut assumptions = match mode {
            Mode::Strict => Adjustments::default(),
            Mode::Sdk => {
                assumptions::adjustments(way, reader, &checker.alignment, &mut checker.lowering)
            }
        };
        openapi::exempt_omitted_properties(way, &checker.alignment, &mut assumptions);
        let mut outcomes = check_all(checker, way, &assumptions);
        let is_pending =
            outcomes.iter().map(|outcome| matches!(outcome, Outcome::Broken(_))).collect();
        checker.steps = QUESTION_STEPS;
        let mut search = CauseSearch {
            checker,
            way,
            mode,
            adjustments: assumptions.clone(),
            causes: Vec::new(),
            is_pending,
        };
        search.find_own_causes(&outcomes, findings);
        (0..outcomes.len()).for_each(|subject| search.find_causes(subject, findings));

        let exemptions =
            search.adjustments.exempted.split_off(assumptions.exempted.len()).into_iter();
        let waived =
            exemptions.zip(&search.causes).filter(|(_, (index, _))| findings.is_waived(*index));
        let waived: Vec<_> = waived.map(|(exemption, _)| exemption).collect();
        if !waived.is_empty() {
            let exempted = [assumptions.exempted, waived].concat();
            outcomes = check_all(search.checker, way, &Adjustments { exempted, ..assumptions });
        }
        for outcome in outcomes {
            match outcome {
                Outcome::Safe => {}
                Outcome::Undecided(finding) => {
                    let definition = finding.definition.clone();
                    findings.add_once(*finding, definition.as_deref(), Vec::new());
                }
                Outcome::Broken(found) => search.file_under_cause(*found, findings),
            }
        }
    }
}

fn check_all<'a>(
    checker: &mut Checker<'_, 'a>,
    way: Direction,
    adjustments: &Adjustments<'a>,
) -> Vec<Outcome<'a>> {
    checker.assume(way, adjustments);
    checker.steps = 2 * QUESTION_STEPS;
    checker.lowering.solver.expects_values = checker.expects_witnesses(way);
    let outcomes =
        checker.subjects.pairs.iter().map(|subject| checker.check(subject, way)).collect();
    checker.lowering.solver.expects_values = false;
    outcomes
}

impl<'a> CauseSearch<'_, '_, 'a> {
    /// Takes a cause from each subject that holds one, round by round. An exemption means reading the schemas
    /// again, and this way one reading serves many.
    fn find_own_causes(&mut self, outcomes: &[Outcome<'a>], findings: &mut Findings<'_>) {
        let own = |(subject, outcome): (usize, &Outcome<'a>)| match outcome {
            Outcome::Broken(found) if found.owner == Some(subject) => {
                Some((subject, Break::clone(found)))
            }
            _ => None,
        };
        let mut round: Vec<_> = outcomes.iter().enumerate().filter_map(own).collect();
        while !round.is_empty() {
            round.retain(|(_, found)| {
                self.causes.len() < MAX_CAUSES && self.record(found.clone(), findings)
            });
            self.checker.lowering.adjust(&self.adjustments);
            let next = |(subject, _)| {
                own((subject, &self.checker.check(&self.checker.subjects.pairs[subject], self.way)))
            };
            round = round.into_iter().filter_map(next).collect();
        }
    }

    /// Reports a cause and exempts it. False if it is exempt already.
    fn record(
        &mut self,
        Break { finding, key, exemption, .. }: Break<'a>,
        findings: &mut Findings<'_>,
    ) -> bool {
        if self.adjustments.exempted.contains(&exemption) {
            return false;
        }
        let index = match self.mode {
            Mode::Strict => findings.push(finding),
            Mode::Sdk => findings.add_witnessed(finding, key.clone()),
        };
        self.causes.push((index, key));
        self.adjustments.exempted.push(exemption);
        true
    }

    /// Reports each cause with a witness of the definition that it is written in, where that breaks too.
    fn find_causes(&mut self, subject: usize, findings: &mut Findings<'_>) {
        if !std::mem::take(&mut self.is_pending[subject]) {
            return;
        }
        while self.causes.len() < MAX_CAUSES
            && let Outcome::Broken(found) =
                self.checker.check(&self.checker.subjects.pairs[subject], self.way)
        {
            if let Some(owner) = found.owner.filter(|&owner| self.is_pending[owner]) {
                self.find_causes(owner, findings);
                continue;
            }
            if !self.record(*found, findings) {
                break;
            }
            self.checker.lowering.adjust(&self.adjustments);
        }
    }

    /// Files a definition's break under the finding that explains it, or else as a finding of its own.
    fn file_under_cause(
        &mut self,
        Break { finding, key, .. }: Break<'a>,
        findings: &mut Findings<'_>,
    ) {
        let cause =
            self.causes.iter().find(|(index, other)| *other == key && !findings.is_waived(*index));
        let Some(&(index, _)) = cause else {
            let (place, definition) = (finding.place.clone(), finding.definition.clone());
            let index = findings.push(finding);
            self.causes.push((index, key));
            if findings.is_waived(index) {
                let message =
                    "there are too many waived causes to see whether another lies behind them";
                findings.push(
                    Finding::new(Rule::Undecided, place, message).within(definition.as_deref()),
                );
            }
            return;
        };
        findings.affect(index, finding.definition.as_deref());
        let known = &mut findings.all[index];
        if finding.definition != known.definition && finding.direction == known.direction {
            let name = finding.definition.unwrap_or_else(|| "#".to_owned());
            known.affects.extend(finding.witness.map(|witness| (name, witness)));
        }
    }
}
