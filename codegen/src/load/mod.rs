//! Reads schema files, remembers where each value is written, and resolves `$ref`s. Nothing is ever fetched.

mod check;
mod dialect;
pub(crate) mod files;
mod node;
mod positions;
mod refs;
mod validate;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jsonschema::Draft;
use serde_json::Value;

use crate::error::{Error, Place, Result};
use crate::stack::on_deep_stack;
use files::{Disk, Files, MAX_BYTES, Memory, schema_files, too_large};
pub(crate) use node::{Location, Node, NodeId};
use positions::Positions;
pub(crate) use validate::Validators;

/// A set of valid schema files in which every `$ref` resolves.
#[derive(Debug)]
pub struct Schemas {
    files: Vec<File>,
    /// How many of the files were asked for. The others were loaded because of a `$ref`.
    entries: usize,
    bytes: usize,
    /// Every schema and subschema.
    locations: Vec<Location>,
    /// Where the `$ref` of each schema that has one leads.
    targets: HashMap<Location, Location>,
    dynamic_targets: HashMap<Location, Location>,
}

#[derive(Debug)]
pub(crate) struct File {
    /// The path that messages show.
    pub path: PathBuf,
    /// The absolute URI that references to this file resolve to, whatever its `$id`.
    pub uri: String,
    pub root: Value,
    pub draft: Draft,
    positions: Positions,
}

/// An entry of a file's `$defs` or `definitions`.
#[derive(Clone, Debug)]
pub(crate) struct Definition<'a> {
    pub name: &'a str,
    pub node: Node<'a>,
}

impl Schemas {
    /// Loads one file, or the `*.json` files of a folder (not of its sub-folders).
    ///
    /// Files that these refer to by a relative path are loaded too.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let paths = schema_files(&Disk, path)?;
        if paths.is_empty() {
            return Err(Error::new(format!("{} holds no .json file", path.display())));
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
            let mut schemas = Self { entries: paths.len(), ..Self::empty() };
            for path in &paths {
                let missing = || {
                    Err(Error::new(format!(
                        "cannot read {}: there is no such file",
                        path.display()
                    )))
                };
                schemas.add_file(
                    path,
                    &files.read(path).unwrap_or_else(missing)?,
                    Draft::Draft202012,
                )?;
            }
            refs::link(&mut schemas, files)?;
            check::linked(&schemas)?;
            Ok(schemas)
        })
    }

    fn empty() -> Self {
        let (targets, dynamic_targets) = Default::default();
        Self {
            files: Vec::new(),
            entries: 0,
            bytes: 0,
            locations: Vec::new(),
            targets,
            dynamic_targets,
        }
    }

    /// Adds a file, which is of the draft `assumed` unless it says otherwise.
    fn add_file(&mut self, path: &Path, text: &str, assumed: Draft) -> Result<()> {
        self.bytes += text.len();
        if self.bytes > MAX_BYTES {
            return Err(too_large(path));
        }
        let index = self.files.len();
        self.files.push(File::parse(path, text)?);
        self.files[index].draft =
            dialect::declared_draft(&Node::root(self, index))?.unwrap_or(assumed);
        let root = Node::root(self, index);
        if !root.value.is_object() && !root.value.is_boolean() {
            return Err(root.error("a schema must be an object or a boolean"));
        }
        if index < self.entries {
            dialect::refuse_other_formats(&root)?;
        }
        check::against_meta_schema(&root)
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
        self.roots().take(self.entries)
    }

    /// Every schema and subschema.
    pub(crate) fn all(&self) -> impl Iterator<Item = Node<'_>> {
        self.locations.iter().filter_map(|location| self.node(location))
    }

    /// The definitions of every file, in the order they are written. Two files may use one name.
    pub(crate) fn definitions(&self) -> Vec<Definition<'_>> {
        self.roots()
            .flat_map(|root| ["$defs", "definitions"].map(|keyword| root.get(keyword)))
            .flatten()
            .flat_map(|definitions| definitions.entries())
            .map(|(name, node)| Definition { name, node })
            .collect()
    }

    pub(crate) fn node(&self, location: &Location) -> Option<Node<'_>> {
        Node::at(self, location.clone())
    }
}

impl File {
    fn parse(path: &Path, text: &str) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let root: Value = serde_json::from_str(text).map_err(|cause| {
            let message = match cause.to_string() {
                cause if cause.starts_with("recursion limit") => {
                    "a schema file may nest objects and arrays 127 deep; move some to `$defs`"
                        .to_owned()
                }
                cause => format!("invalid JSON: {cause}"),
            };
            Error::at(Place::at_line(path, cause.line().max(1)), message)
        })?;
        let (positions, uri) = (Positions::scan(path, text)?, refs::file_uri(path)?);
        Ok(Self { path: path.to_owned(), uri, root, draft: Draft::Draft202012, positions })
    }
}
