//! Whether a certificate is for a host, by libpq's rules. Unlike the web's, they fall back on the
//! common name.

use std::net::IpAddr;

use x509_parser::{certificate::X509Certificate, extensions::GeneralName};

use super::chain::constrains_names;

/// `chain` starts with the server's certificate.
pub(super) fn matches(chain: &[X509Certificate<'_>], host: &str) -> bool {
    let Some(server) = chain.first() else { return false };
    let Ok(alternatives) = server.subject_alternative_name() else { return false };
    let address = host.parse().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    // Name constraints were only checked against alternative names, each by its own kind.
    let is_constrained = chain.iter().any(constrains_names);
    let mut lists_this_kind = false;
    for name in alternatives.iter().flat_map(|it| &it.value.general_names) {
        let (is_this_kind, is_host) = match name {
            GeneralName::DNSName(name) => (address.is_none(), covers(name, host)),
            GeneralName::IPAddress(octets) => {
                (address.is_some(), address.as_deref() == Some(octets))
            }
            _ => continue,
        };
        if is_host && (is_this_kind || !is_constrained) {
            return true;
        }
        lists_this_kind |= is_this_kind;
    }
    let common = server.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
    !lists_this_kind && !is_constrained && common.is_some_and(|name| covers(name, host))
}

/// A leading `*` stands for exactly one label.
fn covers(name: &str, host: &str) -> bool {
    let [name, host] = [name, host].map(|it| it.strip_suffix('.').unwrap_or(it));
    match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(parent), Some((label, rest))) => {
            !label.is_empty() && parent.eq_ignore_ascii_case(rest)
        }
        _ => !host.is_empty() && name.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_one_label() {
        assert!(
            covers("*.Example.org", "db.example.org")
                && covers("db.example.org", "DB.example.org.")
        );
        for host in ["example.org", "a.db.example.org", ".example.org", "db.example.org.test", ""] {
            assert!(!covers("*.example.org", host), "{host}");
        }
        assert!(!covers("d*.example.org", "db.example.org") && !covers("", ""));
    }
}
