//! Finds a JSON value in a set that schemas describe, or proves that the set is empty.
//!
//! [`lower`] turns schemas into [`Term`]s. For each kind of value, [`search`] picks truth values for a
//! term's atoms, and the theory of that kind ([`number`], [`string`], [`array`], [`object`]) builds
//! a value that agrees with them, calling the solver again for items and properties.

mod array;
mod clauses;
mod distinct;
mod focus;
mod holds;
mod limits;
mod lower;
mod number;
mod object;
mod pattern;
mod search;
mod shallow;
mod string;
mod term;
mod unevaluated;

use std::fmt;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde_json::Value;

pub(crate) use lower::{Adjustments, Clause, Lowering, Reading, SetAside};
pub(crate) use number::exact;
use shallow::{Pass, SUSPICIOUS_DEPTH, SUSPICIOUS_OPEN};
pub(crate) use term::{Kind, Shape, Term, Terms};

/// The most memory that terms and remembered answers may hold.
const MAX_MEMORY: usize = 160 << 20;
/// The most memory that one value may need.
const MAX_VALUE_WEIGHT: usize = 24 << 20;
const MAX_VALUE_DEPTH: usize = 120;
/// How many questions may wait on one another.
const MAX_OPEN_QUESTIONS: usize = 4_000;

/// `Ok(None)` is a proof that there is no such value.
pub(crate) type Answer<T = Rc<Value>> = Result<Option<T>, Undecided>;

/// Why a question has no answer.
#[derive(Clone, Debug)]
pub(crate) struct Undecided {
    pub cause: Cause,
    /// The names of the properties that lead to the hard part, innermost first.
    pub path: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Budget,
    TooLarge,
    Pattern(Rc<str>),
    Precision,
    Opaque,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Budget => "the search ran out of steps",
            Self::TooLarge => "the values in question are too large to build",
            Self::Pattern(source) => {
                return write!(f, "the pattern `{source}` has no small automaton");
            }
            Self::Precision => "the numbers in question do not fit 64 bits",
            Self::Opaque => {
                "it hangs on a dynamic reference, or on `unevaluated*` under many conditions"
            }
        })
    }
}

impl From<Cause> for Undecided {
    fn from(cause: Cause) -> Self {
        Self { cause, path: Vec::new() }
    }
}

enum Progress {
    /// Being solved, and taken to be empty meanwhile.
    Open {
        assumed: bool,
    },
    Done(Answer),
}

pub(crate) struct Solver {
    pub terms: Terms,
    answers: FxHashMap<Term, Progress>,
    /// Terms for which no value was found while some other term was still open.
    provisional: Vec<Term>,
    open: usize,
    pass: Pass,
    /// Whether the next goals are likely to have values, so that a search should not wander far.
    pub expects_values: bool,
    /// The greatest depth within which no value of a term was found.
    lacking_room: FxHashMap<Term, usize>,
    focused: FxHashMap<(Term, Kind), Term>,
    patterns: pattern::Patterns,
    steps_left: usize,
    values_weight: usize,
}

impl Solver {
    pub fn new() -> Self {
        Self {
            terms: Terms::new(),
            answers: FxHashMap::default(),
            provisional: Vec::new(),
            open: 0,
            pass: Pass::Probing,
            expects_values: false,
            lacking_room: FxHashMap::default(),
            focused: FxHashMap::default(),
            patterns: pattern::Patterns::default(),
            steps_left: 0,
            values_weight: 0,
        }
    }

    /// Finds a small value in `goal`, and takes the steps that this cost out of `steps`.
    ///
    /// The budget counts steps and not time, so that every machine gives the same answer.
    pub fn find(&mut self, goal: Term, steps: &mut usize) -> Answer {
        if self.values_weight > MAX_MEMORY / 4 {
            self.answers.clear();
            self.values_weight = 0;
        }
        self.steps_left = *steps;
        let answer = self.solve_shallow_first(goal);
        *steps = self.steps_left;
        self.provisional.clear();
        if let Some(source) = self.patterns.failed.take() {
            self.answers.clear();
            return Err(Cause::Pattern(source).into());
        }
        answer
    }

