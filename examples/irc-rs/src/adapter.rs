//! What an IRC message means to the kernel.

use irc::proto::{Command, Message};
use serde::{Deserialize, Serialize};
use turnkit::{Adapter, Delivery, Event, HookResult, Turn, TurnInfo, TurnResult, types::*};
use uuid::Uuid;

use crate::connection::Outlet;

/// A line holds 512 bytes, with the target and the sender's address that the server puts in front.
const MAX_TEXT_BYTES: u64 = 350;

/// A `PRIVMSG`, as the inbox stores it.
#[derive(Serialize, Deserialize)]
pub struct Line {
    /// IRC gives a message no id, and never sends one twice.
    pub id: String,
    from: String,
    to: String,
    text: String,
    own_nick: String,
}

impl Line {
    /// `None` for anything but a user's plain message. CTCP requests start with `\x01`.
    pub fn new(message: &Message, own_nick: &str) -> Option<Self> {
        let Command::PRIVMSG(to, text) = &message.command else { return None };
        let from = message.source_nickname().filter(|_| !text.starts_with('\x01'))?;
        Some(Self {
            id: Uuid::new_v4().to_string(),
            from: from.to_owned(),
            to: to.clone(),
            text: text.clone(),
            own_nick: own_nick.to_owned(),
        })
    }

    fn is_direct(&self) -> bool {
        self.to.eq_ignore_ascii_case(&self.own_nick)
    }

    /// The nick or channel that a reply goes to.
    pub fn conversation(&self) -> &str {
        if self.is_direct() { &self.from } else { &self.to }
    }

    fn mentions_us(&self) -> bool {
        let is_in_nick = |it: char| it.is_ascii_alphanumeric() || r"-_[]\`^{}|".contains(it);
        self.text.split(|it| !is_in_nick(it)).any(|word| word.eq_ignore_ascii_case(&self.own_nick))
    }
}

pub struct IrcAdapter {
    pub outlet: Outlet,
    pub denied_nicks: Vec<String>,
}

impl Adapter for IrcAdapter {
    type Raw = Line;

    async fn ingest(&self, line: &Line, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(&line.id, &line.text)))
    }

    /// Only reports what is so. The kernel's gates decide.
    async fn resolve_turn(&self, event: Event<'_, Line>) -> HookResult<Turn> {
        let line = event.raw;
        let sender = SenderFacts::default()
            .with_id(line.from.to_ascii_lowercase())
            .with_name(&line.from)
            .with_is_self(line.from.eq_ignore_ascii_case(&line.own_nick));
        let kind =
            if line.is_direct() { ConversationKind::Direct } else { ConversationKind::Group };
        let allowed = !self.denied_nicks.iter().any(|nick| nick.eq_ignore_ascii_case(&line.from));
        let access = AccessFacts::default()
            .with_dm(DmAccessFacts::new(if allowed { DmDecision::Allow } else { DmDecision::Deny }))
            .with_group(GroupAccessFacts::allowlist(allowed))
            .with_mentions(MentionFacts::required(line.mentions_us()));
        let facts = TurnFacts::new(sender, ConversationFacts::new(kind, line.conversation()));

        let (outlet, to) = (self.outlet.clone(), line.conversation().to_owned());
        let delivery = Delivery::new(move |reply, _| {
            let (outlet, to) = (outlet.clone(), to.clone());
            async move { outlet.say(&to, reply).await }
        })
        .with_chunk(ChunkOptions::new(MAX_TEXT_BYTES).with_unit(ChunkUnit::Bytes))
        .with_durable(DurableOptions::default());
        Ok(Turn::new(facts.with_access(access), delivery))
    }

    async fn on_finalize(&self, result: &TurnResult, line: &Line, _: &TurnInfo) -> HookResult {
        let admission = &result.admission;
        let outcome = match &result.error {
            Some(error) => &format!("failed: {error}"),
            None => admission.reason().unwrap_or("answered"),
        };
        println!("{} {outcome}", line.id);
        Ok(())
    }
}
