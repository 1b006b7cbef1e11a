//! What someone said, as the inbox stores it.

use ruma_common::{EventId, OwnedEventId, OwnedRoomId, OwnedUserId, RoomId, UserId};
use ruma_events::room::{
    MediaSource,
    message::{
        MessageType, OriginalSyncRoomMessageEvent, Relation, RoomMessageEventContent,
        sanitize::remove_plain_reply_fallback,
    },
};
use serde::{Deserialize, Serialize};
use turnkit::types::{InboundMediaFacts, MediaKind};
use turnkit_channel::Command;

use crate::client::{Client, Members};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Incoming {
    pub id: OwnedEventId,
    pub room: OwnedRoomId,
    pub sender: OwnedUserId,
    pub sender_name: Option<String>,
    pub timestamp: u64,
    /// Nobody else is in the room.
    pub is_direct: bool,
    /// It is an `m.notice`, which Matrix keeps for what programs say.
    pub is_from_bot: bool,
    pub text: String,
    pub media: Option<InboundMediaFacts>,
    pub thread: Option<OwnedEventId>,
    pub reply_to: Option<OwnedEventId>,
    pub mentions_us: bool,
    /// How many bytes of the text address the bot, as `bot: ` does.
    pub address_len: usize,
}

/// The room that a message is in.
#[derive(Clone, Copy)]
pub(crate) struct Room<'a> {
    pub id: &'a RoomId,
    pub members: &'a Members,
    pub own_id: &'a UserId,
}

impl Incoming {
    pub fn new(event: &OriginalSyncRoomMessageEvent, room: Room<'_>, client: &Client) -> Self {
        let content = &event.content;
        let (thread, reply_to) = match &content.relates_to {
            Some(Relation::Reply(reply)) => (None, Some(&reply.in_reply_to)),
            Some(Relation::Thread(it)) => {
                (Some(it.event_id.clone()), it.in_reply_to.as_ref().filter(|_| !it.is_falling_back))
            }
            _ => (None, None),
        };
        let name_of = |user: &UserId| room.members.get(user.as_str()).cloned().flatten();
        let text = text_of(content).trim_start();
        let address_len = address_len(text, room.own_id, name_of(room.own_id).as_deref());
        Self {
            id: event.event_id.clone(),
            room: room.id.to_owned(),
            sender: event.sender.clone(),
            sender_name: name_of(&event.sender),
            timestamp: event.origin_server_ts.get().into(),
            is_direct: room.members.len() <= 2 && room.members.contains_key(event.sender.as_str()),
            is_from_bot: matches!(
                content.msgtype,
                MessageType::Notice(_) | MessageType::ServerNotice(_)
            ),
            text: text.to_owned(),
            media: media(&content.msgtype, client),
            thread,
            reply_to: reply_to.map(|it| it.event_id.clone()),
            mentions_us: address_len > 0 || mentions(content, room.own_id),
            address_len,
        }
    }

    pub fn key(&self) -> String {
        key(&self.room, &self.id)
    }

    pub fn lane(&self) -> String {
        self.thread.as_ref().map_or_else(|| self.room.to_string(), |root| key(&self.room, root))
    }

    pub fn command(&self) -> Option<Command> {
        Command::parse(self.text.get(self.address_len..)?)
    }
}

/// An event's key in the inbox. It names the room, so that no redaction in another room can reach it.
pub(crate) fn key(room: &RoomId, event: &EventId) -> String {
    format!("{room}/{event}")
}

/// The body, without the quote that older clients put in front of a reply.
pub(crate) fn text_of(content: &RoomMessageEventContent) -> &str {
    match content.relates_to {
        Some(Relation::Reply(_) | Relation::Thread(_)) => {
            remove_plain_reply_fallback(content.body())
        }
        _ => content.body(),
    }
}

/// The length of the bot's name and what follows it, if the text starts with them.
fn address_len(text: &str, own_id: &UserId, display_name: Option<&str>) -> usize {
    let bare = text.strip_prefix('@').unwrap_or(text);
    let names = [Some(&own_id.as_str()[1..]), display_name, Some(own_id.localpart())];
    let rest = names.into_iter().flatten().filter(|name| !name.is_empty()).find_map(|name| {
        let (start, rest) = bare.split_at_checked(name.len())?;
        let after_mark = rest.strip_prefix([':', ',']);
        // Without a mark, `bot is slow` only speaks of the bot.
        let is_meant = after_mark.is_some() || bare != text || Command::parse(rest).is_some();
        let rest = after_mark.unwrap_or(rest);
        let is_whole = rest.chars().next().is_none_or(char::is_whitespace);
        (is_meant && is_whole && start.to_lowercase() == name.to_lowercase()).then_some(rest)
    });
    rest.map_or(0, |rest| text.len() - rest.len())
}

