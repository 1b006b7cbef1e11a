//! Compares schemas by how they are written. What did not change needs no solver.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::subject::Subjects;
use crate::load::{Node, NodeId};

/// Keys that neither assert nor document.
const STRUCTURAL: [&str; 7] =
    ["$anchor", "$defs", "$id", "$schema", "definitions", "x-entry-points", "x-import-paths"];
/// Past this many pairs, references have paired so much with so much that the shortcut is given up.
const MAX_PAIRS: usize = 500_000;

/// The pairs of schemas that are written alike, as is everything that they refer to.
#[derive(Default)]
pub(super) struct Unchanged<'a> {
    pairs: FxHashSet<(NodeId, NodeId)>,
    /// For the schemas of those pairs, the old one.
    pub equivalents: FxHashMap<NodeId, Node<'a>>,
}

impl<'a> Unchanged<'a> {
    pub fn find(subjects: &Subjects<'a>) -> Self {
        let mut pairs: Vec<(Node<'a>, Node<'a>)> = Vec::new();
        let mut parents: Vec<Vec<usize>> = Vec::new();
        let (mut indices, mut changed) = (FxHashMap::default(), Vec::new());
        let seeds =
            subjects.pairs.iter().map(|subject| (subject.old.clone(), subject.new.clone(), None));
        let mut pending: Vec<(Node<'a>, Node<'a>, Option<usize>)> = seeds.collect();
        while let Some((old, new, parent)) = pending.pop() {
            let index = *indices.entry((old.id(), new.id())).or_insert(pairs.len());
            if index == MAX_PAIRS {
                return Self::default();
            }
            if index == pairs.len() {
                let (is_alike, mut inner) = compare_keywords(&old, &new);
                inner.extend(old.target().zip(new.target()));
                inner.extend(old.dynamic_target().zip(new.dynamic_target()));
                if !is_alike || is_ambiguous(&old) || is_ambiguous(&new) {
                    changed.push(index);
                }
                pending.extend(inner.into_iter().map(|(old, new)| (old, new, Some(index))));
                pairs.push((old, new));
                parents.push(Vec::new());
            }
            parents[index].extend(parent);
        }
        let mut is_changed = vec![false; pairs.len()];
        while let Some(index) = changed.pop() {
            if !std::mem::replace(&mut is_changed[index], true) {
                changed.extend(&parents[index]);
            }
        }

        let mut this = Self::default();
        for ((old, new), _) in
            pairs.into_iter().zip(is_changed).filter(|(_, is_changed)| !is_changed)
        {
            this.pairs.insert((old.id(), new.id()));
            this.equivalents.extend([(old.id(), old.clone()), (new.id(), old)]);
        }
        for subject in &subjects.pairs {
            if !this.holds(&subject.old, &subject.new) {
                this.equivalents.remove(&subject.old.id());
                this.equivalents.remove(&subject.new.id());
            }
        }
        this
    }

    pub fn holds(&self, old: &Node<'_>, new: &Node<'_>) -> bool {
        self.pairs.contains(&(old.id(), new.id()))
    }

    /// As [`Self::holds`], also for two schemas that are not in the same place.
    pub fn holds_anywhere(&self, old: &Node<'a>, new: &Node<'a>) -> bool {
        let (mut pending, mut seen) = (vec![(old.clone(), new.clone())], FxHashSet::default());
        while let Some((old, new)) = pending.pop() {
            if self.holds(&old, &new) || !seen.insert((old.id(), new.id())) {
                continue;
            }
            let (is_alike, inner) = compare_keywords(&old, &new);
            if !is_alike || old.value.get("$dynamicRef").is_some() {
                return false;
            }
            pending.extend(inner.into_iter().chain(old.target().zip(new.target())));
        }
        true
    }
}

fn is_ambiguous(node: &Node<'_>) -> bool {
    node.keyword("$dynamicRef").or(node.keyword("$recursiveRef")).is_some()
        && node.dynamic_target().is_none()
}

