//! Reads schema files, remembers where each value is written, and resolves `$ref`s. Nothing is ever fetched.

mod check;
mod dialect;
mod edit;
pub(crate) mod files;
mod flat;
mod index;
mod mistyped;
mod node;
pub(crate) mod openapi;
mod pattern;
mod positions;
mod refs;
mod unused;
mod uri;
mod validate;
mod yaml;

use std::path::{Path, PathBuf};

use jsonschema::Draft;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::error::{Error, Place, Result, Warning};
use crate::stack::on_deep_stack;
use dialect::Dialect;
use files::{Disk, Files, MAX_BYTES, Memory, holds_yaml, schema_files, too_large};
pub(crate) use flat::FlatSchema;
pub(crate) use node::{Location, Node, NodeId};
use openapi::Api;
pub(crate) use openapi::Flow;
pub(crate) use pattern::strict_pattern;
use positions::Positions;
pub(crate) use positions::prefixes;
pub(crate) use validate::Validators;

/// A set of valid JSON Schema and OpenAPI files in which every `$ref` resolves.
#[derive(Debug)]
pub struct Schemas {
    files: Vec<File>,
    bytes: usize,
    /// Every schema and subschema.
    locations: Vec<Location>,
    /// Where the `$ref` of each schema that has one leads.
    targets: FxHashMap<Location, Location>,
    dynamic_targets: FxHashMap<Location, Location>,
    /// The outermost schemas of OpenAPI files, which are valid only once they are rewritten.
    meta_checked: Vec<Location>,
    /// For each member of an object, how many values start before it. Empty until the files are final.
    ranks: FxHashMap<NodeId, usize>,
    pub(crate) api: Api,
    /// What the files say that was left out.
    pub(crate) warnings: Vec<Warning>,
    pub(crate) has_dangling_references: bool,
}

#[derive(Debug)]
pub(crate) struct File {
    /// The path that messages show.
    pub path: PathBuf,
    /// The absolute URI that references to this file resolve to, whatever its `$id`.
    pub uri: String,
    pub root: Value,
    pub draft: Draft,
    /// Whether the file was asked for. The others were loaded because of a `$ref`.
    pub is_entry: bool,
    dialect: Dialect,
    positions: Positions,
}

/// An entry of a file's `$defs` or `definitions`, or a named schema of an OpenAPI document.
#[derive(Clone, Debug)]
pub(crate) struct Definition<'a> {
    pub name: &'a str,
    pub node: Node<'a>,
    /// Whether it is a body that an operation writes in place.
    pub is_body: bool,
}

