//! Finds the tables of a Markdown text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;

use crate::{account::check_size, error::Result};

/// The parser's work can grow faster than its input.
const MAX_BYTES: usize = 256 * 1024;

/// A stretch of a text.
#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Part<'a> {
    /// What is no table, as it was written.
    Text(&'a str),
    /// A table's rows, header first. Each cell is its Markdown and its plain text.
    Table(Vec<Vec<(&'a str, String)>>),
}

/// The text as its tables and what lies around them. A table's last line break is not part of it.
pub fn split_at_tables(text: &str) -> Result<Vec<Part<'_>>> {
    if !text.contains('|') {
        return Ok(vec![Part::Text(text)]);
    }
    check_size("markdown", text.len(), "bytes", MAX_BYTES)?;
    let body = text.trim_start_matches('\u{feff}');
    let (mut parts, mut taken) = (vec![Part::Text(&text[..text.len() - body.len()])], 0);
    let (mut rows, mut row, mut plain) = (Vec::new(), Vec::new(), String::new());
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(body, options).into_offset_iter() {
        let source = body.get(range.clone()).unwrap_or_default();
        match event {
            Event::Start(Tag::TableCell) => plain.clear(),
            Event::Text(it) | Event::Code(it) | Event::InlineHtml(it) => plain += &it,
            Event::End(TagEnd::TableCell) => row.push((source.trim(), plain.trim().to_owned())),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut row)),
            Event::End(TagEnd::Table) => {
                parts.push(Part::Text(body.get(taken..range.start).unwrap_or_default()));
                parts.push(Part::Table(std::mem::take(&mut rows)));
                taken = range.start + source.trim_end().len();
            }
            _ => {}
        }
    }
    parts.push(Part::Text(&body[taken..]));
    Ok(parts)
}
