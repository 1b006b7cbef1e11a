//! Simplifies a term for the values of one kind, leaving only conjunctions and that kind's atoms.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Kind, Shape, Solver, Term, Undecided};

/// A finite set that a value, or one of its properties, is known to be in.
struct Tag {
    property: Option<String>,
    values: Rc<Shape>,
}

impl Solver {
    pub(super) fn focus(&mut self, term: Term, kind: Kind) -> Result<Term, Undecided> {
        let (sign, term) = (!term.is_negated(), term.positive());
        if let Some(focused) = self.focused.get(&(term, kind)) {
            return Ok(focused.signed(sign));
        }
        self.spend(2)?;
        let only = |own: Kind| if own == kind { term } else { Term::NOTHING };
        let focused = match &*self.terms.shape(term) {
            Shape::All(parts) => self.focus_all(parts, kind)?,
            Shape::Several(parts) => self.focus_several(parts, kind)?,
            Shape::Deferred(slot) => self.focus(self.terms.meaning(*slot), kind)?,
            Shape::Opaque(_) => term,
            Shape::Is(own) => Term::ANYTHING.signed(*own == kind),
            Shape::MinSize(own, _) => only(*own),
            Shape::True => only(Kind::Boolean),
            Shape::Numbers(_) | Shape::AtLeast(_) | Shape::Above(_) | Shape::MultipleOf(_) => {
                only(Kind::Number)
            }
            Shape::Strings(_) | Shape::Matches(_) => only(Kind::String),
            Shape::Item(..) | Shape::Count { .. } | Shape::Unique => only(Kind::Array),
            Shape::Property(..) | Shape::SomeProperty { .. } => only(Kind::Object),
        };
        self.focused.insert((term, kind), focused);
        Ok(focused.signed(sign))
    }

    fn focus_all(&mut self, parts: &[Term], kind: Kind) -> Result<Term, Undecided> {
        self.spend(parts.len())?;
        let mut focused = Vec::with_capacity(parts.len());
        // A union of constants becomes one atom, which spares the search a branch for each.
        let (mut strings, mut numbers) = (BTreeSet::new(), BTreeSet::new());
        for &part in parts {
            let part = self.focus(part, kind)?;
            match &*self.terms.shape(part) {
                _ if part == Term::NOTHING => return Ok(part),
                Shape::Strings(set) if part.is_negated() => strings.extend(set.iter().cloned()),
                Shape::Numbers(set) if part.is_negated() => numbers.extend(set.iter().cloned()),
                _ => focused.push(part),
            }
        }
        self.spend(strings.len() + numbers.len())?;
        focused.push(!self.terms.atom(Shape::Strings(strings)));
        focused.push(!self.terms.atom(Shape::Numbers(numbers)));
        Ok(self.terms.all(focused))
    }

    /// Spells out the pairs of branches, but for those whose tags keep them apart.
    fn focus_several(&mut self, parts: &[Term], kind: Kind) -> Result<Term, Undecided> {
        let mut branches = Vec::new();
        for &part in parts {
            let part = self.focus(part, kind)?;
            if part != Term::NOTHING {
                branches.push((part, self.tags(part)));
            }
        }
        let mut overlaps = Vec::new();
        for (index, (branch, tags)) in branches.iter().enumerate() {
            let later = &branches[index + 1..];
            self.spend(1 + later.len() / 4)?;
            let rivals = later.iter().filter(|(_, other)| !apart(tags, other));
            let rival = self.terms.any(rivals.map(|(term, _)| *term));
            overlaps.push(self.terms.all([*branch, rival]));
        }
        Ok(self.terms.any(overlaps))
    }

    fn tags(&mut self, branch: Term) -> Vec<Tag> {
        let parts = self.conjuncts(branch);
        let present: FxHashSet<Term> = parts.iter().copied().collect();
        let mut tags = Vec::new();
        for part in parts {
            let shape = self.terms.shape(part);
            match &*shape {
                Shape::Strings(_) | Shape::Numbers(_) if !part.is_negated() => {
                    tags.push(Tag { property: None, values: shape });
                }
                Shape::Property(name, denied)
                    if part.is_negated() && present.contains(&self.terms.has(name)) =>
                {
                    let values = self.finite_set(!*denied);
                    tags.extend(values.map(|values| Tag { property: Some(name.clone()), values }));
                }
                _ => {}
            }
        }
        tags
    }

    /// A set of strings or numbers that plainly holds all of `term`.
    fn finite_set(&self, term: Term) -> Option<Rc<Shape>> {
        let sets = self.conjuncts(term).into_iter().filter(|part| !part.is_negated());
        let mut shapes = sets.map(|part| self.terms.shape(part));
        shapes.find(|shape| matches!(**shape, Shape::Strings(_) | Shape::Numbers(_)))
    }

    fn conjuncts(&self, term: Term) -> Vec<Term> {
        match &*self.terms.shape(term) {
            Shape::All(parts) if !term.is_negated() => parts.clone(),
            _ => vec![term],
        }
    }
}

impl Tag {
    fn excludes(&self, other: &Self) -> bool {
        self.property == other.property
            && match (&*self.values, &*other.values) {
                (Shape::Strings(ours), Shape::Strings(theirs)) => ours.is_disjoint(theirs),
                (Shape::Numbers(ours), Shape::Numbers(theirs)) => ours.is_disjoint(theirs),
                _ => true,
            }
    }
}

fn apart(ours: &[Tag], theirs: &[Tag]) -> bool {
    ours.iter().any(|tag| theirs.iter().any(|other| tag.excludes(other)))
}
