//! TLS for PostgreSQL, as `sslmode` and the other `ssl*` options describe it.

mod binding;
mod chain;
mod identity;
mod name;
mod revocation;
mod trust;
mod verifier;

use std::{io, net::Ipv4Addr, path::PathBuf, sync::Arc};

use rustls::{
    AlertDescription, ClientConfig, SupportedProtocolVersion,
    crypto::{CryptoProvider, ring},
    pki_types::ServerName,
    version::{TLS12, TLS13},
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsConnector;

use self::{
    identity::{ClientCertificate, IdentityFiles},
    trust::TrustFiles,
    verifier::Verifier,
};
use super::connection::{failure::Failure, options::Options, socket::Socket};
use crate::error::{Error, Result};

/// The message that asks a server whether it has TLS.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encryption {
    Off,
    IfOffered,
    Required,
}

pub(super) struct Tls {
    mode: Mode,
    /// Starts the handshake without asking first.
    is_direct: bool,
    sends_name: bool,
    versions: Vec<&'static SupportedProtocolVersion>,
    provider: Arc<CryptoProvider>,
    trust: TrustFiles,
    identity: IdentityFiles,
}

/// A socket that is ready for the login.
pub(super) struct Channel {
    pub socket: Socket,
    pub is_encrypted: bool,
    /// What SCRAM binds the login to.
    pub binding: Option<Vec<u8>>,
    pub lacks_required_certificate: bool,
}

impl Tls {
    /// `hosts` has the name of each host that is reached over TCP.
    pub(super) fn new(options: &Options, hosts: &[&str]) -> Result<Self> {
        let mode = mode(options)?;
        let is_direct =
            options.choice("sslnegotiation", &[("postgres", false), ("direct", true)])?;
        if is_direct == Some(true) && mode < Mode::Require {
            return Err(options
                .refuse("sslnegotiation", "can be direct only with sslmode=require or stricter"));
        }
        #[allow(deprecated, reason = "the other provider is a large C build")]
        let provider = Arc::new(ring::default_provider());
        let tls = Self {
            mode,
            is_direct: is_direct == Some(true),
            sends_name: options.text("sslsni").is_none_or(|value| value.starts_with('1')),
            versions: versions(options)?,
            provider,
            trust: TrustFiles::new(options, mode),
            identity: IdentityFiles::new(options)?,
        };
        if mode == Mode::VerifyFull && hosts.contains(&"") {
            return Err(
                options.refuse("host", "must be given beside hostaddr, for verify-full to check")
            );
        }
        // Where there is no going without TLS, a bad file is a bad string, and is refused at once.
        if mode >= Mode::Require
            && let Some(host) = hosts.first()
        {
            tls.configure(host).map_err(|problem| Error::invalid("store", problem))?;
        }
        Ok(tls)
    }

    /// What is tried first, and what next if the server turns that away.
    pub(super) fn attempts(&self) -> (Encryption, Option<Encryption>) {
        match self.mode {
            Mode::Disable => (Encryption::Off, None),
            Mode::Allow => (Encryption::Off, Some(Encryption::Required)),
            Mode::Prefer => (Encryption::IfOffered, Some(Encryption::Off)),
            _ => (Encryption::Required, None),
        }
    }

    pub(super) async fn negotiate(
        self: &Arc<Self>,
        mut socket: Socket,
        host: &str,
        encryption: Encryption,
    ) -> Result<Channel, Failure> {
        let is_required = self.identity.is_required;
        let plain = |socket| Channel {
            socket,
            is_encrypted: false,
            binding: None,
            lacks_required_certificate: is_required,
        };
        if encryption == Encryption::Off {
            return Ok(plain(socket));
        }
        if !self.is_direct {
            socket.write_all(&SSL_REQUEST).await?;
            // One byte and no more: whatever follows it has not been through TLS.
            let problem = match socket.read_u8().await? {
                b'S' => None,
                b'N' if encryption == Encryption::IfOffered => return Ok(plain(socket)),
                b'N' => Some("the server does not support TLS"),
                _ => Some(
                    "the server answered the request for TLS with an error, or is not PostgreSQL",
                ),
            };
            problem.map_or(Ok(()), |problem| Err(Failure::Other(problem.into())))?;
        }

        let (tls, name) = (Arc::clone(self), host.to_owned());
        let configured = tokio::task::spawn_blocking(move || tls.configure(&name)).await;
        let (config, certificate) =
            configured.map_err(io::Error::from)?.map_err(Failure::Transport)?;
        // The verifier knows the host. This name is only for SNI, which an address turns off.
        let name = ServerName::try_from(host.to_owned()).unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        let connector = TlsConnector::from(Arc::new(config));
        let stream = connector.connect(name, socket).await.map_err(handshake_failure)?;
        let server = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        Ok(Channel {
            binding: server.and_then(binding::server_end_point),
            socket: Box::new(stream),
            is_encrypted: true,
            lacks_required_certificate: is_required && !certificate.was_sent(),
        })
    }

