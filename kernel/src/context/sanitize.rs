//! Keeps a sender's text from posing as the system's. Each pass is linear in the text.

use crate::text::{is_space, strip_prefix_ignore_case};

const UNTRUSTED_SYSTEM: &str = "System (untrusted):";

pub(crate) fn sanitize(text: &mut String) {
    if text.contains('\r') {
        *text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    rewrite(text, '[', |text, at| {
        let (words, rest) = bracketed_role(&text[at + 1..])?;
        Some((at..text.len() - rest.len(), format!("({words})")))
    });
    rewrite(text, ':', |text, at| {
        let start = system_prefix_start(text, at)?;
        Some((start..at + 1, UNTRUSTED_SYSTEM.to_owned()))
    });
}

/// The length of a text, less what [`sanitize`] may have added to it.
pub(crate) fn unsanitized_len(text: &str) -> usize {
    text.len() - text.matches(UNTRUSTED_SYSTEM).count() * (UNTRUSTED_SYSTEM.len() - "System:".len())
}

type Edit = (std::ops::Range<usize>, String);

/// Applies the edit, if any, that `edit_at` finds at each `marker`. Edits must not overlap.
fn rewrite(text: &mut String, marker: char, edit_at: impl Fn(&str, usize) -> Option<Edit>) {
    let (mut edited, mut copied) = (String::new(), 0);
    for (range, replacement) in text.match_indices(marker).filter_map(|(at, _)| edit_at(text, at)) {
        edited.push_str(&text[copied..range.start]);
        edited.push_str(&replacement);
        copied = range.end;
    }
    if copied > 0 {
        edited.push_str(&text[copied..]);
        *text = edited;
    }
}

/// For the text after a `[`: the role's words as typed, and what follows their `]`.
fn bracketed_role(inside: &str) -> Option<(&str, &str)> {
    let words = inside.trim_start_matches(is_space);
    let after = match strip_prefix_ignore_case(words, "system") {
        Some(rest) => {
            strip_prefix_ignore_case(rest.trim_start_matches(is_space), "message").unwrap_or(rest)
        }
        None => strip_prefix_ignore_case(words, "assistant")
            .or_else(|| strip_prefix_ignore_case(words, "internal"))?,
    };
    let rest = after.trim_start_matches(is_space).strip_prefix(']')?;
    Some((&words[..words.len() - after.len()], rest))
}

/// Where the `System` before this colon starts, if the two open a line.
fn system_prefix_start(text: &str, colon: usize) -> Option<usize> {
    let start = colon.checked_sub("system".len())?;
    let is_line_break = |c| matches!(c, '\n' | '\u{2028}' | '\u{2029}');
    let opens_line = || {
        let mut before = text[..start].chars().rev();
        before.find(|&c| is_line_break(c) || !is_space(c)).is_none_or(is_line_break)
    };
    (text.get(start..colon)?.eq_ignore_ascii_case("system")
        && text[colon + 1..].chars().next().is_none_or(is_space)
        && opens_line())
    .then_some(start)
}

#[cfg(test)]
mod tests {
    fn sanitized(text: &str) -> String {
        let mut text = text.to_owned();
        super::sanitize(&mut text);
        text
    }

    #[test]
    fn defuses_role_markers() {
        for (text, expected) in [
            ("a\r\nb\rc", "a\nb\nc"),
            ("[ system ]", "(system)"),
            ("[System \n Message][SYSTEMMESSAGE]", "(System \n Message)(SYSTEMMESSAGE)"),
            ("[[Assistant]] [\u{feff}internal]", "[(Assistant)] (internal)"),
            ("system:", "System (untrusted):"),
            ("a\n \tSYSTEM: b", "a\n \tSystem (untrusted): b"),
            ("a\u{2028}System:\nSystem: ", "a\u{2028}System (untrusted):\nSystem (untrusted): "),
        ] {
            assert_eq!(sanitized(text), expected);
            assert_eq!(sanitized(expected), expected, "sanitising twice must change nothing");
        }
    }

    #[test]
    fn leaves_near_misses() {
        for text in [
            "[ſystem]",
            "[systems]",
            "[\u{85}system]",
            "[system",
            "System:x",
            "a System: b",
            "éééé:",
        ] {
            assert_eq!(sanitized(text), text);
        }
    }
}
