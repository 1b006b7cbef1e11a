//! The crate's error, and the place that it points at.

use std::fmt::{self, Write as _};
use std::path::{Path, PathBuf};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A spot in a schema or config file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The file, by the path that it was loaded from.
    #[serde(serialize_with = "as_text")]
    pub file: PathBuf,
    /// The line, counted from 1.
    pub line: usize,
    /// The JSON pointer inside the file. Empty for the root, and where the file did not parse.
    pub pointer: String,
}

fn as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Place {
    pub(crate) fn at_line(file: &Path, line: usize) -> Self {
        Self { file: file.to_owned(), line, pointer: String::new() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Printable(&self.file.to_string_lossy()), self.line)?;
        if !self.pointer.is_empty() {
            write!(f, " (#{})", Printable(&self.pointer))?;
        }
        Ok(())
    }
}

/// Bad input: a file that cannot be read or written, an invalid schema, or an invalid config.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    place: Option<Place>,
    message: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { place: None, message: message.into() }
    }

    pub(crate) fn at(place: Place, message: impl Into<String>) -> Self {
        Self { place: Some(place), message: message.into() }
    }

    pub(crate) fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// Where the fault is, if it lies inside a file.
    pub fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        Printable(&self.message).fmt(f)
    }
}

// A build script that returns this error prints it with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Something that a schema says and the generated types do not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Warning {
    /// Where the keyword is.
    pub place: Place,
    /// What becomes of it.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, Printable(&self.message))
    }
}

/// Shows text from a schema on one line, with nothing in it that a terminal would obey.
pub(crate) struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if is_hidden(c) { c.escape_default().fmt(f) } else { f.write_char(c) }
        })
    }
}

/// Control characters, line separators, and the marks that reorder text on screen.
pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
