//! Finding fenced code blocks, in one pass over the lines.

use std::ops::Range;

/// A fenced code block. Ranges are of the whole text, and leave out the last line break.
pub(super) struct Fence<'a> {
    pub opener: MarkerLine<'a>,
    /// From the start of the opening line to the end of the closing one, or of the code.
    pub span: Range<usize>,
    pub code: Range<usize>,
    pub closed: bool,
}

/// A line that opens or closes a fence.
pub(super) struct MarkerLine<'a> {
    /// The indent, with any quote and list marks.
    pub margin: &'a str,
    /// Three or more backticks or tildes.
    pub marker: &'a str,
    /// The rest of the line, such as a language.
    pub info: &'a str,
    pub quoted: bool,
}

impl<'a> MarkerLine<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (margin, rest) = line.split_at(line.len() - after_margin(line).len());
        let mark = rest.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = rest.trim_start_matches(mark);
        let marker = &rest[..rest.len() - info.len()];
        let is_inline_code = mark == '`' && info.contains('`');
        (marker.len() >= 3 && !is_inline_code).then(|| Self {
            margin,
            marker,
            info: info.trim_end(),
            quoted: margin.contains('>'),
        })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let in_margin = |c| matches!(c, ' ' | '\t') || (c == '>' && self.quoted);
        MarkerLine::parse(line).is_some_and(|closer| {
            closer.info.is_empty()
                && closer.marker.starts_with(self.marker)
                && closer.margin.len() < self.margin.len() + 4
                && closer.margin.chars().all(in_margin)
        })
    }
}

pub(crate) fn starts_with_fence(text: &str) -> bool {
    text.lines().next().and_then(MarkerLine::parse).is_some()
}

fn after_margin(mut line: &str) -> &str {
    loop {
        line = line.trim_start_matches([' ', '\t', '>']);
        let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let bullets: &[char] =
            if unnumbered.len() < line.len() { &['.', ')'] } else { &['-', '*', '+'] };
        match unnumbered.strip_prefix(bullets) {
            Some(item) if item.starts_with(' ') => line = item,
            _ => return line,
        }
    }
}

/// The fences of a text, in order.
pub(super) struct Fences<'a> {
    text: &'a str,
    next_line: usize,
}

impl<'a> Fences<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, next_line: 0 }
    }

    /// The next line, without its line break, and where it is.
    fn read_line(&mut self) -> Option<(&'a str, Range<usize>)> {
        let start = self.next_line;
        let whole = self.text[start..].split_inclusive('\n').next()?;
        self.next_line += whole.len();
        let line = whole.trim_end_matches(['\r', '\n']);
        Some((line, start..start + line.len()))
    }

    fn read_fence(&mut self, opener: MarkerLine<'a>, span: Range<usize>) -> Fence<'a> {
        let code = self.next_line..self.next_line;
        let mut fence = Fence { opener, span, code, closed: false };
        while let Some((line, place)) = self.read_line() {
            if fence.opener.quoted && !line.trim_start().starts_with('>') {
                // The quote ends here, and the fence with it.
                self.next_line = place.start;
                break;
            }
            fence.span.end = place.end;
            fence.closed = fence.opener.is_closed_by(line);
            if fence.closed {
                break;
            }
            fence.code.end = place.end;
        }
        fence
    }
}

impl<'a> Iterator for Fences<'a> {
    type Item = Fence<'a>;

    fn next(&mut self) -> Option<Fence<'a>> {
        loop {
            let (line, place) = self.read_line()?;
            if let Some(opener) = MarkerLine::parse(line) {
                return Some(self.read_fence(opener, place));
            }
        }
    }
}
