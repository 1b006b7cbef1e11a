//! Paths and references as absolute URIs.

use std::path::Path;

use fluent_uri::{Uri, UriRef};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::error::{Error, Result};

const NOT_IN_URI: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const NOT_IN_PATH: &AsciiSet =
    &NOT_IN_URI.add(b'%').add(b'#').add(b'?').add(b'[').add(b']').add(b'\\');

pub(super) fn resolve(base: &str, address: &str) -> Option<String> {
    if address.is_empty() {
        return Some(base.to_owned());
    }
    let address = UriRef::parse(utf8_percent_encode(address, NOT_IN_URI).to_string()).ok()?;
    Some(address.resolve_against(&Uri::parse(base).ok()?).ok()?.normalize().into_string())
}

pub(super) fn file_uri(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path).map_err(|cause| Error::io("locate", path, &cause))?;
    let slashed = absolute.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let address = format!("/{}", utf8_percent_encode(slashed.trim_start_matches('/'), NOT_IN_PATH));
    resolve("file:///", &address)
        .ok_or_else(|| Error::new(format!("{} cannot be written as a URI", path.display())))
}
