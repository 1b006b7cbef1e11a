use fastrand::Rng;
use unicode_segmentation::UnicodeSegmentation;

use super::*;
use crate::types::ErrorCode;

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
        "a", "word", " ", "\n", "\r\n", "\r", "```", "\n```\n", "\n~~~\n", "\n> ", "\u{301}",
        "\u{600}", FAMILY,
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
            assert!(Fences::new(chunk).all(|fence| fence.closed), "{text:?} at {limit}");
        }
    }
}

/// Quadratic work on any of these would hang the suite.
#[test]
fn hostile_texts_end_and_are_not_multiplied() {
    let fill = |part: &str| part.repeat((1 << 18) / part.len());
    let texts = [
        fill("\u{301}"),
        fill("🇮"),
        fill("👨\u{200d}"),
        fill("`"),
        fill("```\n"),
        fill("- ") + "```\n" + &fill("\n"),
        format!("a\n{}b", fill(" ")),
        format!("a{}```", fill(" ")),
        format!("```\n{}", fill("\u{301}")),
        format!("```{}\n{}", "x".repeat(4080), fill("y")),
        format!("{}\n{}", "`".repeat(2040), fill("y")),
    ];
    for text in texts {
        for limit in [64, 4096, 100_000] {
            let sent: usize = split(&text, limit).iter().map(String::len).sum();
            assert!(sent <= 2 * text.len());
        }
    }
}
