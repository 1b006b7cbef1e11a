//! Gathers a stream into blocks that end at a blank line outside a code fence. No word is ever
//! cut, so the kernel sees `NO_REPLY` whole, however the model spells it out.

use std::mem::take;

/// Keeps a heading with its paragraph, and a short answer in one final reply, which can be durable.
const MIN_BLOCK_BYTES: usize = 200;

#[derive(Default)]
pub(crate) struct Blocks {
    block: String,
    line: String,
    open_fence: Option<String>,
}

impl Blocks {
    /// The blocks that `delta` completes.
    pub fn push(&mut self, delta: &str) -> Vec<String> {
        let mut completed = Vec::new();
        for piece in delta.split_inclusive('\n') {
            self.line.push_str(piece);
            if !piece.ends_with('\n') {
                break;
            }
            let line = take(&mut self.line);
            self.block.push_str(&line);
            self.follow_fence(line.trim());
            let is_break = line.trim().is_empty() && self.open_fence.is_none();
            if is_break && self.block.len() >= MIN_BLOCK_BYTES {
                completed.extend(trimmed(&take(&mut self.block)));
            }
        }
        completed
    }

    /// What is left at the end of the stream.
    pub fn rest(self) -> Option<String> {
        trimmed(&(self.block + &self.line))
    }

    fn follow_fence(&mut self, line: &str) {
        let after = line.trim_start_matches(if line.starts_with('~') { '~' } else { '`' });
        let marker = &line[..line.len() - after.len()];
        match &self.open_fence {
            Some(open) if after.is_empty() && marker.starts_with(open) => self.open_fence = None,
            None if marker.len() >= 3 && !after.contains('`') => {
                self.open_fence = Some(marker.to_owned());
            }
            _ => {}
        }
    }
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|it| !it.is_empty())
}
