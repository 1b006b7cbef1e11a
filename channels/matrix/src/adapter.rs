//! What a Matrix message means to the kernel.

use std::time::Duration;

use ruma_common::{EventId, OwnedRoomId, OwnedUserId, RoomId, UserId};
use ruma_events::room::message::Relation;
use turnkit::{
    Adapter, Delivery, Event, HookResult, PluginState, RetryLater, Turn, TurnInfo, Typing, types::*,
};
use turnkit_channel::{Account, Author, Command, Permission};

use crate::{
    client::Client,
    content::chunk_options,
    incoming::{Incoming, text_of},
    sender::Sender,
};

/// How long a thread is followed, and an edit remembered: as long as a transcript by default.
pub(crate) const MEMORY_TTL_MS: u64 = 30 * 24 * 60 * 60 * 1000;
const TYPING_LASTS: Duration = Duration::from_secs(10);

/// The bot's user, on its homeserver and on the runtime.
#[derive(Clone)]
pub(crate) struct Bot {
    pub id: OwnedUserId,
    pub client: Client,
    pub account: Account,
    pub state: PluginState,
}

impl Bot {
    pub async fn permission(
        &self,
        user: &UserId,
        room: Option<&RoomId>,
    ) -> turnkit::Result<Permission> {
        let (id, group) = (user.as_str(), room.map(RoomId::as_str));
        self.account
            .permission(Author { id, other_id: None, group, canonical: &str::to_owned })
            .await
    }
}

pub(crate) struct MatrixAdapter {
    pub bot: Bot,
    pub stream: Option<StreamOptions>,
}

/// A message that another refers to, as it reads now.
struct Referred {
    sender: OwnedUserId,
    text: String,
    is_sender_allowed: bool,
}

impl Adapter for MatrixAdapter {
    type Raw = Incoming;

    async fn ingest(
        &self,
        raw: &Incoming,
        _: &TurnInfo,
    ) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(raw.id.as_str(), &raw.text).with_timestamp(raw.timestamp)))
    }

    async fn resolve_turn(&self, event: Event<'_, Incoming>) -> HookResult<Turn> {
        let (raw, bot) = (event.raw, &self.bot);
        let permission = bot.permission(&raw.sender, Some(&raw.room)).await?;
        let is_self = raw.sender == bot.id;
        if permission == Permission::Unpaired && raw.is_direct && !is_self && !raw.is_from_bot {
            bot.account.offer_pairing(raw.sender.as_str(), raw.room.as_str(), event.info).await?;
        }
        let (supplemental, continues_with_us) = match permission {
            Permission::Allowed => self.quote_and_thread(raw).await?,
            _ => Default::default(),
        };

        let mut sender = SenderFacts::default()
            .with_id(raw.sender.as_str())
            .with_is_bot(raw.is_from_bot)
            .with_is_self(is_self);
        sender.name.clone_from(&raw.sender_name);
        let kind = if raw.is_direct { ConversationKind::Direct } else { ConversationKind::Group };
        let mut conversation =
            ConversationFacts::new(kind, raw.room.as_str()).with_case_sensitive(true);
        conversation.thread_id = raw.thread.as_ref().map(|root| root.as_str().into());
        let facts = TurnFacts::new(sender, conversation)
            .with_access(permission.facts(raw.mentions_us || continues_with_us))
            .with_media(Vec::from_iter(raw.media.clone()))
            .with_supplemental(supplemental);
        let turn = Turn::new(facts, self.delivery(&raw.room));
        Ok(Command::apply(raw.command(), turn, bot.account.runtime()))
    }

    /// Once the bot is drawn into a thread, it follows it without further mentions.
    async fn on_admitted(
        &self,
        _: &ChannelTurnAdmission,
        event: Event<'_, Incoming>,
    ) -> HookResult {
        if event.raw.thread.is_some() && !event.raw.is_direct {
            let expiry = SetStateOptions::default().with_ttl_ms(MEMORY_TTL_MS);
            self.bot.state.set_with(&followed_key(event.raw), &true, &expiry).await?;
        }
        Ok(())
    }
}

impl MatrixAdapter {
    /// The quote and the start of the thread, and whether they show that the bot is meant.
    async fn quote_and_thread(
        &self,
        raw: &Incoming,
    ) -> HookResult<(SupplementalContextFacts, bool)> {
        let quoted = self.fetch(&raw.room, raw.reply_to.as_deref()).await?;
        let root = self.fetch(&raw.room, raw.thread.as_deref()).await?;
        let is_meant = [&quoted, &root].into_iter().flatten().any(|it| it.sender == self.bot.id)
            || (raw.thread.is_some()
                && self.bot.state.get(&followed_key(raw)).await? == Some(true));

        let mut facts = SupplementalContextFacts::default();
        facts.quote = quoted.zip(raw.reply_to.as_ref()).map(|(it, id)| {
            QuoteFacts::default()
                .with_id(id.as_str())
                .with_body(it.text)
                .with_sender(it.sender)
                .with_sender_allowed(it.is_sender_allowed)
        });
        facts.thread = root.map(|it| {
            ThreadFacts::default()
                .with_starter_body(it.text)
                .with_sender_allowed(it.is_sender_allowed)
        });
        Ok((facts, is_meant))
    }

