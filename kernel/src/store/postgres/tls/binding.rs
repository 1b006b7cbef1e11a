//! Channel binding, which ties a SCRAM login to the server's certificate (RFC 5929, section 4.1).

use ring::digest::{SHA256, SHA384, SHA512, digest};
use rustls::pki_types::CertificateDer;
use x509_parser::signature_algorithm::SignatureAlgorithm;

use super::chain;

/// The certificate's hash, by the function in its own signature. SHA-256 stands in for weaker ones.
pub(super) fn server_end_point(der: &CertificateDer<'_>) -> Option<Vec<u8>> {
    let certificate = chain::parse(der).ok()?;
    let signature = &certificate.signature_algorithm;
    let id = match SignatureAlgorithm::try_from(signature) {
        Ok(SignatureAlgorithm::RSASSA_PSS(parameters)) => {
            parameters.hash_algorithm_oid().to_id_string()
        }
        _ => signature.algorithm.to_id_string(),
    };
    let function = match id.as_str() {
        // Signatures with RSA, with ECDSA and with RSA-PSS. The first arm also has MD5 and SHA-1.
        "1.2.840.113549.1.1.4"
        | "1.2.840.113549.1.1.5"
        | "1.2.840.10045.4.1"
        | "1.3.14.3.2.26"
        | "1.2.840.113549.1.1.11"
        | "1.2.840.10045.4.3.2"
        | "2.16.840.1.101.3.4.2.1" => &SHA256,
        "1.2.840.113549.1.1.12" | "1.2.840.10045.4.3.3" | "2.16.840.1.101.3.4.2.2" => &SHA384,
        "1.2.840.113549.1.1.13" | "1.2.840.10045.4.3.4" | "2.16.840.1.101.3.4.2.3" => &SHA512,
        _ => return None,
    };
    Some(digest(function, der).as_ref().to_vec())
}
