//! Pairs each part of the old schema with the part of the new one that plays the same role.
//!
//! This is a matter of judgement, and decides where a finding points and which properties count as
//! new. Whether values are lost is for the solver to say.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::diff::Unchanged;
use super::places::{ancestors, nearest};
use super::subject::Subjects;
use crate::load::{FlatSchema, Node, NodeId};

const MAX_PAIRS: usize = 100_000;
/// Unions with more pairs of branches than this are paired by position.
const MAX_BRANCH_PAIRS: usize = 250_000;

/// Two schemas that play the same role, and differ.
pub(super) struct Pair<'a> {
    pub old: Node<'a>,
    pub new: Node<'a>,
    /// If `new` is a branch, the schema that holds its union.
    pub around_new: Option<Node<'a>>,
    pub around_old: Option<Node<'a>>,
}

#[derive(Default)]
pub(super) struct Alignment<'a> {
    pub pairs: Vec<Pair<'a>>,
    /// Every pair that differs, also those that only refer to the same subject.
    pub differing: Vec<(Node<'a>, Node<'a>)>,
    counterparts: FxHashMap<NodeId, Vec<Node<'a>>>,
    renamed: FxHashMap<NodeId, Node<'a>>,
}

impl<'a> Alignment<'a> {
    pub fn new(subjects: &Subjects<'a>, unchanged: &Unchanged<'a>) -> Self {
        let (mut this, mut seen) = (Self::default(), FxHashSet::default());
        let mut pending: std::collections::VecDeque<_> = subjects
            .pairs
            .iter()
            .map(|subject| Pair::new(subject.old.clone(), subject.new.clone()))
            .collect();
        while let Some(pair) = pending.pop_front().filter(|_| seen.len() < MAX_PAIRS) {
            let Pair { old, new, .. } = &pair;
            if !seen.insert((old.id(), new.id())) {
                continue;
            }
            this.counterparts.entry(old.id()).or_default().push(new.clone());
            this.counterparts.entry(new.id()).or_default().push(old.clone());
            if unchanged.holds(old, new) {
                continue;
            }
            this.differing.push((old.clone(), new.clone()));
            // A subject is gone into once, and not from each reference to it.
            if !subjects.are_refs_to_a_pair(old, new) {
                pending.extend(pair.inner());
                // What a reference leads to may have another name now.
                if let Some((old, new)) = old.target().zip(new.target()) {
                    this.renamed.entry(old.id()).or_insert(new);
                }
            } else if pair.around_new.is_none() {
                continue;
            }
            this.pairs.push(pair);
        }
        this
    }

    pub fn counterparts(&self, node: &Node<'a>) -> &[Node<'a>] {
        self.counterparts.get(&node.id()).map_or(&[], Vec::as_slice)
    }

    /// The value in the other version that is closest to playing the role of `node`.
    pub fn across(&self, node: &Node<'a>) -> Option<Node<'a>> {
        ancestors(node).find_map(|ancestor| {
            let other =
                self.counterparts(&ancestor).first().or(self.renamed.get(&ancestor.id()))?;
            Some(nearest(other, &node.location.pointer[ancestor.location.pointer.len()..]))
        })
    }
}

impl<'a> Pair<'a> {
    fn new(old: Node<'a>, new: Node<'a>) -> Self {
        Self { old, new, around_old: None, around_new: None }
    }

    fn inner(&self) -> Vec<Self> {
        let (old, new) = (FlatSchema::of(&self.old), FlatSchema::of(&self.new));
        let mut inner = Vec::new();
        let mut kept = new.properties();
        for (name, olds) in old.properties() {
            inner.extend(olds.into_iter().zip(kept.remove(name).unwrap_or_default()));
        }
        for keyword in [
            "additionalProperties",
            "unevaluatedProperties",
            "unevaluatedItems",
            "contains",
            "then",
            "else",
        ] {
            inner.extend(old.keywords(keyword).zip(new.keywords(keyword)));
        }
        for keyword in ["patternProperties", "dependentSchemas"] {
            let members = old.keywords(keyword).flat_map(|all| all.entries());
            inner.extend(members.filter_map(|(key, old)| {
                Some((old, new.keywords(keyword).find_map(|all| all.get(key))?))
            }));
        }
        let further = |flat: &FlatSchema<'a>| flat.parts.iter().find_map(Node::further_items);
        let leading = |flat: &FlatSchema<'a>| {
            flat.parts.iter().flat_map(Node::tuple_items).collect::<Vec<_>>()
        };
        inner.extend(further(&old).zip(further(&new)));
        inner.extend(leading(&old).into_iter().zip(leading(&new)));
        let mut pairs: Vec<Self> =
            inner.into_iter().map(|(old, new)| Self::new(old, new)).collect();

