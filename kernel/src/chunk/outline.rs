//! What splitting needs to know of a text's Markdown.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{
    fence::Fence,
    measure::{Limit, SlidingLimit, count_work},
    parser_input::{HtmlBlocks, parser_input},
    table::Table,
};
use crate::text::is_space;

const EXTENSIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);

/// A block whose pieces each need lines of their own around them.
pub(super) enum Block<'a> {
    Fence(Fence<'a>),
    Table(Table),
}

pub(super) struct Outline<'a> {
    /// The fences and tables, in order, except those inside an unbroken construct.
    pub blocks: Vec<Block<'a>>,
    /// The outermost constructs that fit a chunk, in order.
    pub unbroken: Vec<Range<usize>>,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str, limit: Limit) -> Self {
        let mut reader = Reader::read(text, limit, HtmlBlocks::Parsed);
        if reader.html_hides_markdown {
            reader = Reader::read(text, limit, HtmlBlocks::AsText);
        }
        reader.outline
    }
}

/// Whether text that is put before the first line would stop it from opening a fence or a table.
pub(crate) fn starts_with_fence_or_table(text: &str) -> bool {
    let two_lines = text.split_inclusive('\n').take(2).map(str::len).sum();
    let input = parser_input(&text[..two_lines], HtmlBlocks::AsText);
    let first_leaf = Parser::new_ext(&input, EXTENSIONS).into_offset_iter().find(|(event, _)| {
        !matches!(event, Event::Start(Tag::BlockQuote(_) | Tag::List(_) | Tag::Item))
    });
    first_leaf.is_some_and(|(event, range)| {
        matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)) | Tag::Table(_)))
            && !text.as_bytes()[..range.start].contains(&b'\n')
    })
}

fn char_end(text: &str, at: usize) -> usize {
    (at..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len())
}

struct Reader<'a> {
    text: &'a str,
    limit: SlidingLimit<'a>,
    outline: Outline<'a>,
    /// No construct that starts before this matters any more.
    settled_to: usize,
    /// CommonMark sees no fence or link inside an HTML block, but chat platforms do.
    html_hides_markdown: bool,
}

impl<'a> Reader<'a> {
    fn read(text: &'a str, limit: Limit, html: HtmlBlocks) -> Self {
        let mut reader = Self {
            text,
            limit: SlidingLimit::new(text, limit),
            outline: Outline { blocks: Vec::new(), unbroken: Vec::new() },
            settled_to: 0,
            html_hides_markdown: false,
        };
        let input = parser_input(text, html);
        let mut events = Parser::new_ext(&input, EXTENSIONS).into_offset_iter();
        while let Some((event, range)) = events.next() {
            count_work(1);
            // After a tab, the parser may place a list item a little before its line.
            let range = char_end(text, range.start)..range.end;
            if event == Event::Start(Tag::HtmlBlock) {
                let html = &text[range.clone()];
                reader.html_hides_markdown |=
                    html.contains("```") || html.contains("~~~") || !limit.holds(html.trim_end());
            }
            if range.start < reader.settled_to {
                continue;
            }
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) = event {
                let code = events.by_ref().take_while(|it| it.0 != Event::End(TagEnd::CodeBlock));
                reader.add_fence(range, code.last().map_or(0, |(_, code)| code.end));
            } else {
                reader.add(&event, range);
            }
        }
        reader
    }

    fn add(&mut self, event: &Event<'_>, range: Range<usize>) {
        match event {
            Event::Start(Tag::Table(_)) => {
                let span = self.lines(range.clone());
                let margin_len = range.start - span.start;
                self.outline.blocks.push(Block::Table(Table { span, margin_len }));
            }
            Event::Start(
                Tag::Emphasis
                | Tag::Strong
                | Tag::Strikethrough
                | Tag::Link { .. }
                | Tag::Image { .. }
                | Tag::TableCell,
            )
            | Event::Code(_)
            | Event::InlineHtml(_) => self.keep_if_it_fits(range),
            Event::Start(_) | Event::Rule => {
                // A block goes with its quote and list marks, but it can do without a bare indent.
                let line = &self.text[self.line_start(range.start)..range.end];
                self.keep_if_it_fits(
                    range.end - line.trim_start_matches(is_space).len()..range.end,
                );
            }
            // A tag that was hidden from the parser, lest it open an HTML block.
            Event::Text(shown)
                if self.text[range.start..].starts_with('<') && !shown.starts_with('<') =>
            {
                let rest = &self.text[range.start..];
                if let Some(end) = rest.find(['>', '\n']) {
                    self.keep_if_it_fits(range.start..range.start + end + 1);
                }
            }
            // An entity, such as `&amp;`.
            Event::Text(shown) if shown.len() < range.len() => self.keep_if_it_fits(range),
            Event::Text(shown)
                if self.text[..range.start].ends_with('\\')
                    && shown.starts_with(|c: char| c.is_ascii_punctuation()) =>
            {
                self.keep_if_it_fits(range.start - 1..range.start + 1);
            }
            _ => {}
        }
    }

    fn add_fence(&mut self, range: Range<usize>, parsed_to: usize) {
        let lines = self.lines(range);
        self.settled_to = lines.end;
        self.outline.blocks.extend(Fence::read(self.text, lines, parsed_to).map(Block::Fence));
    }

    fn keep_if_it_fits(&mut self, range: Range<usize>) {
        let start = range.start.max(self.settled_to).min(range.end);
        self.settled_to = self.settled_to.max(start);
        let reach = self.limit.reach_from(start).min(range.end);
        // Read from the end: a construct that is too long nearly always shows it at once.
        let (within, beyond) = (&self.text[start..reach], &self.text[reach..range.end]);
        if beyond.chars().rev().all(is_space) {
            let end = start + within.trim_end_matches(is_space).len();
            self.settled_to = self.settled_to.max(end);
            self.outline.unbroken.extend((start < end).then_some(start..end));
        }
    }

    fn line_start(&self, at: usize) -> usize {
        let start = self.text[..at].rfind('\n').map_or(0, |line_break| line_break + 1);
        count_work(at - start);
        start
    }

    /// The lines of a block, from its first margin to its last visible character.
    fn lines(&self, block: Range<usize>) -> Range<usize> {
        let start = self.line_start(block.start);
        start..start + self.text[start..block.end].trim_end_matches(is_space).len()
    }
}
