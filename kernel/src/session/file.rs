//! Reading OpenClaw's `sessions.json`.

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::Path,
};

use serde_json::Value;

use super::entry::Entry;
use crate::{
    error::{Error, Result},
    text::trim,
    types::ErrorCode,
};

const MAX_FILE_MIB: u64 = 512;

/// False when there is surely no file. One that cannot be looked at must not pass for an empty set.
pub(super) fn may_exist(path: &Path) -> bool {
    match fs::metadata(path) {
        Ok(metadata) => metadata.is_file(),
        Err(error) => !matches!(
            error.kind(),
            ErrorKind::NotFound
                | ErrorKind::NotADirectory
                | ErrorKind::InvalidFilename
                | ErrorKind::InvalidInput
        ),
    }
}

/// The file's sessions by canonical key. Of keys that differ only in case or padding, the newest stays.
pub(crate) fn read(path: &Path) -> Result<Vec<(String, Entry)>> {
    let failed = |cause: &dyn Display| {
        Error::new(ErrorCode::ImportFailed, format!("cannot import {}: {cause}", path.display()))
    };
    let text = read_text(path).map_err(|cause| failed(&cause))?;
    parse(text).map_err(|cause| failed(&cause))
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_MIB << 20 {
        return Err(io::Error::other(format!("it is larger than {MAX_FILE_MIB} MiB")));
    }
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    Ok(text)
}

fn parse(text: String) -> Result<Vec<(String, Entry)>, String> {
    let json = without_lone_surrogates(text.into_bytes());
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
    let Value::Object(found) = serde_json::from_slice(json).map_err(|cause| cause.to_string())?
    else {
        return Err("expected an object of sessions by key".to_owned());
    };

    let updated_at = |entry: &Entry| entry.get("updatedAt").and_then(Value::as_f64);
    let mut sessions = BTreeMap::new();
    for (key, entry) in found {
        let entry = match entry {
            Value::Object(entry) => entry,
            Value::Null => continue,
            _ => return Err(format!("session {key:?} is not an object")),
        };
        let canonical = trim(&key).to_lowercase();
        let wins = |rival| (updated_at(&entry), key == canonical) > (updated_at(rival), false);
        if sessions.get(&canonical).is_none_or(wins) {
            sessions.insert(canonical, entry);
        }
    }
    Ok(sessions.into_iter().collect())
}

/// Turns the escape of half a surrogate pair, which JavaScript writes for a cut emoji, into U+FFFD.
fn without_lone_surrogates(mut json: Vec<u8>) -> Vec<u8> {
    let escaped_unit = |json: &[u8], at: usize| {
        let hex = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        if json[at] != b'\\' {
            at += 1;
            continue;
        }
        at += match (escaped_unit(&json, at), escaped_unit(&json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                json[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
    json
}
