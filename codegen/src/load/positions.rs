//! The line and the rank of every value in a JSON text, which `serde_json` does not keep.

use std::collections::HashMap;
use std::path::Path;

use super::node::push_token;
use crate::error::{Error, Place, Result};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    pub line: usize,
    /// How many values start before this one.
    pub rank: usize,
}

#[derive(Debug)]
pub(super) struct Positions(HashMap<String, Position>);

/// The most values in one file, and the most bytes in all of their JSON pointers.
const MAX_VALUES: usize = 500_000;
const MAX_POINTER_BYTES: usize = 48 << 20;

/// An object or array that the scan is inside.
struct Container {
    pointer_length: usize,
    /// `None` in an object.
    next_index: Option<usize>,
}

impl Positions {
    /// Indexes a text that is known to be valid JSON. A member of an object is placed at its key.
    pub fn scan(path: &Path, text: &str) -> Result<Self> {
        let mut positions = HashMap::new();
        let mut open: Vec<Container> = Vec::new();
        let (mut pointer, mut pointer_bytes) = (String::new(), 0);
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
                pointer_bytes += pointer.len();
                if positions.len() == MAX_VALUES || pointer_bytes > MAX_POINTER_BYTES {
                    let message = format!(
                        "a schema file may hold {MAX_VALUES} values, whose JSON pointers may add up to {} MiB",
                        MAX_POINTER_BYTES >> 20
                    );
                    return Err(Error::at(Place::at_line(path, line), message));
                }
                let position = Position { line, rank: positions.len() };
                if let Some(first) = positions.insert(pointer.clone(), position) {
                    let place = Place { file: path.to_owned(), line, pointer };
                    return Err(Error::at(
                        place,
                        format!("this key is already set on line {}", first.line),
                    ));
                }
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
        Ok(Self(positions))
    }

    pub fn get(&self, pointer: &str) -> Position {
        self.0.get(pointer).copied().unwrap_or_default()
    }
}

fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut offset = start + 1;
    while bytes[offset] != b'"' {
        offset += if bytes[offset] == b'\\' { 2 } else { 1 };
    }
    offset + 1
}