/// Whether two schemas assert the same, apart from their subschemas and `$ref`s, and those subschemas in pairs.
pub(super) fn compare_keywords<'a>(
    old: &Node<'a>,
    new: &Node<'a>,
) -> (bool, Vec<(Node<'a>, Node<'a>)>) {
    let (old_plain, old_inner) = outline(old);
    let (new_plain, mut new_inner) = outline(new);
    let is_alike = old.file().draft == new.file().draft
        && (*old.value == false) == (*new.value == false)
        && old_plain == new_plain
        && old_inner.keys().eq(new_inner.keys());
    let pairs =
        old_inner.into_iter().filter_map(|(path, old)| Some((old, new_inner.remove(&path)?)));
    (is_alike, pairs.collect())
}

/// Whether two schemas are alike, but for declarations in the new one's `properties` that are all harmless.
pub(super) fn only_adds_properties(
    old: &Node<'_>,
    new: &Node<'_>,
    is_harmless: impl FnMut(&str) -> bool,
) -> bool {
    let ((old_plain, old_inner), (new_plain, mut new_inner)) = (outline(old), outline(new));
    let known = old.keyword("properties");
    let mut added = new.members("properties");
    added.retain(|(name, _)| known.as_ref().is_none_or(|known| known.get(name).is_none()));
    for (_, schema) in &added {
        new_inner.remove(&schema.location.pointer[new.location.pointer.len()..]);
    }
    !added.is_empty()
        && old.file().draft == new.file().draft
        && old_plain == new_plain
        && old_inner.keys().eq(new_inner.keys())
        && added.into_iter().map(|(name, _)| name).all(is_harmless)
}

type Outline<'a> = (BTreeMap<String, Option<&'a Value>>, BTreeMap<String, Node<'a>>);

/// A schema's asserting values and its subschemas, each by its pointer from the schema.
fn outline<'a>(node: &Node<'a>) -> Outline<'a> {
    let path = |inner: &Node<'a>| inner.location.pointer[node.location.pointer.len()..].to_owned();
    let (mut plain, mut inner) = Outline::default();
    for (keyword, value) in node.keywords() {
        let subschemas = value.schemas_under(keyword);
        let is_plain = subschemas.is_empty() && keyword != "$ref";
        plain.insert(path(&value), is_plain.then_some(value.value));
        if keyword == "dependencies" {
            let lists = value.entries().into_iter().filter(|(_, list)| list.value.is_array());
            plain.extend(lists.map(|(_, list)| (path(&list), Some(list.value))));
        }
        inner.extend(subschemas.into_iter().map(|subschema| (path(&subschema), subschema)));
    }
    (plain, inner)
}

/// How the text of a subject changed, leaving aside the other subjects that it refers to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edit {
    None,
    Annotations,
    Assertions,
}

pub(super) fn edit(subjects: &Subjects<'_>, index: usize) -> Edit {
    let mut edit = Edit::None;
    visit_pairs(subjects, index, |old, new| {
        if edit == Edit::Assertions {
            return;
        }
        if !compare_keywords(old, new).0 || old.text("$ref") != new.text("$ref") {
            edit = Edit::Assertions;
        } else if annotations(old) != annotations(new) {
            edit = Edit::Annotations;
        }
    });
    edit
}

/// Visits the schemas that are at the same place in both versions of a subject, short of other subjects.
pub(super) fn visit_pairs<'a>(
    subjects: &Subjects<'a>,
    index: usize,
    mut visit: impl FnMut(&Node<'a>, &Node<'a>),
) {
    let subject = &subjects.pairs[index];
    let (mut pending, mut seen) =
        (vec![(subject.old.clone(), subject.new.clone())], FxHashSet::default());
    while let Some((old, new)) = pending.pop() {
        if seen.insert((old.id(), new.id())) {
            visit(&old, &new);
            pending.extend(compare_keywords(&old, &new).1);
            let is_own = |(_, target): &(_, Node<'_>)| {
                subjects.owner(target).is_none_or(|owner| owner == index)
            };
            pending.extend(old.target().zip(new.target()).filter(is_own));
        }
    }
}

fn annotations<'a>(node: &Node<'a>) -> BTreeMap<&'a str, &'a Value> {
    let entries = node
        .entries()
        .into_iter()
        .filter(|(key, _)| node.keyword(key).is_none() && !STRUCTURAL.contains(key));
    entries.map(|(key, value)| (key, value.value)).collect()
}
