//! Doc comments that compile without warnings, and in which rustdoc finds no test to run.

use syn::{Attribute, parse_quote};

use crate::lang::text::comment_lines;
use crate::model::Docs;

pub(super) fn attributes(docs: &Docs) -> Vec<Attribute> {
    let (lines, has_list) = without_doctests(comment_lines(&docs.text));
    let lines =
        lines.iter().map(|line| if line.is_empty() { String::new() } else { format!(" {line}") });
    let lists = has_list.then(
        || parse_quote!(#[allow(clippy::doc_lazy_continuation, clippy::doc_overindented_list_items)]),
    );
    let deprecated = docs.deprecated.then(|| parse_quote!(#[deprecated]));
    lines.map(|line| parse_quote!(#[doc = #line])).chain(lists).chain(deprecated).collect()
}

/// Rustdoc runs every code block that is not marked as another language. So fences move to the margin and get
/// a language, and no other line stays indented far enough to be code. Also says whether there is a list or a quote.
fn without_doctests(lines: Vec<String>) -> (Vec<String>, bool) {
    let (mut kept, mut has_list) = (Vec::<String>::new(), false);
    let mut open_fence: Option<String> = None;
    for line in lines {
        let content =
            line.trim_start_matches(|c: char| c.is_ascii_digit() || " >*+-.)".contains(c));
        let fence: String =
            content.chars().take_while(|&c| "`~".contains(c) && content.starts_with(c)).collect();
        let info = content[fence.len()..].trim();
        match &open_fence {
            Some(open) if fence.starts_with(open.as_str()) && info.is_empty() => {
                kept.extend(open_fence.take())
            }
            Some(_) => kept.push(line),
            None if fence.len() >= 3 && !(fence.starts_with('`') && info.contains('`')) => {
                let is_other =
                    ["json", "yaml", "toml", "ts", "typescript", "js", "javascript", "sh"]
                        .contains(&info);
                kept.extend(kept.last().is_some_and(|last| !last.is_empty()).then(String::new));
                kept.push(format!("{fence}{}", if is_other { info } else { "text" }));
                open_fence = Some(fence);
            }
            None => {
                let mut margin = line[..line.len() - content.len()].to_owned();
                has_list |= margin.contains('>')
                    || ["* ", "+ ", "- ", ". ", ") "].iter().any(|mark| margin.contains(mark));
                while margin.contains("    ") {
                    margin = margin.replace("    ", "   ");
                }
                kept.push(margin + content);
            }
        }
    }
    kept.extend(open_fence);
    (kept, has_list)
}
