//! Where schema files come from: the disk, memory, or a git revision.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};

/// The most bytes in all the files of a schema.
pub(super) const MAX_BYTES: usize = 16 << 20;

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

    fn list(&self, _: &Path) -> Option<Result<Vec<PathBuf>>> {
        None
    }
}

/// The parent of a bare file name is the empty path, which the system does not take.
pub(crate) fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

pub(crate) fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

pub(crate) fn decode(path: &Path, bytes: Vec<u8>) -> Result<String> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large(path));
    }
    String::from_utf8(bytes).map_err(|cause| {
        let valid = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        Error::at(Place::at_line(path, line), "invalid JSON: the file is not UTF-8")
    })
}

pub(super) fn too_large(path: &Path) -> Error {
    let message = format!("the files of a schema may add up to {} MiB", MAX_BYTES >> 20);
    Error::at(Place::at_line(path, 1), message)
}

/// The files of a schema that is given as a file or as a folder. Empty if there is no such schema.
pub(crate) fn schema_files(files: &dyn Files, path: &Path) -> Result<Vec<PathBuf>> {
    let Some(listing) = files.list(path) else { return Ok(vec![path.to_owned()]) };
    let mut paths = listing?;
    paths.retain(|path| is_json(path));
    paths.sort();
    Ok(paths)
}
