//! Finds the property that tells the branches of a union apart.

use std::collections::HashMap;

use super::TypeId;
use super::conjunction::{
    Conjunction, SHAPING, Types, declared_keys, property_schemas, required_keys,
};
use super::lower::Lowering;
use crate::load::Node;

impl<'a> Lowering<'a> {
    /// The required property whose fixed strings tell the most branches apart, and each branch's strings.
    pub fn find_tag(&self, branches: &[Conjunction<'a>]) -> (Option<&'a str>, Vec<Vec<String>>) {
        let mut keys = Vec::new();
        let mut tags: HashMap<&str, Vec<Vec<String>>> = HashMap::new();
        for (index, branch) in branches.iter().enumerate().filter(|(_, branch)| is_object(branch)) {
            for key in required_keys(branch) {
                let values =
                    self.conjunction(property_schemas(branch, key)).values().unwrap_or_default();
                let strings: Option<Vec<_>> =
                    values.iter().map(|value| value.as_str().map(str::to_owned)).collect();
                if let Some(strings) = strings.filter(|strings| !strings.is_empty()) {
                    let by_branch = tags.entry(key).or_insert_with(|| {
                        keys.push(key);
                        vec![Vec::new(); branches.len()]
                    });
                    by_branch[index] = strings;
                }
            }
        }
        // A value that two branches share, like `"jsonrpc": "2.0"`, tells nothing.
        let telling = |key: &&str| {
            let mut uses = HashMap::new();
            tags[key].iter().flatten().for_each(|value| *uses.entry(value).or_insert(0) += 1);
            tags[key]
                .iter()
                .filter(|values| !values.is_empty() && values.iter().all(|value| uses[value] == 1))
                .count()
        };
        let best = keys.into_iter().rev().filter(|key| telling(key) > 0).max_by_key(telling);
        (
            best,
            best.and_then(|key| tags.remove(key))
                .unwrap_or_else(|| vec![Vec::new(); branches.len()]),
        )
    }

    /// The struct that a branch refers to, if all that the branch adds to it is the tag.
    pub fn struct_beside_tag(&self, branch: &Conjunction<'a>, tag: &str) -> Option<TypeId> {
        let (id, own) = branch.reference()?;
        let only_tag = |node: &&Node<'a>| {
            node.entries().iter().all(|(keyword, value)| match *keyword {
                "properties" => value.entries().iter().all(|(key, _)| *key == tag),
                "required" => value.items().iter().all(|key| key.value == tag),
                other => !SHAPING.contains(&other),
            })
        };
        let base = self.conjunction(
            branch.parts.iter().find(|part| part.inherited).map(|part| part.node.clone()),
        );
        let is_open_struct = base.types() == Types::OBJECT
            && base.choices.is_empty()
            && base.values().is_none()
            && base.has("properties")
            && base.reference().is_none()
            && ["additionalProperties", "unevaluatedProperties"]
                .iter()
                .all(|keyword| base.keywords(keyword).all(|node| *node.value == true));
        let knows_tag = declared_keys(&base).contains(&tag) || required_keys(&base).contains(&tag);
        (own.iter().all(only_tag) && is_open_struct && !knows_tag).then_some(id)
    }
}

fn is_object(branch: &Conjunction<'_>) -> bool {
    [Types::OBJECT, Types::ALL].contains(&branch.types()) && branch.values().is_none()
}

pub(super) fn may_overlap(branches: &[Conjunction<'_>], tags: &[Vec<String>]) -> bool {
    let loose = branches
        .iter()
        .zip(tags)
        .filter(|(branch, tags)| tags.is_empty() && branch.values().is_none());
    let shares_type = |one: &Conjunction<'_>| {
        let types = one.types().split();
        branches
            .iter()
            .filter(|other| types.iter().any(|&shared| other.types().contains(shared)))
            .count()
            > 1
    };
    loose.into_iter().any(|(branch, _)| shares_type(branch))
}
