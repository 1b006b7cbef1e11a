//! Reads numbered lines, in bounded memory.

use std::io::{self, BufRead, Read};

/// Room for the longest text that the kernel takes, 4 MiB, with every byte escaped as `\u0000`.
const MAX_LINE_MIB: u64 = 32;

pub struct Lines<R> {
    reader: R,
    number: u64,
}

pub struct Line {
    /// Counts from 1.
    pub number: u64,
    /// The line without its ending, or why it is not text.
    pub text: Result<String, &'static str>,
}

impl<R: BufRead> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, number: 0 }
    }

    /// The next line. One past the limit is an error that ends the input, since it may have no end.
    pub fn read(&mut self) -> io::Result<Option<Line>> {
        let (limit, mut bytes) = (MAX_LINE_MIB << 20, Vec::new());
        let length = self.reader.by_ref().take(limit + 1).read_until(b'\n', &mut bytes)?;
        if length == 0 {
            return Ok(None);
        }
        self.number += 1;
        if length as u64 > limit {
            let problem = format!("line {} is past the limit of {MAX_LINE_MIB} MiB", self.number);
            return Err(io::Error::other(problem));
        }
        // Files that were joined with `cat` have a byte order mark on later lines too.
        let text = str::from_utf8(&bytes)
            .map(|text| {
                text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()
            })
            .map_err(|_| "the line is not UTF-8; save the input as UTF-8");
        Ok(Some(Line { number: self.number, text }))
    }
}
