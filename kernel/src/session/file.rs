//! Reading OpenClaw's `sessions.json`.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::Path,
};

use serde::de::{self, Deserialize, Deserializer, MapAccess, Unexpected, Visitor};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    routing::fold,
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

/// The JSON of the file's sessions, by canonical key. Of keys that differ only in case or padding,
/// the newest stays.
pub(crate) fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let failed = |cause: &dyn Display| {
        Error::new(ErrorCode::ImportFailed, format!("cannot import {}: {cause}", path.display()))
    };
    let text = read_text(path).map_err(|cause| failed(&cause))?;
    let json = without_lone_surrogates(text.into_bytes());
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
    let Sessions(sessions) = serde_json::from_slice(json).map_err(|cause| failed(&cause))?;
    Ok(sessions.into_iter().map(|(key, kept)| (key, kept.json)).collect())
}

fn read_text(path: &Path) -> io::Result<String> {
    let (file, limit) = (File::open(path)?, MAX_FILE_MIB << 20);
    let (mut text, size) = (String::new(), file.metadata()?.len());
    // A pipe has no size to go by.
    if size > limit || file.take(limit + 1).read_to_string(&mut text)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {MAX_FILE_MIB} MiB")));
    }
    Ok(text)
}

/// Holds each entry as text: as a tree, a file would take ten times its size.
#[derive(Default)]
struct Sessions(BTreeMap<String, Kept>);

struct Kept {
    /// `updatedAt`, then whether the key was written in its canonical form.
    rank: (Option<f64>, bool),
    json: String,
}

impl<'de> Deserialize<'de> for Sessions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Sessions {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of sessions by key")
    }

    /// The default error would quote the string, which may be a whole file that was encoded twice.
    fn visit_str<E: de::Error>(self, _: &str) -> Result<Self, E> {
        Err(E::invalid_type(Unexpected::Other("string"), &self))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, entry)) = map.next_entry::<String, Value>()? {
            if !entry.is_object() && !entry.is_null() {
                return Err(de::Error::custom(format_args!("session {key:?} is not an object")));
            }
            let Some(canonical) = fold(&key).filter(|_| entry.is_object()) else { continue };
            let rank = (entry["updatedAt"].as_f64(), key == canonical);
            if self.0.get(&canonical).is_none_or(|rival| rank >= rival.rank) {
                self.0.insert(canonical, Kept { rank, json: entry.to_string() });
            }
        }
        Ok(self)
    }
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
