//! Settings from environment variables. A blank variable counts as missing.

use std::str::FromStr;

/// The value of a variable, trimmed.
pub fn text(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The entries of a variable, which are separated by commas.
pub fn list(name: &str) -> Vec<String> {
    let value = text(name).unwrap_or_default();
    value.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}

/// The value of a variable as a `T`.
///
/// # Errors
/// A sentence that says that `name` must be `expected`.
pub fn parsed<T: FromStr>(name: &str, expected: &str) -> Result<Option<T>, String> {
    let parse = |value: String| value.parse().map_err(|_| format!("{name} must be {expected}"));
    text(name).map(parse).transpose()
}
