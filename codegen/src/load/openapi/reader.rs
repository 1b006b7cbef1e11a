//! Reads the objects, maps and lists of an OpenAPI document through their `$ref`s.

use std::collections::HashSet;

use super::{Operation, UNKNOWN_KEYS, Uncompared};
use crate::error::{Error, Result};
use crate::load::refs::Linker;
use crate::load::{Location, Node};

/// The keys that only document an object, or hold what a `$ref` may lead to.
const ANYWHERE: &str = "$comment $defs $ref components definitions deprecated description example examples \
    externalDocs summary tags title";
const MAX_REFERENCES: usize = 64;
/// References multiply, so a small document can describe a great many.
const MAX_PARTS: usize = 1_000_000;

pub(super) struct Reader<'r, 'f> {
    pub linker: &'r mut Linker<'f>,
    pub root: Location,
    pub operations: Vec<Operation>,
    /// What is not compared, of the document or of the operation that is being read.
    pub uncompared: Vec<Uncompared>,
    pub referred_to: HashSet<Location>,
    parts: usize,
}

impl<'r, 'f> Reader<'r, 'f> {
    pub fn new(linker: &'r mut Linker<'f>, root: Location) -> Self {
        let (operations, uncompared, referred_to) = Default::default();
        Self { linker, root, operations, uncompared, referred_to, parts: 0 }
    }

    pub fn node(&self, at: &Location) -> Option<Node<'_>> {
        self.linker.schemas.node(at).filter(|node| !node.value.is_null())
    }

    pub fn text(&self, at: &Location, key: &str) -> Option<String> {
        self.node(at)?.text(key).map(str::to_owned)
    }

    pub fn flag(&self, at: &Location, key: &str) -> Result<Option<bool>> {
        let at = at.child(key);
        let read = |node: Node<'_>| {
            node.value.as_bool().ok_or_else(|| self.fault(&at, "this must be true or false"))
        };
        self.node(&at).map(read).transpose()
    }

    pub fn fault(&self, at: &Location, cause: &str) -> Error {
        Error::at(self.linker.schemas.place(at), format!("invalid OpenAPI: {cause}"))
    }

    /// The entries of an object that may be left out. Teams also put such a map in a file of its own.
    pub fn members(&mut self, at: &Location) -> Result<Vec<(String, Location)>> {
        if self.node(at).is_none() {
            return Ok(Vec::new());
        }
        let (chain, mut seen) = (self.chain(at)?, HashSet::from(["$ref"]));
        let entries = chain.iter().filter_map(|at| self.node(at)).flat_map(|map| map.entries());
        let entries = entries.filter(|(key, _)| seen.insert(key));
        Ok(entries.map(|(key, node)| (key.to_owned(), node.location)).collect())
    }

    /// The elements of a list that may be left out.
    pub fn elements(&self, at: &Location) -> Result<Vec<Location>> {
        match self.node(at) {
            Some(list) if !list.value.is_array() => Err(self.fault(at, "this must be a list")),
            list => Ok(list.iter().flat_map(Node::items).map(|item| item.location).collect()),
        }
    }

    pub fn members_without_extensions(&mut self, at: &Location) -> Result<Vec<(String, Location)>> {
        Ok(self.members(at)?.into_iter().filter(|(key, _)| !key.starts_with("x-")).collect())
    }

    /// An object, and those that its `$ref` leads through.
    pub fn chain(&mut self, at: &Location) -> Result<Vec<Location>> {
        self.parts += 1;
        if self.parts > MAX_PARTS {
            return Err(self.fault(at, &format!("the operations have more than {MAX_PARTS} parts")));
        }
        let mut chain = vec![at.clone()];
        while let Some(last) = chain.last() {
            if self.node(last).is_some_and(|node| !node.value.is_object()) {
                return Err(self.fault(last, "this must be an object"));
            }
            let Some(text) = self.text(last, "$ref") else { break };
            if chain.len() > MAX_REFERENCES {
                return Err(self.fault(at, "`$ref` loop"));
            }
            let target = self.linker.follow(last, &text)?;
            self.referred_to.insert(target.clone());
            chain.push(target);
        }
        Ok(chain)
    }

    pub fn follow(&mut self, at: &Location) -> Result<Location> {
        Ok(self.chain(at)?.pop().unwrap_or_else(|| at.clone()))
    }

    pub fn skip(&mut self, holder: &Location, keyword: &'static str, of: &str) {
        let at = holder.child(keyword);
        if self.node(&at).is_some() {
            self.uncompared.push(Uncompared { keyword, label: format!("`{keyword}`{of}"), at });
        }
    }

    /// Follows an object's `$ref`s, and notes its keys that are not among the `known`.
    pub fn object(&mut self, at: &Location, known: &str, label: &str) -> Result<Location> {
        let mut chain = self.chain(at)?;
        let object = chain.pop().unwrap_or_else(|| at.clone());
        for reference in &chain {
            self.skip_unknown(reference, "", &format!("the `$ref` of {label}"));
        }
        self.skip_unknown(&object, known, label);
        Ok(object)
    }

    /// A misplaced key, such as a `type` outside `schema`, says something that would otherwise go unseen.
    pub fn skip_unknown(&mut self, holder: &Location, known: &str, of: &str) {
        let is_unknown = |key: &str| {
            !key.starts_with("x-")
                && !known.split(' ').chain(ANYWHERE.split(' ')).any(|it| it == key)
        };
        let keys = self.node(holder).and_then(|node| node.value.as_object()).into_iter().flatten();
        let unknown = keys.filter(|(key, _)| is_unknown(key)).map(|(key, _)| Uncompared {
            keyword: UNKNOWN_KEYS,
            label: format!("`{key}` in {of}"),
            at: holder.child(key),
        });
        let unknown: Vec<_> = unknown.collect();
        self.uncompared.extend(unknown);
    }
}
