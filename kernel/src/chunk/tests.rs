use fastrand::Rng;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;

use super::{measure::WORK, *};
use crate::types::{ChunkUnit, ErrorCode};

const UNITS: [ChunkUnit; 3] = [ChunkUnit::Utf16, ChunkUnit::Bytes, ChunkUnit::Chars];
const FAMILY: &str = "👨‍👩‍👧";

fn split_by(text: &str, limit: usize, unit: ChunkUnit) -> Vec<String> {
    chunk_text(text, &ChunkOptions::new(limit as u64).with_unit(unit)).unwrap()
}

fn split(text: &str, limit: usize) -> Vec<String> {
    split_by(text, limit, ChunkUnit::Utf16)
}

fn size(text: &str, unit: ChunkUnit) -> usize {
    match unit {
        ChunkUnit::Utf16 => text.encode_utf16().count(),
        ChunkUnit::Bytes => text.len(),
        ChunkUnit::Chars => text.chars().count(),
    }
}

fn random_text(rng: &mut Rng, parts: &[&str]) -> String {
    (0..rng.usize(..60)).map(|_| parts[rng.usize(..parts.len())]).collect()
}

fn visible_graphemes(text: &str) -> Vec<&str> {
    text.graphemes(true).filter(|grapheme| !grapheme.chars().all(is_space)).collect()
}

#[test]
fn a_text_that_fits_comes_back_whole() {
    for text in ["", "  ", " padded \n", "```\nunclosed"] {
        assert_eq!(split(text, 12), [text]);
    }
}

#[test]
fn a_limit_of_zero_is_invalid() {
    let error = chunk_text("a", &ChunkOptions::new(0)).unwrap_err();
    assert_eq!(*error.code(), ErrorCode::InvalidInput);
    assert!(error.to_string().starts_with("chunk.limit"));
}

#[test]
fn cuts_at_the_best_break_in_reach() {
    let cases: [(&str, &[&str]); 9] = [
        ("aa\n\nbb\ncc dd ee", &["aa", "bb\ncc dd ee"]),
        ("aa\r\n \r\nbb\r\ncc dd", &["aa", "bb\r\ncc dd"]),
        ("aa bb\ncc dd ee", &["aa bb", "cc dd ee"]),
        ("aa bb cc dd ee", &["aa bb cc dd", "ee"]),
        ("aa bbbbbbbbb cc", &["aa bbbbbbbbb", "cc"]),
        ("aaaaaaaaaaaabb", &["aaaaaaaaaaaa", "bb"]),
        ("- first item\n  - second", &["- first item", "  - second"]),
        ("it is 100\u{a0}miles", &["it is", "100\u{a0}miles"]),
        ("you type a ``` b", &["you type", "a ``` b"]),
    ];
    for (text, chunks) in cases {
        assert_eq!(split(text, 12), chunks, "{text:?}");
    }
}

#[test]
fn an_emoji_at_the_limit_is_counted_in_the_channels_unit() {
    let letters = "a".repeat(4095);
    let text = format!("{letters}😀");
    assert_eq!(split(&text, 4096), [&letters, "😀"]);
    assert_eq!(split_by(&text, 4096, ChunkUnit::Bytes), [&letters, "😀"]);
    assert_eq!(split_by(&text, 4096, ChunkUnit::Chars), [text]);
}

#[test]
fn a_limit_of_one_cuts_no_character() {
    for unit in UNITS {
        assert_eq!(split_by("a😀 é", 1, unit), ["a", "😀", "é"]);
    }
}

#[test]
fn a_long_fence_is_closed_and_reopened() {
    for code in ["let x = 1;\n".repeat(818) + "xx", "x".repeat(9000)] {
        for ending in ["\n```", ""] {
            let chunks = split(&format!("```rust\n{code}{ending}"), 4096);
            assert_eq!(chunks.len(), 3);
            assert!(chunks.iter().all(|chunk| chunk.len() <= 4096));
            let inner = chunks.iter().map(|c| c.strip_prefix("```rust\n")?.strip_suffix("\n```"));
            let joint = if code.contains('\n') { "\n" } else { "" };
            assert_eq!(inner.collect::<Option<Vec<_>>>().unwrap().join(joint), code);
        }
    }
}

