//! Patterns that JavaScript takes only without the `u` flag, which real schemas are full of.

use std::borrow::Cow;

/// Spells a pattern so that the `u` flag takes it: `[\w-.]` as `[\w\-.]`, `\_` as `_`, and a lone `{` as `\{`.
pub(crate) fn strict_pattern(source: &str) -> Cow<'_, str> {
    if jsonschema_regex::is_valid_ecma_regex(source)
        && jsonschema_regex::to_rust_regex(source).is_ok()
    {
        return source.into();
    }
    let is_set = |text: &str| {
        [r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"].iter().any(|set| text.starts_with(set))
    };
    let (mut strict, mut rest) = (String::new(), source);
    let (mut in_class, mut follows_set) = (false, false);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        let after = &rest[length..];
        match (first, after.chars().next()) {
            ('\\', Some(next)) => {
                let needs_escape = next.is_ascii_alphanumeric()
                    || r"^$\.*+?()[]{}|/".contains(next)
                    || in_class && next == '-';
                let braced =
                    after.find('}').filter(|_| "pPu".contains(next) && after[1..].starts_with('{'));
                length += braced.map_or(next.len_utf8(), |end| end + 1);
                strict.push_str(&rest[usize::from(!needs_escape)..length]);
            }
            ('-', _) if in_class && (follows_set || is_set(after)) => strict.push_str(r"\-"),
            ('{', _) if !in_class && quantifier_length(rest).is_some() => {
                length = quantifier_length(rest).unwrap_or(length);
                strict.push_str(&rest[..length]);
            }
            ('{' | '}' | ']', _) if !in_class => strict.extend(['\\', first]),
            ('[', _) if in_class => strict.push_str(r"\["),
            _ => {
                in_class = first == '[' || in_class && first != ']';
                strict.push(first);
            }
        }
        follows_set = is_set(rest);
        rest = &rest[length..];
    }
    strict.into()
}

/// The length of the `{2}`, `{2,}` or `{2,5}` that a text starts with.
fn quantifier_length(text: &str) -> Option<usize> {
    let inside =
        text[1..].find(|c: char| !c.is_ascii_digit() && c != ',').map(|end| &text[1..=end])?;
    let is_quantifier =
        inside.starts_with(|c: char| c.is_ascii_digit()) && inside.matches(',').count() < 2;
    (is_quantifier && text[1 + inside.len()..].starts_with('}')).then_some(inside.len() + 2)
}

#[test]
fn loose_patterns_keep_their_meaning() {
    for (loose, strict) in [
        (r"^[\w-.]+$", r"^[\w\-.]+$"),
        (r"[+-\d]\_\-\:[a\-z]", r"[+\-\d]_-:[a\-z]"),
        (r"^{id}/a{2,3}]\@\p{L}", r"^\{id\}/a{2,3}\]@\p{L}"),
        (r"^[a-z]\.\d{2}$", r"^[a-z]\.\d{2}$"),
    ] {
        assert_eq!(strict_pattern(loose), strict);
    }
}
