//! Lists, as aligned columns or as JSON Lines.

use std::io::{self, Write};

use serde::Serialize;
use tabwriter::TabWriter;

use crate::terminal;

/// A list that is printed a page at a time.
pub struct Table<T, const COLUMNS: usize> {
    headings: [&'static str; COLUMNS],
    cells: fn(&T) -> [String; COLUMNS],
    json: bool,
    is_empty: bool,
}

impl<T: Serialize, const COLUMNS: usize> Table<T, COLUMNS> {
    pub fn new(
        json: bool,
        headings: [&'static str; COLUMNS],
        cells: fn(&T) -> [String; COLUMNS],
    ) -> Self {
        Self { headings, cells, json, is_empty: true }
    }

    pub fn print(&mut self, rows: &[T]) -> io::Result<()> {
        if self.json {
            return rows.iter().try_for_each(terminal::print_json);
        }
        let mut columns = TabWriter::new(Vec::new());
        if self.is_empty && !rows.is_empty() {
            self.is_empty = false;
            writeln!(columns, "{}", self.headings.join("\t"))?;
        }
        for row in rows {
            let cells = (self.cells)(row)
                .map(|cell| if cell.is_empty() { "-".into() } else { terminal::escape(cell) });
            writeln!(columns, "{}", cells.join("\t"))?;
        }
        let text = columns.into_inner().map_err(|error| io::Error::other(error.to_string()))?;
        terminal::print(String::from_utf8_lossy(&text))
    }

    /// Says `nothing` to a person if there was no row.
    pub fn end(self, nothing: &str) -> io::Result<()> {
        if self.is_empty && !self.json { terminal::print(format!("{nothing}\n")) } else { Ok(()) }
    }
}
