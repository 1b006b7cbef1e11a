//! The copy of a text that the Markdown parser reads.
//!
//! Every byte keeps its position. The marks that would make the parser's work grow faster than the
//! text are hidden from it.

use super::measure::count_work;

/// Quote and list marks further into a line than this are read as text. The parser visits every open
/// quote and list on every line, so their depth needs a bound.
const MAX_MARGIN_BYTES: usize = 64;

/// Stands in for a mark that the parser must not see.
const PLAIN: &str = "%";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum HtmlBlocks {
    Parsed,
    AsText,
}

pub(super) fn parser_input(text: &str, html: HtmlBlocks) -> String {
    count_work(text.len());
    // Only `\n` ends a line for splitting, so nothing else may for the parser.
    let mut input = text.replace("\r\n", " \n").replace(['\r', '\x0b', '\x0c'], PLAIN);
    if input.starts_with('\u{feff}') {
        input.replace_range(..'\u{feff}'.len_utf8(), "\n\n\n");
    }
    let (mut hidden, mut tables, mut start) = (Vec::new(), TableBudget::default(), 0);
    for line in input.split_inclusive('\n') {
        hidden.extend(unwanted_mark(line, html).map(|at| start + at));
        tables.read(line, start, &mut hidden);
        start += line.len();
    }
    for at in hidden {
        input.replace_range(at..=at, PLAIN);
    }
    input
}

/// Where the line nests too deeply, or opens an HTML block that is to be read as text.
fn unwanted_mark(line: &str, html: HtmlBlocks) -> Option<usize> {
    let content = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-+*.)".contains(c));
    let margin_len = line.len() - content.len();
    let opens_container = |&at: &usize| {
        matches!(
            line.as_bytes()[at..],
            [b'>', ..] | [b'-' | b'+' | b'*' | b'.' | b')', b' ' | b'\t' | b'\n', ..]
        )
    };
    let opens_html = content.starts_with('<')
        && (margin_len == 0 || line[..margin_len].ends_with([' ', '\t', '>']));
    (MAX_MARGIN_BYTES..margin_len)
        .find(opens_container)
        .or((html == HtmlBlocks::AsText && opens_html).then_some(margin_len))
}

/// The parser fills short rows with empty cells, so a table may not have more cells than bytes.
#[derive(Default)]
struct TableBudget {
    /// A dash of each line, since the last blank one, that may lie under a table's header.
    dashes: Vec<usize>,
    columns: usize,
    spare_cells: usize,
}

impl TableBudget {
    fn read(&mut self, line: &str, start: usize, hidden: &mut Vec<usize>) {
        if line.trim_ascii().is_empty() {
            *self = Self::default();
            return;
        }
        if line.contains('|') && line.chars().all(|c| "|-:> \t\n".contains(c)) {
            self.dashes.extend(line.rfind('-').map(|at| start + at));
            self.columns = self.columns.max(line.matches('|').count());
        }
        match (self.spare_cells + line.len()).checked_sub(self.columns) {
            Some(spare) => self.spare_cells = spare,
            None => hidden.extend(std::mem::take(self).dashes),
        }
    }
}
