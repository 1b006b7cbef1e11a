//! A connection's options, from where libpq takes them: the string, else its service, else the
//! `PG*` variables. No error here shows a value.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    str::FromStr,
};

use super::{service, syntax};
use crate::{
    error::{Error, Result},
    store::location::POSTGRES_OPTIONS,
};

/// What the process knows besides the string.
pub struct Environment {
    pub variables: HashMap<String, String>,
    pub home: Option<PathBuf>,
}

impl Environment {
    pub fn of_process() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .filter(|(name, _)| name.starts_with("PG"));
        let home = if cfg!(windows) {
            std::env::var_os("APPDATA").map(|folder| Path::new(&folder).join("postgresql"))
        } else {
            std::env::home_dir()
        };
        Self { variables: variables.collect(), home }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// One of the user's own files, whose name depends on the system.
    pub fn home_file(&self, on_unix: &str, on_windows: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(if cfg!(windows) { on_windows } else { on_unix }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    String,
    Service,
    Variable(&'static str),
}

pub struct Options {
    values: HashMap<&'static str, (Vec<u8>, Source)>,
    pub environment: Environment,
}

impl Options {
    pub fn gather(location: &str, environment: Environment) -> Result<Self> {
        let mut options = Self { values: HashMap::new(), environment };
        for (name, value) in syntax::parse(location)?.into_iter().rev() {
            options.set_default(name, value, Source::String)?;
        }
        options.default_to_variable("service", "PGSERVICE")?;
        if let Some(service) = options.text("service") {
            for (name, value) in service::read(service, &options.environment)? {
                options.set_default(name, value, Source::Service)?;
            }
        }
        for (name, variable) in POSTGRES_OPTIONS {
            variable.map_or(Ok(()), |variable| options.default_to_variable(name, variable))?;
        }
        if options.environment.variable("PGREQUIRESSL").is_some_and(|it| it.starts_with('1')) {
            options.default_to_variable("requiressl", "PGREQUIRESSL")?;
        }
        Ok(options)
    }

    fn default_to_variable(&mut self, name: &'static str, variable: &'static str) -> Result<()> {
        let Some(value) = self.environment.variable(variable) else { return Ok(()) };
        self.set_default(name, value.into(), Source::Variable(variable))
    }

    fn set_default(&mut self, name: &'static str, value: Vec<u8>, source: Source) -> Result<()> {
        let (name, value) = match (name, value.as_slice()) {
            ("ssl", b"true") | ("requiressl", [b'1', ..]) => ("sslmode", b"require".into()),
            ("requiressl", _) => ("sslmode", b"prefer".into()),
            ("keepalives_retries", _) => ("keepalives_count", value),
            _ => (name, value),
        };
        let (value, _) = self.values.entry(name).or_insert((value, source));
        let problem = match str::from_utf8(value) {
            _ if value.contains(&0) => "holds a NUL character",
            _ if name == "ssl" => "must be true: for anything else, use sslmode",
            _ if syntax::is_secret(name) => return Ok(()),
            Err(_) => "is not UTF-8",
            // As in `host= password=x`, where a shell's variable was empty.
            Ok(text) if name != "options" && holds_a_password(text) => {
                "runs into a password: write an empty value as '', and a space between options"
            }
            Ok(_) => return Ok(()),
        };
        Err(self.refuse(name, problem))
    }

    /// An empty value hides the sources after it, and then counts as absent.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        debug_assert!(syntax::known_option(name).is_some(), "{name}");
        self.values.get(name).map(|(value, _)| value.as_slice()).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.bytes(name)?).ok()
    }

    /// Fixed now, so that a later change of directory does not move the file.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.text(name)?).ok()
    }

    pub fn is_in_string(&self, name: &str) -> bool {
        self.bytes(name).is_some() && self.values[name].1 == Source::String
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.text(name).map(|text| text.trim().parse());
        parsed.transpose().map_err(|_| self.refuse(name, "must be a whole number"))
    }

    /// The meaning of an option that is one of a few words.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        found.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            self.refuse(name, format_args!("must be one of {}", words.join(", ")))
        })
    }

    /// An error that names the option, and where it was set.
    pub fn refuse(&self, name: &str, problem: impl std::fmt::Display) -> Error {
        let place = match self.values.get(name) {
            Some((_, Source::Variable(variable))) => format!(" (from {variable})"),
            Some((_, Source::Service)) => " (from the service file)".to_owned(),
            _ => String::new(),
        };
        Error::invalid("store", format_args!("{name}{place} {problem}"))
    }
}

fn holds_a_password(text: &str) -> bool {
    let has_credentials = text.split_once("://").is_some_and(|(_, rest)| rest.contains('@'));
    has_credentials || text.to_ascii_lowercase().contains("password=")
}
