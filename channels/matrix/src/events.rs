//! What a homeserver reports. Anyone can put a malformed event in a room, so each is parsed alone.

use std::collections::BTreeMap;

use ruma_common::{OwnedEventId, OwnedRoomId, OwnedUserId};
use ruma_events::room::{member::MembershipState, message::OriginalSyncRoomMessageEvent};
use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

/// The events that [`RoomEvent::parse`] reads.
pub(crate) const EVENT_TYPES: [&str; 5] = [
    "m.room.encrypted",
    "m.room.encryption",
    "m.room.member",
    "m.room.message",
    "m.room.redaction",
];

#[derive(Deserialize)]
pub(crate) struct SyncBatch {
    pub next_batch: String,
    #[serde(default)]
    pub rooms: Rooms,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Rooms {
    pub join: BTreeMap<OwnedRoomId, JoinedRoom>,
    pub invite: BTreeMap<OwnedRoomId, InvitedRoom>,
    pub leave: BTreeMap<OwnedRoomId, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct JoinedRoom {
    pub state: Timeline,
    pub timeline: Timeline,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct InvitedRoom {
    pub invite_state: Timeline,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Timeline {
    #[serde(deserialize_with = "known_events")]
    pub events: Vec<RoomEvent>,
    /// Earlier events were left out.
    pub limited: bool,
    pub prev_batch: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Page {
    #[serde(deserialize_with = "known_events")]
    pub chunk: Vec<RoomEvent>,
    /// Where the next page starts, if there is one.
    pub end: Option<String>,
}

pub(crate) enum RoomEvent {
    Message(Box<OriginalSyncRoomMessageEvent>),
    Redaction(OwnedEventId),
    Membership(Membership),
    /// This user has invited the bot, which has not yet joined.
    Invitation(OwnedUserId),
    /// This user has sent an encrypted message, or switched encryption on.
    Encryption(OwnedUserId),
}

pub(crate) struct Membership {
    pub sender: OwnedUserId,
    pub user: String,
    pub display_name: Option<String>,
    pub now: MembershipState,
    pub before: Option<MembershipState>,
}

impl RoomEvent {
    /// `None` for an event that is of another type, deleted or malformed.
    pub fn parse(raw: &RawValue) -> Option<Self> {
        let event: Value = serde_json::from_str(raw.get()).ok()?;
        let text = |pointer| event.pointer(pointer)?.as_str();
        let sender = text("/sender")?.try_into().ok()?;
        Some(match text("/type")? {
            "m.room.message" => Self::Message(serde_json::from_str(raw.get()).ok()?),
            // Room version 11 moved the field into the content.
            "m.room.redaction" => {
                Self::Redaction(text("/redacts").or(text("/content/redacts"))?.try_into().ok()?)
            }
            "m.room.member" => Self::Membership(Membership {
                sender,
                user: text("/state_key")?.to_owned(),
                display_name: text("/content/displayname").map(str::to_owned),
                now: text("/content/membership")?.into(),
                before: text("/unsigned/prev_content/membership").map(Into::into),
            }),
            "m.room.encrypted" | "m.room.encryption" => Self::Encryption(sender),
            _ => return None,
        })
    }

    /// The change to the membership of `user`, if this is one.
    pub fn membership_of(&self, user: &str) -> Option<&Membership> {
        if let Self::Membership(it) = self { Some(it).filter(|it| it.user == user) } else { None }
    }
}

fn known_events<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<RoomEvent>, D::Error> {
    let events = Vec::<Box<RawValue>>::deserialize(deserializer)?;
    Ok(events.iter().filter_map(|it| RoomEvent::parse(it)).collect())
}
