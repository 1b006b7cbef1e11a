//! The canonical forms of the ids in session keys.

use crate::text::non_blank;

pub(super) const DEFAULT_ACCOUNT: &str = "default";
const DEFAULT_AGENT: &str = "main";
const MAX_SLUG_LEN: usize = 64;

/// The id trimmed and in lower case, unless it is blank.
pub(crate) fn fold(id: &str) -> Option<String> {
    non_blank(Some(id)).map(str::to_lowercase)
}

/// Whether a platform tells ids apart by case.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IdCase {
    Ignored,
    Kept,
}

impl IdCase {
    /// The id as part of a session key, unless it is blank.
    ///
    /// Keys are lower case wherever they go, so a capital that matters is percent-encoded.
    pub fn key(self, id: &str) -> Option<String> {
        if self == Self::Ignored {
            return fold(id);
        }
        let mut key = String::new();
        for c in non_blank(Some(id))?.chars() {
            if c != '%' && c.to_lowercase().eq([c]) {
                key.push(c);
            } else {
                key.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02x}")));
            }
        }
        Some(key)
    }
}

pub(crate) fn account_slug(account_id: Option<&str>) -> String {
    account_id.and_then(slug).unwrap_or_else(|| DEFAULT_ACCOUNT.to_owned())
}

/// Tells accounts apart where a slug would not, as with names that are not ASCII.
pub(crate) fn account_key(account_id: Option<&str>) -> String {
    let lossless = |id: &str| if id.is_ascii() { slug(id) } else { fold(id) };
    account_id.and_then(lossless).unwrap_or_else(|| DEFAULT_ACCOUNT.to_owned())
}

pub(crate) fn agent_slug(agent_id: &str) -> String {
    slug(agent_id).unwrap_or_else(|| DEFAULT_AGENT.to_owned())
}

/// The id in `a-z`, `0-9`, `_` and `-`, unless nothing of it is left: `Work Acct` is `work-acct`.
pub(crate) fn slug(id: &str) -> Option<String> {
    let id = fold(id)?;
    let is_foreign = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
    if id.len() <= MAX_SLUG_LEN && !id.starts_with('-') && !id.contains(is_foreign) {
        return Some(id);
    }
    let joined = id.split(is_foreign).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
    let slug: String = joined.trim_matches('-').chars().take(MAX_SLUG_LEN).collect();
    (!slug.is_empty()).then_some(slug)
}