#[test]
fn fences_keep_their_form() {
    let cases: [(&str, &[&str]); 7] = [
        (
            "Some words first.\n```\na\n\nb\n```\nEnd.",
            &["Some words first.", "```\na\n\nb\n```\nEnd."],
        ),
        (
            "~~~\nif a:\n    first\n    second\n~~~",
            &["~~~\nif a:\n    first\n~~~", "~~~\n    second\n~~~"],
        ),
        (
            "````\n```\ninner one\n```\nlast\n````",
            &["````\n```\ninner one\n````", "````\n```\nlast\n````"],
        ),
        ("- ```\n  first\n  second\n  ```", &["- ```\n  first\n  ```", "  ```\n  second\n  ```"]),
        ("> ```\n> first\n> second\n> ```", &["> ```\n> first\n> ```", "> ```\n> second\n> ```"]),
        (
            "```\r\nfirst line\r\nsecond line\r\n```",
            &["```\nfirst line\n```", "```\nsecond line\n```"],
        ),
        ("```a very long title\nx\n```", &["```\na very long\n```", "```\n title\nx\n```"]),
    ];
    for (text, chunks) in cases {
        assert_eq!(split(text, 24), chunks, "{text:?}");
    }
}

#[test]
fn random_prose_keeps_every_grapheme_that_fits() {
    let parts = [
        "a", "word", " ", "   ", "\n", "\r\n", "\n\n", "\t", "日本", "e\u{301}", "\u{301}", "🇮🇹",
        "😀", FAMILY,
    ];
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let (text, unit) = (random_text(&mut rng, &parts), UNITS[rng.usize(..3)]);
        let widest = text.graphemes(true).map(|grapheme| size(grapheme, unit)).max();
        let limit = widest.unwrap_or(1) + rng.usize(..30);
        let chunks = split_by(&text, limit, unit);
        let kept: Vec<_> = chunks.iter().flat_map(|chunk| visible_graphemes(chunk)).collect();
        assert_eq!(kept, visible_graphemes(&text), "{text:?} at {limit}");
        assert!(chunks.iter().all(|chunk| size(chunk, unit) <= limit), "{text:?} at {limit}");
    }
}

#[test]
fn random_markdown_loses_nothing_and_fits_any_limit() {
    let parts = [
        "a",
        "word",
        " ",
        "\n",
        "\r\n",
        "\r",
        "```",
        "\n```\n",
        "\n~~~\n",
        "\n> ",
        "\u{301}",
        "\u{600}",
        FAMILY,
        "\n- ",
        "\n\t- ",
        "\t",
        "\n1. ",
        "*",
        "**",
        "`",
        "[",
        "](u)",
        "]: u",
        "|",
        "\n|a|\n|-|\n",
        "\n<p>",
        "<",
        "\\",
        "&amp;",
        "。",
        ". A",
        "\n# ",
        "\n---",
        "\u{feff}",
        "\x0b",
        "\0",
        "\u{a0}",
        "http://",
        "\n\n",
        "    ",
    ];
    let content = |text: &str| text.replace(|c| is_space(c) || "`~>".contains(c), "");
    let mut rng = Rng::with_seed(2);
    for _ in 0..4000 {
        let (text, unit) = (random_text(&mut rng, &parts), UNITS[rng.usize(..3)]);
        let limit = rng.usize(1..50);
        let chunks = split_by(&text, limit, unit);
        for chunk in &chunks {
            assert!(
                size(chunk, unit) <= limit || chunk.chars().count() == 1,
                "{text:?} at {limit}"
            );
            assert!(*chunk == text || !chunk.chars().all(is_space), "{text:?} at {limit}");
        }
        // An opening line's words may be repeated, so the text is a subsequence of the chunks.
        let sent = content(&chunks.concat());
        let mut sent = sent.chars();
        assert!(content(&text).chars().all(|c| sent.any(|s| s == c)), "{text:?} at {limit}");
    }
}

