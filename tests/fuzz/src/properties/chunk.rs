use turnkit::{
    chunk_text,
    types::{ChunkOptions, ChunkUnit},
};
use unicode_segmentation::UnicodeSegmentation;

const UNITS: [ChunkUnit; 3] = [ChunkUnit::Utf16, ChunkUnit::Bytes, ChunkUnit::Chars];

/// Every chunk fits, nothing visible is lost or multiplied, and no grapheme that fits is split.
///
/// The input is a line such as `12`, which is the limit, and then the text.
pub fn chunk(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let Some((limit, text)) = input.split_once('\n') else { return };
    let Ok(limit @ 1..) = limit.parse::<u16>() else { return };
    for unit in UNITS {
        let fits = |text: &str| size(text, unit) <= limit.into();
        let chunks = chunk_text(text, &ChunkOptions::new(limit.into()).with_unit(unit)).unwrap();
        if fits(text) {
            assert_eq!(chunks, [text]);
            continue;
        }
        for chunk in &chunks {
            assert!(fits(chunk) || chunk.chars().count() == 1, "{unit}: {chunks:?}");
            assert!(!chunk.chars().all(is_space), "{unit}: {chunks:?}");
        }
        let sent = chunks.concat();
        assert!(sent.len() <= 128 * text.len(), "{unit}: {chunks:?}");

        if text.contains("```") || text.contains("~~~") || text.contains('|') {
            // A table's header and a fence's lines are repeated, and a closing line is written afresh.
            let is_content = |&c: &char| !is_space(c) && c != '\u{85}' && !"`~>".contains(c);
            let mut sent = sent.chars();
            let mut content = text.chars().filter(is_content);
            assert!(content.all(|c| sent.any(|it| it == c)), "{unit}: {chunks:?}");
        } else {
            assert_eq!(sent.replace(is_space, ""), text.replace(is_space, ""), "{unit}");
            if text.graphemes(true).all(fits) {
                let kept: Vec<_> = chunks.iter().flat_map(|chunk| graphemes(chunk)).collect();
                assert_eq!(kept, graphemes(text), "{unit}: {chunks:?}");
            }
        }
    }
}

fn size(text: &str, unit: ChunkUnit) -> usize {
    match unit {
        ChunkUnit::Utf16 => text.encode_utf16().count(),
        ChunkUnit::Bytes => text.len(),
        _ => text.chars().count(),
    }
}

fn is_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

fn graphemes(text: &str) -> Vec<&str> {
    let trimmed = text.graphemes(true).map(|grapheme| grapheme.trim_matches(is_space));
    trimmed.filter(|grapheme| !grapheme.is_empty()).collect()
}
