//! Loads a schema as it was at a git revision.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result};
use crate::load::{Schemas, decode};

/// Loads the file or folder at `path` as `revision` has it. `None` if it does not exist there.
///
/// This runs `git` in the schema's folder.
pub fn load_revision(path: impl AsRef<Path>, revision: &str) -> Result<Option<Schemas>> {
    let path = path.as_ref();
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(Path::new("")) };
    let commit = resolve(folder, revision)?;
    let listing = git(folder, ["ls-tree", "-z", "--name-only", &commit])?;
    let listing = listing
        .map_err(|complaint| Error::new(format!("cannot read `{revision}`: {complaint}")))?;
    let listing = String::from_utf8_lossy(&listing);
    let is_wanted = |file: &PathBuf| {
        if path.is_dir() { file.extension() == Some("json".as_ref()) } else { file == path }
    };
    let mut paths: Vec<PathBuf> =
        listing.split('\0').map(|name| folder.join(name)).filter(is_wanted).collect();
    paths.sort();
    if paths.is_empty() {
        return Ok(None);
    }
    let open = |file: &Path| {
        let name = file
            .strip_prefix(folder)
            .ok()?
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
        let blob = git(folder, ["cat-file", "blob", &format!("{commit}:./{name}")]);
        blob.map(Result::ok).transpose().map(|bytes| decode(file, bytes?))
    };
    Schemas::link(paths, &open).map(Some).map_err(|error| {
        let message = format!("as of `{revision}`: {}", error.message());
        error
            .place()
            .map_or_else(|| Error::new(&message), |place| Error::at(place.clone(), &message))
    })
}

fn resolve(folder: &Path, revision: &str) -> Result<String> {
    let is_shallow =
        git(folder, ["rev-parse", "--is-shallow-repository"])?.map_err(|complaint| {
            Error::new(format!("cannot compare with `{revision}`: {complaint}"))
        })?;
    match git(
        folder,
        ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")],
    )? {
        Ok(commit) => Ok(String::from_utf8_lossy(&commit).trim().to_owned()),
        Err(_) if is_shallow.starts_with(b"true") => Err(Error::new(format!(
            "this shallow clone does not have `{revision}`; fetch it, or check out with `fetch-depth: 0` in GitHub Actions"
        ))),
        Err(_) => Err(Error::new(format!(
            "git knows no revision `{revision}`; check its spelling, or fetch it"
        ))),
    }
}

/// What git printed if it succeeded, and otherwise its complaint.
fn git<const N: usize>(folder: &Path, arguments: [&str; N]) -> Result<Result<Vec<u8>, String>> {
    let folder: &OsStr = if folder.as_os_str().is_empty() { ".".as_ref() } else { folder.as_ref() };
    let output = Command::new("git").arg("-C").arg(folder).args(arguments).output();
    let output = output.map_err(|cause| Error::new(format!("cannot run git: {cause}")))?;
    let complaint = || String::from_utf8_lossy(&output.stderr).trim().to_owned();
    Ok(if output.status.success() { Ok(output.stdout) } else { Err(complaint()) })
}