#[test]
fn random_fences_are_balanced_and_repeat_no_code() {
    let parts = ["a", "word ", "\n", "\n\n", "  ", "😀", "\n```js\nx", "\n```\n"];
    let without_fences = |text: &str| -> String {
        text.lines()
            .filter(|line| !line.starts_with("```"))
            .flat_map(str::split_whitespace)
            .collect()
    };
    let mut rng = Rng::with_seed(3);
    for _ in 0..2000 {
        let (text, limit) = (random_text(&mut rng, &parts), rng.usize(16..80));
        let chunks = split(&text, limit);
        assert_eq!(without_fences(&chunks.join("\n")), without_fences(&text));
        for chunk in chunks.iter().filter(|chunk| **chunk != text) {
            let is_open = chunk.lines().fold(false, |is_open, line| {
                if is_open { line.trim_end() != "```" } else { line.starts_with("```") }
            });
            assert!(!is_open, "{text:?} at {limit}");
        }
    }
}

#[test]
fn cuts_at_the_end_of_a_sentence_in_any_script() {
    let cases: [(&str, usize, &[&str]); 9] = [
        (
            "今天天气很好。我们去公园散步吧。晚上一起吃饭。",
            12,
            &["今天天气很好。", "我们去公园散步吧。", "晚上一起吃饭。"],
        ),
        ("他笑了。「走吧，我们回家。」", 12, &["他笑了。", "「走吧，我们回家。」"]),
        ("**很好。**我们去公园散步吧。", 12, &["**很好。**", "我们去公园散步吧。"]),
        ("यह घर है। वह बहुत बड़ा है।", 20, &["यह घर है।", "वह बहुत बड़ा है।"]),
        ("It works. Ship it now.", 18, &["It works.", "Ship it now."]),
        ("**It works.** Ship it now.", 20, &["**It works.**", "Ship it now."]),
        ("1. Ship it now or never", 18, &["1. Ship it now or", "never"]),
        ("See a.b/c?D=e and more", 18, &["See a.b/c?D=e and", "more"]),
        ("请看这里https://a.org/b谢谢", 16, &["请看这里", "https://a.org/b谢", "谢"]),
    ];
    for (text, limit, chunks) in cases {
        assert_eq!(split(text, limit), chunks, "{text:?}");
    }
}

#[test]
fn a_construct_that_fits_is_not_cut() {
    let link = "[the release notes](https://example.org/n)";
    assert_eq!(
        split(&format!("Before you upgrade the cluster, please read {link} first."), 60),
        ["Before you upgrade the cluster, please read".to_owned(), format!("{link} first.")]
    );
    let cases: [(&str, &[&str]); 7] = [
        ("now run `a b c d` ok", &["now run", "`a b c d` ok"]),
        ("it is *so\nvery* bad", &["it is *so\nvery*", "bad"]),
        ("aaaaaaaaaaaaaa&amp;b", &["aaaaaaaaaaaaaa", "&amp;b"]),
        ("aaaaaaaaaaaaaaa\\*b", &["aaaaaaaaaaaaaaa", "\\*b"]),
        ("Steps:\n- one\n\n- two", &["Steps:", "- one\n\n- two"]),
        ("- one\n- two\n  and more", &["- one", "- two\n  and more"]),
        ("it was ten or so - no", &["it was ten or", "so - no"]),
    ];
    for (text, chunks) in cases {
        assert_eq!(split(text, 16), chunks, "{text:?}");
    }
}

