//! The tokens with which an agent says that it has nothing to say.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::{
    text::{is_space, strip_prefix_ignore_case, trim},
    types::SkipReason,
};

const SILENT: &str = "NO_REPLY";
const HEARTBEAT: &str = "HEARTBEAT_OK";
/// How many UTF-16 units of punctuation may follow a heartbeat token that ends a text.
const MAX_PUNCTUATION: usize = 4;
const EMPHASIS: [char; 4] = ['*', '`', '~', '_'];

#[derive(Debug, PartialEq)]
pub(crate) enum Screened {
    Skip(SkipReason),
    Keep {
        /// The new text, if it changed. It may be empty beside other content.
        text: Option<String>,
        stripped_heartbeat: bool,
    },
}

/// Takes the silent tokens out of a reply's text, and says whether anything is left to deliver.
pub(crate) fn screen_text(text: &str, has_other_content: bool) -> Screened {
    let keep = |kept: Cow<'_, str>, stripped_heartbeat| Screened::Keep {
        text: (kept != text).then(|| kept.into_owned()),
        stripped_heartbeat,
    };
    let silence = |reason| match has_other_content {
        true => keep("".into(), reason == SkipReason::Heartbeat),
        false => Screened::Skip(reason),
    };

    if trim(text).is_empty() {
        return silence(SkipReason::Empty);
    }
    let spoken = if is_silent(text) { "" } else { strip_silent(text) };
    if spoken.is_empty() || is_silent(spoken) {
        return silence(SkipReason::Silent);
    }
    if !spoken.contains(HEARTBEAT) {
        return keep(spoken.into(), false);
    }
    match strip_heartbeat(spoken).or_else(|| strip_heartbeat(&without_markup(spoken))) {
        None => keep(trim(spoken).into(), false),
        Some(rest) if rest.chars().all(is_decoration) || is_silent(&rest) => {
            silence(SkipReason::Heartbeat)
        }
        Some(rest) => keep(rest.into(), true),
    }
}

fn is_decoration(c: char) -> bool {
    is_space(c) || EMPHASIS.contains(&c)
}

/// Whether the text is the bare token, or `{"action":"NO_REPLY"}`.
fn is_silent(text: &str) -> bool {
    let text = text.trim_matches(|c| c == '*' || is_space(c));
    let is_action = |object: Map<String, Value>| {
        object.len() == 1 && object.get("action").and_then(Value::as_str).map(trim) == Some(SILENT)
    };
    text.eq_ignore_ascii_case(SILENT)
        || (text.starts_with('{')
            && text.contains(SILENT)
            && serde_json::from_str(text).is_ok_and(is_action))
}

/// Strips the token where it is glued to the first word, and where it is the last word.
fn strip_silent(text: &str) -> &str {
    let is_token = |window: &[u8]| window.eq_ignore_ascii_case(SILENT.as_bytes());
    if !text.as_bytes().windows(SILENT.len()).any(is_token) {
        return text;
    }
    let text = trim(text);
    let (mut rest, mut is_glued) = (text, false);
    while let Some(after) = strip_prefix_ignore_case(rest, SILENT) {
        is_glued |= after.starts_with(char::is_alphanumeric);
        rest = after.trim_start_matches(is_space);
    }
    let text = if is_glued { rest } else { text };

    match text.split_at_checked(text.len().saturating_sub(SILENT.len())) {
        Some((before, last))
            if is_token(last.as_bytes()) && before.ends_with(|c| c == '*' || is_space(c)) =>
        {
            trim(before.trim_end_matches('*'))
        }
        _ => text,
    }
}

/// The text without the tokens at its two ends and with single spaces, if it had any there.
fn strip_heartbeat(text: &str) -> Option<String> {
    let whole = trim(text);
    let (mut body, mut punctuation) = (whole, String::new());
    while let Some(rest) = after_leading_heartbeat(body) {
        body = rest.trim_start_matches(is_space);
    }
    loop {
        let words = body.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let after = format!("{}{punctuation}", &body[words.len()..]);
        match words.strip_suffix(HEARTBEAT) {
            Some(before) if after.encode_utf16().count() <= MAX_PUNCTUATION => {
                let stars =
                    leading_stars(&after).min(before.len() - before.trim_end_matches('*').len());
                body = before[..before.len() - stars].trim_end_matches(is_space);
                punctuation = trim(&after[stars..]).to_owned();
            }
            _ => break,
        }
    }
    let rest = format!("{body}{punctuation}");
    let words = rest.split(is_space).filter(|word| !word.is_empty());
    (body.len() < whole.len()).then(|| words.collect::<Vec<_>>().join(" "))
}