impl Schemas {
    /// Loads one JSON Schema or OpenAPI file, or the JSON and YAML files of a folder (not of its sub-folders).
    ///
    /// Files that these refer to by a relative path are loaded too.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let paths = schema_files(&Disk, path)?;
        if paths.is_empty() {
            return Err(Error::new(format!(
                "{} holds no .json file, and no schema in YAML",
                path.display()
            )));
        }
        Self::link(paths, &Disk)
    }

    /// Loads `(path, text)` pairs without touching the disk. The paths serve `$ref`s and messages.
    pub fn from_sources<P, T>(sources: impl IntoIterator<Item = (P, T)>) -> Result<Self>
    where
        P: AsRef<Path>,
        T: AsRef<str>,
    {
        let own = |(path, text): (P, T)| (path.as_ref().to_owned(), text.as_ref().to_owned());
        let sources: Vec<(PathBuf, String)> = sources.into_iter().map(own).collect();
        let paths = sources.iter().map(|(path, _)| path.clone()).collect();
        Self::link(paths, &Memory(sources.into_iter().collect()))
    }

    /// Loads the files at `paths`, and those that they refer to, from `files`.
    pub(crate) fn link(paths: Vec<PathBuf>, files: &dyn Files) -> Result<Self> {
        if paths.is_empty() {
            return Err(Error::new("there is no schema to load"));
        }
        on_deep_stack(|| {
            let mut schemas = Self::empty();
            for path in &paths {
                let missing = || {
                    Err(Error::new(format!(
                        "cannot read {}: there is no such file",
                        path.display()
                    )))
                };
                let file = schemas.add_file(path, &files.read(path).unwrap_or_else(missing)?)?;
                schemas.files[file].is_entry = true;
                dialect::refuse_other_formats(&Node::root(&schemas, file))?;
            }
            let mut schemas = refs::link(schemas, files)?;
            if schemas.files.iter().any(File::is_openapi) {
                openapi::rewrite(&mut schemas)?;
                let mut outermost = schemas.meta_checked.iter().filter_map(|at| schemas.node(at));
                outermost.try_for_each(|node| check::against_meta_schema(&node))?;
            }
            schemas.ranks = node::ranks(&schemas);
            check::linked(&schemas)?;
            mistyped::warn(&mut schemas);
            Ok(schemas)
        })
    }

    fn empty() -> Self {
        Self {
            files: Vec::new(),
            bytes: 0,
            locations: Vec::new(),
            targets: FxHashMap::default(),
            dynamic_targets: FxHashMap::default(),
            meta_checked: Vec::new(),
            ranks: FxHashMap::default(),
            api: Api::default(),
            warnings: Vec::new(),
            has_dangling_references: false,
        }
    }

    /// Parses a file, and returns its index.
    fn add_file(&mut self, path: &Path, text: &str) -> Result<usize> {
        self.bytes += text.len();
        if self.bytes > MAX_BYTES {
            return Err(too_large(path));
        }
        self.files.push(File::parse(path, text)?);
        Ok(self.files.len() - 1)
    }

    /// The path of every file that was loaded, for `cargo::rerun-if-changed`.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// The root of each file, in the order of loading.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.files.len()).map(|file| Node::root(self, file))
    }

    /// The roots of the files that were asked for.
    pub(crate) fn entry_roots(&self) -> impl Iterator<Item = Node<'_>> {
        self.roots().filter(|root| root.file().is_entry)
    }

    /// Every schema and subschema.
    pub(crate) fn all(&self) -> impl Iterator<Item = Node<'_>> {
        Node::at_each(self, &self.locations)
    }

    /// The definitions of every file, in the order they are written. Two files may use one name.
    pub(crate) fn definitions(&self) -> Vec<Definition<'_>> {
        self.schema_roots()
            .flat_map(|root| ["$defs", "definitions"].map(|keyword| root.get(keyword)))
            .flatten()
            .flat_map(|definitions| definitions.entries())
            .map(|(name, node)| Definition { name, node, is_body: false })
            .chain(self.api_definitions())
            .collect()
    }

    /// The components and the bodies of OpenAPI documents.
    pub(crate) fn api_definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        self.api.definitions.iter().filter_map(|named| {
            Some(Definition {
                name: &named.name,
                node: self.node(&named.at)?,
                is_body: named.is_body,
            })
        })
    }

    /// The roots of the JSON Schema files.
    pub(crate) fn schema_roots(&self) -> impl Iterator<Item = Node<'_>> {
        self.roots().filter(|root| !root.file().is_openapi())
    }

    /// Whether an OpenAPI document was asked for.
    pub(crate) fn has_api(&self) -> bool {
        self.files.iter().any(|file| file.is_entry && file.is_openapi())
    }

    pub(crate) fn place(&self, at: &Location) -> Place {
        let file = &self.files[at.file];
        let (pointer, position) = file.positions.locate(&at.pointer);
        Place { file: file.path.clone(), line: position.line, pointer: pointer.to_owned() }
    }

    pub(crate) fn node(&self, location: &Location) -> Option<Node<'_>> {
        Node::at(self, location.clone())
    }
}

impl File {
    fn parse(path: &Path, text: &str) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let (root, positions) = if holds_yaml(path, text) {
            yaml::parse(path, text)?
        } else {
            let root = serde_json::from_str(text).map_err(|cause| {
                match (cause.to_string(), cause.line().max(1)) {
                    (cause, line) if cause.starts_with("recursion limit") => {
                        positions::too_deep(path, line)
                    }
                    (cause, line) => {
                        Error::at(Place::at_line(path, line), format!("invalid JSON: {cause}"))
                    }
                }
            })?;
            (root, Positions::scan(path, text)?)
        };
        let (uri, draft, dialect) = (uri::file_uri(path)?, Draft::Draft202012, Dialect::JsonSchema);
        Ok(Self { path: path.to_owned(), uri, root, draft, is_entry: false, dialect, positions })
    }
}
