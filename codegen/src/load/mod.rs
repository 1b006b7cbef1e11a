//! Reads schema files, remembers where each value is written, and resolves `$ref`s. Nothing is ever fetched.

mod node;
mod positions;
mod refs;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, Place, Result};
pub(crate) use node::{Location, Node};
use positions::Positions;

/// A set of schema files in which every `$ref` resolves.
#[derive(Debug)]
pub struct Schemas {
    files: Vec<File>,
    /// Where the `$ref` of each schema that has one leads.
    targets: HashMap<Location, Location>,
}

#[derive(Debug)]
pub(crate) struct File {
    /// The path that messages show.
    pub path: PathBuf,
    /// The absolute URI that references to this file resolve to, whatever its `$id`.
    pub uri: String,
    pub root: Value,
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
        let paths = if path.is_dir() { json_files(path)? } else { vec![path.to_owned()] };
        let files = paths.iter().map(|path| File::read(path)).collect::<Result<_>>()?;
        Self::link(files, |path| path.is_file().then(|| File::read(path)))
    }

    /// Loads `(path, text)` pairs without touching the disk. The paths serve `$ref`s and messages.
    pub fn from_sources<P, T>(sources: impl IntoIterator<Item = (P, T)>) -> Result<Self>
    where
        P: AsRef<Path>,
        T: AsRef<str>,
    {
        let files =
            sources.into_iter().map(|(path, text)| File::parse(path.as_ref(), text.as_ref()));
        Self::link(files.collect::<Result<_>>()?, |_| None)
    }

    fn link(files: Vec<File>, open: impl Fn(&Path) -> Option<Result<File>>) -> Result<Self> {
        if files.is_empty() {
            return Err(Error::new("there is no schema to load"));
        }
        let mut schemas = Self { files, targets: HashMap::new() };
        refs::link(&mut schemas, open)?;
        Ok(schemas)
    }

    /// The path of every file that was loaded, for `cargo::rerun-if-changed`.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// The root of each file, in the order of loading.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.files.len()).map(|file| Node::root(self, file))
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
    fn read(path: &Path) -> Result<Self> {
        let text =
            std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, &cause))?;
        Self::parse(path, &text)
    }

    fn parse(path: &Path, text: &str) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let root: Value = serde_json::from_str(text).map_err(|cause| {
            Error::at(Place::at_line(path, cause.line().max(1)), format!("invalid JSON: {cause}"))
        })?;
        let positions = Positions::scan(path, text)?;
        Ok(Self { path: path.to_owned(), uri: refs::file_uri(path)?, root, positions })
    }
}

fn json_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || {
        std::fs::read_dir(folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<std::io::Result<Vec<_>>>()
    };
    let mut paths = list().map_err(|cause| Error::io("read", folder, &cause))?;
    paths.retain(|path| {
        path.is_file() && path.extension().is_some_and(|extension| extension == "json")
    });
    if paths.is_empty() {
        return Err(Error::new(format!("{} holds no .json file", folder.display())));
    }
    paths.sort();
    Ok(paths)
}
