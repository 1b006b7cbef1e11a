//! Holds back the text of a draft that may still become a silence token.

use super::{HEARTBEAT, SILENT, lone_token, markup::after_decoration};
use crate::text::is_space;

/// No token has this much markup around it.
const LONGEST_WRAPPED_TOKEN: usize = 512;

/// The start of an unfinished text that no continuation turns into silence.
pub(in crate::reply) fn without_unfinished_token(text: &str) -> &str {
    if text.len() <= LONGEST_WRAPPED_TOKEN && may_become_silence(text) {
        return "";
    }
    let word = text.rsplit(|c: char| !c.is_ascii_alphabetic() && c != '_').next().unwrap_or("");
    // In lower case only an underscore tells a token from "no".
    let begins = |token: &str| {
        token.starts_with(word) || (word.contains('_') && token.starts_with(&word.to_uppercase()))
    };
    let before = &text[..text.len() - word.len()];
    match !word.is_empty() && (begins(SILENT) || begins(HEARTBEAT)) {
        true if !before.ends_with(char::is_alphanumeric) => before.trim_end_matches(is_space),
        _ => text,
    }
}

fn may_become_silence(text: &str) -> bool {
    // What closes a tag, an attribute, an entity or a fence's first line.
    let closers = ["", ">", "=>", ";", "p;", "sp;", "bsp;", "\n"].map(|it| format!("{it}{SILENT}"));
    let endings = [SILENT, HEARTBEAT].into_iter().flat_map(|it| (1..=it.len()).map(|at| &it[at..]));
    let mut continuations = closers.iter().map(String::as_str).chain(endings);
    continuations.any(|rest| lone_token(&format!("{text}{rest}")).is_some()) || begins_action(text)
}

/// Whether the text is the start of `{"action":"NO_REPLY"}`.
fn begins_action(text: &str) -> bool {
    let Some((before, object)) = text.split_once('{') else { return false };
    let object: String = object.chars().filter(|&c| !is_space(c)).collect();
    after_decoration(before).is_empty() && format!(r#""action":"{SILENT}"}}"#).starts_with(&object)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_start_of_a_silent_reply_is_shown() {
        for reply in [
            "NO_REPLY",
            " no_reply.",
            "**HEARTBEAT_OK**",
            "<b class=\"x\">NO_REPLY</b>",
            "```text\nNO_REPLY\n```",
            "&nbsp;NO_REPLY HEARTBEAT_OK",
            "{ \"action\": \"NO_REPLY\" }",
        ] {
            for end in 0..=reply.len() {
                assert_eq!(without_unfinished_token(&reply[..end]), "", "{:?}", &reply[..end]);
            }
        }
    }

    #[test]
    fn other_text_loses_only_a_token_that_it_may_end_in() {
        for (text, shown) in [
            ("Not", "Not"),
            ("No, thanks", "No, thanks"),
            ("The answer is no", "The answer is no"),
            ("Done.\nHEARTB", "Done."),
            ("Done. no_rep", "Done."),
            ("Play the PIANO", "Play the PIANO"),
            ("{\"a\": 1", "{\"a\": 1"),
            ("日本語", "日本語"),
        ] {
            assert_eq!(without_unfinished_token(text), shown);
        }
    }
}
