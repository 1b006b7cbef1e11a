//! The client's certificate: `sslcert`, `sslkey`, `sslpassword` and `sslcertmode`.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use pkcs8::{EncryptedPrivateKeyInfoRef, der::pem};
use rustls::{
    SignatureScheme,
    client::ResolvesClientCert,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, pem::PemObject},
    sign::CertifiedKey,
};

use super::{chain, file_option, trust::read_pem};
use crate::{
    error::{BoxError, Result},
    store::postgres::connection::{
        files::{self, Sharing},
        options::Options,
    },
};

pub(super) struct IdentityFiles {
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    password: Option<Vec<u8>>,
    pub is_required: bool,
}

impl IdentityFiles {
    pub(super) fn new(options: &Options) -> Result<Self> {
        let modes =
            [("disable", (false, false)), ("allow", (true, false)), ("require", (true, true))];
        let (is_allowed, is_required) =
            options.choice("sslcertmode", &modes)?.unwrap_or((true, false));
        Ok(Self {
            certificate: file_option(options, "sslcert", "postgresql.crt").filter(|_| is_allowed),
            key: file_option(options, "sslkey", "postgresql.key"),
            password: options.bytes("sslpassword").map(<[u8]>::to_vec),
            is_required,
        })
    }

    /// Without a certificate file there is none to send, and the server decides whether that will do.
    pub(super) fn load(&self, provider: &CryptoProvider) -> Result<ClientCertificate, String> {
        let Some(path) = &self.certificate else { return Ok(ClientCertificate::default()) };
        let refuse = |problem| format!("sslcert {}: {problem}", path.display());
        let Some(certificates) = read_pem::<CertificateDer<'_>>(path).map_err(refuse)? else {
            return Ok(ClientCertificate::default());
        };
        let public_key = chain::parse(&certificates[0]).map_err(refuse)?.public_key().raw.to_vec();

        let path = self.key.as_ref().ok_or("sslkey must be given beside sslcert")?;
        let refuse = |problem: BoxError| format!("sslkey {}: {problem}", path.display());
        let key = provider.key_provider.load_private_key(self.read_key(path).map_err(refuse)?);
        let key = key.map_err(|_| {
            refuse("it is not an RSA (2048 to 4096 bits), P-256, P-384 or Ed25519 key".into())
        })?;
        // rustls would compare these itself, but cannot read a certificate of X.509 version 1.
        if key.public_key().is_some_and(|own| *own != *public_key) {
            return Err(refuse("it is not the key of sslcert".into()));
        }
        let key = Some(Arc::new(CertifiedKey::new(certificates, key)));
        Ok(ClientCertificate { key, was_sent: AtomicBool::new(false) })
    }

    fn read_key(&self, path: &Path) -> Result<PrivateKeyDer<'static>, BoxError> {
        let file = files::read_secret(path, Sharing::GroupIfOwnedByRoot)?;
        let file = file.ok_or("no such file can be found")?;
        let text = String::from_utf8_lossy(&file);
        if text.contains("Proc-Type: 4,ENCRYPTED") {
            return Err("its encryption is outdated: convert it with openssl pkcs8 -topk8".into());
        }
        let from_pem = encrypted_section(&text);
        if let Ok(encrypted) =
            EncryptedPrivateKeyInfoRef::try_from(from_pem.as_deref().unwrap_or(&file))
        {
            let password =
                self.password.as_ref().ok_or("it is encrypted, so it needs sslpassword")?;
            let key = encrypted
                .decrypt(password)
                .map_err(|_| "sslpassword does not decrypt it, or its cipher is not AES")?;
            return Ok(PrivatePkcs8KeyDer::from(key.as_bytes().to_vec()).into());
        }
        let key =
            PrivateKeyDer::from_pem_slice(&file).or_else(|_| PrivateKeyDer::try_from(file.clone()));
        Ok(key.map_err(|_| "it holds no private key in PEM or DER")?)
    }
}

/// The file may also hold certificates.
fn encrypted_section(text: &str) -> Option<Vec<u8>> {
    const END: &str = "-----END ENCRYPTED PRIVATE KEY-----";
    let section = &text[text.find("-----BEGIN ENCRYPTED PRIVATE KEY-----")?..];
    let section = &section[..section.find(END)? + END.len()];
    pem::decode_vec(section.as_bytes()).ok().map(|(_, der)| der)
}

/// What one handshake sends, if the server asks.
#[derive(Debug, Default)]
pub(super) struct ClientCertificate {
    key: Option<Arc<CertifiedKey>>,
    was_sent: AtomicBool,
}

impl ClientCertificate {
    pub(super) fn was_sent(&self) -> bool {
        self.was_sent.load(Ordering::Relaxed)
    }
}

impl ResolvesClientCert for ClientCertificate {
    fn resolve(&self, _: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let key = self.key.clone().filter(|it| it.key.choose_scheme(schemes).is_some());
        self.was_sent.store(key.is_some(), Ordering::Relaxed);
        key
    }

    fn has_certs(&self) -> bool {
        self.key.is_some()
    }
}
