//! A schema's own text, made safe to put in a comment.

use crate::error::is_hidden;

const WIDTH: usize = 100;

/// Splits text into lines that hold no control character, and wraps long paragraphs.
pub(super) fn comment_lines(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut is_code = false;
    for line in text.replace("\r\n", "\n").split_terminator(['\n', '\r', '\u{2028}', '\u{2029}']) {
        let shown = |c| match c {
            '\t' => "    ".to_owned(),
            c if is_hidden(c) => c.escape_unicode().to_string(),
            c => c.to_string(),
        };
        let line: String = line.trim_end().chars().map(shown).collect();
        is_code ^= line.trim_start().starts_with("```");
        let is_paragraph = line.starts_with(|c: char| c.is_alphabetic() || c == '`');
        if is_paragraph && !is_code { wrap(&line, &mut lines) } else { lines.push(line) }
    }
    lines
}

fn wrap(paragraph: &str, lines: &mut Vec<String>) {
    let (mut line, mut width) = (String::new(), 0);
    for word in paragraph.split(' ') {
        let length = word.chars().count();
        // A line that began with a mark such as `-` would turn into a list.
        let may_lead = word.trim_start_matches(['`', '(', '"']).starts_with(char::is_alphabetic)
            && !word.starts_with("``");
        if width > 0 && width + length > WIDTH && may_lead {
            lines.push(std::mem::take(&mut line).trim_end().to_owned());
            width = 0;
        }
        line.extend([word, " "]);
        width += length + 1;
    }
    lines.push(line.trim_end().to_owned());
}

/// Rewrites compact JSON so that it holds no hidden character, and means the same.
pub(super) fn escape_hidden(json: &str) -> String {
    json.chars()
        .map(|c| if is_hidden(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
        .collect()
}
