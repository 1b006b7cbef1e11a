//! Collects findings, so that each cause is told once, and applies the waivers.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Finding, Options, Report, Rule, Severity, Verdict, Waiver};
use crate::error::Place;
use crate::load::NodeId;

/// What changed in a schema of the new version. Findings with a key in common have one cause.
pub(super) type CauseKey = (NodeId, Detail);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Detail {
    Property(String),
    Variant(String),
    Keyword(String),
}

pub(super) struct Findings<'a> {
    options: &'a Options,
    pub all: Vec<Finding>,
    /// For each finding, the definitions whose verdict it bears on.
    affected: Vec<Vec<String>>,
    definitions: BTreeMap<String, Verdict>,
    by_cause: FxHashMap<CauseKey, usize>,
    by_place: FxHashMap<(Rule, Place, Option<String>), usize>,
}

impl<'a> Findings<'a> {
    pub fn new(names: impl IntoIterator<Item = String>, options: &'a Options) -> Self {
        Self {
            options,
            all: Vec::new(),
            affected: Vec::new(),
            definitions: names.into_iter().map(|name| (name, Verdict::Compatible)).collect(),
            by_cause: FxHashMap::default(),
            by_place: FxHashMap::default(),
        }
    }

    /// Adds a finding as it is, and returns its index.
    pub fn push(&mut self, finding: Finding) -> usize {
        self.affected.push(finding.definition.iter().cloned().collect());
        self.all.push(finding);
        self.all.len() - 1
    }

    /// Adds a finding without a witness, which each type that inherits or holds its cause comes upon.
    pub fn add_once(&mut self, finding: Finding, seen_in: Option<&str>, cause_keys: Vec<CauseKey>) {
        let key = (finding.rule, finding.place.clone(), finding.name.clone());
        let breaks = finding.breaks.clone();
        let index = self.by_place.get(&key).copied().unwrap_or_else(|| self.push(finding));
        self.by_place.insert(key, index);
        self.all[index].breaks.extend(breaks);
        self.affect(index, seen_in);
        for key in cause_keys {
            self.by_cause.entry(key).or_insert(index);
        }
    }

    /// Adds a finding that has a witness, merging it into an earlier one with the same cause.
    pub fn add_witnessed(&mut self, finding: Finding, key: CauseKey) -> usize {
        let Some(&index) = self.by_cause.get(&key) else {
            let index = self.push(finding);
            self.by_cause.insert(key, index);
            return index;
        };
        self.affect(index, finding.definition.as_deref());
        let earlier = &mut self.all[index];
        let breaks = &earlier.breaks | &finding.breaks;
        if earlier.witness.is_none() && earlier.rule == Rule::GeneratedTypeChanged {
            *earlier = finding;
        } else if earlier.witness.is_none() {
            earlier.definition = finding.definition;
            (earlier.witness, earlier.direction) = (finding.witness, finding.direction);
        }
        earlier.breaks = breaks;
        index
    }

    pub fn affect(&mut self, index: usize, definition: Option<&str>) {
        self.affected[index].extend(definition.map(str::to_owned));
    }

    pub fn is_waived(&self, index: usize) -> bool {
        self.options.target.waivers.iter().any(|waiver| covers(waiver, &self.all[index]))
    }

    pub fn into_report(mut self) -> Report {
        let waivers = &self.options.target.waivers;
        let fails = |finding: &Finding| finding.severity <= Severity::Warning;
        let unused = |waiver: &&Waiver| {
            !self.all.iter().any(|finding| fails(finding) && covers(waiver, finding))
        };
        let warnings = waivers.iter().filter(unused).map(|waiver| {
            let place = waiver
                .written_at
                .clone()
                .unwrap_or_else(|| Place::at_line(&self.options.target.schema, 1));
            let message =
                format!("the waiver of `{}` at `{}` matches no finding", waiver.rule, waiver.place);
            Finding::new(Rule::UnusedWaiver, place, message)
        });
        let mut report = Report { notes: warnings.collect(), ..Report::default() };

        for (mut finding, affected) in self.all.into_iter().zip(self.affected) {
            if let Some(waiver) =
                waivers.iter().find(|waiver| fails(&finding) && covers(waiver, &finding))
            {
                (finding.severity, finding.waiver) =
                    (Severity::Waived, Some(waiver.reason.clone()));
            }
            let verdict = finding.verdict();
            report.verdict = report.verdict.max(verdict);
            report.bump = report.bump.max(finding.bump());
            if verdict == Verdict::Compatible {
                report.notes.push(finding);
                continue;
            }
            for name in affected {
                let worst = self.definitions.entry(name).or_default();
                *worst = verdict.max(*worst);
            }
            report.findings.push(finding);
        }
        report.findings.sort_by_key(|finding| (finding.severity, finding.place.clone()));
        report.notes.sort_by_key(|note| (std::cmp::Reverse(note.severity), note.place.clone()));
        Report { definitions: self.definitions, ..report }
    }
}

impl Report {
    /// The report on findings that come from no comparison. The target's waivers apply to them.
    pub(super) fn of(found: impl IntoIterator<Item = Finding>, options: &Options) -> Self {
        let mut findings = Findings::new([], options);
        for finding in found {
            findings.push(finding);
        }
        let mut report = findings.into_report();
        report.notes.retain(|note| note.rule != Rule::UnusedWaiver);
        report
    }
}

fn covers(waiver: &Waiver, finding: &Finding) -> bool {
    waiver.rule == finding.rule
        && (waiver.is_about(&finding.place, finding.definition.as_deref())
            || finding.operations.len() == 1
                && finding.operations.contains(&waiver.place)
                && finding.definition.is_none())
        && (waiver.name.is_none() || waiver.name == finding.name)
}
