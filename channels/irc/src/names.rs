//! How a server compares and writes nicks and channel names.

use serde::{Deserialize, Serialize};

/// The server's `CASEMAPPING`: which names are the same name.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CaseMapping {
    Ascii,
    Rfc1459,
    StrictRfc1459,
    Unicode,
}

impl CaseMapping {
    /// The form that all spellings of a name share.
    pub fn fold(self, name: &str) -> String {
        let fold_char = |it: char| match (self, it) {
            (Self::Rfc1459 | Self::StrictRfc1459, '[') => '{',
            (Self::Rfc1459 | Self::StrictRfc1459, ']') => '}',
            (Self::Rfc1459 | Self::StrictRfc1459, '\\') => '|',
            (Self::Rfc1459, '~') => '^',
            _ => it.to_ascii_lowercase(),
        };
        match self {
            Self::Unicode => name.to_lowercase(),
            _ => name.chars().map(fold_char).collect(),
        }
    }

    pub fn same(self, one: &str, other: &str) -> bool {
        self.fold(one) == self.fold(other)
    }
}

/// What the server's `ISUPPORT` lines say about names.
pub(crate) struct Names {
    pub case: CaseMapping,
    channel_types: String,
    status_prefixes: String,
}

impl Default for Names {
    fn default() -> Self {
        // Some servers pass on `@#room` without announcing it.
        let status_prefixes = "~@%+".to_owned();
        Self { case: CaseMapping::Rfc1459, channel_types: "#&".to_owned(), status_prefixes }
    }
}

impl Names {
    pub fn learn(&mut self, token: &str) {
        match token.split_once('=') {
            Some(("CASEMAPPING", value)) => {
                self.case = match value {
                    "ascii" => CaseMapping::Ascii,
                    "strict-rfc1459" | "rfc1459-strict" => CaseMapping::StrictRfc1459,
                    "rfc7613" | "rfc8265" | "precis" => CaseMapping::Unicode,
                    _ => CaseMapping::Rfc1459,
                };
            }
            Some(("CHANTYPES", value)) => value.clone_into(&mut self.channel_types),
            Some(("STATUSMSG", value)) => value.clone_into(&mut self.status_prefixes),
            _ => {}
        }
    }

    /// The channel that `target` names. `@#room`, which is the operators of `#room`, names `#room`.
    pub fn channel<'a>(&self, target: &'a str) -> Option<&'a str> {
        let is_channel = |name: &&str| name.starts_with(|it| self.channel_types.contains(it));
        let without_status = target.trim_start_matches(|it| self.status_prefixes.contains(it));
        [without_status, target].into_iter().find(is_channel)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_folded_as_the_server_says() {
        for (token, expected) in [
            ("NETWORK=Example", "Éve{1}|^"),
            ("CASEMAPPING=rfc1459", "Éve{1}|^"),
            ("CASEMAPPING=strict-rfc1459", "Éve{1}|~"),
            ("CASEMAPPING=ascii", r"Éve[1]\~"),
            ("CASEMAPPING=rfc8265", r"éve[1]\~"),
        ] {
            let mut names = Names::default();
            names.learn(token);
            assert_eq!(names.case.fold(r"ÉVE[1]\~"), expected, "{token}");
        }
    }

    #[test]
    fn a_status_prefix_is_told_from_a_channel_type() {
        let mut names = Names::default();
        names.learn("STATUSMSG=&@+");
        let channels = ["#a", "@#a", "&#a", "&local", "ada", "$*.org"].map(|it| names.channel(it));
        assert_eq!(channels, [Some("#a"), Some("#a"), Some("#a"), Some("&local"), None, None]);
    }
}
