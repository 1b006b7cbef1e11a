//! What SDK mode takes for granted about programs, as adjustments to the schemas.
//!
//! A program writes no property that its version has never heard of, passes over an optional one
//! that is new to it, and keeps the unknown members of an open enum or union.

use std::collections::BTreeSet;

use regress::Regex;

use super::Direction;
use super::align::{Alignment, Pair};
use super::overlap::set_aside;
use crate::load::{FlatSchema, Node, Schemas};
use crate::solve::{Adjustments, Kind, Lowering, Reading, Shape, Term, Terms};

const LISTING_KEYWORDS: [&str; 6] = ["enum", "const", "oneOf", "anyOf", "$ref", "allOf"];

pub(super) fn adjustments<'a>(
    way: Direction,
    reader: &'a Schemas,
    alignment: &Alignment<'a>,
    lowering: &mut Lowering<'a>,
) -> Adjustments<'a> {
    let set_aside = set_aside(way, alignment, &lowering.equivalents);
    let mut adjustments = Adjustments { set_aside, ..Adjustments::default() };
    for pair in &alignment.pairs {
        let (writer, _) = way.roles(&pair.old, &pair.new);
        // One schema can take the place of several, of which only some know the property.
        let is_unknown_to_all = |name: &&str| {
            way == Direction::Backward
                || FlatSchema::of(writer).property(name).is_none()
                || alignment
                    .counterparts(writer)
                    .iter()
                    .all(|it| FlatSchema::wide(it).property(name).is_none())
        };
        for name in unwritten(pair, way).into_iter().filter(is_unknown_to_all) {
            adjustments.narrowed.push((writer.id(), !lowering.terms().has(name)));
        }
        // A property that is new in one branch holds what it declares, also in values of the other branches.
        if let Some(union) = pair.around_new.as_ref().filter(|_| way == Direction::Forward) {
            for name in pair.added_properties() {
                if let Some([declared]) =
                    FlatSchema::wide(union).properties().get(name).map(Vec::as_slice)
                {
                    let misfit =
                        Shape::Property(name.to_owned(), !lowering.term(declared, Reading::Exact));
                    adjustments.narrowed.push((union.id(), !lowering.terms().atom(misfit)));
                }
            }
        }
    }
    for node in reader.all().filter(|node| node.value.get("x-open") == Some(&true.into())) {
        let unknown = unknown_members(&node, lowering.terms());
        let clauses = lowering.clauses(&node, Reading::Exact).into_iter().map(|(clause, _)| clause);
        let listing = clauses.filter(|clause| LISTING_KEYWORDS.contains(&clause.keyword));
        adjustments.exempted.extend(listing.map(|clause| (node.id(), clause, unknown)));
    }
    adjustments
}

/// The properties that only one side of the pair has heard of.
struct NewProperties<'a> {
    optional: Vec<&'a str>,
    required: Vec<&'a str>,
}

fn surroundings<'a>(node: &Node<'a>, around: Option<&Node<'a>>) -> FlatSchema<'a> {
    let mut flat = FlatSchema::wide(node);
    flat.parts.extend(around.into_iter().flat_map(|around| FlatSchema::of(around).parts));
    flat
}

fn new_properties<'a>(
    node: &Node<'a>,
    own: &FlatSchema<'a>,
    other: &FlatSchema<'a>,
) -> NewProperties<'a> {
    let known: BTreeSet<&str> = other.properties().into_keys().chain(other.required()).collect();
    let required = own.required();
    let names = FlatSchema::of(node).properties().into_keys().filter(|name| !known.contains(name));
    let (required, optional) = names.partition(|name| required.contains(name));
    NewProperties { optional, required }
}

impl<'a> Pair<'a> {
    fn flat_schemas(&self) -> (FlatSchema<'a>, FlatSchema<'a>) {
        (
            surroundings(&self.old, self.around_old.as_ref()),
            surroundings(&self.new, self.around_new.as_ref()),
        )
    }

    /// A quick test that neither side has a property that the other lacks, as is so for most pairs.
    fn declare_the_same(&self) -> bool {
        let names = |node: &Node<'a>| -> BTreeSet<&'a String> {
            let flat = FlatSchema::of(node);
            flat.keywords("properties")
                .filter_map(|it| it.value.as_object())
                .flat_map(|it| it.keys())
                .collect()
        };
        names(&self.old) == names(&self.new)
    }

    /// Those of the added properties that are optional, in an object that is no map.
    pub fn optional_additions(&self) -> Vec<&'a str> {
        let unwritten = unwritten(self, Direction::Backward);
        if unwritten.is_empty() {
            return unwritten;
        }
        let (old, new) = self.flat_schemas();
        new_properties(&self.new, &new, &old)
            .optional
            .into_iter()
            .filter(|name| unwritten.contains(name))
            .collect()
    }

    /// The properties that the new version declares, and the old one does not mention.
    pub fn added_properties(&self) -> Vec<&'a str> {
        if self.declare_the_same() {
            return Vec::new();
        }
        let (old, new) = self.flat_schemas();
        let NewProperties { optional, required } = new_properties(&self.new, &new, &old);
        [optional, required].concat()
    }
}

/// The properties that are left out of the writer's values.
fn unwritten<'a>(pair: &Pair<'a>, way: Direction) -> Vec<&'a str> {
    if pair.declare_the_same() {
        return Vec::new();
    }
    let (old, new) = pair.flat_schemas();
    let closers =
        || old.keywords("additionalProperties").chain(old.keywords("unevaluatedProperties"));
    // The keys of a map are data, so giving one of them a meaning is no mere addition.
    let is_map = closers().any(|rest| !rest.keywords().is_empty());
    let (mut added, removed) =
        (new_properties(&pair.new, &new, &old), new_properties(&pair.old, &old, &new));
    for (pattern, values) in old.parts.iter().flat_map(|part| part.members("patternProperties")) {
        if added.optional.len() + added.required.len() > 0 && !values.keywords().is_empty() {
            let regex = Regex::with_flags(pattern, "u").or_else(|_| Regex::new(pattern));
            let is_new = |name: &&str| regex.as_ref().is_ok_and(|it| it.find(name).is_none());
            added.optional.retain(is_new);
            added.required.retain(is_new);
        }
    }
    let mut names = if way == Direction::Forward { removed.optional } else { Vec::new() };
    if !is_map && way == Direction::Backward {
        names.extend(added.optional.into_iter().chain(added.required));
    } else if !is_map && closers().any(|rest| *rest.value == false) {
        names.extend(added.optional);
    }
    names
}

/// The values that an open enum or union keeps without knowing them.
fn unknown_members(node: &Node<'_>, terms: &mut Terms) -> Term {
    let flat = FlatSchema::of(node);
    let is_text =
        |flat: &FlatSchema<'_>| flat.constants().first().is_some_and(|value| value.is_string());
    let branches = flat.branches();
    if let Some((tag, known)) = flat.union_tag() {
        let unlisted = [terms.is(Kind::String), !terms.among(known)];
        let unlisted = terms.all(unlisted);
        terms.atom(Shape::Property(tag.to_owned(), unlisted))
    } else if is_text(&flat)
        || (!branches.is_empty() && branches.iter().all(|branch| is_text(&FlatSchema::of(branch))))
    {
        terms.is(Kind::String)
    } else {
        Term::ANYTHING.signed(!branches.is_empty() || !flat.constants().is_empty())
    }
}
