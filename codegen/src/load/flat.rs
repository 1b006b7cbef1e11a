//! What a schema says once its `$ref`s and `allOf`s are laid flat.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::Node;

/// Some schemas that all apply to one value.
#[derive(Clone, Default)]
pub(crate) struct FlatSchema<'a> {
    pub parts: Vec<Node<'a>>,
}

impl<'a> FlatSchema<'a> {
    /// The schemas that apply whenever `node` does.
    pub fn of(node: &Node<'a>) -> Self {
        Self::spread(node, |node| node.target().into_iter().chain(node.elements("allOf")).collect())
    }

    /// Those, and the ones that apply in a branch or under a condition.
    pub fn wide(node: &Node<'a>) -> Self {
        Self::spread(node, Node::in_place)
    }

    fn spread(node: &Node<'a>, inner: impl Fn(&Node<'a>) -> Vec<Node<'a>>) -> Self {
        let (mut parts, mut seen) = (vec![node.clone()], FxHashSet::from_iter([node.id()]));
        let mut next = 0;
        while let Some(part) = parts.get(next) {
            let found = inner(part);
            parts.extend(found.into_iter().filter(|node| seen.insert(node.id())));
            next += 1;
        }
        Self { parts }
    }

    pub fn keywords(&self, keyword: &'static str) -> impl Iterator<Item = Node<'a>> {
        self.parts.iter().filter_map(move |part| part.keyword(keyword))
    }

    /// The first declaration of a property.
    pub fn property(&self, name: &str) -> Option<Node<'a>> {
        self.keywords("properties").find_map(|properties| properties.get(name))
    }

    /// Every declaration of each property.
    pub fn properties(&self) -> BTreeMap<&'a str, Vec<Node<'a>>> {
        let mut properties = BTreeMap::<_, Vec<_>>::new();
        for (name, schema) in self.parts.iter().flat_map(|part| part.members("properties")) {
            properties.entry(name).or_default().push(schema);
        }
        properties
    }

    /// The names in `required`, and in the lists of `dependentRequired`.
    pub fn required(&self) -> BTreeSet<&'a str> {
        let dependencies = self.keywords("dependentRequired").chain(self.keywords("dependencies"));
        let lists = dependencies
            .flat_map(|all| all.entries())
            .map(|(_, list)| list)
            .chain(self.keywords("required"));
        lists.filter_map(|list| list.value.as_array()).flatten().filter_map(Value::as_str).collect()
    }

    pub fn branches(&self) -> Vec<Node<'a>> {
        self.keywords("oneOf")
            .chain(self.keywords("anyOf"))
            .flat_map(|union| union.items())
            .collect()
    }

    /// The values that a `const` or `enum` lists.
    pub fn constants(&self) -> Vec<&'a Value> {
        let listed = self.keywords("enum").filter_map(|list| list.value.as_array()).flatten();
        self.keywords("const").map(|constant| constant.value).chain(listed).collect()
    }

    /// The properties that are limited to constants, with those.
    pub fn tags(&self) -> BTreeMap<&'a str, Vec<&'a Value>> {
        let constants = |schemas: Vec<Node<'a>>| {
            schemas.iter().flat_map(|schema| Self::of(schema).constants()).collect()
        };
        let tags = self.properties().into_iter().map(|(name, schemas)| (name, constants(schemas)));
        tags.filter(|(_, values): &(_, Vec<_>)| !values.is_empty()).collect()
    }

    /// The property whose constants tell the most branches apart, with all of its constants.
    pub fn union_tag(&self) -> Option<(&'a str, Vec<&'a Value>)> {
        let mut tags = BTreeMap::<&str, (BTreeSet<String>, Vec<&Value>)>::new();
        for (name, values) in self.branches().iter().flat_map(|branch| Self::of(branch).tags()) {
            let (firsts, all) = tags.entry(name).or_default();
            firsts.insert(values[0].to_string());
            all.extend(values);
        }
        let best = tags
            .into_iter()
            .max_by_key(|(_, (firsts, all))| (firsts.len(), std::cmp::Reverse(all.len())));
        best.map(|(name, (_, values))| (name, values))
    }
}
