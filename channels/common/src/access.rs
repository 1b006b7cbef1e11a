//! Who may use the bot.

use std::str::FromStr;

use crate::env;

/// Says who may use the bot. By default nobody is known, and strangers must pair.
///
/// Each channel's README says what its ids look like.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Access {
    allowed: Vec<String>,
    denied: Vec<String>,
    open_groups: Vec<String>,
    strangers: Strangers,
}

/// What becomes of a sender who is neither allowed, paired nor denied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strangers {
    /// In a direct chat they get a code for the operator to approve. In a group they are ignored.
    #[default]
    Pair,
    /// They are answered.
    Allow,
    /// They get no answer and no code.
    Ignore,
}

/// What [`Access`] makes of one sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// They are answered.
    Allowed,
    /// They may ask for a pairing code.
    Unpaired,
    /// They get nothing.
    Denied,
}

impl Access {
    /// Answers these senders without pairing.
    pub fn allow(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allowed.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Never answers these senders, even if they are allowed or paired.
    pub fn deny(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.denied.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Lets everyone who is not denied use the bot in these groups.
    pub fn open_groups(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.open_groups.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Sets what becomes of everyone else.
    pub fn strangers(self, strangers: Strangers) -> Self {
        Self { strangers, ..self }
    }

    /// Reads `PREFIX_ALLOW`, `PREFIX_DENY`, `PREFIX_OPEN_GROUPS` and `PREFIX_STRANGERS`.
    ///
    /// # Errors
    /// If the last is not `pair`, `allow` or `ignore`.
    pub fn from_env(prefix: &str) -> Result<Self, String> {
        let strangers = env::parsed(&format!("{prefix}_STRANGERS"), STRANGERS_VALUES)?;
        Ok(Self {
            allowed: env::list(&format!("{prefix}_ALLOW")),
            denied: env::list(&format!("{prefix}_DENY")),
            open_groups: env::list(&format!("{prefix}_OPEN_GROUPS")),
            strangers: strangers.unwrap_or_default(),
        })
    }

    /// The permission that needs no look at the paired ids, if there is one.
    pub(crate) fn configured(
        &self,
        is_sender: impl Fn(&String) -> bool,
        is_group: impl Fn(&String) -> bool,
    ) -> Option<Permission> {
        if self.denied.iter().any(&is_sender) {
            return Some(Permission::Denied);
        }
        let is_allowed = self.strangers == Strangers::Allow
            || self.allowed.iter().any(is_sender)
            || self.open_groups.iter().any(is_group);
        is_allowed.then_some(Permission::Allowed)
    }

    pub(crate) fn of_stranger(&self) -> Permission {
        if self.strangers == Strangers::Pair { Permission::Unpaired } else { Permission::Denied }
    }
}

const STRANGERS_VALUES: &str = "`pair`, `allow` or `ignore`";

impl FromStr for Strangers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "pair" => Ok(Self::Pair),
            "allow" => Ok(Self::Allow),
            "ignore" => Ok(Self::Ignore),
            _ => Err(format!("expected {STRANGERS_VALUES}")),
        }
    }
}