    async fn fetch(&self, room: &RoomId, id: Option<&EventId>) -> HookResult<Option<Referred>> {
        let Some(id) = id else { return Ok(None) };
        let fetched = self.bot.client.message(room, id).await.map_err(RetryLater::new)?;
        let Some(mut message) = fetched else { return Ok(None) };
        if let Some(edit) = message.unsigned.relations.replace.take()
            && let Some(Relation::Replacement(change)) = edit.content.relates_to
            && edit.sender == message.sender
        {
            message.content.apply_replacement(change.new_content);
        }
        let is_sender_allowed = message.sender == self.bot.id
            || self.bot.permission(&message.sender, Some(room)).await? == Permission::Allowed;
        let text = text_of(&message.content).to_owned();
        Ok(Some(Referred { sender: message.sender, text, is_sender_allowed }))
    }

    fn delivery(&self, room: &OwnedRoomId) -> Delivery {
        let typing = |lasts| {
            let (client, room, user) = (self.bot.client.clone(), room.clone(), self.bot.id.clone());
            move || {
                let (client, room, user) = (client.clone(), room.clone(), user.clone());
                async move { Ok(client.set_typing(&room, &user, lasts).await?) }
            }
        };
        let delivery = Sender(self.bot.client.clone())
            .delivery()
            .with_chunk(chunk_options())
            .with_durable(DurableOptions::default())
            .with_configured_prefix()
            .with_typing(Typing::new(typing(Some(TYPING_LASTS))).with_stop(typing(None)));
        match &self.stream {
            Some(options) => delivery.with_stream(options.clone()),
            None => delivery,
        }
    }
}

fn followed_key(message: &Incoming) -> String {
    format!("followed {}", message.lane())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use turnkit::testing::{Conformance, ConformancePlatform, test_runtime};
    use turnkit_channel::{Access, inbox_options};

    use super::*;
    use crate::{
        incoming::tests::{BOT, said},
        mock_homeserver::serve,
    };

    fn adapter(platform: ConformancePlatform) -> MatrixAdapter {
        let homeserver = serve(move |target, body| {
            let edited = body["m.relates_to"]["event_id"].as_str();
            match (target, edited) {
                (["rooms", room, "send", ..], None) => {
                    let id = platform.post(room, body["body"].as_str().unwrap());
                    return json!({ "event_id": format!("${id}") });
                }
                ([_, _, "send", ..], Some(id)) => {
                    platform.edit(&id[1..], body["m.new_content"]["body"].as_str().unwrap());
                }
                ([_, _, "redact", id, _], _) => platform.remove(&id[1..]),
                _ => {}
            }
            json!({ "event_id": "$other" })
        });
        let client = Client::new(&homeserver, "token").unwrap();
        let access = Access::default().allow(["@ada:a.test", BOT]);
        let runtime = (*test_runtime().build()).clone();
        let account = Account::new(runtime, &inbox_options("matrix"), access);
        let (id, state) = (BOT.try_into().unwrap(), account.state().unwrap());
        MatrixAdapter {
            bot: Bot { id, client, account, state },
            stream: Some(StreamOptions::default()),
        }
    }

    #[tokio::test]
    async fn the_adapter_conforms() {
        let text = |body| json!({ "body": body });
        let notice = json!({ "msgtype": "m.notice", "body": "The build has passed" });
        Conformance::new("matrix", adapter)
            .answers(said("!ab:a.test", "@ada:a.test", 0, text("Good morning")), "!ab:a.test")
            .answers(said("!AB:a.test", "@ada:a.test", 0, text("Good evening")), "!AB:a.test")
            .answers(said("!ops:a.test", "@ada:a.test", 1, text("bot: when?")), "!ops:a.test")
            .ignores(said("!ops:a.test", "@ada:a.test", 1, text("We deploy today")))
            .ignores(said("!ops:a.test", "@eve:a.test", 1, text("bot: am I known here?")))
            .ignores(said("!ab:a.test", "@ada:a.test", 0, notice))
            .own_message(said("!ab:a.test", BOT, 0, text("bot: this is my own")))
            .assert()
            .await;
    }
}
