//! Who logs in, to which database, and with what password.

use std::path::PathBuf;

use tokio_postgres::{Config, config::ChannelBinding};

use super::{
    failure::Failure,
    hosts::Host,
    options::Options,
    passfile,
    socket::Socket,
    startup::{self, Forbidden, Started},
};
use crate::error::Result;

pub(super) struct Login {
    config: Config,
    /// `None` if the options hold a password.
    passfile: Option<PathBuf>,
    forbidden: Forbidden,
}

impl Login {
    pub(super) fn new(options: &Options, startup_options: Option<String>) -> Result<Self> {
        refuse_unsupported(options)?;
        let user = match options.text("user") {
            Some(user) => user.to_owned(),
            None => whoami::username().map_err(|error| {
                options.refuse(
                    "user",
                    format_args!("is not given, and the system has no name for this one: {error}"),
                )
            })?,
        };
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        let binding = options.choice("channel_binding", &bindings)?;
        let name = options.text("application_name").or(options.text("fallback_application_name"));

        let mut config = Config::new();
        config
            .dbname(options.text("dbname").unwrap_or(&user))
            .user(user)
            .application_name(name.unwrap_or("turnkit"))
            .channel_binding(binding.unwrap_or(ChannelBinding::Prefer));
        if let Some(startup_options) = startup_options {
            config.options(startup_options);
        }
        let mut passfile = None;
        if let Some(password) = options.bytes("password") {
            config.password(password);
        } else {
            let default = || options.environment.home_file(".pgpass", "pgpass.conf");
            passfile = options.path("passfile").or_else(default);
        }
        Ok(Self { config, passfile, forbidden: Forbidden::new(options)? })
    }

    pub(super) fn dbname(&self) -> &str {
        self.config.get_dbname().unwrap_or_default()
    }

    /// Reads the password file each time, so that a password may change under a running gateway.
    pub(super) async fn start(
        &self,
        host: &Host,
        socket: Socket,
        binding: Option<Vec<u8>>,
    ) -> Result<Started, Failure> {
        let mut config = self.config.clone();
        let mut note = None;
        if let Some(path) = self.passfile.clone() {
            let user = config.get_user().unwrap_or_default();
            let port = host.port.to_string();
            let wanted = [host.name_in_passfile(), &port, self.dbname(), user].map(str::to_owned);
            let source = format!("with the password from {}", path.display());
            let lookup = move || passfile::lookup(&path, wanted.each_ref().map(String::as_str));
            match tokio::task::spawn_blocking(lookup).await.map_err(std::io::Error::from)? {
                Ok(Some(password)) => {
                    config.password(password);
                    note = Some(source);
                }
                Ok(None) => {}
                Err(problem) => note = Some(problem),
            }
        }
        let started = startup::log_in(config, socket, binding, self.forbidden.clone()).await;
        started.map_err(|error| match note {
            Some(note) => Failure::from(error).noting(note),
            None => error.into(),
        })
    }
}

/// The options that turnkit lacks, where going without would change what the user gets.
fn refuse_unsupported(options: &Options) -> Result<()> {
    let gss_modes = [("disable", false), ("prefer", false), ("require", true)];
    if options.choice("gssencmode", &gss_modes)? == Some(true) {
        return Err(
            options.refuse("gssencmode", "cannot be require: turnkit encrypts with TLS alone")
        );
    }
    let is_off =
        |value: &str| ["0", "false", "off", "no"].iter().any(|it| it.eq_ignore_ascii_case(value));
    if !options.text("replication").is_none_or(is_off) {
        return Err(options.refuse("replication", "must be off: a store needs an ordinary session"));
    }
    if options.text("min_protocol_version").is_some_and(|version| version != "3.0") {
        return Err(options.refuse("min_protocol_version", "must be 3.0, which turnkit speaks"));
    }
    Ok(())
}