fn mentions(content: &RoomMessageEventContent, own_id: &UserId) -> bool {
    if let Some(mentions) = &content.mentions {
        return mentions.user_ids.contains(own_id);
    }
    // Older clients only link to the user, or write the id.
    let html = match &content.msgtype {
        MessageType::Text(it) => it.formatted.as_ref().map(|it| it.body.as_str()),
        _ => None,
    };
    let is_in_id = |it: char| it.is_ascii_alphanumeric() || it == '-';
    [Some(text_of(content)), html].into_iter().flatten().any(|text| {
        let text = text.replace("%40", "@").replace("%3A", ":");
        let mut tails = text.split(own_id.as_str()).skip(1);
        tails.any(|tail| !tail.strip_prefix(['.', ':']).unwrap_or(tail).starts_with(is_in_id))
    })
}

fn media(message: &MessageType, client: &Client) -> Option<InboundMediaFacts> {
    macro_rules! parts {
        ($it:ident, $kind:ident) => {
            (MediaKind::$kind, &$it.source, $it.info.as_ref().and_then(|it| it.mimetype.clone()))
        };
    }
    let (kind, source, content_type) = match message {
        MessageType::Image(it) => parts!(it, Image),
        MessageType::Video(it) => parts!(it, Video),
        MessageType::Audio(it) => parts!(it, Audio),
        MessageType::File(it) => parts!(it, Document),
        _ => return None,
    };
    let mut facts = InboundMediaFacts::default().with_kind(kind);
    facts.content_type = content_type;
    if let MediaSource::Plain(uri) = source {
        facts.url = client.download_url(uri).map(String::from);
    }
    Some(facts)
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::{Value, json};

    use super::*;

    pub const BOT: &str = "@bot:a.test";

    /// A message of `sender` in a room where the bot is called Helper Bot.
    pub fn said(room: &str, sender: &str, others: usize, mut content: Value) -> Incoming {
        content["msgtype"] = content.get("msgtype").cloned().unwrap_or(json!("m.text"));
        let id = format!("${}", content["body"].as_str().unwrap().len());
        let event = json!({
            "type": "m.room.message", "event_id": id, "origin_server_ts": 1,
            "sender": sender, "content": content,
        });
        let mut members = Members::from_iter((0..others).map(|it| (it.to_string(), None)));
        members.extend([(sender.to_owned(), None), (BOT.to_owned(), Some("Helper Bot".into()))]);
        let (id, own_id) = (room.try_into().unwrap(), BOT.try_into().unwrap());
        let client = Client::new("https://a.test/base/", "token").unwrap();
        let event = serde_json::from_str(&event.to_string()).unwrap();
        Incoming::new(&event, Room { id, members: &members, own_id }, &client)
    }

    fn in_group(content: Value) -> Incoming {
        said("!room:a.test", "@ada:a.test", 1, content)
    }

    #[test]
    fn a_mention_is_listed_linked_or_leads_the_text() {
        let pill = r#"<a href="https://matrix.to/#/%40bot%3Aa.test">B</a>"#;
        let html = "org.matrix.custom.html";
        for (content, expected) in [
            (json!({ "body": "hi", "m.mentions": { "user_ids": [BOT] } }), true),
            (json!({ "body": "B", "format": html, "formatted_body": pill }), true),
            (json!({ "body": "ask @bot:a.test." }), true),
            (json!({ "body": "helper bot, hi", "m.mentions": {} }), true),
            (json!({ "body": "@bot hi", "m.mentions": {} }), true),
            (json!({ "body": "ask @bot:a.test", "m.mentions": { "room": true } }), false),
            (json!({ "body": "@bot:a.test.org hi" }), false),
            (json!({ "body": "@bot:b.test hi" }), false),
            (json!({ "body": "bot is slow" }), false),
            (json!({ "body": "bo語" }), false),
        ] {
            assert_eq!(in_group(content.clone()).mentions_us, expected, "{content}");
        }
    }

    #[test]
    fn a_command_may_follow_the_name_or_a_quote() {
        let reply = json!({ "m.in_reply_to": { "event_id": "$1" } });
        for body in ["Helper Bot: /stop", "Helper Bot !stop", "> <@bot:a.test> hi\n\n/stop"] {
            let message = in_group(json!({ "body": body, "m.relates_to": reply }));
            assert_eq!(message.command(), Some(Command::Stop), "{body}");
        }
    }

    #[test]
    fn an_attachment_is_a_fact_and_its_address_stays_on_the_homeserver() {
        let image = |url| {
            let info = json!({ "mimetype": "image/png" });
            let content =
                json!({ "msgtype": "m.image", "body": "a.png", "url": url, "info": info });
            json!(in_group(content).media)
        };
        let url = "https://a.test/base/_matrix/client/v1/media/download/b.test/abc";
        let facts = json!({ "url": url, "contentType": "image/png", "kind": "image" });
        assert_eq!(image("mxc://b.test/abc"), facts);
        assert_eq!(image("https://b.test/abc")["url"], Value::Null);
    }
}
