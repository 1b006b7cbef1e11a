//! Lengths in a platform's unit, and the places where text may be cut.

use unicode_segmentation::GraphemeCursor;

use crate::{text::is_space, types::ChunkUnit};

#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub max: usize,
    pub unit: ChunkUnit,
}

impl Limit {
    pub fn size(self, text: &str) -> usize {
        text.chars().map(|c| self.width(c)).sum()
    }

    pub fn holds(self, text: &str) -> bool {
        self.reach(text) == text.len()
    }

    /// The length in bytes of the longest start of `text` that fits. It reads no further.
    pub fn reach(self, text: &str) -> usize {
        let mut size = 0;
        let first_over = text.char_indices().find(|&(_, c)| {
            size += self.width(c);
            size > self.max
        });
        first_over.map_or(text.len(), |(at, _)| at)
    }

    fn width(self, c: char) -> usize {
        match self.unit {
            ChunkUnit::Utf16 => c.len_utf16(),
            ChunkUnit::Bytes => c.len_utf8(),
            ChunkUnit::Chars => 1,
        }
    }
}

pub(super) fn is_grapheme_edge(text: &str, at: usize) -> bool {
    GraphemeCursor::new(at, text.len(), true).is_boundary(text, 0) == Ok(true)
}

/// The end of the last whole grapheme within `reach`.
pub(super) fn last_grapheme_end(text: &str, reach: usize) -> Option<usize> {
    (1..=reach).rev().find(|&at| text.is_char_boundary(at) && is_grapheme_edge(text, at))
}

/// Where to cut a text with no better break: after a grapheme, else after a character.
pub(super) fn hard_cut(text: &str, reach: usize) -> usize {
    let first_char = text.chars().next().map_or(0, char::len_utf8);
    last_grapheme_end(text, reach).unwrap_or(reach.max(first_char))
}

/// The end of the last word within `reach` that a cut may follow.
pub(super) fn last_word_end(text: &str, reach: usize) -> Option<usize> {
    text[..reach].char_indices().rev().find_map(|(at, c)| {
        let end = at + c.len_utf8();
        let ends_word = !is_space(c) && text[end..].starts_with(is_breaking_space);
        (ends_word && is_grapheme_edge(text, end) && !leads_to_marker(&text[end..])).then_some(end)
    })
}

fn is_breaking_space(c: char) -> bool {
    is_space(c) && !matches!(c, '\u{a0}' | '\u{2007}' | '\u{202f}' | '\u{feff}')
}

/// At the start of a chunk, a marker from the middle of a line would become a fence.
fn leads_to_marker(text: &str) -> bool {
    let word = text.trim_start_matches(is_space);
    word.starts_with("```") || word.starts_with("~~~")
}
