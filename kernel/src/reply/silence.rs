//! The tokens with which an agent says that it has nothing to say.

mod markup;
mod unfinished;

use std::{borrow::Cow, iter::successors};

use serde_json::{Map, Value};

use self::markup::{after_decoration, after_mark, before_mark, closes};
pub(super) use self::{markup::is_invisible, unfinished::without_unfinished_token};
use crate::{
    chunk::blank_lines_len,
    text::{is_space, strip_prefix_ignore_case, trim},
    types::SkipReason,
};

const SILENT: &str = "NO_REPLY";
const HEARTBEAT: &str = "HEARTBEAT_OK";
/// How many UTF-16 units of punctuation may follow a heartbeat token that ends a text.
const MAX_PUNCTUATION: usize = 4;

#[derive(Debug, PartialEq)]
pub(crate) enum Filtered {
    Skip(SkipReason),
    Keep {
        /// The new text, if it changed. It may be empty beside other content.
        text: Option<String>,
        stripped_heartbeat: bool,
    },
}

/// Takes the silent tokens out of a reply's text, and says whether anything is left to deliver.
pub(crate) fn filter_text(text: &str, has_other_content: bool) -> Filtered {
    let keep = |kept: Cow<'_, str>, stripped_heartbeat| Filtered::Keep {
        text: (kept != text).then(|| kept.into_owned()),
        stripped_heartbeat,
    };
    let silence = |reason| match has_other_content {
        true => keep("".into(), reason == SkipReason::Heartbeat),
        false => Filtered::Skip(reason),
    };

    if text.chars().all(is_invisible) {
        return silence(SkipReason::Empty);
    }
    if let Some(reason) = lone_token(text) {
        return silence(reason);
    }
    let spoken = strip_silent(text);
    if let Some(reason) = lone_token(spoken) {
        return silence(reason);
    }
    match strip_heartbeat(spoken) {
        None => keep(spoken.into(), false),
        Some(rest) if lone_token(&rest).is_some() => silence(SkipReason::Heartbeat),
        Some(rest) => keep(rest.into(), true),
    }
}

/// The reason for silence, if the text is only tokens with punctuation and markup around them.
fn lone_token(text: &str) -> Option<SkipReason> {
    let (mut rest, mut reason) = (after_decoration(text), None);
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(HEARTBEAT) {
            (rest, reason) = (after, Some(SkipReason::Heartbeat));
        } else if let Some(after) = strip_prefix_ignore_case(rest, SILENT) {
            (rest, reason) = (after, reason.or(Some(SkipReason::Silent)));
        } else {
            return is_silent_action(text).then_some(SkipReason::Silent);
        }
        rest = after_decoration(rest);
    }
    reason
}

/// Whether the text is `{"action":"NO_REPLY"}`.
fn is_silent_action(text: &str) -> bool {
    let is_action = |object: Map<String, Value>| {
        object.len() == 1 && object.get("action").and_then(Value::as_str).map(trim) == Some(SILENT)
    };
    let Some((start, end)) = text.find('{').zip(text.rfind('}')) else { return false };
    after_decoration(&text[..start]).is_empty()
        && after_decoration(&text[end..]).is_empty()
        && text.get(start..=end).is_some_and(|it| serde_json::from_str(it).is_ok_and(is_action))
}

/// Trims a text. The first of several lines keeps its indent, which is part of their layout.
fn trim_around(text: &str) -> &str {
    let text = text.trim_end_matches(is_space);
    let lines = &text[blank_lines_len(text)..];
    if lines.contains('\n') { lines } else { trim(lines) }
}

/// Strips the token where it is glued to the first word, and where it is the last word.
fn strip_silent(text: &str) -> &str {
    let is_token = |window: &[u8]| window.eq_ignore_ascii_case(SILENT.as_bytes());
    if !text.as_bytes().windows(SILENT.len()).any(is_token) {
        return text;
    }
    let text = trim_around(text);
    let (mut rest, mut is_glued) = (trim(text), false);
    while let Some(after) = strip_prefix_ignore_case(rest, SILENT) {
        is_glued |= after.starts_with(char::is_alphanumeric);
        rest = after.trim_start_matches(is_space);
    }
    let text = if is_glued { rest } else { text };

    match text.split_at_checked(text.len().saturating_sub(SILENT.len())) {
        Some((before, last))
            if is_token(last.as_bytes()) && before.ends_with(|c| c == '*' || is_space(c)) =>
        {
            trim_around(before.trim_end_matches('*'))
        }
        _ => text,
    }
}

