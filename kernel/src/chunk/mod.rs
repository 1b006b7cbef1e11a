//! Splitting long text into messages that a platform takes.
//!
//! The text is parsed as Markdown once. Code fences and tables are split by their own rules, and
//! everything between them as prose. Each block's first piece joins the chunk before it where there
//! is room.

mod code;
mod fence;
mod measure;
mod outline;
mod parser_input;
mod prose;
mod sentence;
mod table;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, ops::Range};

use self::{
    fence::continued_margin,
    measure::Limit,
    outline::{Block, Outline},
    prose::Prose,
};
pub(crate) use self::{outline::starts_with_fence_or_table, prose::blank_lines_len};
use crate::{
    error::{Error, Result},
    text::is_space,
    types::ChunkOptions,
};

/// Splits `text` into chunks of at most `options.limit` units, in time linear in the text.
///
/// A text that fits comes back whole. Otherwise cuts fall between paragraphs, else lines, else
/// sentences, else words, else graphemes, and only the whitespace at a cut is dropped. No Markdown
/// construct that fits a chunk is cut. A longer code fence is closed and reopened, and a longer
/// table repeats its header, if the limit leaves room for that. One character is never cut, even
/// where it alone is longer than the limit.
///
/// ```
/// use turnkit::{chunk_text, types::ChunkOptions};
///
/// let chunks = chunk_text("One thing.\n\nAnd then another.", &ChunkOptions::new(20))?;
/// assert_eq!(chunks, ["One thing.", "And then another."]);
/// # Ok::<(), turnkit::Error>(())
/// ```
///
/// # Errors
///
/// A limit of 0 is invalid input.
pub fn chunk_text(text: &str, options: &ChunkOptions) -> Result<Vec<String>> {
    if options.limit == 0 {
        return Err(Error::invalid("chunk.limit", "must be at least 1"));
    }
    let limit = Limit::new(options.limit, options.unit);
    if limit.holds(text) {
        return Ok(vec![text.to_owned()]);
    }

    let Outline { blocks, unbroken } = Outline::of(text, limit);
    let prose = Prose { text, limit, unbroken: &unbroken };
    let mut builder = ChunkBuilder { prose, chunks: Vec::new(), last_size: 0, block_end: 0 };
    for block in blocks {
        let (span, margin, pieces) = match block {
            Block::Fence(it) => (it.span.clone(), it.opener.margin, code::split(prose, &it)),
            Block::Table(it) => {
                (it.span.clone(), &text[it.span.start..][..it.margin_len], table::split(prose, &it))
            }
        };
        builder.add_prose(span.start);
        builder.add(span, margin, pieces);
    }
    builder.add_prose(text.len());
    Ok(builder.chunks.into_iter().map(Chunk::finish).collect())
}

/// Whether `text` may go with an attachment.
pub(crate) fn fits_caption(text: &str, options: &ChunkOptions) -> bool {
    options.caption_limit.is_none_or(|max| Limit::new(max, options.unit).holds(text))
}

struct Chunk<'a> {
    text: String,
    /// The margin of the fence or table that it starts in.
    margin: &'a str,
}

impl Chunk<'_> {
    /// Away from its list, a deeply indented fence or table would be read as plain code.
    fn finish(self) -> String {
        let indent = continued_margin(self.margin);
        if !indent.starts_with("    ") && !indent.starts_with('\t') {
            return self.text;
        }
        let indent = indent.split('>').next().unwrap_or_default();
        let mut is_in_item = true;
        let lines = self.text.split_inclusive('\n').map(|line| {
            is_in_item &= line.starts_with(indent) || line.trim_ascii().is_empty();
            line.strip_prefix(indent).filter(|_| is_in_item).unwrap_or(line)
        });
        lines.collect()
    }
}

/// Gathers the pieces of consecutive blocks into chunks.
struct ChunkBuilder<'a> {
    prose: Prose<'a>,
    chunks: Vec<Chunk<'a>>,
    /// The size of the last chunk.
    last_size: usize,
    /// Where the last block ended in the text.
    block_end: usize,
}

impl<'a> ChunkBuilder<'a> {
    /// Adds the prose between the last block and `end`.
    fn add_prose(&mut self, end: usize) {
        let text = self.prose.text;
        let start = self.block_end + blank_lines_len(&text[self.block_end..end]);
        let span = start..start + text[start..end].trim_end_matches(is_space).len();
        if !span.is_empty() {
            self.add(span.clone(), "", self.prose.split(span));
        }
    }

    fn add(&mut self, block: Range<usize>, margin: &'a str, pieces: Vec<Cow<'_, str>>) {
        let Prose { text, limit, .. } = self.prose;
        let mut gap = Some(&text[self.block_end..block.start]);
        for piece in pieces {
            let size = limit.size(&piece);
            let joined = gap.take().map(|gap| (gap, self.last_size + limit.size(gap) + size));
            match (self.chunks.last_mut(), joined) {
                (Some(last), Some((gap, joined_size))) if joined_size <= limit.max => {
                    last.text.extend([gap, &piece]);
                    self.last_size = joined_size;
                }
                _ => {
                    self.chunks.push(Chunk { text: piece.into_owned(), margin });
                    self.last_size = size;
                }
            }
        }
        self.block_end = block.end;
    }
}
