//! Connects to PostgreSQL from a connection string, by the rules of libpq.
//!
//! The driver's own parser knows few of those rules, so the driver is only given an open socket to
//! log in on. No error or name here holds a password.

pub(super) mod failure;
pub(super) mod files;
mod hosts;
mod login;
pub(super) mod options;
mod passfile;
mod pooler;
mod service;
mod session;
mod settings;
pub(super) mod socket;
mod startup;
mod syntax;
#[cfg(test)]
mod tests;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{Instant, timeout, timeout_at};

pub(super) use self::session::Session;
use self::{
    failure::Failure,
    hosts::{Address, Host, Target},
    login::Login,
    options::{Environment, Options},
    pooler::{Backend, PoolerCheck},
    settings::Settings,
    socket::SocketOptions,
    startup::Started,
};
use super::tls::{Encryption, Tls};
use crate::{
    error::{Error, Result},
    store::{failed, random_id},
};

const DEFAULT_HOST_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Connector {
    hosts: Vec<(Host, PoolerCheck)>,
    passes: &'static [Target],
    shuffles: bool,
    host_timeout: Duration,
    socket: SocketOptions,
    tls: Arc<Tls>,
    login: Login,
    settings: Settings,
}

impl Connector {
    /// Reads the environment and the files that the options name, but not the network.
    pub(super) fn parse(location: &str) -> Result<Self> {
        Self::new(&Options::gather(location, Environment::of_process())?)
    }

    fn new(options: &Options) -> Result<Self> {
        let hosts = Host::list(options)?;
        let over_tcp = hosts.iter().filter(|host| !host.is_socket());
        let tls = Tls::new(options, &over_tcp.map(|host| host.name.as_str()).collect::<Vec<_>>())?;
        let settings = Settings::parse(options.text("options").unwrap_or_default());
        // To libpq, 0 means no limit and 1 means 2. Here every wait has a limit.
        let seconds = options.number::<i32>("connect_timeout")?.filter(|seconds| *seconds > 0);
        let host_timeout = seconds.map(|it| Duration::from_secs(it.max(2).cast_unsigned().into()));
        let orders = [("disable", false), ("random", true)];
        Ok(Self {
            hosts: hosts.into_iter().map(|host| (host, PoolerCheck::default())).collect(),
            passes: Target::passes(options)?,
            shuffles: options.choice("load_balance_hosts", &orders)? == Some(true),
            host_timeout: host_timeout.unwrap_or(DEFAULT_HOST_TIMEOUT),
            socket: SocketOptions::new(options)?,
            tls: Arc::new(tls),
            login: Login::new(options, settings.startup_options())?,
            settings,
        })
    }

    /// A URL without credentials and options.
    pub(super) fn name(&self) -> String {
        let hosts: Vec<_> = self.hosts.iter().map(|(host, _)| host.to_string()).collect();
        format!("postgres://{}/{}", hosts.join(","), self.login.dbname().escape_debug())
    }

    /// The longest that one `connect` takes.
    pub(super) fn connect_timeout(&self) -> Duration {
        self.host_timeout * (self.hosts.len() * self.passes.len()) as u32
    }

    /// Connects to the first host that will do, spawns the connection's task, and applies the
    /// session's settings. A pooler that is not in session mode is refused as `invalid-input`.
    pub(super) async fn connect(
        &self,
        on_notification: impl FnMut(&str) + Send + 'static,
    ) -> Result<Session> {
        // Each attempt gets a handle, and only the session that is kept ever listens.
        let listener = Arc::new(Mutex::new(on_notification));
        let on_notification = move |payload: &str| {
            if let Ok(mut listener) = listener.lock() {
                listener(payload);
            }
        };
        let deadline = Instant::now() + self.connect_timeout();
        let mut causes = Vec::new();
        let hosts = self.in_order(self.hosts.iter().collect());
        for target in self.passes {
            causes.clear();
            for (host, pooler) in &hosts {
                let attempt = self.connect_host(host, pooler, *target, on_notification.clone());
                let until = deadline.min(Instant::now() + self.host_timeout);
                let timed_out = |_| Err(Failure::Other("connecting timed out".into()));
                let failure = match timeout_at(until, attempt).await.unwrap_or_else(timed_out) {
                    Ok(session) => return Ok(session),
                    Err(failure) => failure,
                };
                match failure {
                    Failure::SharedSessions => {
                        return Err(Error::invalid("store", format_args!("at {host}, {failure}")));
                    }
                    _ if hosts.len() == 1 => causes.push(failure.to_string()),
                    _ => causes.push(format!("{host}: {failure}")),
                }
            }
        }
        Err(failed(causes.join("; ")))
    }

