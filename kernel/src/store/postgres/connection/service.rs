//! The service file, where a `[NAME]` section holds the options that `service=NAME` stands for.

use std::path::{Path, PathBuf};

use super::{
    files,
    options::Environment,
    syntax::{Pairs, known_option},
};
use crate::error::{Error, Result};

/// Where Debian's libpq looks.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// Looks in the user's file, and then in the system's.
pub(super) fn read(service: &str, environment: &Environment) -> Result<Pairs> {
    let named = environment.variable("PGSERVICEFILE").map(PathBuf::from);
    let own = named.or_else(|| environment.home_file(".pg_service.conf", ".pg_service.conf"));
    let folder = environment.variable("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER);
    let paths: Vec<_> =
        own.into_iter().chain([Path::new(folder).join("pg_service.conf")]).collect();
    for path in &paths {
        let refuse = |problem: String| {
            Error::invalid("store", format_args!("service file {}: {problem}", path.display()))
        };
        let bytes = files::read(path).map_err(|error| refuse(error.to_string()))?;
        if let Some(pairs) = section(&bytes.unwrap_or_default(), service).map_err(refuse)? {
            return Ok(pairs);
        }
    }
    let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    let problem = format!("service {service:?} is not defined in {}", paths.join(" or "));
    Err(Error::invalid("store", problem))
}

fn section(file: &[u8], service: &str) -> Result<Option<Pairs>, String> {
    let heading = format!("[{service}]");
    let mut lines = file.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(heading.as_bytes())) {
        return Ok(None);
    }
    let pairs = lines
        .take_while(|(line, _)| !line.starts_with(b"["))
        .filter(|(line, _)| !line.is_empty() && !line.starts_with(b"#"))
        .map(|(line, number)| pair(line).map_err(|problem| format!("line {number}: {problem}")));
    pairs.collect::<Result<_, _>>().map(Some)
}

fn pair(line: &[u8]) -> Result<(&'static str, Vec<u8>), String> {
    if line.starts_with(b"ldap") {
        return Err("an LDAP lookup is not supported".into());
    }
    let equals = line.iter().position(|byte| *byte == b'=').ok_or("expected OPTION=VALUE")?;
    let word = String::from_utf8_lossy(&line[..equals]);
    match known_option(&word) {
        Some("service") => Err("a service cannot name another service".into()),
        Some(name) => Ok((name, line[equals + 1..].to_vec())),
        None if word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') => {
            Err(format!("{word} is not a connection option"))
        }
        None => Err("expected OPTION=VALUE, with no space before the =".into()),
    }
}
