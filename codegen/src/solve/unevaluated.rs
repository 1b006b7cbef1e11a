//! `unevaluatedProperties` and `unevaluatedItems`, whose reach depends on which subschemas held.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Kind, Lowering, Reading, Shape, Term, Terms};
use crate::load::{Node, NodeId};

/// Each conditional set doubles the size of the term.
const MAX_CONDITIONAL_SETS: usize = 10;

/// Some properties or items that a subschema evaluates.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Everything,
    Name(String),
    Index(usize),
    /// The properties whose name is in the term, or the items that are.
    Matching(Term),
}

/// For each reach, the values of which it is evaluated.
type Evaluated = BTreeMap<Reach, Term>;

impl<'a> Lowering<'a> {
    /// The values whose properties or items are in `allowed` wherever the rest of `node` leaves them unevaluated.
    pub(super) fn unevaluated(&mut self, node: &Node<'a>, kind: Kind, allowed: Term) -> Term {
        let Some(mut evaluated) = self.evaluated(node, kind, &mut FxHashMap::default()) else {
            return self.terms().opaque();
        };
        let everything = evaluated.remove(&Reach::Everything).unwrap_or(Term::NOTHING);
        let (mut sets, mut names, mut from) = (Vec::new(), BTreeSet::new(), 0);
        for (reach, &guard) in &evaluated {
            match reach {
                Reach::Matching(set) => sets.push((*set, guard)),
                Reach::Name(name) => names.extend([name.as_str()]),
                Reach::Index(index) => from = index + 1,
                Reach::Everything => {}
            }
        }
        let terms = self.terms();
        if sets.iter().filter(|(_, guard)| *guard != Term::ANYTHING).count() > MAX_CONDITIONAL_SETS
        {
            return terms.opaque();
        }
        let refused = |terms: &mut Terms, scope: Term, reach: Option<&Reach>| {
            let shape = match (kind, reach) {
                (Kind::Object, _) => Shape::SomeProperty { key: scope, value: !allowed },
                (_, Some(Reach::Index(index))) => Shape::Item(*index, terms.all([scope, !allowed])),
                _ => Shape::Count { from, item: terms.all([scope, !allowed]), least: 1 },
            };
            terms.atom(shape)
        };
        let rest = if kind == Kind::Object { !terms.strings(names) } else { Term::ANYTHING };
        let mut parts =
            vec![outside(terms, &sets, rest, &|terms, scope| !refused(terms, scope, None))];
        for (reach, &guard) in evaluated.iter().filter(|(_, guard)| **guard != Term::ANYTHING) {
            let fits = |terms: &mut Terms, scope| !refused(terms, scope, Some(reach));
            let fits = match reach {
                Reach::Name(name) if sets.is_empty() => {
                    !terms.atom(Shape::Property(name.clone(), !allowed))
                }
                Reach::Name(name) => {
                    let scope = terms.strings([name.as_str()]);
                    outside(terms, &sets, scope, &fits)
                }
                Reach::Index(_) => outside(terms, &sets, Term::ANYTHING, &fits),
                Reach::Everything | Reach::Matching(_) => continue,
            };
            parts.push(terms.any([guard, fits]));
        }
        let all_fit = terms.all(parts);
        terms.any([everything, all_fit])
    }

    /// What `node` evaluates, given that it holds, apart from its own `unevaluated*`.
    /// `None` if that hangs on a dynamic reference.
    fn evaluated(
        &mut self,
        node: &Node<'a>,
        kind: Kind,
        known: &mut FxHashMap<NodeId, Evaluated>,
    ) -> Option<Evaluated> {
        if let Some(evaluated) = known.get(&node.id()) {
            return Some(evaluated.clone());
        }
        let own = self.own_reach(node, kind);
        let mut evaluated: Evaluated =
            own.into_iter().map(|reach| (reach, Term::ANYTHING)).collect();
        let closer =
            if kind == Kind::Object { "unevaluatedProperties" } else { "unevaluatedItems" };
        for (condition, inner) in self.applied(node)? {
            let reaches = match inner.keyword(closer) {
                Some(_) => Evaluated::from([(Reach::Everything, Term::ANYTHING)]),
                None => self.evaluated(&inner, kind, known)?,
            };
            for (reach, guard) in reaches {
                let guard = self.terms().all([condition, guard]);
                let so_far = evaluated.entry(reach).or_insert(Term::NOTHING);
                *so_far = self.terms().any([*so_far, guard]);
            }
        }
        known.insert(node.id(), evaluated.clone());
        Some(evaluated)
    }

    fn own_reach(&mut self, node: &Node<'a>, kind: Kind) -> Vec<Reach> {
        let mut reaches = Vec::new();
        if kind == Kind::Object {
            reaches.extend(node.keyword("additionalProperties").map(|_| Reach::Everything));
            reaches.extend(
                node.members("properties").iter().map(|(name, _)| Reach::Name((*name).into())),
            );
            for (source, _) in node.members("patternProperties") {
                reaches.push(Reach::Matching(self.terms().matches(source)));
            }
        } else {
            reaches.extend(node.further_items().map(|_| Reach::Everything));
            reaches.extend((0..node.tuple_items().len()).map(Reach::Index));
            let contains = node.keyword("contains").filter(|_| node.contains_evaluates());
            reaches.extend(contains.map(|item| Reach::Matching(self.term(&item, Reading::Exact))));
        }
        reaches
    }

    /// The subschemas that apply to the value itself, each with the values for which it counts.
    fn applied(&mut self, node: &Node<'a>) -> Option<Vec<(Term, Node<'a>)>> {
        let mut applied = Vec::new();
        for (keyword, value) in node.keywords() {
            match keyword {
                "$ref" => applied.push((Term::ANYTHING, node.target()?)),
                "$dynamicRef" | "$recursiveRef" => {
                    applied.push((Term::ANYTHING, node.dynamic_target()?))
                }
                "allOf" => {
                    applied.extend(value.items().into_iter().map(|part| (Term::ANYTHING, part)))
                }
                "anyOf" | "oneOf" => {
                    let branches = value.items().into_iter();
                    applied.extend(
                        branches.map(|branch| (self.term(&branch, Reading::Exact), branch)),
                    );
                }
                "if" => {
                    let condition = self.term(&value, Reading::Exact);
                    applied.push((condition, value));
                    applied.extend(node.keyword("then").map(|then| (condition, then)));
                    applied.extend(node.keyword("else").map(|otherwise| (!condition, otherwise)));
                }
                "dependentSchemas" => {
                    let members = value.entries().into_iter();
                    applied.extend(members.map(|(name, schema)| (self.terms().has(name), schema)));
                }
                _ => {}
            }
        }
        Some(applied)
    }
}

/// Demands `fits` of the part of `scope` that lies in none of the sets whose guard holds.
fn outside(
    terms: &mut Terms,
    sets: &[(Term, Term)],
    scope: Term,
    fits: &dyn Fn(&mut Terms, Term) -> Term,
) -> Term {
    let Some((&(set, guard), rest)) = sets.split_first() else { return fits(terms, scope) };
    let (within, beyond) = (terms.all([scope, set]), terms.all([scope, !set]));
    let beyond = outside(terms, rest, beyond, fits);
    if guard == Term::ANYTHING {
        return beyond;
    }
    let within = outside(terms, rest, within, fits);
    let within = terms.any([guard, within]);
    terms.all([within, beyond])
}
