//! Resolves every `$ref` against the files' paths, `$id`s and anchors.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use fluent_uri::{Uri, UriRef};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::{Files, Location, Node, Schemas, check};
use crate::error::{Error, Result};

const NOT_IN_URI: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const NOT_IN_PATH: &AsciiSet =
    &NOT_IN_URI.add(b'%').add(b'#').add(b'?').add(b'[').add(b']').add(b'\\');

#[derive(Default)]
struct Index {
    /// Resources by absolute URI, and anchors by [`anchor_key`].
    named: HashMap<String, Location>,
    visited: HashSet<Location>,
    /// What `visited` holds, in the order of the files.
    order: Vec<Location>,
    /// How often each dynamic anchor is declared. `$recursiveAnchor` has the empty name.
    dynamic_anchors: HashMap<String, usize>,
    pending: VecDeque<Reference>,
}

struct Reference {
    from: Location,
    keyword: &'static str,
    base: String,
    text: String,
}

pub(super) fn link(schemas: &mut Schemas, files: &dyn Files) -> Result<()> {
    let mut index = Index::default();
    for root in schemas.roots() {
        index.add_file(&root)?;
    }
    let mut dynamic = Vec::new();
    while let Some(Reference { from, keyword, base, text }) = index.pending.pop_front() {
        let fault = |schemas: &Schemas, cause: &str| {
            let message = format!("`{keyword}` to `{text}` {cause}");
            let keyword = schemas.node(&from).and_then(|node| node.get(keyword));
            keyword.map_or_else(|| Error::new(&message), |node| node.error(&message))
        };
        let (address, fragment) = text.split_once('#').unwrap_or((&text, ""));
        let mut uri = resolve(&base, address)
            .ok_or_else(|| fault(schemas, "is not a valid URI reference"))?;
        if !index.named.contains_key(&uri) {
            let relative = !address.contains(':') && !address.starts_with('/');
            let folder = schemas.files[from.file].path.parent().unwrap_or(Path::new(""));
            let path = folder.join(&*percent_decode_str(address).decode_utf8_lossy());
            uri = file_uri(&path)?;
            if !(relative && index.named.contains_key(&uri)) {
                let source = relative.then(|| files.read(&path)).flatten();
                let source = source.ok_or_else(|| {
                    fault(schemas, "matches no local file or `$id`; nothing is fetched")
                })?;
                schemas.add_file(&path, &source?, schemas.files[from.file].draft)?;
                index.add_file(&Node::root(schemas, schemas.files.len() - 1))?;
            }
        }
        let resource = &index.named[&uri];
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let target = if fragment.is_empty() || fragment.starts_with('/') {
            schemas.node(&Location {
                file: resource.file,
                pointer: format!("{}{fragment}", resource.pointer),
            })
        } else {
            index
                .named
                .get(&anchor_key(resource, &fragment))
                .and_then(|location| schemas.node(location))
        };
        let target = target.ok_or_else(|| fault(schemas, "leads nowhere"))?;
        if !target.value.is_object() && !target.value.is_boolean() {
            return Err(fault(schemas, "leads to a value that is not a schema"));
        }
        // A target under a keyword that is not JSON Schema's, such as `components`, has not been seen yet.
        if !index.visited.contains(&target.location) {
            check::against_meta_schema(&target)?;
            index.add(&target, &uri, &resource.clone())?;
        }
        let target = target.location;
        if keyword == "$ref" {
            schemas.targets.insert(from, target);
        } else {
            dynamic.push((from, fragment.into_owned(), target));
        }
    }
    for (from, anchor, target) in dynamic {
        if index.dynamic_anchors.get(&anchor).is_none_or(|&count| count == 1) {
            schemas.dynamic_targets.insert(from, target);
        }
    }
    schemas.locations = index.order;
    Ok(())
}

impl Index {
    fn add_file(&mut self, root: &Node<'_>) -> Result<()> {
        self.name(root.file().uri.clone(), root)?;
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

    fn add(&mut self, node: &Node<'_>, base: &str, resource: &Location) -> Result<()> {
        if !self.visited.insert(node.location.clone()) {
            return Ok(());
        }
        self.order.push(node.location.clone());
        let (address, draft7_anchor) = id(node);
        let base = resolve(base, address)
            .ok_or_else(|| node.error("`$id` is not a valid URI reference"))?;
        let resource = if address.is_empty() { resource } else { &node.location };
        if !address.is_empty() {
            self.name(base.clone(), node)?;
        }
        let anchors = [Some(draft7_anchor), node.text("$anchor"), node.text("$dynamicAnchor")];
        for anchor in anchors.into_iter().flatten().filter(|anchor| !anchor.is_empty()) {
            self.name(anchor_key(resource, anchor), node)?;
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
                base: base.clone(),
                text: text.to_owned(),
            });
        }
        node.subschemas().iter().try_for_each(|child| self.add(child, &base, resource))
    }

    fn name(&mut self, key: String, node: &Node<'_>) -> Result<()> {
        match self.named.insert(key, node.location.clone()) {
            Some(other) if other != node.location => {
                Err(node.error("another schema has the same `$id` or anchor"))
            }
            _ => Ok(()),
        }
    }
}

/// The address and the anchor in a schema's `$id`.
fn id<'a>(node: &Node<'a>) -> (&'a str, &'a str) {
    let keyword = if node.file().draft == jsonschema::Draft::Draft4 { "id" } else { "$id" };
    let is_silenced = node.is_only_a_ref() && !node.location.pointer.is_empty();
    let id = node.text(keyword).filter(|_| !is_silenced).unwrap_or_default();
    id.split_once('#').unwrap_or((id, ""))
}

/// A resource has up to two URIs, its path and its `$id`, so anchors are filed under its location.
fn anchor_key(resource: &Location, anchor: &str) -> String {
    format!("{}{}#{anchor}", resource.file, resource.pointer)
}

fn resolve(base: &str, address: &str) -> Option<String> {
    if address.is_empty() {
        return Some(base.to_owned());
    }
    let address = UriRef::parse(utf8_percent_encode(address, NOT_IN_URI).to_string()).ok()?;
    Some(address.resolve_against(&Uri::parse(base).ok()?).ok()?.normalize().into_string())
}

pub(super) fn file_uri(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path).map_err(|cause| Error::io("locate", path, &cause))?;
    let slashed = absolute.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let address = format!("/{}", utf8_percent_encode(slashed.trim_start_matches('/'), NOT_IN_PATH));
    resolve("file:///", &address)
        .ok_or_else(|| Error::new(format!("{} cannot be written as a URI", path.display())))
}
