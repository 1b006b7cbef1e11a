//! The parts of a fenced code block that the parser found.

use std::ops::Range;

/// A fenced code block. Ranges are of the whole text, and leave out the last line break.
pub(super) struct Fence<'a> {
    pub opener: Opener<'a>,
    /// From the start of the opening line to the end of the closing one, or of the code.
    pub span: Range<usize>,
    pub code: Range<usize>,
    pub closed: bool,
}

/// The line that opens a fence.
pub(super) struct Opener<'a> {
    /// The indent, with any quote and list marks.
    pub margin: &'a str,
    /// Three or more backticks or tildes.
    pub marker: &'a str,
    /// The rest of the line, such as a language.
    pub info: &'a str,
}

impl<'a> Fence<'a> {
    /// Reads the fence whose lines are `span`. The parser gave no code past `parsed_to`.
    pub fn read(text: &'a str, span: Range<usize>, parsed_to: usize) -> Option<Self> {
        let whole = &text[span.clone()];
        let line = whole.split_inclusive('\n').next()?;
        let (margin, rest) = line.split_at(line.find(['`', '~'])?);
        let info = rest.trim_start_matches(rest.chars().next()?);
        let marker = &rest[..rest.len() - info.len()];

        let code_start = span.start + line.len();
        let closed =
            text.get(parsed_to.max(code_start)..span.end).is_some_and(|it| it.contains(marker));
        let before_closer = whole.rsplit_once('\n').filter(|_| closed).map_or(whole, |it| it.0);
        let code_end = span.start + before_closer.trim_end_matches('\r').len();
        let opener = Opener { margin, marker, info: info.trim_end() };
        Some(Self { opener, span, code: code_start..code_end.max(code_start), closed })
    }
}

/// A first line's margin as later lines need it: with its quote marks, and without its list marks.
pub(super) fn continued_margin(margin: &str) -> String {
    margin.replace(|c| !matches!(c, '>' | '\t'), " ")
}
