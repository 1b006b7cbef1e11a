//! Opens a TCP or Unix socket.

use std::{io, time::Duration};

use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};

use super::{hosts::Address, options::Options};
use crate::error::Result;

/// By default, how long the system waits for a peer that has gone silent.
const SILENCE_LIMIT: Duration = Duration::from_secs(15);

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Socket = Box<dyn Duplex>;

pub(super) struct SocketOptions {
    keepalive: Option<TcpKeepalive>,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has it"))]
    user_timeout: Duration,
    #[cfg_attr(not(unix), allow(dead_code, reason = "it is for Unix sockets"))]
    peer: Option<String>,
}

impl SocketOptions {
    pub(super) fn new(options: &Options) -> Result<Self> {
        let positive = |name| -> Result<Option<u32>> {
            Ok(options.number::<i32>(name)?.filter(|it| *it > 0).map(i32::cast_unsigned))
        };
        let seconds = |name| -> Result<Duration> {
            Ok(positive(name)?.map_or(SILENCE_LIMIT / 3, |it| Duration::from_secs(it.into())))
        };
        let mut keepalive = TcpKeepalive::new()
            .with_time(seconds("keepalives_idle")?)
            .with_interval(seconds("keepalives_interval")?);
        if let Some(count) = positive("keepalives_count")? {
            keepalive = keepalive.with_retries(count);
        }
        let user_timeout = positive("tcp_user_timeout")?;
        Ok(Self {
            keepalive: (options.number::<i64>("keepalives")? != Some(0)).then_some(keepalive),
            user_timeout: user_timeout.map_or(SILENCE_LIMIT, |it| Duration::from_millis(it.into())),
            peer: options.text("requirepeer").map(str::to_owned),
        })
    }

    pub(super) async fn open(&self, address: &Address) -> io::Result<Socket> {
        match address {
            Address::Tcp(address) => {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                let socket = SockRef::from(&stream);
                #[cfg(target_os = "linux")]
                socket.set_tcp_user_timeout(Some(self.user_timeout))?;
                if let Some(keepalive) = &self.keepalive {
                    socket.set_tcp_keepalive(keepalive)?;
                }
                Ok(Box::new(stream))
            }
            Address::Unix(path) => self.open_unix(path).await,
        }
    }

    #[cfg(unix)]
    async fn open_unix(&self, path: &str) -> io::Result<Socket> {
        let stream = tokio::net::UnixStream::connect(path).await?;
        if let Some(wanted) = &self.peer {
            let user = nix::unistd::User::from_uid(stream.peer_cred()?.uid().into())?;
            if user.is_none_or(|user| user.name != *wanted) {
                return Err(io::Error::other("the server runs as another user than requirepeer"));
            }
        }
        Ok(Box::new(stream))
    }

    #[cfg(not(unix))]
    async fn open_unix(&self, _path: &str) -> io::Result<Socket> {
        Err(io::Error::other("host names a Unix socket, which is not supported on this system"))
    }
}
