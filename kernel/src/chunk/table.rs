//! Splitting a table into pieces that each have its header.

use std::{borrow::Cow, ops::Range};

use super::{fence::continued_margin, prose::Prose};

/// A header is repeated only if it leaves this fraction of a chunk for rows. Without a bound, a wide
/// header would multiply the text.
const LEAST_ROOM_DIVISOR: usize = 16;

pub(super) struct Table {
    /// Its lines, less the last line break.
    pub span: Range<usize>,
    /// The bytes of indent, quote marks and list marks before its first cell.
    pub margin_len: usize,
}

pub(super) fn split<'a>(prose: Prose<'a>, table: &Table) -> Vec<Cow<'a, str>> {
    let Table { span, margin_len } = table;
    let Prose { text, limit, .. } = prose;
    let table = &text[span.clone()];
    let header = &table[..table.split_inclusive('\n').take(2).map(str::len).sum()];
    let mut room = limit;
    room.max = limit.max.saturating_sub(limit.size(header));
    if limit.holds(table) || room.max <= limit.max / LEAST_ROOM_DIVISOR {
        return prose.split(span.clone());
    }

    let (margin, cells) = header.split_at(*margin_len);
    let repeated = continued_margin(margin) + cells;
    let mut pieces = Vec::new();
    let mut start = span.start + header.len();
    while start < span.end {
        let rows = &text[start..span.end];
        let taken = if let Some(len) = whole_lines_len(rows, room.reach(rows)) {
            let header = if pieces.is_empty() { header } else { &repeated };
            pieces.push(format!("{header}{}", rows[..len].trim_end_matches(['\r', '\n'])).into());
            len
        } else {
            // A row that does not fit under the header goes out without it.
            if pieces.is_empty() {
                pieces.push(header.trim_end().into());
            }
            let len = rows.find('\n').map_or(rows.len(), |at| at + 1);
            pieces.extend(prose.split(start..start + len));
            len
        };
        start += taken;
    }
    pieces
}

/// The length of the lines that end within `reach`. Their last line break may lie past it.
fn whole_lines_len(rows: &str, reach: usize) -> Option<usize> {
    if reach == rows.len() {
        return Some(reach);
    }
    let past = rows.len() - rows[reach..].trim_start_matches('\r').len();
    let window = if rows[past..].starts_with('\n') { past + 1 } else { reach };
    rows[..window].rfind('\n').map(|at| at + 1)
}
