//! Lists every subschema, with the names that it goes by and the references that it makes.

use std::collections::{HashMap, HashSet, VecDeque};

use super::uri::resolve;
use super::{Location, Node, check};
use crate::error::Result;

#[derive(Default)]
pub(super) struct Index {
    /// Resources by absolute URI, and anchors by [`anchor_key`].
    pub named: HashMap<String, Location>,
    /// The names that several schemas have which differ.
    pub ambiguous: HashSet<String>,
    pub visited: HashSet<Location>,
    /// What `visited` holds, in the order of the files.
    pub order: Vec<Location>,
    /// How often each dynamic anchor is declared. `$recursiveAnchor` has the empty name.
    pub dynamic_anchors: HashMap<String, usize>,
    pub pending: VecDeque<Reference>,
}

pub(super) struct Reference {
    pub from: Location,
    /// `mapping` if `from` is an entry of a discriminator's.
    pub keyword: &'static str,
    /// The resource that the reference is written in.
    pub resource: Location,
    pub base: String,
    pub text: String,
}

impl Index {
    pub fn add_file(&mut self, root: &Node<'_>) -> Result<()> {
        self.add(root, &root.file().uri, &root.location)?;
        let base = resolve(&root.file().uri, id(root).0).unwrap_or_default();
        let entry_points = root.get("x-entry-points").map(|all| all.entries()).unwrap_or_default();
        for (_, entry_point) in entry_points {
            for schema in ["params", "result"].into_iter().filter_map(|key| entry_point.get(key)) {
                check::against_meta_schema(&schema)?;
                self.add(&schema, &base, &root.location)?;
            }
        }
        Ok(())
    }

    pub fn add(&mut self, node: &Node<'_>, base: &str, resource: &Location) -> Result<()> {
        if !self.visited.insert(node.location.clone()) {
            return Ok(());
        }
        self.order.push(node.location.clone());
        let (address, draft7_anchor) = id(node);
        let base = resolve(base, address)
            .ok_or_else(|| node.error("`$id` is not a valid URI reference"))?;
        let resource = if address.is_empty() { resource } else { &node.location };
        if !address.is_empty() {
            self.name(base.clone(), node);
        }
        let anchors = [Some(draft7_anchor), node.text("$anchor"), node.text("$dynamicAnchor")];
        for anchor in anchors.into_iter().flatten().filter(|anchor| !anchor.is_empty()) {
            self.name(anchor_key(resource, anchor), node);
        }
        let recursive = (node.value.get("$recursiveAnchor") == Some(&true.into())).then_some("");
        if let Some(anchor) = node.text("$dynamicAnchor").or(recursive) {
            *self.dynamic_anchors.entry(anchor.to_owned()).or_default() += 1;
        }
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(reference) = node.keyword(keyword) else { continue };
            let text = reference
                .value
                .as_str()
                .ok_or_else(|| reference.error("`$ref` must be a string"))?;
            self.pending.push_back(Reference {
                from: node.location.clone(),
                keyword,
                resource: resource.clone(),
                base: base.clone(),
                text: text.to_owned(),
            });
        }
        let discriminator = node.get("discriminator").filter(|_| node.file().is_openapi());
        for (_, entry) in discriminator
            .and_then(|it| it.get("mapping"))
            .map(|it| it.entries())
            .unwrap_or_default()
        {
            let text =
                entry.value.as_str().ok_or_else(|| entry.error("`mapping` must name schemas"))?;
            let (base, resource, text) = (base.clone(), resource.clone(), text.to_owned());
            self.pending.push_back(Reference {
                from: entry.location,
                keyword: "mapping",
                resource,
                base,
                text,
            });
        }
        node.subschemas().iter().try_for_each(|child| self.add(child, &base, resource))
    }

    /// Generators such as TypeBox repeat a schema, `$id` and all, wherever it is used. The first copy counts.
    pub fn name(&mut self, key: String, node: &Node<'_>) {
        let first = self.named.entry(key.clone()).or_insert_with(|| node.location.clone());
        let asserted = |node: &Node<'_>| -> HashMap<String, serde_json::Value> {
            node.keywords()
                .into_iter()
                .map(|(key, it)| (key.to_owned(), it.value.clone()))
                .collect()
        };
        let is_plain_copy = |first: Node<'_>| {
            first.value == node.value
                || !node.location.pointer.is_empty() && asserted(&first) == asserted(node)
        };
        if *first != node.location && !node.schemas().node(first).is_some_and(is_plain_copy) {
            self.ambiguous.insert(key);
        }
    }
}

/// The address and the anchor in a schema's `$id`.
pub(super) fn id<'a>(node: &Node<'a>) -> (&'a str, &'a str) {
    let keyword = if node.file().draft == jsonschema::Draft::Draft4 { "id" } else { "$id" };
    let is_silenced = node.is_only_a_ref() && !node.location.pointer.is_empty();
    let id = node.text(keyword).filter(|_| !is_silenced).unwrap_or_default();
    id.split_once('#').unwrap_or((id, ""))
}

/// A resource has up to two URIs, its path and its `$id`, so anchors are filed under its location.
pub(super) fn anchor_key(resource: &Location, anchor: &str) -> String {
    format!("{}{}#{anchor}", resource.file, resource.pointer)
}