#[test]
fn a_fence_is_found_inside_html_and_after_a_byte_order_mark() {
    let fence = "```\nfirst line\n\nsecond line\n```";
    assert_eq!(
        split(&format!("<details>\n{fence}\nEnd."), 24),
        ["<details>", "```\nfirst line\n\n```", "```\nsecond line\n```\nEnd."]
    );
    assert_eq!(split(&format!("\u{feff}{fence}"), 24)[1], " ```\nsecond line\n ```");
}

#[test]
fn each_piece_of_a_table_has_its_header() {
    let cases: [(&str, &[&str]); 5] = [
        (
            "|a|b|\n|-|-|\n|1|2|\n|3|4|\n|5|6|\n\nEnd.",
            &["|a|b|\n|-|-|\n|1|2|\n|3|4|", "|a|b|\n|-|-|\n|5|6|\n\nEnd."],
        ),
        (
            "|a|b|\r\n|-|-|\r\n|1|2|\r\n|3|4|\r\n",
            &["|a|b|\r\n|-|-|\r\n|1|2|", "|a|b|\r\n|-|-|\r\n|3|4|"],
        ),
        ("> |a|\n> |-|\n> |111|\n> |222|", &["> |a|\n> |-|\n> |111|", "> |a|\n> |-|\n> |222|"]),
        ("- |a|\n  |-|\n  |111|\n  |222|", &["- |a|\n  |-|\n  |111|", "  |a|\n  |-|\n  |222|"]),
        (
            "|a|\n|-|\n|1|\n|too long for a header|\n|2|",
            &["|a|\n|-|\n|1|", "|too long for a header|", "|a|\n|-|\n|2|"],
        ),
    ];
    for (text, chunks) in cases {
        assert_eq!(split(text, 24), chunks, "{text:?}");
    }
}

#[test]
fn a_fence_or_table_leaves_a_deep_indent_with_its_list() {
    assert_eq!(
        split("- a\n  - b\n    ```\n    if x:\n      y\n    z = 12345\n    ```", 36),
        ["- a\n  - b", "```\nif x:\n  y\n```", "```\nz = 12345\n```"]
    );
    assert_eq!(
        split("- a\n  - b\n\n    |a|\n    |-|\n    |1|\n    |2|", 24),
        ["- a\n  - b", "|a|\n|-|\n|1|", "|a|\n|-|\n|2|"]
    );
}

#[test]
fn random_tables_stay_tables_and_keep_each_row_once() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..500 {
        let header = "| Name | Note |\n| :-- | --: |\n";
        let row = |n| format!("| {n} | {}|", "*a b* ".repeat(rng.usize(..4)));
        let rows: Vec<_> = (0..20).map(row).collect();
        let limit = header.len() + rng.usize(30..200);
        let chunks = split(&format!("{header}{}", rows.join("\n")), limit);
        assert!(chunks.iter().all(|chunk| chunk.len() <= limit));
        let kept = chunks.iter().flat_map(|chunk| chunk.strip_prefix(header).unwrap().lines());
        assert_eq!(kept.collect::<Vec<_>>(), rows);
    }
}

