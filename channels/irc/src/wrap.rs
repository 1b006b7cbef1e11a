//! Cuts rendered text into lines that fit a message.

use unicode_segmentation::UnicodeSegmentation;

use crate::markdown::STYLES;

/// Gives lines of at most `limit` bytes. Only blank lines and the space at a cut are dropped.
///
/// A style ends with its line on IRC, so each line switches on those that are still open.
pub(crate) fn wrap(text: &str, limit: usize) -> Vec<String> {
    let (mut lines, mut open_styles) = (Vec::new(), String::new());
    for mut rest in text.lines() {
        while !rest.is_empty() {
            let piece;
            (piece, rest) = cut(rest, limit - open_styles.len());
            if piece.contains(|it: char| !it.is_whitespace() && !it.is_control()) {
                lines.push(format!("{open_styles}{piece}"));
            }
            for style in piece.chars().filter(|it| STYLES.contains(it)) {
                match open_styles.find(style) {
                    Some(at) => _ = open_styles.remove(at),
                    None => open_styles.push(style),
                }
            }
        }
    }
    lines
}

/// Cuts between words, else between graphemes, else between characters.
fn cut(line: &str, limit: usize) -> (&str, &str) {
    if line.len() <= limit {
        return (line, "");
    }
    let end = (0..=limit).rfind(|&at| line.is_char_boundary(at)).unwrap_or(0);
    let head = &line[..end];
    if let Some(space) = head.rfind(' ').filter(|&at| !head[..at].trim().is_empty()) {
        return (&line[..space], &line[space + 1..]);
    }
    // The last grapheme may go on past `end`.
    let last_grapheme = head.grapheme_indices(true).next_back().map(|(at, _)| at);
    line.split_at(last_grapheme.filter(|&at| at > 0).unwrap_or(end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markdown::render;

    #[test]
    fn a_style_goes_on_in_the_next_line_and_a_grapheme_stays_whole() {
        assert_eq!(
            wrap("\x02one two\x02 six\n \nten", 8),
            ["\x02one", "\x02two\x02", "six", "ten"]
        );
        assert_eq!(wrap("abcde🇫🇷", 10), ["abcde", "🇫🇷"]);
    }

    #[test]
    fn any_reply_gives_short_lines_with_all_its_words_and_no_command() {
        let parts = [
            "word",
            "語",
            "語語語語語語語語語語語語語語",
            " ",
            "\n",
            "\n\n",
            "\r",
            "\0",
            "\x01",
            "\u{301}",
            "**",
            "_",
            "~~",
            "`",
            "> ",
            "- ",
            "# ",
            "\t",
            "<b>",
            "&#10;",
            "|",
        ];
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            // A fence's first line holds its language, which is not shown.
            let reply = String::from_iter((0..40).map(|_| parts[random.usize(..parts.len())]))
                .replace("```", "`")
                .replace("~~~", "~ ");
            let lines = wrap(&render(&reply), 32);
            let is_unsafe = |it: char| it.is_control() && !STYLES.contains(&it);
            assert!(lines.iter().all(|it| it.len() <= 32 && !it.contains(is_unsafe)), "{seed}");
            let count = |text: &str| text.matches(['語', 'w']).count();
            assert_eq!(count(&lines.concat()), count(&reply), "{seed}: {reply:?}");
        }
    }
}
