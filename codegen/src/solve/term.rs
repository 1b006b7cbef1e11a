//! Sets of JSON values, written as Boolean formulas over a few kinds of atom.
//!
//! Equal formulas share one [`Term`], so the parts of two schemas that did not change cancel out
//! before any search starts.

use std::collections::BTreeSet;
use std::ops::Not;
use std::rc::Rc;

use num_rational::BigRational;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::number;

/// A formula of one [`Terms`], or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(usize);

impl Term {
    pub const ANYTHING: Self = Self(0);
    pub const NOTHING: Self = Self(1);

    pub(super) fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub(super) fn positive(self) -> Self {
        Self(self.0 & !1)
    }

    /// The term itself if `keep`, and otherwise its negation.
    pub fn signed(self, keep: bool) -> Self {
        if keep { self } else { !self }
    }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    /// In the order in which a witness is looked for.
    pub const ALL: [Self; 6] =
        [Self::Number, Self::String, Self::Boolean, Self::Null, Self::Object, Self::Array];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }
}

/// What a term says. An atom is false of every value of another kind than its own.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    All(Vec<Term>),
    /// At least two of these hold.
    Several(Vec<Term>),
    /// Stands for a term that is defined later, which is how recursion is written.
    Deferred(usize),
    /// A construct that the solver cannot reason about. The number keeps two of them apart.
    Opaque(usize),
    Is(Kind),
    /// A string, array or object has at least this many characters, items or properties.
    MinSize(Kind, u64),
    True,
    Numbers(BTreeSet<BigRational>),
    AtLeast(BigRational),
    Above(BigRational),
    MultipleOf(BigRational),
    Strings(BTreeSet<String>),
    Matches(Rc<str>),
    /// The item at this index exists, and is in the term.
    Item(usize, Term),
    /// From index `from` on, at least `least` items are in `item`.
    Count {
        from: usize,
        item: Term,
        least: u64,
    },
    Unique,
    /// The property exists, and its value is in the term.
    Property(String, Term),
    /// Some property has its name in `key` and its value in `value`.
    SomeProperty {
        key: Term,
        value: Term,
    },
}

/// The store of all terms.
pub(crate) struct Terms {
    shapes: Vec<Rc<Shape>>,
    known: FxHashMap<Rc<Shape>, Term>,
    deferred: Vec<Term>,
    /// An estimate of the memory held, in bytes.
    pub(super) weight: usize,
}

impl Terms {
    pub(super) fn new() -> Self {
        let mut terms = Self {
            shapes: Vec::new(),
            known: FxHashMap::default(),
            deferred: Vec::new(),
            weight: 0,
        };
        terms.atom(Shape::All(Vec::new()));
        terms
    }

    /// What the term says, leaving its sign aside.
    pub(super) fn shape(&self, term: Term) -> Rc<Shape> {
        Rc::clone(&self.shapes[term.0 / 2])
    }

    pub fn atom(&mut self, shape: Shape) -> Term {
        match shape {
            Shape::Item(_, Term::NOTHING)
            | Shape::Property(_, Term::NOTHING)
            | Shape::Count { item: Term::NOTHING, least: 1.., .. }
            | Shape::SomeProperty { key: Term::NOTHING, .. }
            | Shape::SomeProperty { value: Term::NOTHING, .. } => return Term::NOTHING,
            Shape::Count { least: 0, .. } => return self.is(Kind::Array),
            Shape::MinSize(kind, 0) => return self.is(kind),
            Shape::Strings(ref set) if set.is_empty() => return Term::NOTHING,
            Shape::Numbers(ref set) if set.is_empty() => return Term::NOTHING,
            _ => {}
        }
        if let Some(&term) = self.known.get(&shape) {
            return term;
        }
        self.weight += 200
            + match &shape {
                Shape::All(terms) | Shape::Several(terms) => 8 * terms.len(),
                Shape::Strings(set) => set.iter().map(|text| 64 + text.len()).sum(),
                Shape::Numbers(set) => 160 * set.len(),
                _ => 0,
            };
        let (term, shape) = (Term(self.shapes.len() * 2), Rc::new(shape));
        self.shapes.push(Rc::clone(&shape));
        self.known.insert(shape, term);
        term
    }

