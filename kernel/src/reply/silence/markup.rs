//! The punctuation and markup in which models like to wrap a token.

use crate::text::is_space;

const EMPHASIS: [char; 4] = ['*', '`', '~', '_'];
/// A longer HTML tag is read as text, so that looking for its end stays cheap.
const MAX_TAG_BYTES: usize = 200;

/// Whitespace, control characters and Unicode's default-ignorable code points.
pub(in crate::reply) fn is_invisible(c: char) -> bool {
    is_space(c)
        || c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}'
            | '\u{fff0}'..='\u{fff8}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

/// The punctuation of ASCII, of Unicode's general, CJK and full-width blocks, and of common scripts.
/// An emoji is none: it says something.
fn is_punctuation(c: char) -> bool {
    let is_in_block = matches!(c,
        '\u{2010}'..='\u{205e}' | '\u{2e00}'..='\u{2e5d}' | '\u{3001}'..='\u{301f}'
        | '\u{fe10}'..='\u{fe19}' | '\u{fe30}'..='\u{fe6b}' | '\u{ff01}'..='\u{ff65}');
    c.is_ascii_punctuation()
        || (is_in_block && !c.is_alphanumeric())
        || "¡¿«»·・،؛؟۔।॥։።၊။។".contains(c)
}

/// What follows all the punctuation, markup and invisible characters that `text` starts with.
pub(super) fn after_decoration(mut text: &str) -> &str {
    while let Some(rest) = after_fence_opener(text)
        .or_else(|| after_mark(text))
        .or_else(|| text.strip_prefix("&nbsp;"))
        .or_else(|| text.strip_prefix(|c| is_invisible(c) || is_punctuation(c)))
    {
        text = rest;
    }
    text
}

/// What follows a fence's marker and language, if they end their line.
fn after_fence_opener(text: &str) -> Option<&str> {
    let info = text.strip_prefix("```").or_else(|| text.strip_prefix("~~~"))?;
    let rest = info.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    rest.starts_with(['\r', '\n']).then_some(rest)
}

/// What follows the emphasis mark or HTML tag that `text` starts with.
pub(super) fn after_mark(text: &str) -> Option<&str> {
    if !text.starts_with('<') {
        return text.strip_prefix(EMPHASIS);
    }
    let end = 1 + text[1..].bytes().take(MAX_TAG_BYTES).position(|it| it == b'>' || it == b'<')?;
    tag_name(&text[..=end]).map(|_| &text[end + 1..])
}

/// What precedes the emphasis mark or HTML tag that `text` ends with.
pub(super) fn before_mark(text: &str) -> Option<&str> {
    if !text.ends_with('>') {
        return text.strip_suffix(EMPHASIS);
    }
    let start =
        text.len() - 1 - text.bytes().rev().take(MAX_TAG_BYTES).position(|it| it == b'<')?;
    tag_name(&text[start..]).map(|_| &text[..start])
}

/// Whether one mark ends what another began.
pub(super) fn closes(closer: &str, opener: &str) -> bool {
    match tag_name(opener) {
        Some(name) => closer.starts_with("</") && tag_name(closer) == Some(name),
        None => closer == opener,
    }
}

/// `b` for `<b>`, `<b id="x">` and `</b>`. A mention or an address in angle brackets is no tag.
fn tag_name(tag: &str) -> Option<&str> {
    let inside = tag.strip_prefix('<')?.strip_suffix('>')?.trim_matches('/');
    let (name, attributes) = inside.split_once(' ').unwrap_or((inside, ""));
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    (is_name && (attributes.is_empty() || attributes.contains('='))).then_some(name)
}
