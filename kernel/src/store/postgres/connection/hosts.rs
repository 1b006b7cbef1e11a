//! The servers that `host`, `hostaddr` and `port` list, and which of them will do.

use std::{fmt, io, net::SocketAddr, path::Path};

use super::options::Options;
use crate::error::Result;

const DEFAULT_PORT: u16 = 5432;
const MAX_HOSTS: usize = 100;

#[derive(Clone)]
pub(super) struct Host {
    /// A name, an IP address or the folder of a socket. It is empty if only `hostaddr` is given.
    pub name: String,
    /// Is connected to in place of `name`.
    pub hostaddr: Option<String>,
    pub port: u16,
}

pub(super) enum Address {
    Tcp(SocketAddr),
    Unix(String),
}

impl Host {
    pub(super) fn list(options: &Options) -> Result<Vec<Self>> {
        let list = |name| options.text(name).map_or(Vec::new(), |it| it.split(',').collect());
        let (names, hostaddrs, ports) = (list("host"), list("hostaddr"), list("port"));
        let count = names.len().max(hostaddrs.len()).max(1);
        if count > MAX_HOSTS {
            return Err(options.refuse("host", format_args!("lists over {MAX_HOSTS} servers")));
        }
        if !names.is_empty() && !hostaddrs.is_empty() && names.len() != hostaddrs.len() {
            return Err(options.refuse("hostaddr", "must list one address for each host"));
        }
        if ports.len() > 1 && ports.len() != count {
            return Err(options.refuse("port", "must be one port, or list one for each host"));
        }
        let host = |index: usize| {
            let port = match ports.get(index).or(ports.first()).map(|port| port.trim()) {
                None | Some("") => Some(DEFAULT_PORT),
                Some(port) => port.parse().ok().filter(|port| *port > 0),
            };
            let port =
                port.ok_or_else(|| options.refuse("port", "must be a number from 1 to 65535"))?;
            let hostaddr = hostaddrs.get(index).copied().filter(|it| !it.is_empty());
            // An IPv6 address may end in `%` and the name of an interface.
            let ip = hostaddr.map(|it| it.split_once('%').map_or(it, |(ip, _)| ip));
            if ip.is_some_and(|ip| ip.parse::<std::net::IpAddr>().is_err()) {
                return Err(options.refuse("hostaddr", "must be an IP address"));
            }
            let name = match names.get(index).copied().unwrap_or_default() {
                "" if hostaddr.is_none() => default_host(),
                name => name,
            };
            Ok(Self { name: name.to_owned(), hostaddr: hostaddr.map(str::to_owned), port })
        };
        (0..count).map(host).collect()
    }

    pub(super) fn is_socket(&self) -> bool {
        self.hostaddr.is_none() && self.name.starts_with(['/', '@'])
    }

    fn name_or_address(&self) -> &str {
        self.hostaddr.as_deref().filter(|_| self.name.is_empty()).unwrap_or(&self.name)
    }

    pub(super) fn name_in_passfile(&self) -> &str {
        if self.name == default_host() { "localhost" } else { self.name_or_address() }
    }

    pub(super) async fn resolve(&self) -> io::Result<Vec<Address>> {
        if self.is_socket() {
            // `@` stands for Linux's abstract namespace.
            let folder =
                self.name.strip_prefix('@').map_or(self.name.clone(), |it| format!("\0{it}"));
            return Ok(vec![Address::Unix(format!("{folder}/.s.PGSQL.{}", self.port))]);
        }
        let name = self.hostaddr.as_deref().unwrap_or(&self.name);
        Ok(tokio::net::lookup_host((name, self.port)).await?.map(Address::Tcp).collect())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name_or_address() {
            ipv6 if ipv6.contains(':') => write!(f, "[{}]:{}", ipv6.escape_debug(), self.port),
            name => write!(f, "{}:{}", name.escape_debug(), self.port),
        }
    }
}

/// libpq has this compiled in: Linux distributions choose the first folder, and others the second.
fn default_host() -> &'static str {
    const PACKAGED: &str = "/var/run/postgresql";
    match () {
        () if cfg!(windows) => "localhost",
        () if Path::new(PACKAGED).is_dir() => PACKAGED,
        () => "/tmp",
    }
}

/// The kind of server that `target_session_attrs` asks for.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

impl Target {
    /// One target for each pass over the hosts.
    pub(super) fn passes(options: &Options) -> Result<&'static [Self]> {
        let choices: [(_, &[_]); 6] = [
            ("any", &[Self::Any]),
            ("read-write", &[Self::ReadWrite]),
            ("read-only", &[Self::ReadOnly]),
            ("primary", &[Self::Primary]),
            ("standby", &[Self::Standby]),
            ("prefer-standby", &[Self::Standby, Self::Any]),
        ];
        Ok(options.choice("target_session_attrs", &choices)?.unwrap_or(&[Self::Any]))
    }

    /// What is wrong with such a server.
    pub(super) fn objection(self, is_standby: bool, is_read_only: bool) -> Option<&'static str> {
        match self {
            Self::ReadWrite if is_read_only => Some("the session is read-only"),
            Self::ReadOnly if !is_read_only => Some("the session is not read-only"),
            Self::Primary if is_standby => Some("the server is a standby"),
            Self::Standby if !is_standby => Some("the server is not a standby"),
            _ => None,
        }
    }
}
