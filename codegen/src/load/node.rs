//! A JSON value that knows where it is written.

use std::fmt;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{File, Schemas};
use crate::error::{Error, Place};

/// The identity of a value within one [`Schemas`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub file: usize,
    pub pointer: String,
}

impl Location {
    pub fn child(&self, token: &str) -> Self {
        let mut pointer = String::with_capacity(self.pointer.len() + 1 + token.len());
        pointer.push_str(&self.pointer);
        push_token(&mut pointer, token);
        Self { file: self.file, pointer }
    }

    pub fn parent(&self) -> Option<Self> {
        Some(Self { file: self.file, pointer: self.pointer.rsplit_once('/')?.0.to_owned() })
    }

    /// The key or the index that the value has in its parent.
    pub fn key(&self) -> String {
        self.pointer.rsplit('/').next().unwrap_or_default().replace("~1", "/").replace("~0", "~")
    }
}

/// The identity of a value among all loaded [`Schemas`], which is cheaper to copy than a [`Location`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(usize);

#[derive(Clone)]
pub(crate) struct Node<'a> {
    schemas: &'a Schemas,
    pub location: Location,
    pub value: &'a Value,
}

const HOLDS_SCHEMAS: [&str; 16] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const HOLDS_NAMED_SCHEMAS: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

impl<'a> Node<'a> {
    pub(super) fn root(schemas: &'a Schemas, file: usize) -> Self {
        Self {
            schemas,
            location: Location { file, pointer: String::new() },
            value: &schemas.files[file].root,
        }
    }

    pub(super) fn at(schemas: &'a Schemas, location: Location) -> Option<Self> {
        let value = value_at(&schemas.files.get(location.file)?.root, &location.pointer)?;
        Some(Self { schemas, location, value })
    }

    /// The nodes at several places. One that is inside the last, or beside it, is not looked up from the root.
    pub(super) fn at_each(
        schemas: &'a Schemas,
        locations: &'a [Location],
    ) -> impl Iterator<Item = Self> {
        let mut around: Vec<(&Location, &Value)> = Vec::new();
        locations.iter().filter_map(move |location| {
            let rest = |(outer, value): &(&Location, &'a Value)| {
                let rest = location.pointer.strip_prefix(&outer.pointer)?;
                (outer.file == location.file && rest.starts_with('/')).then_some((*value, rest))
            };
            while around.last().is_some_and(|outer| rest(outer).is_none()) {
                around.pop();
            }
            let root = (&schemas.files[location.file].root, &*location.pointer);
            let (outer, rest) = around.last().and_then(rest).unwrap_or(root);
            let value = value_at(outer, rest)?;
            around.push((location, value));
            Some(Self { schemas, location: location.clone(), value })
        })
    }

    fn child(&self, token: &str, value: &'a Value) -> Self {
        Self { schemas: self.schemas, location: self.location.child(token), value }
    }

    pub fn id(&self) -> NodeId {
        NodeId(std::ptr::from_ref(self.value).addr())
    }

    pub fn schemas(&self) -> &'a Schemas {
        self.schemas
    }

    pub fn file(&self) -> &'a File {
        &self.schemas.files[self.location.file]
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).map(|value| self.child(key, value))
    }

    /// The value of `key`, if it is a string.
    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.value.get(key)?.as_str()
    }

    /// The members of an object, in the order they are written.
    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        self.entries_where(|_| true)
    }

    pub(super) fn entries_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(&'a str, Self)> {
        let members =
            self.value.as_object().into_iter().flatten().filter(|(key, _)| is_wanted(key));
        let mut entries: Vec<_> =
            members.map(|(key, value)| (key.as_str(), self.child(key, value))).collect();
        if entries.len() > 1 {
            entries.sort_by_cached_key(|(_, node)| node.rank());
        }
        entries
    }

    fn rank(&self) -> usize {
        let known = self.schemas.ranks.get(&self.id()).copied();
        known.unwrap_or_else(|| self.file().positions.get(&self.location.pointer).rank)
    }

    /// The elements of an array.
    pub fn items(&self) -> Vec<Self> {
        let elements = self.value.as_array().into_iter().flatten().enumerate();
        elements.map(|(index, value)| self.child(&index.to_string(), value)).collect()
    }

    /// The schemas directly inside this one.
    pub fn subschemas(&self) -> Vec<Self> {
        let holders = self.entries_where(|key| {
            HOLDS_SCHEMAS.contains(&key) || HOLDS_NAMED_SCHEMAS.contains(&key)
        });
        holders.iter().flat_map(|(keyword, node)| node.schemas_under(keyword)).collect()
    }

    /// The schemas that this value holds, if it is the value of `keyword`.
    pub fn schemas_under(&self, keyword: &str) -> Vec<Self> {
        let mut found = Vec::new();
        if HOLDS_NAMED_SCHEMAS.contains(&keyword) {
            found.extend(self.entries().into_iter().map(|(_, node)| node));
        } else if HOLDS_SCHEMAS.contains(&keyword) {
            found = if self.value.is_array() { self.items() } else { vec![self.clone()] };
        }
        found.retain(|node| node.value.is_object() || node.value.is_boolean());
        found
    }

    /// Where this schema's `$ref` leads, if it has one.
    pub fn target(&self) -> Option<Self> {
        self.value.get("$ref")?;
        self.schemas.node(self.schemas.targets.get(&self.location)?)
    }

    /// Where this schema's `$dynamicRef` or `$recursiveRef` leads, if it can only lead to one place.
    pub fn dynamic_target(&self) -> Option<Self> {
        self.schemas.node(self.schemas.dynamic_targets.get(&self.location)?)
    }

    pub fn place(&self) -> Place {
        self.schemas.place(&self.location)
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::at(self.place(), message)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.place(), f)
    }
}

/// `Value::pointer`, which would allocate twice for each token.
pub(super) fn value_at<'v>(root: &'v Value, pointer: &str) -> Option<&'v Value> {
    pointer.split('/').skip(1).try_fold(root, |value, token| match value {
        Value::Array(items) => items.get(
            token
                .parse::<usize>()
                .ok()
                .filter(|_| token == "0" || !token.starts_with(['0', '+']))?,
        ),
        _ if token.contains('~') => value.get(token.replace("~1", "/").replace("~0", "~")),
        _ => value.get(token),
    })
}

pub(super) fn ranks(schemas: &Schemas) -> FxHashMap<NodeId, usize> {
    let (mut ranks, mut pending) = (FxHashMap::default(), Vec::from_iter(schemas.roots()));
    while let Some(node) = pending.pop() {
        for (key, value) in node.value.as_object().into_iter().flatten() {
            let member = node.child(key, value);
            ranks.insert(member.id(), member.rank());
            pending.push(member);
        }
        pending.extend(node.items());
    }
    ranks
}

pub(super) fn push_token(pointer: &mut String, token: &str) {
    pointer.push('/');
    if token.bytes().any(|byte| byte == b'~' || byte == b'/') {
        pointer.push_str(&token.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(token);
    }
}
