//! A generated file, and how it gets to disk.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, process};

use crate::error::{Error, Printable, Result};

/// A file's path, and the text that it should have.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GeneratedFile {
    /// Where the target wants it.
    pub path: PathBuf,
    /// What the schema gives.
    pub text: String,
}

impl GeneratedFile {
    /// A unified diff from the file on disk to this text, if that file is stale or missing.
    pub fn diff(&self) -> Result<Option<String>> {
        let Some(old) = self.stale_text()? else { return Ok(None) };
        let path = self.path.display().to_string();
        let diff = similar::TextDiff::configure()
            .timeout(Duration::from_secs(1))
            .diff_lines(&old, &self.text);
        let diff = diff.unified_diff().header(&path, &format!("{path} (generated)")).to_string();
        Ok(Some(diff.lines().map(|line| format!("{}\n", Printable(line))).collect()))
    }

    /// Replaces the file in one step if it is stale, and says whether it was.
    pub fn write(&self) -> Result<bool> {
        let is_stale = self.stale_text()?.is_some();
        if is_stale {
            replace(&self.path, &self.text)
                .map_err(|cause| Error::io("write", &self.path, &cause))?;
        }
        Ok(is_stale)
    }

    fn stale_text(&self) -> Result<Option<String>> {
        let old = match fs::read(&self.path) {
            // Git may have checked the file out with CRLF.
            Ok(bytes) => String::from_utf8_lossy(&bytes).replace("\r\n", "\n"),
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            Err(cause) => return Err(Error::io("read", &self.path, &cause)),
        };
        Ok((old != self.text).then_some(old))
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // Through a symbolic link, the file to replace is the one that it points at.
    let path = real_path(path);
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut draft = path.clone().into_os_string();
    draft.push(format!(".{}.tmp", process::id()));
    let keep_permissions =
        || fs::metadata(&path).map_or(Ok(()), |old| fs::set_permissions(&draft, old.permissions()));
    let written = fs::write(&draft, text)
        .and_then(|()| keep_permissions())
        .and_then(|()| fs::rename(&draft, &path));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

pub(super) fn is_same(one: &Path, other: &Path) -> bool {
    real_path(one) == real_path(other)
}
