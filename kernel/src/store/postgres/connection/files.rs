//! Reads the files that a connection's options name.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::Path,
};

/// Above the largest revocation lists.
const MAX_BYTES: u64 = 64 << 20;

/// Gives `None` if there is no such file. A byte order mark is dropped.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let metadata = match fs::metadata(path) {
        Ok(metadata) => metadata,
        // As when a service has dropped its rights, and kept the `HOME` of root.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(None),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    // Opening a pipe could wait for ever.
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    Ok(Some(bytes))
}

/// Who besides its owner may have access to a file of secrets.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Nobody,
    GroupIfOwnedByRoot,
}

/// As [`read`], but refuses a file that others have access to.
#[cfg_attr(not(unix), allow(unused_variables, reason = "libpq checks this on Unix alone"))]
pub fn read_secret(path: &Path, sharing: Sharing) -> io::Result<Option<Vec<u8>>> {
    let Some(bytes) = read(path)? else { return Ok(None) };
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;

        let metadata = fs::metadata(path)?;
        let group_may_read = sharing == Sharing::GroupIfOwnedByRoot && metadata.uid() == 0;
        if metadata.mode() & if group_may_read { 0o037 } else { 0o077 } != 0 {
            return Err(io::Error::other("others have access to it: run chmod 600 on it"));
        }
    }
    Ok(Some(bytes))
}