    /// Reads the files for each connection, so that they may be renewed under a running gateway.
    fn configure(&self, host: &str) -> Result<(ClientConfig, Arc<ClientCertificate>), String> {
        let algorithms = self.provider.signature_verification_algorithms;
        let verifier = Verifier { trust: self.trust.load()?, host: host.to_owned(), algorithms };
        let certificate = Arc::new(self.identity.load(&self.provider)?);
        if self.versions.is_empty() {
            return Err(
                "ssl_max_protocol_version must be at least TLSv1.2 and ssl_min_protocol_version"
                    .into(),
            );
        }
        let mut config = ClientConfig::builder_with_provider(Arc::clone(&self.provider))
            .with_protocol_versions(&self.versions)
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_client_cert_resolver(certificate.clone());
        config.enable_sni = self.sends_name;
        if self.is_direct {
            config.alpn_protocols = vec![b"postgresql".to_vec()];
        }
        Ok((config, certificate))
    }
}

fn mode(options: &Options) -> Result<Mode> {
    let modes = [
        ("disable", Mode::Disable),
        ("allow", Mode::Allow),
        ("prefer", Mode::Prefer),
        ("require", Mode::Require),
        ("verify-ca", Mode::VerifyCa),
        ("verify-full", Mode::VerifyFull),
    ];
    let trusts_system = options.text("sslrootcert") == Some("system");
    Ok(match options.choice("sslmode", &modes)? {
        Some(Mode::Disable) => Mode::Disable,
        _ if trusts_system => Mode::VerifyFull,
        Some(mode) => mode,
        // Whoever names a root and no mode wants it checked, with no falling back to plain text.
        None if options.is_in_string("sslrootcert") => Mode::VerifyCa,
        None => Mode::Prefer,
    })
}

fn versions(options: &Options) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let min = options.choice("ssl_min_protocol_version", &minors)?.unwrap_or(0);
    let max = options.choice("ssl_max_protocol_version", &minors)?.unwrap_or(3);
    let allowed = [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(it, _)| (min..=max).contains(it));
    Ok(allowed.map(|(_, version)| version).collect())
}

/// The file that an option names, or else the one called `default` in the user's own folder.
fn file_option(options: &Options, name: &str, default: &str) -> Option<PathBuf> {
    let in_home = || options.environment.home_file(&format!(".postgresql/{default}"), default);
    options.path(name).or_else(in_home)
}

fn handshake_failure(error: io::Error) -> Failure {
    use AlertDescription::{HandshakeFailure, InsufficientSecurity};

    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        // libpq has more algorithms and might have encrypted, so plain text would be less safe.
        Some(rustls::Error::AlertReceived(HandshakeFailure | InsufficientSecurity)) => {
            Failure::Other(format!(
                "TLS failed, perhaps for a key or cipher that turnkit lacks: {error}"
            ))
        }
        Some(rustls::Error::InvalidCertificate(rustls::CertificateError::Other(problem))) => {
            Failure::Transport(format!("the server's certificate was refused: {problem}"))
        }
        Some(rustls::Error::InvalidCertificate(_)) => {
            Failure::Other(format!("TLS failed: {error}"))
        }
        _ => Failure::Transport(format!("TLS failed: {error}")),
    }
}
