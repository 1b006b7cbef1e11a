//! Checks a chain against revocation lists. webpki cannot read those of version 1, which
//! `openssl ca` writes by default.

use rustls::pki_types::CertificateRevocationListDer;
use x509_parser::{
    certificate::X509Certificate, oid_registry::OID_X509_EXT_ISSUER_DISTRIBUTION_POINT,
    prelude::FromDer, revocation_list::CertificateRevocationList,
};

use super::chain::{Checker, has_signed, is_self_issued};

/// As in libpq, each certificate needs a current list from its issuer.
pub(super) fn check(
    checker: &Checker,
    chain: &[X509Certificate<'_>],
    lists: &[CertificateRevocationListDer<'_>],
) -> Result<(), String> {
    let lists = lists.iter().map(|der| CertificateRevocationList::from_der(der).map(|(_, it)| it));
    let lists: Vec<_> =
        lists.collect::<Result<_, _>>().map_err(|_| "a list in sslcrl or sslcrldir is damaged")?;
    let root = chain.last().filter(|root| is_self_issued(root));
    for (certificate, issuer) in chain.iter().zip(chain.iter().skip(1).chain(root)) {
        let own: Vec<_> = lists.iter().filter(|list| is_from(checker, list, issuer)).collect();
        let mut revoked = own.iter().flat_map(|list| list.iter_revoked_certificates());
        if revoked.any(|entry| *entry.serial() == certificate.serial) {
            return Err("it, or one that signed it, has been revoked".into());
        }
        if !own.iter().any(|list| is_current_and_whole(checker, list)) {
            let issuer = issuer.subject().to_string();
            return Err(format!("sslcrl and sslcrldir have no current list from {issuer:?}"));
        }
    }
    Ok(())
}

fn is_from(
    checker: &Checker,
    list: &CertificateRevocationList<'_>,
    issuer: &X509Certificate<'_>,
) -> bool {
    list.issuer().as_raw() == issuer.subject().as_raw()
        && issuer.key_usage().is_ok_and(|it| it.is_none_or(|it| it.value.crl_sign()))
        && has_signed(
            issuer,
            checker.algorithms,
            list.tbs_cert_list.as_ref(),
            &list.signature_value.data,
        )
}

/// Any other critical extension, such as that of a delta list, changes what the list means.
fn is_current_and_whole(checker: &Checker, list: &CertificateRevocationList<'_>) -> bool {
    let mut critical = list.extensions().iter().filter(|it| it.critical);
    list.last_update() <= checker.time
        && list.next_update().is_none_or(|next| checker.time <= next)
        && critical.all(|it| it.oid == OID_X509_EXT_ISSUER_DISTRIBUTION_POINT)
}
