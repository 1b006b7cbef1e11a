//! Resolves every `$ref` against the files' paths, `$id`s and anchors.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jsonschema::Draft;
use percent_encoding::percent_decode_str;

use super::dialect::{Dialect, declared_dialect, declared_draft, likely_draft};
use super::files::may_be_schema;
use super::index::{Index, Reference, anchor_key, id};
use super::uri::{file_uri, resolve};
use super::{File, Files, Location, Node, Schemas, check, openapi, unused};
use crate::error::{Error, Result};

pub(super) struct Linker<'f> {
    pub schemas: Schemas,
    files: &'f dyn Files,
    index: Index,
    /// The files that were asked for and do not say what they are: schemas, or parts of an OpenAPI document.
    undecided: HashMap<String, usize>,
    /// For each folder that was searched, the `$id` of each file, as written and as a URI.
    ids: HashMap<PathBuf, Vec<([String; 2], PathBuf)>>,
    dangling: Vec<(Location, Error)>,
    /// Each dynamic reference, with its anchor and its target.
    dynamic: Vec<(Location, String, Location)>,
}

/// A value that a reference leads to.
struct Target {
    at: Location,
    resource: Location,
    /// The URI of the resource.
    uri: String,
}

pub(super) fn link(schemas: Schemas, files: &dyn Files) -> Result<Schemas> {
    let dialects =
        schemas.roots().map(|root| declared_dialect(&root)).collect::<Result<Vec<_>>>()?;
    let is_document = |file: &usize| dialects[*file].is_some_and(|it| it != Dialect::JsonSchema);
    let documents: Vec<usize> = (0..dialects.len()).filter(is_document).collect();
    let (index, undecided, ids, dangling, dynamic) = Default::default();
    let mut linker = Linker { schemas, files, index, undecided, ids, dangling, dynamic };
    for (file, dialect) in dialects.iter().enumerate() {
        if dialect.is_some() || documents.is_empty() {
            linker.index_file(file, None)?;
        } else {
            linker.undecided.insert(linker.schemas.files[file].uri.clone(), file);
        }
    }
    for file in documents {
        openapi::read_document(&mut linker, file)?;
    }
    linker.resolve_pending()?;
    let mut rest: Vec<usize> = linker.undecided.drain().map(|(_, file)| file).collect();
    rest.sort_unstable();
    rest.into_iter().try_for_each(|file| linker.index_file(file, None))?;
    linker.resolve_pending()?;

    let Linker { mut schemas, index, dangling, dynamic, .. } = linker;
    for (from, anchor, target) in dynamic {
        if index.dynamic_anchors.get(&anchor).is_none_or(|&count| count == 1) {
            schemas.dynamic_targets.insert(from, target);
        }
    }
    schemas.locations = index.order;
    unused::drop_dangling(&mut schemas, dangling)?;
    Ok(schemas)
}

