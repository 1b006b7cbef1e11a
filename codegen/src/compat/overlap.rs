//! Where new properties may be left aside when the branches of a `oneOf` are tested for overlap.
//!
//! A new optional property changes which values fit its branch, but only values that use its name. No program
//! writes those for another branch, unless that branch knows the name at the same place.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Direction;
use super::align::Alignment;
use crate::load::{FlatSchema, Flow, Node, NodeId};
use crate::solve::SetAside;

/// The keywords that say something about the parts of a value.
const HOLDING: [&str; 8] = [
    "additionalItems",
    "additionalProperties",
    "contains",
    "items",
    "patternProperties",
    "prefixItems",
    "properties",
    "required",
];
/// The places that are looked at below one union, and below all. Past either, a union is read as it is written.
const MAX_PLACES_EACH: usize = 1_000;
const MAX_PLACES: usize = 50_000;

struct Search<'s, 'a> {
    way: Direction,
    alignment: &'s Alignment<'a>,
    unchanged: &'s FxHashMap<NodeId, Node<'a>>,
    /// The schemas of the new optional properties.
    added: FxHashSet<NodeId>,
    /// The places at and below which no new property has a rival.
    clear: FxHashSet<BTreeSet<NodeId>>,
    places: usize,
}

pub(super) fn set_aside<'a>(
    way: Direction,
    alignment: &Alignment<'a>,
    unchanged: &FxHashMap<NodeId, Node<'a>>,
) -> SetAside {
    let (mut added, mut unions) = (FxHashSet::default(), Vec::new());
    for pair in &alignment.pairs {
        let flat = FlatSchema::of(&pair.new);
        let declarations =
            pair.optional_additions().into_iter().filter_map(|name| flat.property(name));
        added.extend(
            declarations.filter(|it| alignment.counterparts(it).is_empty()).map(|it| it.id()),
        );
        unions.extend(flat.keywords("oneOf"));
    }
    let mut search =
        Search { way, alignment, unchanged, added, clear: FxHashSet::default(), places: 0 };
    let mut seen = FxHashSet::default();
    unions.retain(|union| {
        !search.added.is_empty()
            && seen.insert(union.id())
            && !is_tagged(union)
            && !search.finds_rival(union.items())
    });
    let unions = unions.iter().map(Node::id).collect();
    SetAside { properties: search.added, unions, is_new_the_writer: way == Direction::Forward }
}

/// Whether a required string keeps all branches apart, whatever else they say.
pub(super) fn is_tagged(union: &Node<'_>) -> bool {
    let branches: Vec<_> = union.items().iter().map(FlatSchema::of).collect();
    let tells_apart = |name: &str| {
        let requires = |part: &Node<'_>| {
            part.elements("required").iter().any(|it| it.value == name)
                && Flow::WAYS.iter().all(|&way| part.not_required(way).iter().all(|it| it != name))
        };
        let mut seen = FxHashSet::default();
        branches.iter().all(|branch| {
            let values =
                branch.property(name).map(|it| FlatSchema::of(&it).constants()).unwrap_or_default();
            !values.is_empty()
                && values.iter().all(|value| value.as_str().is_some_and(|text| seen.insert(text)))
                && branch.keywords("type").any(|name| name.value == "object")
                && branch.parts.iter().any(requires)
        })
    };
    branches.first().is_some_and(|first| first.required().into_iter().any(tells_apart))
}

impl<'a> Search<'_, 'a> {
    /// Walks the places of a value, each with the schemas that any branch may apply there.
    fn finds_rival(&mut self, branches: Vec<Node<'a>>) -> bool {
        let (mut pending, mut seen) = (vec![branches], FxHashSet::default());
        while let Some(nodes) = pending.pop() {
            if nodes.len() < 2 || nodes.iter().all(|node| self.unchanged.contains_key(&node.id())) {
                continue;
            }
            let mut place = BTreeSet::new();
            let mut parts: Vec<_> =
                nodes.iter().flat_map(|node| FlatSchema::wide(node).parts).collect();
            parts.retain(|part| {
                HOLDING.iter().any(|key| part.value.get(key).is_some()) && place.insert(part.id())
            });
            if self.clear.contains(&place) || !seen.insert(place) {
                continue;
            }
            self.places += 1;
            if self.places > MAX_PLACES || seen.len() > MAX_PLACES_EACH {
                return true;
            }
            let flat = FlatSchema { parts };
            let patterned = flat
                .parts
                .iter()
                .flat_map(|part| part.members("patternProperties"))
                .map(|(_, it)| it);
            let others = flat.keywords("additionalProperties").chain(patterned);
            let others: Vec<_> = others.filter(|it| !it.keywords().is_empty()).collect();
            for (name, declarations) in flat.properties() {
                let is_added = declarations.iter().any(|it| self.added.contains(&it.id()));
                if is_added && (!others.is_empty() || self.is_known(name, &declarations, &flat)) {
                    return true;
                }
                pending.push([declarations, others.clone()].concat());
            }
            let items = flat
                .parts
                .iter()
                .flat_map(|part| part.tuple_items().into_iter().chain(part.further_items()));
            pending.extend([items.chain(flat.keywords("contains")).collect(), others]);
        }
        self.clear.extend(seen);
        false
    }

    /// Whether a program may write a new property's name at a place, meaning something else by it.
    fn is_known(&self, name: &str, declarations: &[Node<'a>], place: &FlatSchema<'a>) -> bool {
        let olds = place.parts.iter().flat_map(|part| self.alignment.counterparts(part));
        let olds = FlatSchema { parts: olds.cloned().collect() };
        // New programs write what any branch declares. Old ones write none of what is new.
        let differs =
            |it: &Node<'a>| self.way == Direction::Forward && it.value != declarations[0].value;
        declarations.iter().any(|it| !self.added.contains(&it.id()) || differs(it))
            || place.required().contains(name)
            || olds.required().contains(name)
            || olds.property(name).is_some()
    }
}
