//! Splitting text that is outside code fences.

use std::borrow::Cow;

use super::measure::{Limit, hard_cut, is_grapheme_edge, last_word_end};
use crate::text::is_space;

/// Each cut is the last of its kind in reach, so no text is searched more than once for each kind.
pub(super) fn split(mut text: &str, limit: Limit) -> Vec<Cow<'_, str>> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        text = without_wide_indent(text, limit);
        let reach = limit.reach(text);
        let cut = if reach == text.len() { reach } else { best_cut(text, reach) };
        let piece = text[..cut].trim_end_matches(is_space);
        if !piece.is_empty() {
            pieces.push(piece.into());
        }
        text = &text[cut.max(piece.len() + gap_len(&text[piece.len()..]))..];
    }
    pieces
}

fn best_cut(text: &str, reach: usize) -> usize {
    // A break just past the limit serves too, since its whitespace is dropped.
    let window = &text[..reach + space_len(&text[reach..])];
    let mut line_ends = window.rmatch_indices('\n').map(|(at, _)| at);
    let ends_blank_line =
        |&at: &usize| window[..at].trim_end_matches(|c| c != '\n' && is_space(c)).ends_with('\n');
    (line_ends.clone().find(ends_blank_line))
        .or_else(|| line_ends.next())
        .or_else(|| last_word_end(text, reach))
        .unwrap_or_else(|| hard_cut(text, reach))
}

/// The length of the blank lines that `text` starts with.
pub(super) fn blank_lines_len(text: &str) -> usize {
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
