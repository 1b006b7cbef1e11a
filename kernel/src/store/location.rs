//! Where a store is.

use std::path::{Path, PathBuf};

use crate::{
    error::{Error, Result},
    problems::Problems,
};

const DEFAULT_PATH: &str = ".turnkit/store.db";

/// The options of a PostgreSQL connection string, each with the variable that gives its default.
pub(super) const POSTGRES_OPTIONS: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("client_encoding", None),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssdelegation", None),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gsslib", None),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("keepalives_retries", None),
    ("krbsrvname", None),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("max_protocol_version", None),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("oauth_client_id", None),
    ("oauth_client_secret", None),
    ("oauth_issuer", None),
    ("oauth_scope", None),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("requiressl", None),
    ("scram_client_key", None),
    ("scram_server_key", None),
    ("service", Some("PGSERVICE")),
    ("ssl", None),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcompression", None),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslkeylogfile", None),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
];

#[derive(Debug, PartialEq)]
pub(super) enum Location {
    Memory,
    File(PathBuf),
    Postgres(String),
}

impl Location {
    /// `given`, else `TURNKIT_STORE`, else the default. A blank value counts as absent.
    pub(super) fn resolve(given: Option<String>, problems: &Problems) -> Result<Self> {
        let present = |value: &String| !value.trim().is_empty();
        let from_env = || std::env::var("TURNKIT_STORE").ok().filter(present);
        Self::parse(
            given.filter(present).or_else(from_env).as_deref().unwrap_or(DEFAULT_PATH),
            problems,
        )
    }

    fn parse(location: &str, problems: &Problems) -> Result<Self> {
        let location = location.trim();
        if is_keyword_string(location) {
            // Version 0.1.0 took such a string for a path. What it stored there must not vanish.
            if !Path::new(location).is_file() {
                return Ok(Self::Postgres(location.to_owned()));
            } else if names_a_password(location) {
                let problem = "this is a PostgreSQL connection string, but a SQLite store has it \
                               as its file name, password included: rename that file";
                return Err(Error::invalid("store", problem));
            }
            problems.warn_of_store(
                "the store reads as a PostgreSQL connection string, but names a SQLite file, which is used"
            );
        }
        match location.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(location.to_owned())),
            // The URL is not quoted: it may hold a password.
            Some(_) => Err(Error::invalid("store", "a URL must start with postgres://")),
            None if location == ":memory:" => Ok(Self::Memory),
            None => std::path::absolute(location)
                .map(Self::File)
                .map_err(|error| Error::invalid("store", error)),
        }
    }
}

/// Whether this is meant as `host=db user=bot`, even with a mistake in it, and not as a path that
/// holds `=`, such as `env=prod.db` or `user=42/store.db`.
fn is_keyword_string(location: &str) -> bool {
    let is_option =
        |word: &str| POSTGRES_OPTIONS.iter().any(|(name, _)| name.eq_ignore_ascii_case(word));
    let Some((first, value)) = location.split_once('=') else { return false };
    if !first.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || it.is_ascii_whitespace())
    {
        return false;
    }
    let is_file_name = [".db", ".sqlite", ".sqlite3"].iter().any(|end| value.ends_with(end));
    let is_in_folder = value.contains(['/', '\\']) && !value.trim_start().starts_with(['/', '\'']);
    names_a_password(location)
        || keywords(location).skip(1).any(is_option)
        || is_option(first.trim_end()) && !is_file_name && !is_in_folder
}

fn names_a_password(location: &str) -> bool {
    keywords(location).any(|word| word.eq_ignore_ascii_case("password"))
}

/// The word before each `=`. Other drivers put `;` between their options.
fn keywords(location: &str) -> impl Iterator<Item = &str> {
    let pieces = location.split_inclusive('=').filter_map(|piece| piece.strip_suffix('='));
    pieces.filter_map(|piece| {
        piece.trim_end().rsplit(|it: char| it.is_whitespace() || it == ';').next()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(location: &str) -> Result<Location> {
        Location::parse(location, &Problems::default())
    }

    #[test]
    fn a_relative_path_is_fixed_at_once() {
        let expected = std::env::current_dir().unwrap().join("data/a.db");
        assert_eq!(parse("data/a.db\r\n").unwrap(), Location::File(expected));
    }

    #[test]
    fn keywords_name_a_server_and_a_path_that_holds_an_equals_sign_stays_a_path() {
        for string in [
            "host=db user=bot password=a://b",
            "host = db",
            "host=/var/run/postgresql",
            "service=prod",
            "host=db dbname=app.db",
            "hots=db user=bot",
            "password=a/b.db",
            "Server=db;Password=hunter2",
        ] {
            assert_eq!(parse(string).unwrap(), Location::Postgres(string.to_owned()));
        }
        for path in [
            "env=prod",
            "host=a.db",
            "user=42/store",
            "user=42/port=1/store.db",
            "./host=db user=bot",
            "/srv/host=db/store.db",
        ] {
            assert!(matches!(parse(path).unwrap(), Location::File(_)), "{path}");
        }
    }

    #[test]
    fn another_kind_of_url_is_refused_without_its_password() {
        let error = parse("mysql://bot:hunter2@db/app").unwrap_err();
        assert_eq!(error.to_string(), "store: a URL must start with postgres://");
    }
}
