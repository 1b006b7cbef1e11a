//! Splitting text that needs no lines added around its pieces.

use std::{borrow::Cow, ops::Range};

use super::{
    measure::{
        Limit, count_work, hard_cut, is_breaking_space, is_grapheme_edge, leads_to_fence, word_ends,
    },
    sentence::sentence_ends,
};
use crate::text::is_space;

/// A whole text, with what decides where it may be cut.
#[derive(Clone, Copy)]
pub(super) struct Prose<'a> {
    pub text: &'a str,
    pub limit: Limit,
    /// The parts that must not be cut, in order.
    pub unbroken: &'a [Range<usize>],
}

impl<'a> Prose<'a> {
    /// Each cut is the last of its kind in reach, so no text is searched more than once for each kind.
    pub fn split(self, span: Range<usize>) -> Vec<Cow<'a, str>> {
        let mut pieces = Vec::new();
        let mut rest = &self.text[span.clone()];
        while !rest.is_empty() {
            rest = without_wide_indent(rest, self.limit);
            let reach = self.limit.reach(rest);
            let start = span.end - rest.len();
            let cut = if reach == rest.len() { reach } else { self.best_cut(rest, start, reach) };
            let piece = rest[..cut].trim_end_matches(is_space);
            if !piece.is_empty() {
                pieces.push(piece.into());
            }
            rest = &rest[cut.max(piece.len() + gap_len(&rest[piece.len()..]))..];
        }
        pieces
    }

    /// Where to cut `rest`, which is at `start` in the whole text.
    fn best_cut(self, rest: &str, start: usize, reach: usize) -> usize {
        let is_free = |&at: &usize| !self.is_inside_construct(start + at);
        let is_clean = |at: &usize| is_free(at) && !leads_to_block_mark(&rest[*at..]);
        let ends_sentence = |&at: &usize| {
            let is_glued = rest[at..].starts_with(|c| is_space(c) && !is_breaking_space(c));
            at > 0 && !is_glued && is_clean(&at) && is_grapheme_edge(rest, at)
        };
        // A break just past the limit serves too, since its whitespace is dropped.
        let window = &rest[..reach + space_len(&rest[reach..])];
        count_work(window.len());
        let mut line_ends = window.rmatch_indices('\n').map(|(at, _)| at).filter(is_free);
        let ends_blank_line = |&at: &usize| {
            window[..at].trim_end_matches(|c| c != '\n' && is_space(c)).ends_with('\n')
        };
        let last_free_grapheme_end = || {
            let mut places = (1..=reach).rev().filter(|&at| rest.is_char_boundary(at));
            let end = places.find(|at| is_free(at) && is_grapheme_edge(rest, *at))?;
            let is_better = |at: &usize| *at > 0 && is_free(at) && is_grapheme_edge(rest, *at);
            Some(start_of_cut_address(rest, end).filter(is_better).unwrap_or(end))
        };
        (line_ends.clone().find(ends_blank_line))
            .or_else(|| line_ends.next())
            .or_else(|| sentence_ends(rest, reach).find(ends_sentence))
            .or_else(|| word_ends(rest, reach).find(is_clean))
            .or_else(|| {
                word_ends(rest, reach).find(|at| is_free(at) && !leads_to_fence(&rest[*at..]))
            })
            .or_else(last_free_grapheme_end)
            .unwrap_or_else(|| hard_cut(rest, reach))
    }

    fn is_inside_construct(self, at: usize) -> bool {
        count_work(1);
        let next = self.unbroken.partition_point(|construct| construct.end <= at);
        self.unbroken.get(next).is_some_and(|construct| construct.start < at)
    }
}

/// At the start of a chunk, such a word would open a fence, a quote, a heading or a list.
fn leads_to_block_mark(text: &str) -> bool {
    let word = text.trim_start_matches(is_space);
    let is_mark_before_space =
        |rest: &str| rest.len() < word.len() && rest.starts_with([' ', '\t']);
    leads_to_fence(word)
        || word.starts_with('>')
        || is_mark_before_space(word.trim_start_matches('#'))
        || word.strip_prefix(['-', '+', '*']).is_some_and(is_mark_before_space)
}

/// Where the bare web address starts that a cut at `at` would split, in a script without spaces.
fn start_of_cut_address(text: &str, at: usize) -> Option<usize> {
    const SCHEME_LEN: usize = "https://".len();
    let start = text[..at].trim_end_matches(|c: char| c.is_ascii_graphic()).len();
    let ahead = text[at..].bytes().take(SCHEME_LEN).take_while(u8::is_ascii_graphic).count();
    let run = &text[start..at + ahead];
    let scheme = ["https://", "http://"].into_iter().filter_map(|it| run.find(it)).min()?;
    Some(start + scheme).filter(|&scheme| ahead > 0 && scheme < at)
}

/// The length of the blank lines that `text` starts with.
pub(crate) fn blank_lines_len(text: &str) -> usize {
    text[..space_len(text)].rfind('\n').map_or(0, |at| at + 1)
}

/// How much whitespace a cut drops. A new line keeps its indent.
fn gap_len(text: &str) -> usize {
    match blank_lines_len(text) {
        0 => indent_len(text),
        lines => lines,
    }
}

/// An indent that would crowd out its own line is dropped.
fn without_wide_indent(text: &str, limit: Limit) -> &str {
    let (indent, line) = text.split_at(indent_len(text));
    if limit.size(indent) > limit.max / 2 { line } else { text }
}

/// The length of the leading whitespace, less a last space that carries a combining mark.
fn indent_len(text: &str) -> usize {
    let end = space_len(text);
    match text[..end].char_indices().next_back() {
        Some((last, _)) if !is_grapheme_edge(text, end) => last,
        _ => end,
    }
}

fn space_len(text: &str) -> usize {
    text.len() - text.trim_start_matches(is_space).len()
}
