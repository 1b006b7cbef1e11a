//! Splitting long text into messages that a platform takes.
//!
//! The text is read as prose and fenced code in turn. Each block is split by its own rules, and its
//! first piece joins the chunk before it where there is room.

mod code;
mod fence;
mod measure;
mod prose;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, ops::Range};

pub(crate) use self::fence::starts_with_fence;
use self::{fence::Fences, measure::Limit};
use crate::{
    error::{Error, Result},
    text::is_space,
    types::{ChunkOptions, ChunkUnit},
};

/// Splits `text` into chunks of at most `options.limit` units, in time linear in the text.
///
/// A text that fits comes back whole. Otherwise cuts fall between paragraphs, else lines, else
/// words, else graphemes, and only the whitespace at a cut is dropped. A code fence that is split
/// is closed and reopened, if the limit leaves room for its markers. One character is never cut,
/// even where it alone is longer than the limit.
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
    let limit = Limit {
        max: usize::try_from(options.limit).unwrap_or(usize::MAX),
        unit: options.unit.unwrap_or(ChunkUnit::Utf16),
    };
    if limit.holds(text) {
        return Ok(vec![text.to_owned()]);
    }

    let mut packer = Packer { text, limit, chunks: Vec::new(), last_size: 0, block_end: 0 };
    for fence in Fences::new(text) {
        packer.add_prose(fence.span.start);
        let pieces = code::split(text, &fence, limit);
        packer.add(fence.span, pieces);
    }
    packer.add_prose(text.len());
    Ok(packer.chunks)
}

/// Gathers the pieces of consecutive blocks into chunks.
struct Packer<'a> {
    text: &'a str,
    limit: Limit,
    chunks: Vec<String>,
    /// The size of the last chunk.
    last_size: usize,
    /// Where the last block ended in `text`.
    block_end: usize,
}

impl Packer<'_> {
    /// Adds the prose between the last block and `end`.
    fn add_prose(&mut self, end: usize) {
        let between = &self.text[self.block_end..end];
        let start = self.block_end + prose::blank_lines_len(between);
        let block = self.text[start..end].trim_end_matches(is_space);
        if !block.is_empty() {
            self.add(start..start + block.len(), prose::split(block, self.limit));
        }
    }

    fn add(&mut self, block: Range<usize>, pieces: Vec<Cow<'_, str>>) {
        let mut gap = Some(&self.text[self.block_end..block.start]);
        for piece in pieces {
            let size = self.limit.size(&piece);
            let joined = gap.take().map(|gap| (gap, self.last_size + self.limit.size(gap) + size));
            match (self.chunks.last_mut(), joined) {
                (Some(last), Some((gap, joined_size))) if joined_size <= self.limit.max => {
                    last.extend([gap, &piece]);
                    self.last_size = joined_size;
                }
                _ => {
                    self.chunks.push(piece.into_owned());
                    self.last_size = size;
                }
            }
        }
        self.block_end = block.end;
    }
}
