//! Lengths in a platform's unit, and the places where text may be cut.

use std::ops::Range;

use unicode_segmentation::GraphemeCursor;

use crate::{text::is_space, types::ChunkUnit};

#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub max: usize,
    pub unit: ChunkUnit,
}

impl Limit {
    pub fn new(max: u64, unit: Option<ChunkUnit>) -> Self {
        let max = usize::try_from(max).unwrap_or(usize::MAX);
        Self { max, unit: unit.unwrap_or(ChunkUnit::Utf16) }
    }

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
        count_work(1);
        match self.unit {
            ChunkUnit::Utf16 => c.len_utf16(),
            ChunkUnit::Bytes => c.len_utf8(),
            ChunkUnit::Chars => 1,
        }
    }
}

/// Finds the reach from many places in one text, reading each character twice at most.
pub(super) struct SlidingLimit<'a> {
    text: &'a str,
    limit: Limit,
    window: Range<usize>,
    size: usize,
}

impl<'a> SlidingLimit<'a> {
    pub fn new(text: &'a str, limit: Limit) -> Self {
        Self { text, limit, window: 0..0, size: 0 }
    }

    /// Where the longest text that starts at `start` and fits ends. Ask in the order of the text.
    pub fn reach_from(&mut self, start: usize) -> usize {
        if self.window.contains(&start) {
            self.size -= self.limit.size(&self.text[self.window.start..start]);
            self.window.start = start;
        } else {
            (self.window, self.size) = (start..start, 0);
        }
        for c in self.text[self.window.end..].chars() {
            let size = self.size + self.limit.width(c);
            if size > self.limit.max {
                break;
            }
            (self.window.end, self.size) = (self.window.end + c.len_utf8(), size);
        }
        self.window.end
    }
}

#[cfg(test)]
thread_local! {
    /// The characters that this thread's splitting has looked at.
    pub(super) static WORK: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// Lets tests see that the work is linear. It does nothing in other builds.
pub(super) fn count_work(_steps: usize) {
    #[cfg(test)]
    WORK.set(WORK.get() + _steps);
}

pub(super) fn is_grapheme_edge(text: &str, at: usize) -> bool {
    count_work(1);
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

/// The ends of the words within `reach`, last first.
pub(super) fn word_ends(text: &str, reach: usize) -> impl Iterator<Item = usize> {
    text[..reach].char_indices().rev().filter_map(|(at, c)| {
        count_work(1);
        let end = at + c.len_utf8();
        let ends_word = !is_space(c) && text[end..].starts_with(is_breaking_space);
        (ends_word && is_grapheme_edge(text, end)).then_some(end)
    })
}

pub(super) fn is_breaking_space(c: char) -> bool {
    is_space(c) && !matches!(c, '\u{a0}' | '\u{2007}' | '\u{202f}' | '\u{feff}')
}

/// At the start of a chunk, a marker from the middle of a line would become a fence.
pub(super) fn leads_to_fence(text: &str) -> bool {
    let word = text.trim_start_matches(is_space);
    word.starts_with("```") || word.starts_with("~~~")
}
