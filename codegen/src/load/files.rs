//! Where schema files come from: the disk, memory, or a git revision.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};

/// The most bytes in all the files of a schema.
pub(super) const MAX_BYTES: usize = 16 << 20;

/// A YAML file of a folder is taken for a schema if its root has one of these.
const SCHEMA_KEYS: [&str; 17] = [
    "$defs",
    "$id",
    "$ref",
    "$schema",
    "allOf",
    "anyOf",
    "asyncapi",
    "const",
    "definitions",
    "enum",
    "items",
    "oneOf",
    "openapi",
    "properties",
    "required",
    "swagger",
    "type",
];

pub(crate) trait Files: Sync {
    /// The text of a file, or `None` if there is no such file.
    fn read(&self, path: &Path) -> Option<Result<String>>;

    /// The files directly inside a folder, or `None` if there is no such folder.
    fn list(&self, folder: &Path) -> Option<Result<Vec<PathBuf>>>;
}

pub(super) struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> Option<Result<String>> {
        (path.exists() && !path.is_dir()).then(|| {
            // No more is read than it takes to tell that the file is too large.
            let mut bytes = Vec::new();
            std::fs::File::open(path)
                .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
                .map_err(|cause| Error::io("read", path, &cause))?;
            decode(path, bytes)
        })
    }

    fn list(&self, folder: &Path) -> Option<Result<Vec<PathBuf>>> {
        let named = or_current(folder);
        let list = || {
            let paths = std::fs::read_dir(named)?.map(|entry| Ok(folder.join(entry?.file_name())));
            let mut paths = paths.collect::<std::io::Result<Vec<_>>>()?;
            paths.retain(|path| path.is_file());
            Ok(paths)
        };
        named.is_dir().then(|| list().map_err(|cause| Error::io("read", named, &cause)))
    }
}

/// Pairs of a path and a text.
pub(super) struct Memory(pub std::collections::HashMap<PathBuf, String>);

impl Files for Memory {
    fn read(&self, path: &Path) -> Option<Result<String>> {
        self.0.get(path).cloned().map(Ok)
    }

    fn list(&self, folder: &Path) -> Option<Result<Vec<PathBuf>>> {
        Some(Ok(self.0.keys().filter(|path| path.parent() == Some(folder)).cloned().collect()))
    }
}

/// The parent of a bare file name is the empty path, which the system does not take.
pub(crate) fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

pub(super) fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}

/// Where the name does not say, as that of a pipe does not, JSON is known by its first character.
pub(super) fn holds_yaml(path: &Path, text: &str) -> bool {
    is_yaml(path) || !is_json(path) && !text.trim_start().starts_with(['{', '['])
}

pub(crate) fn may_be_schema(path: &Path) -> bool {
    is_json(path) || is_yaml(path)
}

/// A file's name without its extension, and without `.schema` before that.
pub(crate) fn file_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().trim_end_matches(".schema").to_owned()
}

pub(crate) fn decode(path: &Path, bytes: Vec<u8>) -> Result<String> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large(path));
    }
    String::from_utf8(bytes).map_err(|cause| {
        let valid = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        Error::at(
            Place::at_line(path, line),
            format!(
                "invalid {}: the file is not UTF-8",
                if is_yaml(path) { "YAML" } else { "JSON" }
            ),
        )
    })
}

pub(super) fn too_large(path: &Path) -> Error {
    let message = format!("the files of a schema may add up to {} MiB", MAX_BYTES >> 20);
    Error::at(Place::at_line(path, 1), message)
}

/// The files of a schema that is given as a file or as a folder. Empty if there is no such schema.
pub(crate) fn schema_files(files: &dyn Files, path: &Path) -> Result<Vec<PathBuf>> {
    let Some(listing) = files.list(path) else { return Ok(vec![path.to_owned()]) };
    let (mut paths, others): (Vec<_>, Vec<_>) =
        listing?.into_iter().partition(|path| is_json(path));
    // Tools keep their settings in YAML, and JSON is often made from YAML of the same name.
    let is_schema = |path: &PathBuf| {
        let root = || Some(super::File::parse(path, &files.read(path)?.ok()?).ok()?.root);
        let is_marked =
            || root().is_none_or(|root| SCHEMA_KEYS.iter().any(|key| root.get(key).is_some()));
        is_yaml(path)
            && !file_stem(path).starts_with('.')
            && !paths.contains(&path.with_extension("json"))
            && is_marked()
    };
    let yaml: Vec<_> = others.into_iter().filter(is_schema).collect();
    paths.extend(yaml);
    paths.sort();
    Ok(paths)
}
