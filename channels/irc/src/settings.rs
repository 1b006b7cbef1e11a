//! Where and as whom the bot connects.

use std::time::Duration;

use turnkit_channel::env;

/// The pace that RFC 1459 allows a client.
const DEFAULT_LINE_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_LINE_INTERVAL: Duration = Duration::from_secs(60);
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone)]
pub(crate) struct Settings {
    pub host: String,
    pub port: Option<u16>,
    pub uses_tls: bool,
    pub nick: String,
    /// Each is a name, or a name and its key with a space between.
    pub channels: Vec<String>,
    pub sasl: Option<Sasl>,
    pub server_password: Option<String>,
    pub line_interval: Duration,
}

#[derive(Clone)]
pub(crate) struct Sasl {
    pub account: String,
    pub password: String,
}

impl Settings {
    pub fn new(host: String, nick: String) -> Self {
        Self {
            host,
            port: None,
            uses_tls: true,
            nick,
            channels: Vec::new(),
            sasl: None,
            server_password: None,
            line_interval: DEFAULT_LINE_INTERVAL,
        }
    }

    /// Takes whatever the environment sets.
    pub fn read_env(&mut self) -> Result<(), String> {
        self.host = env::text("IRC_HOST").unwrap_or_default();
        self.nick = env::text("IRC_NICK").unwrap_or_default();
        self.port = env::parsed("IRC_PORT", "a port number")?;
        self.uses_tls = env::parsed("IRC_TLS", "`true` or `false`")?.unwrap_or(true);
        self.channels = env::list("IRC_CHANNELS");
        self.server_password = env::text("IRC_SERVER_PASSWORD");
        let interval = env::parsed("IRC_LINE_INTERVAL_MS", "a number of milliseconds")?;
        self.line_interval = interval.map_or(DEFAULT_LINE_INTERVAL, Duration::from_millis);
        self.sasl = match (env::text("IRC_ACCOUNT"), env::text("IRC_PASSWORD")) {
            (Some(_), None) => return Err("IRC_ACCOUNT needs IRC_PASSWORD".to_owned()),
            (account, password) => password
                .map(|password| Sasl { account: account.unwrap_or(self.nick.clone()), password }),
        };
        Ok(())
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(if self.uses_tls { 6697 } else { 6667 })
    }

    /// Refuses what is missing, and what would not stay one argument of one command.
    pub fn check(&self) -> Result<(), String> {
        let is_channel = |entry: &String| {
            entry.starts_with(['#', '&', '+', '!']) && entry.splitn(2, ' ').all(is_name)
        };
        let problem = if self.host.trim().is_empty() {
            "no IRC server is named: set IRC_HOST, or pass it to `Irc::new`".to_owned()
        } else if self.nick.is_empty() {
            "the bot has no nick: set IRC_NICK, or pass it to `Irc::new`".to_owned()
        } else if !is_name(&self.nick) {
            format!("{:?} is no nick: give one word of up to {MAX_NAME_BYTES} bytes", self.nick)
        } else if let Some(index) = self.channels.iter().position(|it| !is_channel(it)) {
            format!("channel {} of the list must look like `#name` or `#name key`", index + 1)
        } else if self.server_password.as_ref().is_some_and(|it| it.contains(char::is_control)) {
            "the server password must not hold a control character".to_owned()
        } else if self.line_interval > LONGEST_LINE_INTERVAL {
            "the interval between lines must be at most a minute".to_owned()
        } else {
            return Ok(());
        };
        Err(problem)
    }
}

/// Whether `text` can stand for exactly one nick or channel in a command.
pub(crate) fn is_name(text: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&text.len())
        && !text.starts_with([':', '$'])
        && !text.contains(|it: char| it.is_ascii_control() || it == ' ' || it == ',')
}
