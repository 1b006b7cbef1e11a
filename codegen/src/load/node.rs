//! A JSON value that knows where it is written.

use std::fmt;

use serde_json::Value;

use super::{File, Schemas};
use crate::error::{Error, Place};

/// The identity of a value within one [`Schemas`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub file: usize,
    pub pointer: String,
}

/// The identity of a value among all loaded [`Schemas`], which is cheaper to copy than a [`Location`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
        let value = schemas.files.get(location.file)?.root.pointer(&location.pointer)?;
        Some(Self { schemas, location, value })
    }

    fn child(&self, token: &str, value: &'a Value) -> Self {
        let mut location = self.location.clone();
        push_token(&mut location.pointer, token);
        Self { schemas: self.schemas, location, value }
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
        let members = self.value.as_object().into_iter().flatten();
        let mut entries: Vec<_> =
            members.map(|(key, value)| (key.as_str(), self.child(key, value))).collect();
        entries
            .sort_by_cached_key(|(_, node)| self.file().positions.get(&node.location.pointer).rank);
        entries
    }

    /// The elements of an array.
    pub fn items(&self) -> Vec<Self> {
        let elements = self.value.as_array().into_iter().flatten().enumerate();
        elements.map(|(index, value)| self.child(&index.to_string(), value)).collect()
    }

    /// The schemas directly inside this one.
    pub fn subschemas(&self) -> Vec<Self> {
        self.entries().iter().flat_map(|(keyword, node)| node.schemas_under(keyword)).collect()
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
        self.schemas.node(self.schemas.targets.get(&self.location)?)
    }

    /// Where this schema's `$dynamicRef` or `$recursiveRef` leads, if it can only lead to one place.
    pub fn dynamic_target(&self) -> Option<Self> {
        self.schemas.node(self.schemas.dynamic_targets.get(&self.location)?)
    }

    pub fn place(&self) -> Place {
        let (file, pointer) = (self.file(), &self.location.pointer);
        Place {
            file: file.path.clone(),
            line: file.positions.get(pointer).line,
            pointer: pointer.clone(),
        }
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

pub(super) fn push_token(pointer: &mut String, token: &str) {
    pointer.push('/');
    pointer.push_str(&token.replace('~', "~0").replace('/', "~1"));
}