    fn in_order<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.shuffles {
            items.sort_by_cached_key(|_| random_id());
        }
        items
    }

    async fn connect_host(
        &self,
        host: &Host,
        pooler: &PoolerCheck,
        target: Target,
        on_notification: impl FnMut(&str) + Clone + Send + 'static,
    ) -> Result<Session, Failure> {
        let addresses = self.in_order(host.resolve().await?);
        // An address that drops packets must leave time for the others.
        let time_limit = self.host_timeout / addresses.len().max(1) as u32;
        let mut causes = Vec::new();
        for address in &addresses {
            let attempt = async {
                let Started { parts, announced_pid } =
                    self.start(host, address, time_limit).await?;
                let session = Session::spawn(parts, on_notification.clone());
                let backend = Backend::of(&session.client).await?;
                if let Some(objection) = target.objection(backend.is_standby, backend.is_read_only)
                {
                    return Err(Failure::Other(format!("target_session_attrs: {objection}")));
                }
                // Before the settings, which must not reach a server connection that others share.
                if announced_pid != Some(backend.pid) {
                    let second = async {
                        Ok(Session::spawn(
                            self.start(host, address, time_limit).await?.parts,
                            |_| {},
                        ))
                    };
                    pooler.require_session_mode(&session, backend.pid, second).await?;
                }
                self.settings.apply(&session.client).await?;
                Ok(session)
            };
            match attempt.await {
                Err(Failure::Transport(cause) | Failure::Other(cause)) => causes.push(cause),
                settled => return settled,
            }
        }
        causes.dedup();
        Err(Failure::Other(causes.join("; ")))
    }

    /// Logs in the way that `sslmode` tries first, and if that is turned away, in its other way.
    async fn start(
        &self,
        host: &Host,
        address: &Address,
        time_limit: Duration,
    ) -> Result<Started, Failure> {
        let attempt = async |encryption| {
            let opened = timeout(time_limit, self.socket.open(address)).await;
            let socket = opened.map_err(|_| Failure::Other("connecting timed out".into()))??;
            let channel = self.tls.negotiate(socket, &host.name, encryption).await?;
            match self.login.start(host, channel.socket, channel.binding).await {
                // The server has no TLS, so a second attempt would be the same.
                Err(Failure::Transport(cause))
                    if encryption == Encryption::IfOffered && !channel.is_encrypted =>
                {
                    Err(Failure::Other(cause))
                }
                Ok(_) if channel.lacks_required_certificate => Err(Failure::Other(
                    "sslcertmode is require, but no client certificate was asked for and sent"
                        .into(),
                )),
                started => started,
            }
        };
        // As in libpq, a Unix socket is never encrypted.
        let (first, second) =
            if host.is_socket() { (Encryption::Off, None) } else { self.tls.attempts() };
        match (attempt(first).await, second) {
            (Err(Failure::Transport(cause)), Some(second)) if second == Encryption::Off => {
                let started = attempt(second)
                    .await
                    .map_err(|it| it.noting(format_args!("with TLS: {cause}")))?;
                tracing::warn!(cause, "TLS failed, so sslmode=prefer connected without it");
                Ok(started)
            }
            (Err(Failure::Transport(cause)), Some(second)) => {
                attempt(second).await.map_err(|it| it.noting(format_args!("without TLS: {cause}")))
            }
            (started, _) => started,
        }
    }
}