        let (olds, news) = (old.branches(), new.branches());
        let around_old =
            if olds.is_empty() { self.around_old.clone() } else { Some(self.old.clone()) };
        let around_new =
            if news.is_empty() { self.around_new.clone() } else { Some(self.new.clone()) };
        let branch = |(old, new)| Self {
            old,
            new,
            around_old: around_old.clone(),
            around_new: around_new.clone(),
        };
        match (&olds[..], &news[..]) {
            ([], []) => {}
            ([], _) => pairs.extend(
                pair_branches(std::slice::from_ref(&self.old), &news, false)
                    .into_iter()
                    .map(branch),
            ),
            (_, []) => pairs.extend(
                pair_branches(&olds, std::slice::from_ref(&self.new), false)
                    .into_iter()
                    .map(branch),
            ),
            _ => pairs.extend(pair_branches(&olds, &news, true).into_iter().map(branch)),
        }
        pairs
    }
}

/// What a branch is recognised by.
struct Features<'a> {
    referred: Option<String>,
    types: BTreeSet<&'a str>,
    constants: Vec<&'a Value>,
    tags: BTreeMap<&'a str, Vec<&'a Value>>,
    names: BTreeSet<&'a str>,
}

impl<'a> Features<'a> {
    fn of(branch: &Node<'a>) -> Self {
        let flat = FlatSchema::of(branch);
        let types = flat.keywords("type").flat_map(|types| [types.items(), vec![types]].concat());
        let types = types.filter_map(|name| name.value.as_str());
        Self {
            referred: branch
                .target()
                .and_then(|target| Some(target.location.pointer.rsplit_once('/')?.1.to_owned())),
            types: types.map(|name| if name == "integer" { "number" } else { name }).collect(),
            constants: flat.constants(),
            tags: flat.tags(),
            names: flat.properties().into_keys().chain(flat.required()).collect(),
        }
    }

    /// How alike two branches are. `None` if no value can be in both.
    fn likeness(&self, other: &Self) -> Option<(bool, usize, usize)> {
        let clash = |ours: &[&Value], theirs: &[&Value]| {
            !ours.is_empty()
                && !theirs.is_empty()
                && !ours.iter().any(|value| theirs.contains(value))
        };
        let shared_tags =
            self.tags.iter().filter_map(|(name, ours)| Some((ours, other.tags.get(name)?)));
        let is_apart = (!self.types.is_empty()
            && !other.types.is_empty()
            && self.types.is_disjoint(&other.types))
            || clash(&self.constants, &other.constants)
            || shared_tags.clone().any(|(ours, theirs)| clash(ours, theirs));
        let same_target = self.referred.is_some() && self.referred == other.referred;
        (same_target || !is_apart).then(|| {
            (same_target, shared_tags.count(), self.names.intersection(&other.names).count())
        })
    }
}

/// Pairs branches, the most alike first. If `exclusive`, each branch is in one pair at most.
fn pair_branches<'a>(
    olds: &[Node<'a>],
    news: &[Node<'a>],
    exclusive: bool,
) -> Vec<(Node<'a>, Node<'a>)> {
    if olds.len() * news.len() > MAX_BRANCH_PAIRS {
        return olds.iter().cloned().zip(news.iter().cloned()).collect();
    }
    let new_features: Vec<_> = news.iter().map(Features::of).collect();
    let mut candidates = Vec::new();
    for (i, old) in olds.iter().map(Features::of).enumerate() {
        for (j, new) in new_features.iter().enumerate() {
            let is_same = olds[i].value == news[j].value;
            candidates.extend(
                old.likeness(new)
                    .map(|likeness| (std::cmp::Reverse((is_same, likeness)), i.abs_diff(j), i, j)),
            );
        }
    }
    candidates.sort();
    let (mut old_taken, mut new_taken) = (vec![false; olds.len()], vec![false; news.len()]);
    let mut pairs = Vec::new();
    for (.., i, j) in candidates {
        if !(exclusive && (old_taken[i] || new_taken[j])) {
            (old_taken[i], new_taken[j]) = (true, true);
            pairs.push((olds[i].clone(), news[j].clone()));
        }
    }
    pairs
}