/// The text without the tokens at its two ends, if it had any there. The rest stays as written.
fn strip_heartbeat(text: &str) -> Option<String> {
    if !text.contains(HEARTBEAT) {
        return None;
    }
    let whole = trim_around(text);
    let mut body = whole;
    let is_token_line = |line| lone_token(line) == Some(SkipReason::Heartbeat);
    while let Some((_, rest)) = body.split_once('\n').filter(|(line, _)| is_token_line(line)) {
        body = &rest[blank_lines_len(rest)..];
    }
    while let Some((rest, _)) = body.rsplit_once('\n').filter(|(_, line)| is_token_line(line)) {
        body = rest.trim_end_matches(is_space);
    }

    let mut opening = String::new();
    while let Some((marks, rest)) = leading_heartbeat(body) {
        opening.push_str(marks);
        body = rest.trim_start_matches(is_space);
    }
    let (mut endings, mut punctuation_left) = (Vec::new(), MAX_PUNCTUATION);
    while let Some((rest, ending)) = trailing_heartbeat(body, &mut punctuation_left) {
        endings.push(trim(ending));
        body = rest.trim_end_matches(is_space);
    }
    endings.reverse();
    (body.len() < whole.len()).then(|| opening + body + &endings.concat())
}

/// If only markup comes before a first token: the markup that stays open, and the text after it.
fn leading_heartbeat(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(is_space);
    let rest = successors(Some(text), |rest| after_mark(rest)).last()?;
    Some(unwrap(&text[..text.len() - rest.len()], rest.strip_prefix(HEARTBEAT)?))
}

/// The text on both sides of a last token, if only markup and a little punctuation follow on its line.
fn trailing_heartbeat<'a>(
    text: &'a str,
    punctuation_left: &mut usize,
) -> Option<(&'a str, &'a str)> {
    let (before, after) = text.rsplit_once(HEARTBEAT)?;
    let (before, after) = unwrap(before, after);
    let mut rest = after;
    while let Some(c) = rest.chars().next() {
        if let Some(after_tag) = after_mark(rest).filter(|_| c == '<') {
            rest = after_tag;
        } else if c.is_alphanumeric() || c == '_' || c == '\n' {
            return None;
        } else {
            *punctuation_left = punctuation_left.checked_sub(c.len_utf16())?;
            rest = &rest[c.len_utf8()..];
        }
    }
    Some((before, after))
}

