//! Proves inclusion part by part, which takes one pass however the definitions refer to each other.
//!
//! Two schemas that are written alike are included in each other if their parts are. Values are finite, so that
//! holds for every pair from which no doubtful pair can be reached. This never shows a break.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Direction;
use super::diff::{Unchanged, compare_keywords, only_adds_properties};
use super::overlap::is_tagged;
use super::subject::Subjects;
use crate::load::{Node, NodeId};
use crate::solve::{Adjustments, Lowering, Reading};

/// With these, widening a part may narrow the whole.
const NOT_MONOTONE: [&str; 7] = [
    "$dynamicRef",
    "$recursiveRef",
    "contains",
    "if",
    "not",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// The solver's steps for one pair that is not written alike, and for all of them.
const STEPS_EACH: usize = 5_000;
const STEPS: usize = 2_000_000;
const MAX_PAIRS: usize = 500_000;

/// The pairs of an old and a new schema of which the reader accepts all that the writer may write.
pub(super) fn included<'a>(
    subjects: &Subjects<'a>,
    unchanged: &Unchanged<'a>,
    way: Direction,
    adjustments: &Adjustments<'a>,
    lowering: &mut Lowering<'a>,
) -> FxHashSet<(NodeId, NodeId)> {
    let narrowed: FxHashSet<_> = adjustments.narrowed.iter().copied().collect();
    let asked = subjects.pairs.iter().filter(|subject| subject.direction.includes(way));
    let mut pending: Vec<_> =
        asked.map(|subject| (subject.old.clone(), subject.new.clone(), None)).collect();
    let mut users: FxHashMap<(NodeId, NodeId), Vec<(NodeId, NodeId)>> = FxHashMap::default();
    let (mut doubtful, mut steps) = (Vec::new(), STEPS);
    while let Some((old, new, user)) = pending.pop() {
        let pair = (old.id(), new.id());
        let is_new = !users.contains_key(&pair);
        users.entry(pair).or_default().extend(user);
        if users.len() > MAX_PAIRS {
            return FxHashSet::default();
        }
        if !is_new || unchanged.holds(&old, &new) {
            continue;
        }
        let (writer, reader) = way.roles(&old, &new);
        let (is_alike, inner) = compare_keywords(&old, &new);
        let is_harmless = |name: &str| {
            let limits_others = ["additionalProperties", "patternProperties"]
                .iter()
                .any(|key| old.keyword(key).is_some());
            way == Direction::Forward && !limits_others
                || narrowed.contains(&(writer.id(), !lowering.terms().has(name)))
        };
        if is_monotone(reader) && (is_alike || only_adds_properties(&old, &new, is_harmless)) {
            let inner = inner.into_iter().chain(old.target().zip(new.target()));
            pending.extend(inner.map(|(old, new)| (old, new, Some(pair))));
            continue;
        }
        let parts =
            [lowering.term(writer, Reading::Adjusted), !lowering.term(reader, Reading::Adjusted)];
        let (goal, mut left) = (lowering.terms().all(parts), steps.min(STEPS_EACH));
        steps -= left;
        if !matches!(lowering.solver.find(goal, &mut left), Ok(None)) {
            doubtful.push(pair);
        }
        steps += left;
    }
    while let Some(pair) = doubtful.pop() {
        doubtful.extend(users.remove(&pair).unwrap_or_default());
    }
    users.into_keys().collect()
}

fn is_monotone(reader: &Node<'_>) -> bool {
    NOT_MONOTONE.iter().all(|keyword| reader.keyword(keyword).is_none())
        && reader.keyword("oneOf").is_none_or(|union| is_tagged(&union))
}
