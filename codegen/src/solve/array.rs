//! The theory of arrays.
//!
//! Past the last index that any literal names, items are interchangeable. So if some array fits, one
//! fits that is no longer than that prefix plus the items that the literals ask for.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::search::Sizes;
use super::{Answer, Cause, Shape, Solver, Term, Undecided, UndecidedParts, first_found};

const MAX_LENGTH: u64 = 200_000;
/// The length at which an array that is too long to build is probed for a proof that it cannot exist.
const PROBE_LENGTH: usize = 300;
/// How many items may be marked as counted or not, one inside the other.
const MAX_MARKS: usize = 2_000;

/// A bound on how many items from index `from` on are in `item`.
struct Counter {
    from: usize,
    item: Term,
    allowed: Sizes,
}

struct Constraints {
    /// What the item at each index must be. The last entry stands for all later ones too.
    items: Vec<Term>,
    sizes: Sizes,
    counters: Vec<Counter>,
    unique: Option<bool>,
}

/// One value to be chosen.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Slot {
    term: Term,
    /// Its index, capped at the end of the prefix.
    index: usize,
    /// The slot that is to hold an equal value.
    twin: Option<usize>,
    /// The counted terms that it has been decided to be in, or out of.
    marks: Vec<Term>,
}

impl Solver {
    pub(super) fn build_array(&mut self, literals: &[Term]) -> Answer<Value> {
        let demands = self.array_constraints(literals)?;
        let Sizes { min, max } = demands.sizes;
        if min > max || self.lacks_counted_item(&demands)? {
            return Ok(None);
        }
        let counted = demands.counters.iter().map(|counter| counter.allowed.min);
        let enough = counted.fold(min.max(demands.items.len() as u64 + 1), u64::saturating_add);
        let mut undecided_parts = UndecidedParts::default();
        for length in min..=enough.min(max) {
            let too_long = length > MAX_LENGTH;
            let slots = demands.slots(if too_long { PROBE_LENGTH } else { length as usize });
            // If the items cannot be had even with the counters left aside, no longer array can.
            let uncounted = self.fill(&slots, demands.unique == Some(true));
            if matches!(uncounted, Ok(None)) {
                break;
            }
            if too_long {
                return Err(Cause::TooLarge.into());
            }
            let found = match demands.unique {
                Some(false) => self.with_duplicate(&demands, &slots),
                _ => self.meet_counters(&demands, slots, 0),
            };
            if let Some(items) = undecided_parts.defer(found)? {
                return Ok(Some(Value::Array(self.copy(&items)?)));
            }
        }
        undecided_parts.nothing_found()
    }

    fn array_constraints(&mut self, literals: &[Term]) -> Result<Constraints, Undecided> {
        let mut demands = Constraints {
            items: Vec::new(),
            sizes: Sizes::ANY,
            counters: Vec::new(),
            unique: None,
        };
        let (mut ranges, mut prefix) = (Vec::new(), 0);
        for &literal in literals {
            let holds = !literal.is_negated();
            match *self.terms.shape(literal) {
                Shape::MinSize(_, least) => demands.sizes.require(least, holds),
                Shape::Unique => demands.unique = Some(holds),
                Shape::Item(index, item) => {
                    demands.sizes.require(if holds { index as u64 + 1 } else { 0 }, true);
                    ranges.push((index..=index, item.signed(holds)));
                    prefix = prefix.max(index + 1);
                }
                Shape::Count { from, item, least } => {
                    prefix = prefix.max(from);
                    if holds {
                        demands.sizes.require(least.saturating_add(from as u64), true);
                    }
                    if !holds && least == 1 {
                        ranges.push((from..=usize::MAX, !item));
                    } else {
                        let mut allowed = Sizes::ANY;
                        allowed.require(least, holds);
                        demands.counters.push(Counter { from, item, allowed });
                    }
                }
                _ => {}
            }
        }
        for index in 0..=prefix {
            self.spend(1 + ranges.len() / 4)?;
            let parts = ranges.iter().filter(|(range, _)| range.contains(&index));
            demands.items.push(self.terms.all(parts.map(|(_, term)| *term)));
        }
        Ok(demands)
    }

    /// Whether some counter asks for an item that fits at no index.
    fn lacks_counted_item(&mut self, demands: &Constraints) -> Result<bool, Undecided> {
        for counter in demands.counters.iter().filter(|counter| counter.allowed.min > 0) {
            let found = first_found(&demands.items[counter.from..], |&item| {
                let counted = self.terms.all([item, counter.item]);
                self.solve(counted)
            });
            if matches!(found, Ok(None)) {
                return Ok(true);
            }
            UndecidedParts::default().defer(found)?;
        }
        Ok(false)
    }