impl Linker<'_> {
    /// Settles what a file is written in, which is what `referrer` is unless it says otherwise.
    fn index_file(&mut self, file: usize, referrer: Option<usize>) -> Result<()> {
        let referrer = referrer.map(|file| &self.schemas.files[file]);
        let (dialect, draft) =
            referrer.map_or((Dialect::JsonSchema, Draft::Draft202012), |it| (it.dialect, it.draft));
        let root = Node::root(&self.schemas, file);
        let declared = declared_dialect(&root)?;
        let draft = match declared_draft(&root)? {
            Some(draft) => draft,
            None if declared.is_some() => Draft::Draft202012,
            None if dialect == Dialect::JsonSchema && draft == Draft::Draft202012 => {
                likely_draft(&root)
            }
            None => draft,
        };
        let contents = &mut self.schemas.files[file];
        (contents.dialect, contents.draft) = (declared.unwrap_or(dialect), draft);
        let root = Node::root(&self.schemas, file);
        self.index.name(root.file().uri.clone(), &root);
        if root.file().is_openapi() {
            return Ok(());
        }
        if !is_schema(&root) {
            return Err(root.error("a schema must be an object or a boolean"));
        }
        check::against_meta_schema(&root)?;
        self.index.add_file(&root)
    }

    /// Indexes a schema that an OpenAPI document holds.
    pub fn add_schema(&mut self, at: &Location) -> Result<()> {
        let resource = Location { file: at.file, pointer: String::new() };
        self.add_target(&Target {
            at: at.clone(),
            resource,
            uri: self.schemas.files[at.file].uri.clone(),
        })
    }

    /// A schema under a keyword that is not JSON Schema's, such as `components`, has not been seen yet.
    fn add_target(&mut self, Target { at, resource, uri }: &Target) -> Result<()> {
        let Some(node) = self.schemas.node(at).filter(|_| !self.index.visited.contains(at)) else {
            return Ok(());
        };
        if !is_schema(&node) {
            return Err(node.error("a schema must be an object or a boolean"));
        }
        if !node.file().is_openapi() {
            check::against_meta_schema(&node)?;
            return self.index.add(&node, uri, resource);
        }
        self.index.add(&node, uri, resource)?;
        self.schemas.meta_checked.push(at.clone());
        Ok(())
    }

    /// Where the `$ref` of a part of an OpenAPI document leads, other than a schema.
    pub fn follow(&mut self, from: &Location, text: &str) -> Result<Location> {
        let reference = Reference {
            from: from.clone(),
            keyword: "$ref",
            resource: Location { file: from.file, pointer: String::new() },
            base: self.schemas.files[from.file].uri.clone(),
            text: text.to_owned(),
        };
        self.find(&reference)?
            .map(|target| target.at)
            .map_err(|cause| self.fault(&reference, cause))
    }

    fn fault(&self, Reference { from, keyword, text, .. }: &Reference, cause: &str) -> Error {
        Error::at(
            self.schemas.place(&from.child(keyword)),
            format!("`{keyword}` to `{text}` {cause}"),
        )
    }

    fn resolve_pending(&mut self) -> Result<()> {
        while let Some(reference) = self.index.pending.pop_front() {
            let holds_schema =
                |schemas: &Schemas, at| schemas.node(at).is_some_and(|node| is_schema(&node));
            let found = match self.component(&reference) {
                Some(target) => Ok(target),
                None => self.find(&reference)?,
            };
            let (target, cause) = match found {
                Ok(target) if holds_schema(&self.schemas, &target.at) => (Some(target), ""),
                Ok(_) => (None, "leads to a value that is not a schema"),
                Err(cause) => (None, cause),
            };
            let Some(target) = target else {
                let error = self.fault(&reference, cause);
                if reference.keyword == "mapping" {
                    self.schemas
                        .warn(self.schemas.place(&reference.from), error.message().to_owned());
                } else {
                    self.dangling.push((reference.from, error));
                }
                continue;
            };
            self.add_target(&target)?;
            match reference.keyword {
                "$ref" => drop(self.schemas.targets.insert(reference.from, target.at)),
                "mapping" => drop(self.schemas.api.mappings.insert(reference.from, target.at)),
                _ => self.dynamic.push((reference.from, split(&reference.text).1, target.at)),
            }
        }
        Ok(())
    }

    /// The schema that a `mapping` gives by its bare name.
    fn component(&self, reference: &Reference) -> Option<Target> {
        let files = (0..self.schemas.files.len()).filter(|&file| self.schemas.files[file].is_entry);
        let in_file = |file: usize| {
            let resource = Location { file, pointer: String::new() };
            let at = resource.child("components").child("schemas").child(&reference.text);
            self.schemas.node(&at).map(|node| Target { uri: node.file().uri.clone(), at, resource })
        };
        (reference.keyword == "mapping")
            .then(|| [reference.from.file].into_iter().chain(files).find_map(in_file))?
    }

    /// The inner error says why the reference leads nowhere. The outer one is a fault in another file.
    fn find(&mut self, reference: &Reference) -> Result<Result<Target, &'static str>> {
        let (address, fragment) = split(&reference.text);
        let Some(mut uri) = resolve(&reference.base, address) else {
            return Ok(Err("is not a valid URI reference"));
        };
        if !self.index.named.contains_key(&uri) {
            match self.open(reference.from.file, address, &uri)? {
                Some(found) => uri = found,
                None => return Ok(Err("matches no local file or `$id`; nothing is fetched")),
            }
        }
        let is_ambiguous = |key: &str| self.index.ambiguous.contains(key);
        let resource = match uri == reference.base {
            true if address.is_empty() || is_ambiguous(&uri) => reference.resource.clone(),
            _ if is_ambiguous(&uri) => {
                return Ok(Err("is ambiguous: different schemas have the same `$id` or anchor"));
            }
            _ => self.index.named[&uri].clone(),
        };
        let at = if fragment.is_empty() || fragment.starts_with('/') {
            Some(Location {
                file: resource.file,
                pointer: format!("{}{fragment}", resource.pointer),
            })
        } else if is_ambiguous(&anchor_key(&resource, &fragment)) {
            return Ok(Err("is ambiguous: different schemas have the same `$id` or anchor"));
        } else {
            self.index.named.get(&anchor_key(&resource, &fragment)).cloned()
        };
        let at = at.filter(|at| self.schemas.node(at).is_some());
        Ok(at.map(|at| Target { at, resource, uri }).ok_or("leads nowhere"))
    }

    /// Loads the file that an address means: the one at that path, or else a sibling with that `$id`. Gives its URI.
    fn open(&mut self, referrer: usize, address: &str, uri: &str) -> Result<Option<String>> {
        let folder = self.schemas.files[referrer].path.parent().unwrap_or(Path::new("")).to_owned();
        let is_relative = !address.contains(':') && !address.starts_with('/');
        let name = percent_decode_str(address).decode_utf8_lossy();
        if is_relative && let Some(found) = self.load(&folder.join(&*name), referrer)? {
            return Ok(Some(found));
        }
        let ids = self.ids_in(&folder);
        let has_id = |wanted: &str| ids.iter().find(|(ids, _)| ids.iter().any(|id| id == wanted));
        // Without an `$id` of its own, a schema can name a sibling only by the end of that one's.
        let mut by_ending =
            ids.iter().filter(|([id, _], _)| is_relative && id.ends_with(&format!("/{address}")));
        let by_ending = by_ending.next().filter(|_| by_ending.next().is_none());
        let sibling = has_id(uri).or(has_id(address)).or(by_ending).map(|(_, path)| path.clone());
        sibling.map_or(Ok(None), |path| self.load(&path, referrer))
    }

    fn load(&mut self, path: &Path, referrer: usize) -> Result<Option<String>> {
        let uri = file_uri(path)?;
        let file = match self.undecided.remove(&uri) {
            Some(file) => file,
            None if self.index.named.contains_key(&uri) => return Ok(Some(uri)),
            None => match self.files.read(path) {
                Some(text) => self.schemas.add_file(path, &text?)?,
                None => return Ok(None),
            },
        };
        self.index_file(file, Some(referrer))?;
        let file = &mut self.schemas.files[file];
        file.is_entry &= !file.is_openapi();
        Ok(Some(uri))
    }

    fn ids_in(&mut self, folder: &Path) -> &[([String; 2], PathBuf)] {
        let loaded: HashMap<&Path, Node<'_>> =
            self.schemas.roots().map(|root| (&*root.file().path, root)).collect();
        let ids = |path: PathBuf| {
            let text = match loaded.get(&*path) {
                Some(root) => id(root).0.to_owned(),
                None => {
                    let root = File::parse(&path, &self.files.read(&path)?.ok()?).ok()?.root;
                    root.get("$id").or(root.get("id"))?.as_str()?.trim_end_matches('#').to_owned()
                }
            };
            let uri = resolve(&file_uri(&path).ok()?, &text)?;
            Some(([text, uri], path))
        };
        self.ids.entry(folder.to_owned()).or_insert_with(|| {
            let mut paths = self.files.list(folder).and_then(Result::ok).unwrap_or_default();
            paths.sort();
            paths.into_iter().filter(|path| may_be_schema(path)).filter_map(ids).collect()
        })
    }
}

fn is_schema(node: &Node<'_>) -> bool {
    node.value.is_object() || node.value.is_boolean()
}

/// The address of a reference, and its decoded fragment.
fn split(text: &str) -> (&str, String) {
    let (address, fragment) = text.split_once('#').unwrap_or((text, ""));
    (address, percent_decode_str(fragment).decode_utf8_lossy().into_owned())
}
