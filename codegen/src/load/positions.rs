//! The line and the rank of every value in a file.

use std::borrow::Cow;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::node::push_token;
use crate::error::{Error, Place, Result};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    pub line: usize,
    /// How many values start before this one.
    pub rank: usize,
}

#[derive(Debug, Default)]
pub(super) struct Positions {
    written: FxHashMap<String, Position>,
    pointer_bytes: usize,
    /// For each value that the loader moved or made up, the pointer that it is shown as.
    shown_as: FxHashMap<String, String>,
}

/// The most values in one file, and the most bytes in all of their JSON pointers.
pub(super) const MAX_VALUES: usize = 500_000;
const MAX_POINTER_BYTES: usize = 48 << 20;
/// The limit of `serde_json`.
pub(super) const MAX_DEPTH: usize = 127;

/// An object or array that the scan is inside.
struct Container {
    pointer_length: usize,
    /// `None` in an object.
    next_index: Option<usize>,
}

impl Positions {
    /// Indexes a text that is known to be valid JSON. A member of an object is placed at its key.
    pub fn scan(path: &Path, text: &str) -> Result<Self> {
        let mut positions = Self::default();
        let mut open: Vec<Container> = Vec::new();
        let mut pointer = String::new();
        let (mut offset, mut line, mut starts_member) = (0, 1, true);
        while let Some(&byte) = text.as_bytes().get(offset) {
            let end = if byte == b'"' { string_end(text.as_bytes(), offset) } else { offset + 1 };
            if starts_member && !byte.is_ascii_whitespace() && !matches!(byte, b'}' | b']') {
                starts_member = false;
                if let Some(container) = open.last_mut() {
                    pointer.truncate(container.pointer_length);
                    let token: String = match &mut container.next_index {
                        Some(index) => std::mem::replace(index, *index + 1).to_string(),
                        None => serde_json::from_str(&text[offset..end]).unwrap_or_default(),
                    };
                    push_token(&mut pointer, &token);
                }
                positions.insert(path, &pointer, line)?;
            }
            match byte {
                b'\n' => line += 1,
                b'{' | b'[' => {
                    open.push(Container {
                        pointer_length: pointer.len(),
                        next_index: (byte == b'[').then_some(0),
                    });
                    starts_member = true;
                }
                b'}' | b']' => {
                    open.pop();
                    starts_member = false;
                }
                b',' => starts_member = true,
                _ => {}
            }
            offset = end;
        }
        Ok(positions)
    }

    /// Adds the next value of a file.
    pub fn insert(&mut self, path: &Path, pointer: &str, line: usize) -> Result<()> {
        self.pointer_bytes += pointer.len();
        if self.written.len() == MAX_VALUES || self.pointer_bytes > MAX_POINTER_BYTES {
            let message = format!(
                "a schema file may hold {MAX_VALUES} values, whose JSON pointers may add up to {} MiB",
                MAX_POINTER_BYTES >> 20
            );
            return Err(Error::at(Place::at_line(path, line), message));
        }
        let position = Position { line, rank: self.written.len() };
        let Some(first) = self.written.insert(pointer.to_owned(), position) else { return Ok(()) };
        let place = Place { file: path.to_owned(), line, pointer: pointer.to_owned() };
        Err(Error::at(place, format!("this key is already set on line {}", first.line)))
    }

    pub fn show_as(&mut self, pointer: String, written: String) {
        self.shown_as.insert(pointer, written);
    }

    pub fn relocate(&mut self, moved: impl Fn(String) -> String) {
        self.shown_as =
            self.shown_as.drain().map(|(pointer, written)| (moved(pointer), written)).collect();
    }

    pub fn get(&self, pointer: &str) -> Position {
        self.locate(pointer).1
    }

    /// Where a value is written or, if it is made up, the nearest value around it.
    pub fn locate(&self, pointer: &str) -> (&str, Position) {
        let moved = |prefix: &str| {
            Some(format!("{}{}", self.shown_as.get(prefix)?, &pointer[prefix.len()..]))
        };
        let moved =
            (!self.shown_as.is_empty()).then(|| prefixes(pointer).find_map(moved)).flatten();
        let pointer = moved.map_or(Cow::Borrowed(pointer), Cow::Owned);
        let found = prefixes(&pointer).find_map(|prefix| self.written.get_key_value(prefix));
        found.map(|(pointer, position)| (pointer.as_str(), *position)).unwrap_or_default()
    }
}

/// A pointer, and those of the values around it.
pub(crate) fn prefixes(pointer: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(pointer), |pointer| Some(pointer.rsplit_once('/')?.0))
}

pub(super) fn too_deep(path: &Path, line: usize) -> Error {
    let message =
        format!("a schema file may nest objects and arrays {MAX_DEPTH} deep; move some to `$defs`");
    Error::at(Place::at_line(path, line), message)
}

fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut offset = start + 1;
    while bytes[offset] != b'"' {
        offset += if bytes[offset] == b'\\' { 2 } else { 1 };
    }
    offset + 1
}
