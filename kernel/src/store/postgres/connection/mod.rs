//! Reads a `postgres://` URL. No error here quotes it, since it may hold a password.

mod session;
mod settings;

use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) use self::session::Session;
use self::settings::Settings;
use super::{
    store_error,
    tls::{self, Trust},
};
use crate::{
    error::{Error, Result},
    store::failed,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const SILENCE_LIMIT: Duration = Duration::from_secs(15);

pub(super) struct Connector {
    config: Config,
    tls: MakeRustlsConnect,
    settings: Settings,
}

impl Connector {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let malformed = || {
            let form = "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS, with known \
                        options, and with any @, / or ? in the password percent-encoded";
            Error::invalid("store", form)
        };
        // Otherwise a part of the password would be taken for the host, and be shown as that.
        let credentials = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        if credentials.is_some_and(|(credentials, _)| credentials.contains(['@', '/', '?'])) {
            return Err(malformed());
        }

        // The driver knows neither `sslrootcert` nor the modes that verify.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let mut settings = Settings::parse("");
        let (mut mode, mut root, mut others) = ("prefer", None, Vec::new());
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", path)) => {
                    root = Some(percent_decode_str(path).decode_utf8_lossy());
                }
                Some(("options", text)) => {
                    settings = Settings::parse(&percent_decode_str(text).decode_utf8_lossy());
                }
                _ => others.push(option),
            }
        }
        let (ssl_mode, verifies) = match mode {
            "disable" => (SslMode::Disable, false),
            "allow" | "prefer" => (SslMode::Prefer, false),
            "require" => (SslMode::Require, false),
            "verify-ca" | "verify-full" => (SslMode::Require, true),
            _ => {
                let modes = "sslmode must be disable, prefer, require, verify-ca or verify-full";
                return Err(Error::invalid("store", modes));
            }
        };
        let trust = match root.as_deref() {
            Some("system") => Trust::System,
            Some(path) => Trust::File(path),
            None if verifies => Trust::System,
            None => Trust::Anyone,
        };
        // Whoever names a root wants it checked, so there is no falling back to plain text.
        let ssl_mode = match ssl_mode {
            SslMode::Prefer if root.is_some() => SslMode::Require,
            mode => mode,
        };

        let mut config: Config =
            format!("{base}?{}", others.join("&")).parse().map_err(|_| malformed())?;
        config.ssl_mode(ssl_mode);
        if let Some(options) = settings.startup_options() {
            config.options(options);
        }
        config.keepalives_idle(SILENCE_LIMIT / 3).keepalives_interval(SILENCE_LIMIT / 3);
        config.tcp_user_timeout(SILENCE_LIMIT);
        if config.get_application_name().is_none() {
            config.application_name("turnkit");
        }
        Ok(Self { config, tls: tls::connector(trust)?, settings })
    }

    /// The longest that one `connect` takes.
    pub(super) fn connect_timeout(&self) -> Duration {
        let each = self.config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT);
        each.saturating_mul(self.config.get_hosts().len().max(1) as u32)
    }

    /// Connects, spawns the connection's task, and applies the session's settings.
    pub(super) async fn connect(
        &self,
        on_notification: impl FnMut(&str) + Send + 'static,
    ) -> Result<Session> {
        let open = async {
            let session =
                Session::spawn(self.config.connect(self.tls.clone()).await?, on_notification);
            self.settings.apply(&session.client).await.map(|()| session)
        };
        let opened = tokio::time::timeout(self.connect_timeout(), open).await;
        opened.map_err(|_| failed("connecting timed out"))?.map_err(store_error)
    }

    /// The URL without its credentials and options.
    pub(super) fn name(&self) -> String {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(host)) => host.clone(),
            #[cfg(unix)]
            Some(Host::Unix(path)) => path.display().to_string(),
            None => String::new(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        format!("postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_the_name_nor_an_error_holds_the_password() {
        for url in ["postgres://bot:hunter2@db/app", "postgres://db/app?password=hunter2"] {
            assert_eq!(Connector::parse(url).unwrap().name(), "postgres://db:5432/app");
        }
        for url in [
            "postgres://bot:x@hunter2@db/app",
            "postgres://bot:x/hunter2@db/app",
            "postgres://bot:x?hunter2@db/app",
            "postgres://db/app?password=x@hunter2",
            "postgres://db/app?password=x&hunter2=1",
            "postgres://bot:hunter2/app",
            "postgres://bot:hunter2@db/app?sslmode=maybe",
        ] {
            let error = Connector::parse(url).err().expect(url).to_string();
            assert!(error.starts_with("store: ") && !error.contains("hunter2"), "{error}");
        }
    }
}
