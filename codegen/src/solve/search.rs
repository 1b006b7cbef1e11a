//! Chooses which atoms of a term hold.
//!
//! It builds a value for the atoms chosen so far, and decides only a disjunction that this value
//! fails. Most disjunctions are never opened, and the value stays small.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::clauses::Clauses;
use super::holds::Checked;
use super::{Answer, Cause, Kind, Shape, Solver, Term, Undecided, UndecidedParts};

/// The longest conflict that is worth shortening one literal at a time.
const MAX_SHORTENED_CONFLICT: usize = 48;

/// What a theory makes of a set of literals.
pub(super) enum Built {
    Value(Value),
    /// These of the literals cannot all hold.
    Conflict(Vec<Term>),
}

impl Solver {
    pub(super) fn search(&mut self, goal: Term, kind: Kind) -> Answer<Value> {
        let goal = self.focus(goal, kind)?;
        if goal == Term::NOTHING {
            return Ok(None);
        }
        let mut clauses = Clauses::new(goal, &self.terms);
        let mut skipped = UndecidedParts::default();
        loop {
            let conflict = clauses.propagate();
            self.spend(8 + std::mem::take(&mut clauses.steps))?;
            let conflict = match conflict {
                Some(conflict) => conflict,
                None => {
                    let literals = self.atoms(&clauses.trail)?;
                    let (value, reason) = match self.build(kind, &literals) {
                        Ok(Built::Conflict(core)) => {
                            let core = self.shorten(kind, core, &clauses)?;
                            if clauses.learn(&core) {
                                continue;
                            }
                            return skipped.nothing_found();
                        }
                        Ok(Built::Value(value)) if self.holds(goal, &value) => {
                            return Ok(Some(value));
                        }
                        Ok(Built::Value(value)) => (Some(value), Cause::Opaque.into()),
                        Err(reason) if reason.cause == Cause::Budget => return Err(reason),
                        Err(reason) => (None, reason),
                    };
                    if let Some(literal) = self.next_decision(&clauses, value.as_ref())? {
                        clauses.decide(literal);
                        continue;
                    }
                    skipped.defer::<()>(Err(reason))?;
                    literals
                }
            };
            if !clauses.learn(&conflict) {
                return skipped.nothing_found();
            }
        }
    }

    fn atoms(&mut self, trail: &[Term]) -> Result<Vec<Term>, Undecided> {
        self.spend(trail.len())?;
        let atoms = trail.iter().filter(|&&term| !matches!(*self.terms.shape(term), Shape::All(_)));
        Ok(atoms.copied().collect())
    }

    fn build(&mut self, kind: Kind, literals: &[Term]) -> Result<Built, Undecided> {
        self.spend(4 + 2 * literals.len())?;
        let value = match kind {
            Kind::Object => self.build_object(literals)?,
            kind => {
                let value = match kind {
                    Kind::Boolean => Some(literals.contains(&self.terms.atom(Shape::True)).into()),
                    Kind::Number => self.build_number(literals)?,
                    Kind::String => self.build_string(literals)?,
                    Kind::Array => self.build_array(literals)?,
                    Kind::Null | Kind::Object => Some(Value::Null),
                };
                value.map_or_else(|| Built::Conflict(literals.to_vec()), Built::Value)
            }
        };
        let opaque = |&literal: &Term| matches!(*self.terms.shape(literal), Shape::Opaque(_));
        match value {
            Built::Value(_) if literals.iter().any(opaque) => Err(Cause::Opaque.into()),
            built => Ok(built),
        }
    }

    /// Drops the literals that a conflict does not need, so that more is learnt from it.
    fn shorten(
        &mut self,
        kind: Kind,
        mut core: Vec<Term>,
        clauses: &Clauses,
    ) -> Result<Vec<Term>, Undecided> {
        let decided: Vec<Term> = core.iter().copied().filter(|&l| !clauses.is_settled(l)).collect();
        if (2..=MAX_SHORTENED_CONFLICT).contains(&decided.len()) {
            for literal in decided {
                let rest: Vec<Term> =
                    core.iter().copied().filter(|&other| other != literal).collect();
                if rest.len() < core.len()
                    && let Some(Built::Conflict(shorter)) =
                        UndecidedParts::default().defer(self.build(kind, &rest).map(Some))?
                {
                    core = shorter;
                }
            }
        }
        Ok(core)
    }

    /// The first open branch of the narrowest disjunction that must hold and that `value` fails.
    fn next_decision(
        &mut self,
        clauses: &Clauses,
        value: Option<&Value>,
    ) -> Result<Option<Term>, Undecided> {
        let (mut pending, mut seen) = (vec![clauses.trail[0]], FxHashSet::default());
        let mut checked = Checked::default();
        let mut best: Option<(usize, Term)> = None;
        while let Some(term) = pending.pop() {
            let shape = self.terms.shape(term);
            let Shape::All(parts) = &*shape else { continue };
            if !seen.insert(term)
                || value.is_some_and(|value| self.check(term, value, &mut checked))
            {
                continue;
            }
            self.spend(parts.len())?;
            let branches = parts.iter().map(|&part| !part);
            if !term.is_negated() {
                pending.extend(parts);
            } else if let Some(taken) = branches.clone().find(|&branch| clauses.is_true(branch)) {
                pending.push(taken);
            } else {
                let mut open = branches.filter(|&branch| !clauses.is_true(!branch));
                let first = open.next();
                best = best.into_iter().chain(first.map(|first| (open.count(), first))).min();
            }
        }
        Ok(best.map(|(_, branch)| branch))
    }
}

/// The sizes that the `MinSize` literals among some literals allow.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub min: u64,
    pub max: u64,
}

impl Sizes {
    pub const ANY: Self = Self { min: 0, max: u64::MAX };

    /// Adds the literal that the size is (`holds`), or is not, at least `least`.
    pub fn require(&mut self, least: u64, holds: bool) {
        if holds {
            self.min = self.min.max(least);
        } else {
            self.max = self.max.min(least - 1);
        }
    }
}
