//! Finds the chain from a server's certificate to a trusted root.
//!
//! webpki does that, except for two kinds of certificate that the web has banned and PostgreSQL's
//! manual makes: those of X.509 version 1, and those marked as an authority. Their chain is followed
//! here, and is refused if it has a constraint that only webpki could check.

use rustls::pki_types::{
    CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use webpki::{EndEntityCert, KeyUsage, RawPublicKeyEntity, anchor_from_trusted_cert};
use x509_parser::{
    certificate::X509Certificate, extensions::ParsedExtension, prelude::FromDer, time::ASN1Time,
    x509::X509Version,
};

const MAX_LENGTH: usize = 8;
const UNTRUSTED: &str = "no trusted root has signed it (see sslrootcert)";

type Algorithms = [&'static dyn SignatureVerificationAlgorithm];

pub(super) fn parse(der: &[u8]) -> Result<X509Certificate<'_>, String> {
    let parsed = X509Certificate::from_der(der).map(|(_, certificate)| certificate);
    parsed.map_err(|_| "it is not an X.509 certificate".into())
}

pub(super) fn has_signed(
    signer: &X509Certificate<'_>,
    algorithms: &Algorithms,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = SubjectPublicKeyInfoDer::from(signer.public_key().raw);
    RawPublicKeyEntity::try_from(&key).is_ok_and(|key| {
        algorithms.iter().any(|it| key.verify_signature(*it, message, signature).is_ok())
    })
}

pub(super) fn is_self_issued(certificate: &X509Certificate<'_>) -> bool {
    names_as_issuer(certificate, certificate)
}

pub(super) fn constrains_names(certificate: &X509Certificate<'_>) -> bool {
    !matches!(certificate.name_constraints(), Ok(None))
}

fn names_as_issuer(certificate: &X509Certificate<'_>, issuer: &X509Certificate<'_>) -> bool {
    certificate.issuer().as_raw() == issuer.subject().as_raw()
}

pub(super) struct Checker {
    pub algorithms: &'static Algorithms,
    pub now: UnixTime,
    /// The same as `now`.
    pub time: ASN1Time,
}

impl Checker {
    /// Gives the chain, from the server's certificate to the root.
    pub(super) fn chain<'a>(
        &self,
        server: &'a CertificateDer<'_>,
        sent: &'a [CertificateDer<'_>],
        trusted: &'a [CertificateDer<'_>],
    ) -> Result<Vec<X509Certificate<'a>>, String> {
        let server = parse(server)?;
        if !server.validity().is_valid_at(self.time) {
            return Err("it has expired, or is not yet valid".into());
        }
        let current = |all: &'a [CertificateDer<'_>]| -> Vec<_> {
            let parsed = all.iter().filter_map(|der| parse(der).ok());
            parsed.filter(|it| it.validity().is_valid_at(self.time)).collect()
        };
        // A trusted certificate whose issuer is trusted too is only a link, so it can be revoked.
        let trusted = current(trusted);
        let (mut links, roots): (Vec<_>, Vec<_>) = trusted.iter().cloned().partition(|it| {
            !is_self_issued(it) && trusted.iter().any(|issuer| self.has_issued(issuer, it))
        });
        links.extend(current(sent));

        let chain =
            if is_self_issued(&server) && roots.iter().any(|it| it.as_raw() == server.as_raw()) {
                vec![server]
            } else if server.version() == X509Version::V1 || server.is_ca() {
                self.follow_issuers(server, &links, &roots)?
            } else {
                self.ask_webpki(server, &links, &roots)?
            };
        check_roles(&chain).map(|()| chain)
    }

    fn has_issued(&self, issuer: &X509Certificate<'_>, certificate: &X509Certificate<'_>) -> bool {
        let (message, signature) =
            (certificate.tbs_certificate.as_ref(), &certificate.signature_value.data);
        names_as_issuer(certificate, issuer)
            && has_signed(issuer, self.algorithms, message, signature)
    }

    fn ask_webpki<'a>(
        &self,
        server: X509Certificate<'a>,
        links: &[X509Certificate<'a>],
        roots: &[X509Certificate<'a>],
    ) -> Result<Vec<X509Certificate<'a>>, String> {
        let der = |certificate: &X509Certificate<'a>| CertificateDer::from(certificate.as_raw());
        let anchor = |root| Some((anchor_from_trusted_cert(&der(root)).ok()?.to_owned(), root));
        let (anchors, roots): (Vec<_>, Vec<_>) = roots.iter().filter_map(anchor).unzip();
        let (server_der, link_ders) = (der(&server), links.iter().map(der).collect::<Vec<_>>());
        let explain = |error| match error {
            webpki::Error::UnknownIssuer => UNTRUSTED.to_owned(),
            other => other.to_string(),
        };
        let entity = EndEntityCert::try_from(&server_der).map_err(explain)?;
        let usage = KeyUsage::server_auth();
        let path = entity
            .verify_for_usage(self.algorithms, &anchors, &link_ders, self.now, usage, None, None)
            .map_err(explain)?;

        let used = path.intermediate_certificates();
        let used = used.map(|link| links.iter().find(|it| *it.as_raw() == *link.der()));
        let root = anchors.iter().position(|it| it == path.anchor()).map(|index| roots[index]);
        let chain = [Some(&server)].into_iter().chain(used).chain([root]);
        chain.map(Option::<&_>::cloned).collect::<Option<_>>().ok_or_else(|| UNTRUSTED.to_owned())
    }

    fn follow_issuers<'a>(
        &self,
        server: X509Certificate<'a>,
        links: &[X509Certificate<'a>],
        roots: &[X509Certificate<'a>],
    ) -> Result<Vec<X509Certificate<'a>>, String> {
        let mut chain = vec![server];
        while chain.len() < MAX_LENGTH {
            let last = &chain[chain.len() - 1];
            if let Some(root) = roots.iter().find(|root| self.has_issued(root, last)) {
                chain.push(root.clone());
                if chain.iter().any(has_other_constraints) {
                    return Err("its chain has constraints, which need a server certificate of \
                                X.509 version 3 that is not an authority"
                        .into());
                }
                return Ok(chain);
            }
            let is_new =
                |link: &&X509Certificate<'_>| chain.iter().all(|it| it.as_raw() != link.as_raw());
            let link = links
                .iter()
                .filter(is_new)
                .find(|link| link.is_ca() && self.has_issued(link, last));
            chain.push(link.ok_or(UNTRUSTED)?.clone());
        }
        Err(UNTRUSTED.into())
    }
}