    fn with_duplicate(&mut self, demands: &Constraints, slots: &[Slot]) -> Answer<Vec<Rc<Value>>> {
        let distinguished = slots.len().min(demands.items.len() + 1);
        let pairs =
            (0..distinguished).flat_map(|second| (0..second).map(move |first| (first, second)));
        first_found(pairs, |(first, second)| {
            let mut slots = slots.to_vec();
            let both = self.terms.all([slots[first].term, slots[second].term]);
            (slots[first].term, slots[second].term) = (both, both);
            (slots[first].twin, slots[second].twin) = (Some(second), Some(first));
            self.meet_counters(demands, slots, 0)
        })
    }

    /// Fills the slots. While a counter is off, it decides for one slot whether that is counted.
    fn meet_counters(
        &mut self,
        demands: &Constraints,
        mut slots: Vec<Slot>,
        depth: usize,
    ) -> Answer<Vec<Rc<Value>>> {
        if depth > MAX_MARKS {
            return Err(Cause::TooLarge.into());
        }
        let mut undecided_parts = UndecidedParts::default();
        loop {
            if demands.counters.iter().any(|counter| counter.cannot_meet_counters(&slots)) {
                return undecided_parts.nothing_found();
            }
            let filled = self.fill(&slots, demands.unique == Some(true));
            let Some(items) = undecided_parts.defer(filled)? else {
                return undecided_parts.nothing_found();
            };
            let Some((counter, wanted)) = self.unmet(demands, &items) else {
                return Ok(Some(items));
            };
            let undecided = |&at: &usize| {
                !slots[at].marks.contains(&wanted) && !slots[at].marks.contains(&!wanted)
            };
            let mut candidates = (counter.from..slots.len()).filter(undecided);
            let Some(at) = candidates.find(|&at| !self.holds(wanted, &items[at])) else {
                return Err(Cause::Opaque.into());
            };

            let mut marked = slots.clone();
            self.mark(&mut marked, at, wanted);
            if let Some(items) =
                undecided_parts.defer(self.meet_counters(demands, marked, depth + 1))?
            {
                return Ok(Some(items));
            }
            // What failed for one slot fails for each slot that is just like it.
            let model = slots[at].clone();
            for at in 0..slots.len() {
                if slots[at] == model {
                    self.mark(&mut slots, at, !wanted);
                }
            }
        }
    }

    /// A counter that the items miss, and what one more item would have to be to help.
    fn unmet<'a>(
        &mut self,
        demands: &'a Constraints,
        items: &[Rc<Value>],
    ) -> Option<(&'a Counter, Term)> {
        demands.counters.iter().find_map(|counter| {
            let counted =
                items.iter().skip(counter.from).filter(|item| self.holds(counter.item, item));
            let count = counted.count() as u64;
            let Sizes { min, max } = counter.allowed;
            (count < min || count > max).then(|| (counter, counter.item.signed(count < min)))
        })
    }

    fn mark(&mut self, slots: &mut [Slot], at: usize, term: Term) {
        for at in slots[at].twin.into_iter().chain([at]) {
            slots[at].term = self.terms.all([slots[at].term, term]);
            slots[at].marks.push(term);
        }
    }

    fn fill(&mut self, slots: &[Slot], unique: bool) -> Answer<Vec<Rc<Value>>> {
        self.spend(4 * slots.len() + 1)?;
        let terms: Vec<Term> = slots.iter().map(|slot| slot.term).collect();
        // One empty slot is a proof, even if another is undecided.
        let (mut undecided_parts, mut seen) = (UndecidedParts::default(), FxHashSet::default());
        for &term in terms.iter().filter(|&&term| seen.insert(term)) {
            match self.solve(term) {
                Ok(None) => return Ok(None),
                answer => drop(undecided_parts.defer(answer)?),
            }
        }
        undecided_parts.nothing_found::<()>()?;
        if unique {
            return self.distinct(&terms);
        }
        // Twins have one term, and so get one value.
        terms.iter().map(|&term| self.solve(term)).collect::<Result<_, _>>()
    }
}

impl Constraints {
    fn slots(&self, length: usize) -> Vec<Slot> {
        let indices = (0..length).map(|index| index.min(self.items.len() - 1));
        indices
            .map(|index| Slot { term: self.items[index], index, twin: None, marks: Vec::new() })
            .collect()
    }
}

impl Counter {
    fn cannot_meet_counters(&self, slots: &[Slot]) -> bool {
        let counted = slots.iter().skip(self.from);
        let marked =
            |term| counted.clone().filter(|slot| slot.marks.contains(&term)).count() as u64;
        marked(self.item) > self.allowed.max
            || counted.len() as u64 - marked(!self.item) < self.allowed.min
    }
}
