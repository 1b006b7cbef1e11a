//! Watches the server's first messages on their way to the driver, for two things that the driver
//! does not tell: how the server asks for the password, and which process it says it is.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    io,
    pin::Pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::{
    Client, Config, Connection,
    config::{SslMode, SslNegotiation},
    tls::{ChannelBinding, TlsConnect, TlsStream},
};

use super::{options::Options, socket::Socket};
use crate::error::Result;

/// The words of `require_auth`, with the protocol's code for each.
const METHODS: [(&str, i32); 7] = [
    ("none", 0),
    ("password", 3),
    ("md5", 5),
    ("gss", 7),
    ("sspi", 9),
    ("scram-sha-256", 10),
    // It shares the code of SCRAM, and the driver has no OAuth.
    ("oauth", -1),
];

/// The ways of logging in that `require_auth` rules out.
#[derive(Clone, Default)]
pub(super) struct Forbidden(Vec<(&'static str, i32)>);

impl Forbidden {
    pub(super) fn new(options: &Options) -> Result<Self> {
        let Some(list) = options.text("require_auth") else { return Ok(Self::default()) };
        let is_negated = list.starts_with('!');
        let word = |item| if is_negated { str::strip_prefix(item, '!') } else { Some(item) };
        let is_known = |word: &&str| METHODS.iter().any(|(name, _)| name == word);
        let listed: Option<Vec<_>> = list.split(',').map(|it| word(it).filter(is_known)).collect();
        let listed = listed.ok_or_else(|| {
            let words = METHODS.map(|(name, _)| name).join(", ");
            options.refuse(
                "require_auth",
                format_args!("must list some of {words}, all or none with a !"),
            )
        })?;
        Ok(Self(
            METHODS.into_iter().filter(|(name, _)| listed.contains(name) == is_negated).collect(),
        ))
    }
}

pub(super) struct Started {
    pub parts: (Client, Connection<Stream, Stream>),
    /// The server's own process id, or whatever a pooler made up.
    pub announced_pid: Option<i32>,
}

/// Logs in over `socket`, which is already encrypted if it is to be.
pub(super) async fn log_in(
    mut config: Config,
    socket: Socket,
    binding: Option<Vec<u8>>,
    forbidden: Forbidden,
) -> Result<Started, tokio_postgres::Error> {
    let pid = Arc::default();
    let watch = StartupReader { forbidden, pid: Arc::clone(&pid), head: Vec::new(), skip: 0 };
    let stream = Stream { socket, binding, watch: Some(watch) };
    // With these the driver negotiates nothing, and asks `Negotiated` for the channel binding.
    config.ssl_mode(SslMode::Require).ssl_negotiation(SslNegotiation::Direct);
    let parts = config.connect_raw(stream, Negotiated).await?;
    Ok(Started { parts, announced_pid: pid.get().copied() })
}

struct StartupReader {
    /// Is emptied by the first request, since the later ones only continue it.
    forbidden: Forbidden,
    pid: Arc<OnceLock<i32>>,
    /// The start of the current message: its type, its length and up to four bytes more.
    head: Vec<u8>,
    /// How much of the current message is still to come after its head.
    skip: usize,
}

impl StartupReader {
    /// Gives `true` once the server is ready for queries.
    fn observe(&mut self, bytes: &[u8]) -> io::Result<bool> {
        for byte in bytes {
            if self.skip > 0 {
                self.skip -= 1;
                continue;
            }
            self.head.push(*byte);
            let [kind, a, b, c, d, ref body @ ..] = self.head[..] else { continue };
            let length = (u32::from_be_bytes([a, b, c, d]) as usize).saturating_sub(4);
            if body.len() < length.min(4) {
                continue;
            }
            match (kind, body.try_into().map(i32::from_be_bytes)) {
                (b'R', Ok(code)) => {
                    let forbidden = std::mem::take(&mut self.forbidden).0;
                    if let Some((name, _)) = forbidden.iter().find(|(_, it)| *it == code) {
                        let problem = format!("require_auth rules out the server's method, {name}");
                        return Err(io::Error::other(problem));
                    }
                }
                (b'K', Ok(pid)) => _ = self.pid.set(pid),
                (b'Z', _) => return Ok(true),
                _ => {}
            }
            self.skip = length - body.len();
            self.head.clear();
        }
        Ok(false)
    }
}

pub(super) struct Stream {
    socket: Socket,
    binding: Option<Vec<u8>>,
    watch: Option<StartupReader>,
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        std::task::ready!(Pin::new(&mut self.socket).poll_read(cx, buffer))?;
        if let Some(watch) = &mut self.watch
            && watch.observe(&buffer.filled()[start..])?
        {
            self.watch = None;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}

impl TlsStream for Stream {
    fn channel_binding(&self) -> ChannelBinding {
        self.binding.clone().map_or_else(ChannelBinding::none, ChannelBinding::tls_server_end_point)
    }
}

/// Hands the driver its stream back as it is.
struct Negotiated;

impl TlsConnect<Stream> for Negotiated {
    type Stream = Stream;
    type Error = Infallible;
    type Future = Ready<Result<Stream, Infallible>>;

    fn connect(self, stream: Stream) -> Self::Future {
        ready(Ok(stream))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_understood_however_they_are_cut() {
        let md5_login = b"R\0\0\0\x0c\0\0\0\x05saltR\0\0\0\x08\0\0\0\0S\0\0\0\x0aKZ\0RZ\0\
                          K\0\0\0\x0c\0\0\x01\x02ZZZZZ\0\0\0\x05I";
        for size in 1..=md5_login.len() {
            let observe = |forbidden| {
                let forbidden = Forbidden(vec![forbidden]);
                let mut watch =
                    StartupReader { forbidden, pid: Arc::default(), head: Vec::new(), skip: 0 };
                let ready = md5_login.chunks(size).map(|chunk| watch.observe(chunk));
                ready.collect::<io::Result<Vec<_>>>().map(|ready| (ready, watch.pid.get().copied()))
            };
            let (ready, pid) = observe(("none", 0)).unwrap();
            assert_eq!(ready.iter().position(|it| *it), Some(ready.len() - 1));
            assert_eq!(pid, Some(258));
            assert!(observe(("md5", 5)).is_err());
        }
    }
}
