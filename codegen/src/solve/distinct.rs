//! Different values of one term, for unique items and for the names of properties.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::{Answer, Solver, Term, Undecided};

/// How many variations of the last value are tried before the solver is asked.
const VARIATIONS: usize = 3;

/// The values of a term, listed as far as they have been asked for.
pub(super) struct DistinctValues {
    term: Term,
    /// Each value with the term of that value alone, by which JSON equality is tested.
    values: Vec<(Rc<Value>, Term)>,
    seen: FxHashSet<Term>,
    /// The last value that came from the solver.
    seed: Option<Rc<Value>>,
}

impl DistinctValues {
    pub fn new(term: Term) -> Self {
        Self { term, values: Vec::new(), seen: FxHashSet::default(), seed: None }
    }

    /// A supply of property names, which starts with readable ones if it can.
    pub fn of_names(term: Term) -> Self {
        Self { seed: Some(Rc::new("x".into())), ..Self::new(term) }
    }

    pub fn get(&mut self, index: usize, solver: &mut Solver) -> Answer<(Rc<Value>, Term)> {
        while self.values.len() <= index {
            let Some(value) = self.next(solver)? else { return Ok(None) };
            let identity = solver.terms.among([&*value]);
            self.seen.insert(identity);
            self.values.push((value, identity));
        }
        Ok(Some(self.values[index].clone()))
    }

    fn next(&mut self, solver: &mut Solver) -> Answer {
        solver.spend(16)?;
        let count = self.values.len();
        for value in self.seed.iter().flat_map(|seed| variations(seed, count)) {
            if solver.holds(self.term, &value) && !self.seen.contains(&solver.terms.among([&value]))
            {
                return Ok(Some(Rc::new(value)));
            }
        }
        solver.spend(count)?;
        let used = solver.terms.among(self.values.iter().map(|(value, _)| &**value));
        let unused = solver.terms.all([self.term, !used]);
        self.seed = solver.solve(unused)?;
        Ok(self.seed.clone())
    }
}

/// Cheap guesses at a new value, without which a thousand values would cost a million steps.
fn variations(seed: &Value, count: usize) -> impl Iterator<Item = Value> {
    (count..count + VARIATIONS).filter_map(move |n| match seed {
        Value::String(text) if n == 0 => Some(text.as_str().into()),
        Value::String(text) => Some(format!("{text}{n}").into()),
        Value::Number(number) => Some(number.as_i64()?.checked_add(n as i64)?.into()),
        _ => None,
    })
}

/// Gives each slot a value of its own, by bipartite matching.
#[derive(Default)]
struct Matching {
    /// Each term's values, and how many of the first ones are known to be taken.
    supplies: FxHashMap<Term, (DistinctValues, usize)>,
    owners: FxHashMap<Term, usize>,
    chosen: Vec<Rc<Value>>,
}

impl Solver {
    /// One value of each term, no two of them equal.
    pub(super) fn distinct(&mut self, slots: &[Term]) -> Answer<Vec<Rc<Value>>> {
        let mut matching =
            Matching { chosen: vec![Rc::default(); slots.len()], ..Matching::default() };
        for slot in 0..slots.len() {
            if !matching.serve(slot, slots, &mut FxHashSet::default(), self)? {
                return Ok(None);
            }
        }
        Ok(Some(matching.chosen))
    }
}

impl Matching {
    fn serve(
        &mut self,
        slot: usize,
        slots: &[Term],
        tried: &mut FxHashSet<Term>,
        solver: &mut Solver,
    ) -> Result<bool, Undecided> {
        let term = slots[slot];
        if !tried.insert(term) {
            return Ok(false);
        }
        let (supply, taken) =
            self.supplies.entry(term).or_insert_with(|| (DistinctValues::new(term), 0));
        let mut free = None;
        while free.is_none()
            && let Some(candidate) = supply.get(*taken, solver)?
        {
            *taken += 1;
            free = Some(candidate).filter(|(_, identity)| !self.owners.contains_key(identity));
        }
        if free.is_none() {
            // The term has no value left, so the owner of one must move to another.
            solver.spend(supply.values.len())?;
            for candidate in supply.values.clone() {
                if self.serve(self.owners[&candidate.1], slots, tried, solver)? {
                    free = Some(candidate);
                    break;
                }
            }
        }
        let Some((value, identity)) = free else { return Ok(false) };
        self.owners.insert(identity, slot);
        self.chosen[slot] = value;
        Ok(true)
    }
}
