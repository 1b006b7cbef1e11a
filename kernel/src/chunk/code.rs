//! Splitting a fenced code block into pieces that are each a whole fence.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;

use super::{
    fence::{Fence, Opener, continued_margin},
    measure::{Limit, hard_cut, last_grapheme_end, leads_to_fence, word_ends},
    prose::Prose,
};
use crate::text::trim;

/// Markers may take half of a chunk, or this many units of a small one. Without a bound, a long
/// opening line would multiply the text.
const SMALL_FRAME: usize = 32;

pub(super) fn split<'a>(prose: Prose<'a>, fence: &Fence<'a>) -> Vec<Cow<'a, str>> {
    let Prose { text, limit, .. } = prose;
    let Fence { opener, span, code, closed } = fence;
    let whole = &text[span.clone()];
    if *closed && limit.holds(whole) {
        return vec![whole.into()];
    }
    if let Some(frame) = Frame::new(opener, opener.info, limit) {
        return frame.fill(&text[code.clone()]);
    }
    if let Some(frame) = Frame::new(opener, "", limit) {
        // The rest of the opening line is too long to repeat, so it becomes code.
        let info_start = span.start + opener.margin.len() + opener.marker.len();
        return frame.fill(&text[info_start..code.end]);
    }
    prose.split(span.clone())
}

/// The lines around each piece of code.
struct Frame<'a> {
    opener: &'a Opener<'a>,
    info: &'a str,
    /// The opener's margin, less its list marks.
    margin: String,
    limit: Limit,
    /// What is left of the limit for code.
    room: Limit,
}

impl<'a> Frame<'a> {
    fn new(opener: &'a Opener<'a>, info: &'a str, limit: Limit) -> Option<Self> {
        let margin = continued_margin(opener.margin);
        let mut frame = Self { opener, info, margin, limit, room: limit };
        let size = limit.size(&frame.wrap("", true, true));
        frame.room.max = limit.max.checked_sub(size).filter(|&room| room > 0)?;
        (size <= SMALL_FRAME.max(limit.max / 2)).then_some(frame)
    }

    fn wrap(&self, code: &str, is_first: bool, is_mid_line: bool) -> String {
        let Self { opener, info, margin, .. } = self;
        let first_margin = if is_first { opener.margin } else { margin };
        let quote = if is_mid_line && margin.contains('>') { margin } else { "" };
        let marker = opener.marker;
        format!("{first_margin}{marker}{info}\n{quote}{code}\n{margin}{marker}")
    }

    fn fill(&self, mut code: &str) -> Vec<Cow<'static, str>> {
        let mut pieces = Vec::new();
        let mut is_mid_line = false;
        while !code.is_empty() {
            let framed_cut = self.cut(code);
            // A grapheme that fits only without the frame goes out bare, and alone.
            let cut = framed_cut.unwrap_or_else(|| first_grapheme_end(code, self.limit));
            let (piece, rest) = code.split_at(cut);
            if !trim(piece).is_empty() {
                if framed_cut.is_some() {
                    pieces.push(self.wrap(piece, pieces.is_empty(), is_mid_line).into());
                } else {
                    self.keep_opener(&mut pieces);
                    pieces.push(piece.to_owned().into());
                }
            }
            code = &rest[line_break_len(rest)..];
            is_mid_line = code.len() == rest.len();
        }
        self.keep_opener(&mut pieces);
        pieces
    }

    /// Where the next piece ends, unless not even one grapheme fits in the frame.
    fn cut(&self, code: &str) -> Option<usize> {
        let reach = self.room.reach(code);
        if reach == code.len() {
            return Some(reach);
        }
        // The line break itself is dropped, so it may lie just past the limit.
        let window = &code[..reach + line_break_len(&code[reach..])];
        (window.rfind('\n').map(|at| code[..at].strip_suffix('\r').map_or(at, str::len)))
            .or_else(|| word_ends(code, reach).find(|&end| !leads_to_fence(&code[end..])))
            .or_else(|| last_grapheme_end(code, reach))
            .or_else(|| {
                let outgrows_any_chunk = last_grapheme_end(code, self.limit.reach(code)).is_none();
                (outgrows_any_chunk && reach > 0).then_some(reach)
            })
    }

    /// The opening line goes out even with no code to frame.
    fn keep_opener(&self, pieces: &mut Vec<Cow<'static, str>>) {
        if pieces.is_empty() {
            pieces.push(self.wrap("", true, false).into());
        }
    }
}

/// The end of the first grapheme, or of as much of it as the limit holds.
fn first_grapheme_end(code: &str, limit: Limit) -> usize {
    let window = &code[..hard_cut(code, limit.reach(code))];
    window.graphemes(true).next().map_or(window.len(), str::len)
}

/// The length of the line break that `text` starts with, if any.
fn line_break_len(text: &str) -> usize {
    ["\r\n", "\n"].into_iter().find(|end| text.starts_with(end)).map_or(0, str::len)
}