#[test]
fn random_markdown_keeps_every_construct_that_fits() {
    let parts = [
        "word",
        "word ",
        " ",
        "Go on. ",
        "好。",
        "\n",
        "\n\n",
        "\n- ",
        "\n1. ",
        "\n> ",
        "\n# ",
        "[a b. C](u)",
        "![a b](u \"t t\")",
        "`a b`",
        " **a b** ",
        " _a\nb_ ",
        " ~~a b~~ ",
        "**",
        "<a id=\"x y\">",
        "<http://a.b/?C>",
    ];
    let mut rng = Rng::with_seed(5);
    for _ in 0..3000 {
        let (text, limit) = (random_text(&mut rng, &parts), rng.usize(4..80));
        let chunks = split_by(&text, limit, ChunkUnit::Bytes);
        let visible = |text: &str| text.replace(is_space, "");
        assert_eq!(visible(&chunks.concat()), visible(&text), "{text:?} at {limit}");
        let cuts = chunks.iter().scan(0, |end, chunk| {
            *end += visible(chunk).len();
            Some(*end)
        });
        let cuts: Vec<_> = cuts.collect();
        for (event, range) in
            Parser::new_ext(&text, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
        {
            let line_start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
            let start = match event {
                // One that is too long is read as text, which changes what follows it.
                Event::Start(Tag::HtmlBlock) => break,
                Event::Start(Tag::Paragraph | Tag::Heading { .. } | Tag::BlockQuote(_))
                | Event::Start(Tag::List(_) | Tag::Item | Tag::CodeBlock(_)) => line_start,
                Event::Start(_) | Event::Code(_) | Event::InlineHtml(_) => range.start,
                _ => continue,
            };
            let construct = text[start..range.end].trim();
            let from = visible(&text[..start]).len();
            let is_cut = cuts.iter().any(|&at| from < at && at < from + visible(construct).len());
            assert!(construct.len() > limit || !is_cut, "{construct:?} of {text:?} at {limit}");
        }
    }
}

fn hostile_texts(bytes: usize) -> Vec<String> {
    let fill = |part: &str| part.repeat(bytes / part.len());
    let wide_table = format!("{}\n{}\n{}\n", "|a".repeat(300), "|-".repeat(300), "b\n".repeat(300));
    let mut texts = vec![
        fill("- ") + "```\n" + &fill("\n"),
        fill("> ") + &fill("a\n"),
        fill("*a ") + &fill("b* "),
        fill("![") + &fill("](u)"),
        format!("a\n{}b", fill(" ")),
        format!("a.{}b", fill(" ")),
        format!("a.{}b", fill(")")),
        format!("a{}```", fill(" ")),
        format!("```\n{}", fill("\u{301}")),
        format!("```{}\n{}", "x".repeat(4080), fill("y")),
        format!("{}\n{}", "`".repeat(2040), fill("y")),
        format!("|{}|\n|-|\n{}", "x".repeat(4080), fill("|y|\n")),
        format!("[a]: {}\n\n{}", fill("u"), fill("[a] ")),
        format!("<p>\n{}", fill("<p>a\n")),
    ];
    let runs = [
        "\u{301}",
        "🇮",
        "👨\u{200d}",
        "`",
        "```\n",
        "[",
        "[a](",
        "*a_ ",
        "<a ",
        "\\",
        "A. ",
        "好。",
        "# ",
        "a # ",
        "http://",
        "|a|\n|-|\n",
        "- a\n\t",
        &wide_table,
    ];
    texts.extend(runs.map(fill));
    texts
}

/// The parser's own steps are not counted, only its events. `parser_input` bounds those steps.
#[test]
fn work_and_output_are_linear_in_hostile_texts_at_any_limit() {
    const STEPS_PER_BYTE: usize = 24;
    for text in hostile_texts(1 << 15) {
        for limit in [64, 4096, 15_000] {
            WORK.set(0);
            let sent: usize = split(&text, limit).iter().map(String::len).sum();
            let (work, start) = (WORK.get(), text.chars().take(12).collect::<String>());
            assert!(work <= STEPS_PER_BYTE * text.len(), "{work} steps for {start:?} at {limit}");
            assert!(sent <= 2 * text.len(), "{sent} bytes for {start:?} at {limit}");
        }
    }
}

#[test]
fn the_parser_meets_no_deep_nesting_and_no_more_events_than_bytes_allow() {
    for text in hostile_texts(1 << 14) {
        let input = parser_input::parser_input(&text, parser_input::HtmlBlocks::Parsed);
        assert_eq!(input.len(), text.len());
        let (mut events, mut depth, mut deepest) = (0, 0, 0);
        for event in Parser::new_ext(&input, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Item | Tag::BlockQuote(_)) => depth += 1,
                Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => depth -= 1,
                _ => {}
            }
            (events, deepest) = (events + 1, deepest.max(depth));
        }
        assert!(deepest <= 64 && events <= 4 * text.len(), "{deepest} deep, {events} events");
    }
}
