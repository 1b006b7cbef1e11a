//! Where sentences end, by Unicode's rules.

use unicode_segmentation::UnicodeSegmentation;

use super::measure::count_work;
use crate::text::is_space;

/// The bytes that are segmented at a time. The segmenter's look-ahead is quadratic in a run of spaces
/// or brackets, and the last sentence end is usually near.
const STEP: usize = 256;
/// The bytes on each side of a step that the segmenter also sees.
const CONTEXT: usize = 48;

/// Unicode leaves these with the sentence before, if no space comes between.
const OPENERS: [char; 13] =
    ['(', '[', '{', '“', '‘', '（', '［', '「', '『', '《', '〈', '【', '〔'];
/// Unicode gives these to the sentence after, even where they close emphasis.
const EMPHASIS: [char; 4] = ['*', '_', '~', '`'];

/// The ends of the sentences within `reach`, last first.
pub(super) fn sentence_ends(text: &str, reach: usize) -> impl Iterator<Item = usize> {
    (0..=reach / STEP).rev().flat_map(move |step| {
        let start = char_start(text, (step * STEP).saturating_sub(CONTEXT));
        let window = &text[start..char_start(text, (step + 1) * STEP + CONTEXT)];
        count_work(window.len());
        let mut ends = Vec::new();
        for (at, sentence) in window.split_sentence_bound_indices() {
            let next = at + sentence.len();
            // The number of a list item is no sentence.
            if next < window.len() && sentence.contains(char::is_alphabetic) {
                ends.extend(places_to_cut(window, next).map(|end| start + end));
            }
        }
        ends.into_iter().rev().filter(move |&end| end <= reach && end / STEP == step)
    })
}

/// Where to cut for a sentence that starts at `next`: before any emphasis marks there, or after them.
fn places_to_cut(text: &str, next: usize) -> impl Iterator<Item = usize> {
    let before = text[..next].trim_end_matches(OPENERS).trim_end_matches(is_space);
    let after_marks = text.len() - text[next..].trim_start_matches(EMPHASIS).len();
    // Without a space, an ASCII mark is likely part of an address or of code.
    let is_wide = before.ends_with(|c: char| !c.is_ascii());
    let ends =
        [Some(before.len()), (before.len() == next && after_marks > next).then_some(after_marks)];
    ends.into_iter().flatten().filter(move |&end| is_wide || text[end..].starts_with(is_space))
}

fn char_start(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}