/// What follows a first token and the asterisks around it.
fn after_leading_heartbeat(text: &str) -> Option<&str> {
    let (stars, rest) = text.split_at(leading_stars(text));
    rest.strip_prefix(HEARTBEAT)?.strip_prefix(stars)
}

fn leading_stars(text: &str) -> usize {
    text.len() - text.trim_start_matches('*').len()
}

/// The text without HTML tags and outer emphasis, in which models like to wrap the token.
fn without_markup(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), trim(text));
    while let Some((before, tag)) = rest.split_once('<')
        && let Some((_, after)) = tag.split_once('>')
    {
        plain.extend([before, " "]);
        rest = after;
    }
    (plain + rest).replace("&nbsp;", " ").trim_matches(EMPHASIS).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(text: &str, stripped_heartbeat: bool) -> Screened {
        Screened::Keep { text: Some(text.to_owned()), stripped_heartbeat }
    }

    #[test]
    fn a_bare_token_is_silence_or_only_loses_its_text() {
        let silent = [
            "NO_REPLY",
            " no_reply\n",
            "**NO_REPLY**",
            "NO_REPLY NO_REPLY",
            r#"{ "action": "NO_REPLY" }"#,
        ];
        let heartbeat = [
            "HEARTBEAT_OK",
            "**HEARTBEAT_OK**",
            "`HEARTBEAT_OK`",
            "<b>HEARTBEAT_OK</b>",
            "NO_REPLY HEARTBEAT_OK",
        ];
        for (texts, reason) in [
            (&silent[..], SkipReason::Silent),
            (&heartbeat, SkipReason::Heartbeat),
            (&[" \n\u{feff}"], SkipReason::Empty),
        ] {
            for text in texts {
                assert_eq!(screen_text(text, false), Screened::Skip(reason), "{text}");
                assert_eq!(screen_text(text, true), changed("", reason == SkipReason::Heartbeat));
            }
        }
    }

    #[test]
    fn a_token_beside_text_is_stripped() {
        for (text, rest, heartbeat) in [
            ("Done.\n\nNO_REPLY", "Done.", false),
            ("Done. **no_reply ", "Done.", false),
            ("NO_REPLY NO_REPLYHello", "Hello", false),
            ("HEARTBEAT_OK all\n\nwell", "all well", true),
            ("All well HEARTBEAT_OK!!", "All well!!", true),
            ("All well HEARTBEAT_OK. HEARTBEAT_OK", "All well.", true),
            ("All well **HEARTBEAT_OK**", "All well", true),
            ("**HEARTBEAT_OK** all well", "all well", true),
        ] {
            assert_eq!(screen_text(text, false), changed(rest, heartbeat), "{text}");
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in [
            " padded ",
            "NO",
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
                screen_text(text, false),
                Screened::Keep { text: None, stripped_heartbeat: false },
                "{text}"
            );
        }
    }

    /// Quadratic work on any of these would hang the suite.
    #[test]
    fn long_runs_of_tokens_and_markup_end() {
        let fill = |part: &str| part.repeat((1 << 20) / part.len());
        assert_eq!(screen_text(&format!("a{}", fill(" HEARTBEAT_OK")), false), changed("a", true));
        assert_eq!(screen_text(&format!("{}a", fill("NO_REPLY")), false), changed("a", false));
        for run in [fill("<"), fill("*"), fill(" ")] {
            let kept = screen_text(&format!("a{run}HEARTBEAT_OK NO_REPLY{run}a"), false);
            assert_eq!(kept, Screened::Keep { text: None, stripped_heartbeat: false });
        }
    }
}