/// The two sides of a token, less the markup that opens just before it and closes just after.
fn unwrap<'a>(mut before: &'a str, mut after: &'a str) -> (&'a str, &'a str) {
    while let Some((outside, rest)) = before_mark(before).zip(after_mark(after))
        && closes(&after[..after.len() - rest.len()], &before[outside.len()..])
    {
        (before, after) = (outside, rest);
    }
    (before, after)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(text: &str, stripped_heartbeat: bool) -> Filtered {
        Filtered::Keep { text: Some(text.to_owned()), stripped_heartbeat }
    }

    #[test]
    fn a_bare_token_is_silence_or_only_loses_its_text() {
        let silent = [
            "NO_REPLY",
            " no_reply\n",
            "**NO_REPLY**",
            "NO_REPLY NO_REPLY",
            "NO_REPLY.",
            "NO_REPLY。",
            "“NO_REPLY”…",
            "[NO_REPLY]",
            "<NO_REPLY>",
            "> _NO_REPLY_",
            "<p class=\"x\">NO_REPLY&nbsp;</p>",
            "```text\nNO_REPLY\n```",
            "\u{200b}NO_REPLY\u{200b}",
            "```json\n{\"action\":\"NO_REPLY\"}\n```",
            r#"{ "action": "NO_REPLY" }"#,
        ];
        let heartbeat = [
            "HEARTBEAT_OK",
            "**HEARTBEAT_OK**",
            "HEARTBEAT_OK.",
            "(HEARTBEAT_OK)!!!!!",
            "`HEARTBEAT_OK`",
            "<b>HEARTBEAT_OK</b>",
            "NO_REPLY HEARTBEAT_OK",
        ];
        for (texts, reason) in [
            (&silent[..], SkipReason::Silent),
            (&heartbeat, SkipReason::Heartbeat),
            (&[" \n\u{feff}", "\u{200b}", "\u{2060} \u{ad}\u{200e}\u{fe0f}\0"], SkipReason::Empty),
        ] {
            for text in texts {
                assert_eq!(filter_text(text, false), Filtered::Skip(reason), "{text}");
                assert_eq!(filter_text(text, true), changed("", reason == SkipReason::Heartbeat));
            }
        }
    }

    #[test]
    fn a_token_beside_text_is_stripped() {
        for (text, rest, heartbeat) in [
            ("Done.\n\nNO_REPLY", "Done.", false),
            ("Done. **no_reply ", "Done.", false),
            ("NO_REPLY NO_REPLYHello", "Hello", false),
            ("HEARTBEAT_OK all\n\nwell", "all\n\nwell", true),
            ("- a\n  - b\n\n```\nx  y\n```\nHEARTBEAT_OK", "- a\n  - b\n\n```\nx  y\n```", true),
            ("```\r\nx\r\n```\r\n\r\n`HEARTBEAT_OK`.\r\n", "```\r\nx\r\n```", true),
            ("HEARTBEAT_OK.\n\n  - a\n  - b", "  - a\n  - b", true),
            ("  - a\n  - b\nNO_REPLY", "  - a\n  - b", false),
            ("`Vec<T>`  is fine <b>HEARTBEAT_OK</b>", "`Vec<T>`  is fine", true),
            ("<p>All well HEARTBEAT_OK</p>", "<p>All well</p>", true),
            ("**HEARTBEAT_OK all well**", "**all well**", true),
            ("All well _HEARTBEAT_OK_", "All well", true),
            ("👍 NO_REPLY", "👍", false),
            ("<@U1> NO_REPLY", "<@U1>", false),
            ("All well HEARTBEAT_OK!!", "All well!!", true),
            ("All well HEARTBEAT_OK. HEARTBEAT_OK", "All well.", true),
            ("All well **HEARTBEAT_OK**", "All well", true),
            ("**HEARTBEAT_OK** all well", "all well", true),
        ] {
            assert_eq!(filter_text(text, false), changed(rest, heartbeat), "{text}");
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in [
            " padded ",
            "NO",
            "...",
            "a\u{200b}",
            "NO_REPLY 👍",
            "```NO_REPLY is a token\n```",
            "Say:\n```\nHEARTBEAT_OK\n```",
            "It said HEARTBEAT_OK 了",
            "NO_REPLY hello",
            "say NO_REPLY to stay quiet",
            "PIANO_REPLY",
            "日本語日本語",
            "heartbeat_ok",
            "the HEARTBEAT_OK token",
            "well HEARTBEAT_OK!!!!!",
            r#"{"action":"NO_REPLY","why":"x"}"#,
        ] {
            assert_eq!(
                filter_text(text, false),
                Filtered::Keep { text: None, stripped_heartbeat: false },
                "{text}"
            );
        }
    }

    /// Quadratic work on any of these would hang the suite.
    #[test]
    fn long_runs_of_tokens_and_markup_end() {
        let fill = |part: &str| part.repeat((1 << 20) / part.len());
        assert_eq!(filter_text(&format!("a{}", fill(" HEARTBEAT_OK")), false), changed("a", true));
        assert_eq!(filter_text(&format!("{}a", fill("NO_REPLY")), false), changed("a", false));
        assert_eq!(filter_text(&format!("{}a", fill("HEARTBEAT_OK\n")), false), changed("a", true));
        for run in [fill("`"), fill("<a>"), fill("```a\n")] {
            assert_eq!(
                filter_text(&(run + " NO_REPLY"), false),
                Filtered::Skip(SkipReason::Silent)
            );
        }
        for run in [fill("<"), fill("*"), fill(" "), fill("<a "), fill("`"), fill(">")] {
            let kept = filter_text(&format!("a{run}HEARTBEAT_OK NO_REPLY{run}a"), false);
            assert_eq!(kept, Filtered::Keep { text: None, stripped_heartbeat: false });
        }
    }
}
