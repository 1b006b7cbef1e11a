//! The group that a session belongs to, and its name in lists.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::entry::{Entry, put, text};
use crate::{
    routing::fold,
    text::non_blank,
    types::{ConversationKind, FinalizedMsgContext, RecordSessionParams},
};

pub(super) struct Group {
    identity: Identity,
    subject: Option<String>,
    /// A channel's name, such as `#general`.
    room: Option<String>,
    space: Option<String>,
}

struct Identity {
    channel: String,
    id: Option<String>,
    kind: ConversationKind,
}

impl Group {
    pub fn resolve(params: &RecordSessionParams, ctx: &FinalizedMsgContext) -> Option<Self> {
        let identity = match &params.group_resolution {
            Some(given) => Identity {
                channel: given.channel.clone().filter(|channel| !channel.is_empty())?,
                id: given.id.clone(),
                kind: given.chat_type.unwrap_or(ConversationKind::Group),
            },
            None => Identity::derive(ctx)?,
        };
        let subject = non_blank(ctx.group_subject.as_deref());
        let is_room =
            |name: &&str| name.starts_with('#') && identity.kind == ConversationKind::Channel;
        let room = non_blank(ctx.group_channel.as_deref()).or(subject.filter(is_room));
        Some(Self {
            identity,
            subject: subject.filter(|_| room.is_none()).map(str::to_owned),
            room: room.map(str::to_owned),
            space: non_blank(ctx.group_space.as_deref()).map(str::to_owned),
        })
    }

    /// Names that this message lacks are kept from earlier ones.
    pub fn write(&self, entry: &mut Entry, session_key: &str) {
        let Identity { channel, id, kind } = &self.identity;
        put(entry, "chatType", Some(kind.to_string()));
        put(entry, "channel", Some(channel.as_str()));
        put(entry, "groupId", id.as_deref());
        for (field, name) in
            [("subject", &self.subject), ("groupChannel", &self.room), ("space", &self.space)]
        {
            if name.is_some() {
                put(entry, field, name.as_deref());
            }
        }
        let name = display_name(entry, session_key);
        put(entry, "displayName", Some(name));
    }
}

impl Identity {
    /// Reads the group out of `From`, which is `<channel>:<kind>:<id>` at its fullest.
    fn derive(ctx: &FinalizedMsgContext) -> Option<Self> {
        let from = ctx.from.as_deref().and_then(fold).unwrap_or_default();
        let stated_kind = ctx.chat_type.as_deref().and_then(fold).and_then(|it| group_kind(&it));
        if stated_kind.is_none() && !from.contains(":group:") && !from.contains(":channel:") {
            return None;
        }

        let parts = segments(&from);
        let named_kind = parts.get(1).copied().and_then(group_kind);
        let [provider, others @ ..] = [&ctx.provider, &ctx.surface, &ctx.originating_channel]
            .map(|channel| channel.as_deref().and_then(fold));
        let named_channel = parts.first().copied().filter(|head| match &provider {
            Some(provider) => provider == head || others.iter().flatten().any(|it| it == head),
            None => named_kind.is_some() || others.iter().flatten().any(|it| it == head),
        });
        let channel = named_channel.map(str::to_owned).or(provider)?;

        let is_channel =
            from.contains(":channel:") || stated_kind == Some(ConversationKind::Channel);
        let implied_kind =
            if is_channel { ConversationKind::Channel } else { ConversationKind::Group };
        let target_id =
            stated_kind.filter(|_| named_kind.is_none()).and_then(|_| target_id(ctx, &channel));
        let id = target_id.unwrap_or_else(|| match (named_channel, named_kind) {
            (Some(_), Some(_)) => parts[2..].join(":"),
            (Some(_), None) => parts[1..].join(":"),
            (None, _) => from.clone(),
        });
        Some(Self { channel, id: Some(fold(&id)?), kind: named_kind.unwrap_or(implied_kind) })
    }
}

/// The reply target less its prefix. It names the group where `From` names the sender.
fn target_id(ctx: &FinalizedMsgContext, channel: &str) -> Option<String> {
    let target = fold(ctx.originating_to.as_ref().or(ctx.to.as_ref())?)?;
    let id = match segments(&target).as_slice() {
        [head, "group" | "channel", id @ ..] if *head == channel => id.join(":"),
        [head, id @ ..] if [channel, "chat", "room", "group", "channel"].contains(head) => {
            id.join(":")
        }
        _ => return None,
    };
    fold(&id)
}

fn segments(address: &str) -> Vec<&str> {
    address.split(':').filter(|segment| !segment.is_empty()).collect()
}

fn group_kind(word: &str) -> Option<ConversationKind> {
    match word {
        "group" => Some(ConversationKind::Group),
        "channel" => Some(ConversationKind::Channel),
        _ => None,
    }
}

/// Such as `slack:t900#garden-club` or `telegram:g-book-club`.
fn display_name(entry: &Entry, session_key: &str) -> String {
    let channel = text(entry, "channel").map_or_else(|| "group".to_owned(), str::to_lowercase);
    let (room, space) = (text(entry, "groupChannel"), text(entry, "space"));
    let slug = match (room, space) {
        (Some(room), Some(space)) => {
            name_slug(&format!("{space}#{}", room.strip_prefix('#').unwrap_or(room)))
        }
        (Some(room), None) => name_slug(room),
        (None, _) => {
            let name = text(entry, "subject").or(space).or(text(entry, "groupId"));
            name_slug(name.unwrap_or(session_key)).trim_start_matches('#').to_owned()
        }
    };
    if slug.is_empty() {
        return channel;
    }
    let is_marked = slug.starts_with('@') || slug.starts_with("g-") || slug.contains('#');
    format!("{channel}:{}{slug}", if is_marked { "" } else { "g-" })
}

fn name_slug(name: &str) -> String {
    let name: String = name.to_lowercase().nfc().collect();
    let is_kept = |c: char| c.is_alphanumeric() || is_combining_mark(c) || "#@._+".contains(c);
    let words: Vec<_> = name.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).collect();
    words.join("-").trim_matches(['-', '.']).to_owned()
}
