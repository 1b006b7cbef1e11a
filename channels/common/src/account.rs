//! One bot account of a channel, on a runtime.

use turnkit::{PluginRuntime, PluginState, Result, TurnInfo, types::*};

use crate::{Access, Permission};

const MAX_PENDING_PER_LANE: u64 = 1000;
const FAILURE_REPLY: &str = "Sorry, I could not answer that. Please try again.";

/// The options that a channel's inbox starts from: a limit for each lane, and a failure reply.
pub fn inbox_options(channel: &str) -> InboxOptions {
    InboxOptions::new(channel)
        .with_max_pending_per_lane(MAX_PENDING_PER_LANE)
        .with_failure_reply(FAILURE_REPLY)
}

/// Someone who writes to the bot.
#[derive(Clone, Copy)]
pub struct Author<'a> {
    /// Their id, in its canonical form. Pairing approves this one.
    pub id: &'a str,
    /// Another id under which the operator may have listed them.
    pub other_id: Option<&'a str>,
    /// The group that they write in, in its canonical form. `None` in a direct chat.
    pub group: Option<&'a str>,
    /// Gives the canonical form of an id that the operator wrote.
    pub canonical: &'a (dyn Fn(&str) -> String + Sync),
}

/// A bot account: its [`Access`], and its part of the runtime's store. Clones share the runtime.
#[derive(Clone)]
pub struct Account {
    runtime: PluginRuntime,
    channel: String,
    id: String,
    access: Access,
}

impl Account {
    /// The account whose inbox has these options.
    pub fn new(runtime: PluginRuntime, inbox: &InboxOptions, access: Access) -> Self {
        let id = inbox.account_id.clone().unwrap_or_else(|| "default".to_owned());
        Self { runtime, channel: inbox.channel.clone(), id, access }
    }

    /// The runtime that it is on.
    pub fn runtime(&self) -> &PluginRuntime {
        &self.runtime
    }

    /// The options that name this account to the outbox.
    pub fn sender_options(&self) -> SenderOptions {
        SenderOptions::new(&self.channel).with_account_id(&self.id)
    }

    /// The values that this account keeps.
    pub fn state(&self) -> Result<PluginState> {
        self.runtime.open_state(&OpenStateParams::new(&self.channel).with_account_id(&self.id))
    }

    /// Sends a text of the channel's own through the outbox, once for each `key`.
    pub async fn notify(&self, to: &str, key: &str, text: &str) -> Result<()> {
        let params = SendParams::new(&self.channel, SendTarget::new(to), text)
            .with_account_id(&self.id)
            .with_key(key);
        self.runtime.send(&params).await.map(drop)
    }

    /// Whether an author may use the bot.
    pub async fn permission(&self, author: Author<'_>) -> Result<Permission> {
        let Author { id, other_id, group, canonical } = author;
        let is_sender = |entry: &String| [Some(id), other_id].contains(&Some(&canonical(entry)));
        let is_group = |entry: &String| group == Some(&canonical(entry));
        if let Some(permission) = self.access.configured(is_sender, is_group) {
            return Ok(permission);
        }
        let params = ReadAllowFromParams::new(&self.channel).with_account_id(&self.id);
        let paired = self.runtime.pairing().read_allow_from_store(&params).await?;
        Ok(if paired.iter().any(is_sender) {
            Permission::Allowed
        } else {
            self.access.of_stranger()
        })
    }

    /// Sends the sender with `id` a pairing code, at the address `to`, unless they have one.
    pub async fn offer_pairing(&self, id: &str, to: &str, turn: &TurnInfo) -> Result<()> {
        let pairing = self.runtime.pairing();
        let params = UpsertPairingRequestParams::new(&self.channel, id).with_account_id(&self.id);
        let request = pairing.upsert_pairing_request(&params).await?;
        // An earlier attempt may have made the request, and died before it sent the code.
        if request.code.is_empty() || !(request.created || turn.attempt > 1) {
            return Ok(());
        }
        let id_line = format!("Your id: `` {id} ``");
        let reply = PairingReplyParams::new(&self.channel, id_line, request.code);
        let key = format!("pairing {}", turn.key.as_deref().unwrap_or(id));
        self.notify(to, &key, &pairing.build_pairing_reply(&reply)).await
    }
}

impl Permission {
    /// The facts for the kernel's gates. In a group, the bot answers only mentions.
    pub fn facts(self, was_mentioned: bool) -> AccessFacts {
        let decision = match self {
            Self::Allowed => DmDecision::Allow,
            Self::Unpaired => DmDecision::Pairing,
            Self::Denied => DmDecision::Deny,
        };
        AccessFacts::default()
            .with_dm(DmAccessFacts::new(decision))
            .with_group(GroupAccessFacts::allowlist(self == Self::Allowed))
            .with_mentions(MentionFacts::required(was_mentioned))
    }
}

#[cfg(test)]
mod tests {
    use turnkit::Runtime;

    use super::*;
    use crate::Strangers;

    #[tokio::test]
    async fn a_denial_beats_every_way_in() -> Result<()> {
        use Permission::*;
        let runtime = Runtime::builder().store(":memory:").build();
        for id in ["paired", "eve"] {
            let params = UpsertPairingRequestParams::new("chat", id);
            let code = runtime.pairing().upsert_pairing_request(&params).await?.code;
            runtime.pairing().approve(&ApprovePairingParams::new("chat", code)).await?;
        }
        let access = Access::default().allow(["ADA", "eve"]).deny(["Eve"]).open_groups(["#Open"]);
        for (strangers, id, other_id, group, expected) in [
            (Strangers::Pair, "ada", None, None, Allowed),
            (Strangers::Pair, "bob", Some("ada"), None, Allowed),
            (Strangers::Ignore, "paired", None, Some("#other"), Allowed),
            (Strangers::Pair, "bob", None, None, Unpaired),
            (Strangers::Ignore, "bob", None, Some("#other"), Denied),
            (Strangers::Ignore, "bob", None, Some("#open"), Allowed),
            (Strangers::Allow, "bob", None, None, Allowed),
            (Strangers::Allow, "eve", None, Some("#open"), Denied),
            (Strangers::Allow, "ada", Some("eve"), None, Denied),
        ] {
            let access = access.clone().strangers(strangers);
            let account = Account::new((*runtime).clone(), &inbox_options("chat"), access);
            let author = Author { id, other_id, group, canonical: &str::to_lowercase };
            assert_eq!(account.permission(author).await?, expected, "{id} in {group:?}");
        }
        Ok(())
    }
}
