//! Looks for a shallow value when the first one found is deep.
//!
//! The search goes depth first, so among definitions that refer to each other it can wander far
//! before it gets to the one that changed.

use std::rc::Rc;

use serde_json::Value;

use super::{Answer, Cause, Kind, Progress, Solver, Term, Undecided, depth, first_found};

/// A value that is nested deeper than this makes it worth looking for a shallower one.
pub(super) const SUSPICIOUS_DEPTH: usize = 5;
/// So does a search with this many questions open, where a value is expected.
pub(super) const SUSPICIOUS_OPEN: usize = 8;
const MAX_ROOM: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    /// Stops at the first suspiciously deep value.
    Probing,
    /// Has just stopped for that reason, with this many steps left.
    Stopped(usize),
    /// Takes a term to be empty if it has no value within this depth, and so proves nothing.
    Within(usize),
    Unbounded,
}

impl Solver {
    /// Whether a few steps turn up a shallow value. `false` proves nothing.
    pub fn has_shallow_value(&mut self, goal: Term, steps: usize) -> bool {
        self.steps_left = steps;
        (1..=SUSPICIOUS_DEPTH).any(|room| {
            self.pass = Pass::Within(room);
            matches!(self.solve(goal), Ok(Some(_)))
        })
    }

    pub(super) fn stop_probing(&mut self) -> Undecided {
        self.pass = Pass::Stopped(std::mem::take(&mut self.steps_left));
        Cause::Budget.into()
    }

    pub(super) fn solve_shallow_first(&mut self, goal: Term) -> Answer {
        self.pass = Pass::Probing;
        let answer = self.solve(goal);
        let Pass::Stopped(steps) = self.pass else { return answer };
        self.steps_left = steps / 2;
        let found: Option<Rc<Value>> = (1..=MAX_ROOM).find_map(|room| {
            self.pass = Pass::Within(room);
            self.solve(goal).ok().flatten()
        });
        self.steps_left += steps / 2;
        self.pass = Pass::Unbounded;
        found.map_or_else(|| self.solve(goal), |value| Ok(Some(value)))
    }

    pub(super) fn solve_within(&mut self, goal: Term, room: usize) -> Answer {
        match self.answers.get(&goal) {
            Some(Progress::Done(Ok(None))) => return Ok(None),
            Some(Progress::Done(Ok(Some(value)))) if depth(value) <= room => {
                return Ok(Some(Rc::clone(value)));
            }
            _ if room <= self.lacking_room.get(&goal).copied().unwrap_or(0) => return Ok(None),
            _ => {}
        }
        self.pass = Pass::Within(room - 1);
        let answer = first_found(Kind::ALL, |kind| self.search(goal, kind));
        self.pass = Pass::Within(room);
        match answer {
            Ok(Some(value)) => {
                let value = self.keep(value)?;
                self.answers.insert(goal, Progress::Done(Ok(Some(Rc::clone(&value)))));
                Ok(Some(value))
            }
            Err(reason @ Undecided { cause: Cause::Budget, .. }) => Err(reason),
            Ok(None) | Err(_) => {
                self.lacking_room.insert(goal, room);
                Ok(None)
            }
        }
    }
}
