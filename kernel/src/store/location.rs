//! Where a store is.

use std::path::PathBuf;

use crate::error::{Error, Result};

const DEFAULT_PATH: &str = ".turnkit/store.db";

#[derive(Debug, PartialEq)]
pub(super) enum Location {
    Memory,
    File(PathBuf),
    Postgres(String),
}

impl Location {
    /// `given`, else `TURNKIT_STORE`, else the default. A blank value counts as absent.
    pub(super) fn resolve(given: Option<String>) -> Result<Self> {
        let present = |value: &String| !value.trim().is_empty();
        let from_env = || std::env::var("TURNKIT_STORE").ok().filter(present);
        Self::parse(given.filter(present).or_else(from_env).as_deref().unwrap_or(DEFAULT_PATH))
    }

    fn parse(location: &str) -> Result<Self> {
        match location.trim().split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(location.trim().to_owned())),
            // The URL is not quoted: it may hold a password.
            Some(_) => Err(Error::invalid("store", "a URL must start with postgres://")),
            None if location.trim() == ":memory:" => Ok(Self::Memory),
            None => std::path::absolute(location.trim())
                .map(Self::File)
                .map_err(|error| Error::invalid("store", error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_is_fixed_at_once() {
        let expected = std::env::current_dir().unwrap().join("data/a.db");
        assert_eq!(Location::parse("data/a.db\r\n").unwrap(), Location::File(expected));
    }

    #[test]
    fn another_kind_of_url_is_refused_without_its_password() {
        let error = Location::parse("mysql://bot:hunter2@db/app").unwrap_err();
        assert_eq!(error.to_string(), "store: a URL must start with postgres://");
    }
}