    /// A recursive term is taken to be empty while it is being solved. That is sound because values
    /// are finite: the smallest value of a term holds no smaller value of the same term.
    fn solve(&mut self, goal: Term) -> Answer {
        if let Pass::Within(room) = self.pass {
            return self.solve_within(goal, room);
        }
        match self.answers.get_mut(&goal) {
            Some(Progress::Done(answer)) => return answer.clone(),
            Some(Progress::Open { assumed }) => {
                *assumed = true;
                return Ok(None);
            }
            None if goal == Term::NOTHING => return Ok(None),
            None if self.open >= SUSPICIOUS_OPEN
                && self.expects_values
                && self.pass == Pass::Probing =>
            {
                return Err(self.stop_probing());
            }
            None if self.open >= MAX_OPEN_QUESTIONS => return Err(Cause::TooLarge.into()),
            None => {}
        }
        let mark = self.provisional.len();
        self.answers.insert(goal, Progress::Open { assumed: false });
        self.open += 1;
        let answer = first_found(Kind::ALL, |kind| self.search(goal, kind))
            .and_then(|found| found.map(|value| self.keep(value)).transpose());
        self.open -= 1;

        let assumed = matches!(self.answers.remove(&goal), Some(Progress::Open { assumed: true }));
        if assumed && !matches!(answer, Ok(None)) {
            for term in self.provisional.drain(mark..) {
                self.answers.remove(&term);
            }
        }
        match &answer {
            Err(Undecided { cause: Cause::Budget, .. }) => return answer,
            Ok(Some(_)) => {}
            Ok(None) | Err(_) => self.provisional.push(goal),
        }
        self.answers.insert(goal, Progress::Done(answer.clone()));
        answer
    }

    fn keep(&mut self, value: Value) -> Result<Rc<Value>, Undecided> {
        let depth = depth(&value);
        if depth > SUSPICIOUS_DEPTH && self.pass == Pass::Probing {
            return Err(self.stop_probing());
        }
        if depth > MAX_VALUE_DEPTH {
            return Err(Cause::TooLarge.into());
        }
        self.values_weight += weight(&value);
        Ok(Rc::new(value))
    }

    /// Copies values to build an array or object from, if the result is not too large.
    fn copy(&mut self, parts: &[Rc<Value>]) -> Result<Vec<Value>, Undecided> {
        let mut total = 0;
        for part in parts {
            total += weight(part);
            if total > MAX_VALUE_WEIGHT {
                self.spend(total / 32)?;
                return Err(Cause::TooLarge.into());
            }
        }
        self.spend(total / 32)?;
        Ok(parts.iter().map(|part| Value::clone(part)).collect())
    }

    fn spend(&mut self, steps: usize) -> Result<(), Undecided> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        let memory = self.terms.weight + self.values_weight + 100 * self.answers.len();
        if self.steps_left == 0 || memory > MAX_MEMORY { Err(Cause::Budget.into()) } else { Ok(()) }
    }
}

/// Remembers that a failed search skipped something, and so proves nothing.
#[derive(Default)]
struct UndecidedParts(Option<Undecided>);

impl UndecidedParts {
    /// Lets the search go on past an undecided part, unless the budget is spent.
    fn defer<T>(&mut self, answer: Answer<T>) -> Answer<T> {
        match answer {
            Err(reason) if reason.cause != Cause::Budget => {
                self.0.get_or_insert(reason);
                Ok(None)
            }
            answer => answer,
        }
    }

    fn nothing_found<T>(self) -> Answer<T> {
        self.0.map_or(Ok(None), Err)
    }
}

/// The first option that yields a value. There is provably none only if that is so for each option.
fn first_found<O, T>(
    options: impl IntoIterator<Item = O>,
    mut attempt: impl FnMut(O) -> Answer<T>,
) -> Answer<T> {
    let mut undecided_parts = UndecidedParts::default();
    for option in options {
        if let Some(found) = undecided_parts.defer(attempt(option))? {
            return Ok(Some(found));
        }
    }
    undecided_parts.nothing_found()
}

/// Roughly the bytes that a value takes in memory.
fn weight(value: &Value) -> usize {
    64 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(members) => {
            600 + members.iter().map(|(key, member)| 64 + key.len() + weight(member)).sum::<usize>()
        }
        _ => 0,
    }
}

fn depth(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
