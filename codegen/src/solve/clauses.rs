//! Unit propagation and clause learning, with terms as the literals.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Shape, Term, Terms};

#[derive(Clone, Copy)]
struct Assignment {
    /// How many decisions had been made.
    level: usize,
    /// The clause that forced it.
    reason: Option<usize>,
}

#[derive(Default)]
pub(super) struct Clauses {
    /// The first two literals of each clause are watched.
    clauses: Vec<Vec<Term>>,
    watchers: FxHashMap<Term, Vec<usize>>,
    assigned: FxHashMap<Term, Assignment>,
    /// The true literals, oldest first.
    pub trail: Vec<Term>,
    propagated: usize,
    level: usize,
    /// Work done since the caller last took it.
    pub steps: usize,
}

impl Clauses {
    /// Asserts `goal`, and ties each conjunction inside it to its parts.
    pub fn new(goal: Term, terms: &Terms) -> Self {
        let mut this = Self::default();
        let (mut pending, mut seen) = (vec![goal.positive()], FxHashSet::default());
        while let Some(term) = pending.pop() {
            if let Shape::All(parts) = &*terms.shape(term)
                && !parts.is_empty()
                && seen.insert(term)
            {
                this.add(parts.iter().map(|&part| !part).chain([term]).collect());
                for &part in parts {
                    this.add(vec![!term, part]);
                    pending.push(part.positive());
                }
            }
        }
        this.assign(goal, None);
        this
    }

    pub fn is_true(&self, literal: Term) -> bool {
        self.assigned.contains_key(&literal)
    }

    /// Whether a true literal follows from the goal alone.
    pub fn is_settled(&self, literal: Term) -> bool {
        self.assigned[&literal].level == 0
    }

    pub fn decide(&mut self, literal: Term) {
        self.level += 1;
        self.assign(literal, None);
    }

    fn assign(&mut self, literal: Term, reason: Option<usize>) {
        self.assigned.insert(literal, Assignment { level: self.level, reason });
        self.trail.push(literal);
    }

    fn add(&mut self, clause: Vec<Term>) -> usize {
        self.steps += 2 + clause.len();
        for &literal in clause.iter().take(2) {
            self.watchers.entry(literal).or_default().push(self.clauses.len());
        }
        self.clauses.push(clause);
        self.clauses.len() - 1
    }

    /// Assigns what follows. Returns true literals that cannot all hold, if it meets any.
    pub fn propagate(&mut self) -> Option<Vec<Term>> {
        while let Some(&literal) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let mut watching = self.watchers.remove(&!literal).unwrap_or_default();
            let mut conflict = None;
            watching
                .retain(|&index| conflict.is_some() || self.visit(index, !literal, &mut conflict));
            self.watchers.insert(!literal, watching);
            if conflict.is_some() {
                return conflict;
            }
        }
        None
    }

    /// Looks at a clause whose watched literal became false. Returns whether it still watches it.
    fn visit(&mut self, index: usize, falsified: Term, conflict: &mut Option<Vec<Term>>) -> bool {
        let (clause, assigned) = (&mut self.clauses[index], &self.assigned);
        if clause[0] == falsified {
            clause.swap(0, 1);
        }
        let other = clause[0];
        self.steps += 1;
        if assigned.contains_key(&other) {
            return true;
        }
        let free = (2..clause.len()).find(|&at| !assigned.contains_key(&!clause[at]));
        self.steps += free.unwrap_or(clause.len()) / 4;
        if let Some(free) = free {
            clause.swap(1, free);
            self.watchers.entry(clause[1]).or_default().push(index);
            return false;
        }
        if assigned.contains_key(&!other) {
            *conflict = Some(clause.iter().map(|&literal| !literal).collect());
        } else {
            self.assign(other, Some(index));
        }
        true
    }

    /// Learns from true literals that cannot all hold, and goes back far enough to act on it.
    /// Returns false if the conflict rests on no decision, which means that the goal is empty.
    pub fn learn(&mut self, conflict: &[Term]) -> bool {
        let level_of = |literal: &Term| self.assigned[literal].level;
        let top = conflict.iter().map(level_of).max().unwrap_or(0);
        if top == 0 {
            return false;
        }
        // Replace literals by their reasons, newest first, until one of the top level is left.
        let mut causes: FxHashSet<Term> = conflict.iter().copied().collect();
        let mut at_top = causes.iter().filter(|literal| level_of(literal) == top).count();
        for literal in self.trail.iter().rev() {
            if at_top == 1 {
                break;
            }
            if let Some(reason) = self.assigned[literal].reason
                && causes.remove(literal)
            {
                at_top -= 1;
                for cause in self.clauses[reason].iter().filter(|&other| other != literal) {
                    at_top += usize::from(causes.insert(!*cause) && level_of(&!*cause) == top);
                }
            }
        }
        let kept = self.trail.iter().rev().filter(|literal| causes.contains(literal));
        let learnt: Vec<Term> = kept.filter(|literal| level_of(literal) > 0).map(|&l| !l).collect();
        self.level = learnt.get(1).map_or(0, |&literal| level_of(&!literal));
        self.steps += self.trail.len();

        while let Some(last) = self.trail.pop_if(|last| self.assigned[last].level > self.level) {
            self.assigned.remove(&last);
        }
        self.propagated = self.trail.len();
        let forced = learnt[0];
        let reason = (learnt.len() > 1).then(|| self.add(learnt));
        self.assign(forced, reason);
        true
    }
}