/// Whether it sets a limit that [`check_roles`] does not check.
fn has_other_constraints(certificate: &X509Certificate<'_>) -> bool {
    use ParsedExtension::{BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName};

    constrains_names(certificate)
        || certificate.extensions().iter().filter(|it| it.critical).any(|it| {
            !matches!(
                it.parsed_extension(),
                BasicConstraints(_) | KeyUsage(_) | ExtendedKeyUsage(_) | SubjectAlternativeName(_)
            )
        })
}

/// Each certificate must be meant for its place in the chain. webpki takes a root's on trust.
fn check_roles(chain: &[X509Certificate<'_>]) -> Result<(), String> {
    for (index, certificate) in chain.iter().enumerate() {
        let purposes = certificate.extended_key_usage();
        if !purposes.is_ok_and(|it| it.is_none_or(|it| it.value.server_auth)) {
            return Err("it, or one that signed it, is not meant for servers".into());
        }
        let Some(below) = chain.get(1..index).filter(|_| index > 0) else { continue };
        let depth = below.iter().filter(|it| !is_self_issued(it)).count();
        // Only a root can lack these constraints and get this far.
        let is_authority = certificate.basic_constraints().is_ok_and(|it| {
            it.is_none_or(|it| {
                it.value.ca && it.value.path_len_constraint.is_none_or(|max| depth <= max as usize)
            })
        });
        let may_sign =
            certificate.key_usage().is_ok_and(|it| it.is_none_or(|it| it.value.key_cert_sign()));
        if !is_authority || !may_sign {
            return Err("it was signed with a certificate that is not allowed to sign it".into());
        }
    }
    Ok(())
}