    pub fn all(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let (mut parts, mut merged) = (Vec::new(), Vec::new());
        for term in terms {
            match &*self.shapes[term.0 / 2] {
                Shape::All(inner) if !term.is_negated() => {
                    parts.extend(inner);
                    merged.push(term);
                }
                _ => parts.push(term),
            }
        }
        parts.sort_unstable();
        parts.dedup();
        let denied = |term: &Term| parts.binary_search(&!*term).is_ok();
        if parts.first() == Some(&Term::NOTHING) || parts.iter().chain(&merged).any(denied) {
            return Term::NOTHING;
        }
        if let [only] = parts[..] { only } else { self.atom(Shape::All(parts)) }
    }

    pub fn any(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        !self.all(terms.into_iter().map(Term::not))
    }

    pub fn is(&mut self, kind: Kind) -> Term {
        self.atom(Shape::Is(kind))
    }

    pub fn has(&mut self, name: &str) -> Term {
        self.atom(Shape::Property(name.to_owned(), Term::ANYTHING))
    }

    /// Values of another kind, and those of this kind for which `condition` holds.
    pub fn when(&mut self, kind: Kind, condition: Term) -> Term {
        let is = self.is(kind);
        self.any([!is, condition])
    }

    pub fn strings<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Term {
        self.atom(Shape::Strings(texts.into_iter().map(str::to_owned).collect()))
    }

    /// Exactly these values.
    pub fn among<'a>(&mut self, values: impl IntoIterator<Item = &'a Value>) -> Term {
        let (mut strings, mut numbers, mut others) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for value in values {
            match value {
                Value::String(text) => strings.extend([text.clone()]),
                Value::Number(number) => numbers.extend([number::exact(number)]),
                Value::Null => others.push(self.is(Kind::Null)),
                Value::Bool(truth) => {
                    let parts = [self.is(Kind::Boolean), self.atom(Shape::True).signed(*truth)];
                    others.push(self.all(parts));
                }
                Value::Array(items) => {
                    let parts = items.iter().enumerate();
                    let parts = parts.map(|(index, item)| Shape::Item(index, self.among([item])));
                    let parts = parts.collect();
                    others.push(self.made_of(Kind::Array, parts));
                }
                Value::Object(members) => {
                    let parts = members.iter();
                    let parts =
                        parts.map(|(key, item)| Shape::Property(key.clone(), self.among([item])));
                    let parts = parts.collect();
                    others.push(self.made_of(Kind::Object, parts));
                }
            }
        }
        others.extend([self.atom(Shape::Strings(strings)), self.atom(Shape::Numbers(numbers))]);
        self.any(others)
    }

    fn made_of(&mut self, kind: Kind, parts: Vec<Shape>) -> Term {
        let mut terms =
            vec![self.is(kind), !self.atom(Shape::MinSize(kind, parts.len() as u64 + 1))];
        terms.extend(parts.into_iter().map(|part| self.atom(part)));
        self.all(terms)
    }

    pub(super) fn opaque(&mut self) -> Term {
        self.atom(Shape::Opaque(self.shapes.len()))
    }

    /// A term whose meaning [`Self::define`] gives later.
    pub(super) fn defer(&mut self) -> Term {
        self.deferred.push(Term::NOTHING);
        self.atom(Shape::Deferred(self.deferred.len() - 1))
    }

    pub(super) fn define(&mut self, deferred: Term, meaning: Term) {
        if let Shape::Deferred(slot) = *self.shape(deferred) {
            self.deferred[slot] = meaning;
        }
    }

    pub(super) fn meaning(&self, slot: usize) -> Term {
        self.deferred[slot]
    }
}
