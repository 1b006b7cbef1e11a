//! Lines to and from the server, over TCP or TLS.

use std::{sync::Arc, time::Duration};

use futures_util::StreamExt;
use irc_proto::Message;
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::TlsConnector;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use turnkit::HookResult;

use crate::settings::Settings;

/// Twice what IRCv3 allows a line with its tags.
const MAX_LINE_BYTES: usize = 16 * 1024;
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

trait Socket: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Socket for T {}

pub(crate) struct LineStream(FramedRead<Box<dyn Socket>, AnyDelimiterCodec>);

impl LineStream {
    pub async fn connect(settings: &Settings) -> HookResult<Self> {
        let tcp = TcpStream::connect((&*settings.host, settings.port())).await?;
        tcp.set_nodelay(true)?;
        let socket: Box<dyn Socket> = if settings.uses_tls {
            let name = ServerName::try_from(settings.host.clone())?;
            Box::new(tls_connector()?.connect(name, tcp).await.map_err(|error| {
                format!(
                    "TLS failed ({error}); check that the port takes TLS, \
                     and name a private authority in SSL_CERT_FILE"
                )
            })?)
        } else {
            Box::new(tcp)
        };
        let lines = AnyDelimiterCodec::new_with_max_length(b"\r\n".into(), vec![], MAX_LINE_BYTES);
        Ok(Self(FramedRead::new(socket, lines)))
    }

    /// The next line that is a message. Dropping this future loses nothing.
    pub async fn read(&mut self) -> HookResult<Message> {
        loop {
            let bytes = self.0.next().await.ok_or("the server hung up")??;
            // IRC has no encoding. What is not UTF-8 is most often Latin-1.
            let latin1 = |_| bytes.iter().copied().map(char::from).collect();
            if let Ok(message) = str::from_utf8(&bytes).map_or_else(latin1, str::to_owned).parse() {
                return Ok(message);
            }
        }
    }

    pub async fn write(&mut self, line: &str) -> HookResult {
        let socket = self.0.get_mut();
        let write = async {
            socket.write_all(format!("{line}\r\n").as_bytes()).await?;
            socket.flush().await
        };
        Ok(timeout(WRITE_TIMEOUT, write).await.map_err(|_| "the server stopped reading")??)
    }
}

fn tls_connector() -> HookResult<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[allow(deprecated, reason = "the other provider is a large C build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
