//! `codegen.toml`: which schemas there are, and what is made of each.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, Place, Result};
use crate::waiver::Waiver;

/// The contents of a `codegen.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The file's `[[target]]` tables.
    #[serde(rename = "target")]
    pub targets: Vec<Target>,
}

impl Config {
    /// Where the command looks for the config, from the current folder.
    pub const DEFAULT_PATH: &str = "schema/codegen.toml";

    /// Reads a config, and makes its paths relative to the current folder instead of the file's.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text =
            std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, &cause))?;
        Self::parse(path, &text)
    }

    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self> {
        let place = |offset: usize| {
            let before = text.bytes().take(offset);
            Place::at_line(path, 1 + before.filter(|&byte| byte == b'\n').count())
        };
        let mut config: Self = toml::from_str(text).map_err(|cause| {
            Error::at(place(cause.span().map_or(0, |span| span.start)), cause.message())
        })?;
        if config.targets.is_empty() {
            return Err(Error::at(Place::at_line(path, 1), "the config has no [[target]]"));
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        for target in &mut config.targets {
            target.config = Some(path.to_owned());
            for waiver in &mut target.waivers {
                waiver.written_at = Some(place(waiver.offset));
            }
            let Target { schema, rust, ts, validators, ts_shapes, markdown, baseline, .. } = target;
            for path in [rust, ts, validators, ts_shapes, markdown, baseline]
                .into_iter()
                .flatten()
                .chain([schema])
            {
                *path = join(folder, path);
            }
        }
        Ok(config)
    }
}

/// Joins two paths, folding `.` and `..` so that messages show `src/a.rs` and not `schema/../src/a.rs`.
pub(crate) fn join(folder: &Path, relative: &Path) -> PathBuf {
    let mut joined = folder.to_owned();
    for part in relative.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if joined.file_name().is_some() && !joined.is_symlink() => {
                joined.pop();
            }
            part => joined.push(part),
        }
    }
    if joined.as_os_str().is_empty() { PathBuf::from(".") } else { joined }
}

/// One schema, and the files that are generated from it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Target {
    /// A JSON Schema or OpenAPI file, in JSON or YAML, or a folder whose files make up the schema.
    pub schema: PathBuf,
    /// Where the Rust module goes.
    pub rust: Option<PathBuf>,
    /// Whether the Rust is split into a private module for each schema file, which `rust` re-exports.
    #[serde(default)]
    pub rust_modules: bool,
    /// Where the TypeScript types go.
    pub ts: Option<PathBuf>,
    /// Where the TypeScript validators go.
    pub validators: Option<PathBuf>,
    /// Where the TypeScript table of declared fields goes, for turnkit's own binding.
    #[doc(hidden)]
    pub ts_shapes: Option<PathBuf>,
    /// Where the Markdown reference goes.
    pub markdown: Option<PathBuf>,
    /// Where another target has put the types of the files that this schema only refers to.
    /// Without it, `rust` and `ts` get copies of those types.
    pub imports: Option<Imports>,
    /// The released schema that `compat` compares with.
    pub baseline: Option<PathBuf>,
    /// What objects that do not mention `additionalProperties` do with keys that they do not declare.
    #[serde(default)]
    pub unknown_keys: UnknownKeys,
    /// Whether `null` in an optional field means that the field is absent.
    #[serde(default)]
    pub null_is_absent: bool,
    /// Whether a schema with `properties` or `items` but no `type` admits other values too, as JSON Schema has it.
    #[serde(default)]
    pub untyped_admits_all: bool,
    /// Whether an object whose every `if` tests one property for a constant becomes a tagged union.
    #[serde(default)]
    pub conditions_as_unions: bool,
    /// The Cargo feature behind which the Rust types implement `schemars::JsonSchema`. Without one, they do not.
    pub schemars_feature: Option<String>,
    /// New type names, by `file.json#/$defs/Name`, by `file.json` for a file's root, or by plain name.
    #[serde(default)]
    pub rename: BTreeMap<String, String>,
    /// The findings of `compat` that are accepted, from the `[[target.waiver]]` tables.
    #[serde(default, rename = "waiver", deserialize_with = "Waiver::with_offsets")]
    pub waivers: Vec<Waiver>,
    /// The config that this target was read from.
    #[serde(skip)]
    pub(crate) config: Option<PathBuf>,
}

impl Target {
    /// A target with no outputs yet.
    pub fn new(schema: impl Into<PathBuf>) -> Self {
        Self { schema: schema.into(), ..Self::default() }
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.rust, &self.ts, &self.validators, &self.ts_shapes, &self.markdown]
            .into_iter()
            .flatten()
    }
}

/// The modules that hold another target's types, as the generated files name them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Imports {
    /// A Rust path, such as `orders::types`.
    pub rust: Option<String>,
    /// A TypeScript module, such as `./orders.js`.
    pub ts: Option<String>,
}

/// What becomes of the keys that an open object does not declare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum UnknownKeys {
    /// Rust keeps them in `additional`, and TypeScript gets an index signature.
    #[default]
    Keep,
    /// Rust skips them, and TypeScript gets no index signature.
    Ignore,
}
