//! Markdown as IRC text. The only control characters in the result are `\n` and the [`STYLES`].

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The codes that switch bold, italics and strikethrough on and off.
pub(crate) const STYLES: [char; 3] = ['\x02', '\x1d', '\x1e'];
const BOLD: usize = 0;
const ITALIC: usize = 1;
const STRUCK: usize = 2;
/// Deeper lists and quotes are not indented further.
const MAX_MARGINS: usize = 8;

/// Tables and HTML are left as they are written, which reads well in a fixed-width font.
pub(crate) fn render(markdown: &str) -> String {
    // The parser can lose a line that starts with a lone CR.
    let markdown = &markdown.replace("\r\n", "\n").replace('\r', "\n");
    let mut writer = Writer::default();
    Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH).for_each(|it| writer.handle(it));
    if writer.out.trim_matches(|it: char| it.is_whitespace() || it.is_control()).is_empty() {
        // All of it was markup, such as `#`.
        writer.text(markdown);
    }
    writer.out
}

#[derive(Default)]
struct Writer {
    out: String,
    is_in_line: bool,
    /// The line holds only a list item's marker so far.
    is_after_marker: bool,
    margins: Vec<&'static str>,
    /// For each open list, the number of its next item if it has numbers.
    lists: Vec<Option<u64>>,
    /// For each open link, its address and where its text starts.
    links: Vec<(String, usize)>,
    style_depths: [usize; STYLES.len()],
}

impl Writer {
    fn handle(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::Code(code) => self.text(&format!("`{code}`")),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.start_block();
                self.text("---\n");
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Strong => self.style(BOLD, true),
            Tag::Emphasis => self.style(ITALIC, true),
            Tag::Strikethrough => self.style(STRUCK, true),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.start_line();
                self.links.push((dest_url.into_string(), self.out.len()));
            }
            Tag::Heading { .. } => {
                self.start_block();
                self.style(BOLD, true);
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.margins.push("> ");
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.open_item(),
            _ => self.start_block(),
        }
    }

    fn open_item(&mut self) {
        self.end_line();
        let marker = match self.lists.last_mut() {
            Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
            _ => "- ".to_owned(),
        };
        self.text(&marker);
        self.is_after_marker = true;
        self.margins.push("  ");
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong => self.style(BOLD, false),
            TagEnd::Emphasis => self.style(ITALIC, false),
            TagEnd::Strikethrough => self.style(STRUCK, false),
            TagEnd::Link | TagEnd::Image => {
                if let Some((url, start)) = self.links.pop()
                    && self.out[start..] != url
                {
                    self.text(&format!(" ({url})"));
                }
            }
            TagEnd::Heading(_) => {
                self.style(BOLD, false);
                self.end_line();
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.margins.pop();
                self.end_line();
            }
            TagEnd::List(_) => _ = self.lists.pop(),
            _ => self.end_line(),
        }
    }

    /// A code toggles its style, so bold within bold must not repeat it.
    fn style(&mut self, style: usize, opens: bool) {
        let before = self.style_depths[style];
        self.style_depths[style] = if opens { before + 1 } else { before.saturating_sub(1) };
        if (before == 0) != (self.style_depths[style] == 0) {
            self.start_line();
            self.out.push(STYLES[style]);
        }
    }

    /// Keeps text as text: CR would end the command, NUL the line, and `\x01` starts a CTCP request.
    fn text(&mut self, text: &str) {
        for it in text.chars() {
            if matches!(it, '\n' | '\r') {
                self.end_line();
            } else if it == '\t' {
                self.text("    ");
            } else if !it.is_control() {
                self.start_line();
                self.out.push(it);
            }
        }
    }

    fn start_block(&mut self) {
        if !self.is_after_marker {
            self.end_line();
        }
    }

    fn start_line(&mut self) {
        if !self.is_in_line {
            self.out.extend(self.margins.iter().take(MAX_MARGINS).copied());
        }
        (self.is_in_line, self.is_after_marker) = (true, false);
    }

    fn end_line(&mut self) {
        if self.is_in_line {
            self.out.push('\n');
        }
        (self.is_in_line, self.is_after_marker) = (false, false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_becomes_irc_text() {
        for (markdown, expected) in [
            ("**a** *b* ~~c~~ `d*e*`", "\x02a\x02 \x1db\x1d \x1ec\x1e `d*e*`"),
            ("# A **b** c\ntext", "\x02A b c\x02\ntext"),
            ("3. a\n\n   b\n4. c\n   - d", "3. a\n  b\n4. c\n  - d"),
            ("> a\n> b\n\nc", "> a\n> b\nc"),
            ("```sh\nif a\n\t**b**\n```", "if a\n    **b**"),
            ("[notes](https://a.test) <https://b.test>", "notes (https://a.test) https://b.test"),
            ("| a | b |\n|---|---|\n| 1 | 2 |", "| a | b |\n|---|---|\n| 1 | 2 |"),
            ("<div>\n<b>a</b>\n</div>\n\nVec<T>", "<div>\n<b>a</b>\n</div>\nVec<T>"),
            ("42.", "42."),
            ("[key]: value", "[key]: value"),
            ("a&#13;QUIT &#1;VERSION\x01 \x02b\x034", "a\nQUIT VERSION b4"),
        ] {
            assert_eq!(render(markdown).trim_end(), expected, "{markdown:?}");
        }
    }
}
