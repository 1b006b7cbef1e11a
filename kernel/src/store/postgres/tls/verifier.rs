//! Judges a server's certificate during the handshake.

use std::sync::Arc;

use rustls::{
    CertificateError, DigitallySignedStruct, OtherError, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use x509_parser::time::ASN1Time;

use super::{
    chain::{self, Checker},
    name, revocation,
    trust::Trust,
};
use crate::error::BoxError;

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without it the connection is encrypted, with no proof of who the server is.
    pub trust: Option<Trust>,
    pub host: String,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn verify(
        &self,
        server: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), String> {
        let Some(trust) = &self.trust else { return Ok(()) };
        let time = ASN1Time::from_timestamp(now.as_secs().cast_signed());
        let time = time.map_err(|_| "this machine's clock is out of range")?;
        let checker = Checker { algorithms: self.algorithms.all, now, time };
        let chain = checker.chain(server, sent, &trust.roots)?;
        if let Some(lists) = &trust.revocations {
            revocation::check(&checker, &chain, lists)?;
        }
        if trust.checks_name && !name::matches(&chain, &self.host) {
            return Err(format!("it is not for the host {:?}", self.host));
        }
        Ok(())
    }
}

// The two signature checks take the bare key, since rustls cannot read X.509 version 1.
impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.verify(server, sent, now).map(|()| ServerCertVerified::assertion()).map_err(
            |problem| {
                CertificateError::Other(OtherError(Arc::from(BoxError::from(problem)))).into()
            },
        )
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let certificate = chain::parse(certificate).map_err(|_| CertificateError::BadEncoding)?;
        let found = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        found
            .filter(|(_, algorithms)| {
                chain::has_signed(&certificate, algorithms, message, signed.signature())
            })
            .map(|_| HandshakeSignatureValid::assertion())
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let certificate = chain::parse(certificate).map_err(|_| CertificateError::BadEncoding)?;
        let key = certificate.public_key().raw.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
