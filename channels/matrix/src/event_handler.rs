//! Acts on one event of a room. Each step is safe to repeat, since a crash replays events.

use std::{
    collections::HashMap,
    time::{SystemTime, UNIX_EPOCH},
};

use ruma_common::{EventId, OwnedEventId, OwnedRoomId, RoomId, UserId};
use ruma_events::room::{
    member::MembershipState,
    message::{OriginalSyncRoomMessageEvent, Relation},
};
use turnkit::{Inbox, types::*};
use turnkit_channel::{Command, Permission};

use crate::{
    adapter::{Bot, MEMORY_TTL_MS},
    client::{ApiError, Members},
    events::{Membership, RoomEvent},
    incoming::{Incoming, Room, key},
};

const ENCRYPTED_NOTICE: &str = "This room is encrypted, which I do not support, so I cannot read \
    what is said here. Please invite me to a room without encryption.";
const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

/// Why an event has not been dealt with.
pub(crate) enum Obstacle {
    InboxFull,
    Store(turnkit::Error),
    Api(ApiError),
}

impl From<turnkit::Error> for Obstacle {
    fn from(error: turnkit::Error) -> Self {
        Self::Store(error)
    }
}

impl From<ApiError> for Obstacle {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

type Outcome<T = ()> = Result<T, Obstacle>;

pub(crate) struct EventHandler {
    bot: Bot,
    inbox: Inbox<Incoming>,
    /// Fetched at a room's first message, and kept current from its events.
    members: HashMap<OwnedRoomId, Members>,
}

impl EventHandler {
    pub fn new(bot: Bot, inbox: Inbox<Incoming>) -> Self {
        Self { bot, inbox, members: HashMap::new() }
    }

    pub fn forget_members(&mut self, room: &RoomId) {
        self.members.remove(room);
    }

    pub async fn take(&mut self, room: &RoomId, event: &RoomEvent) -> Outcome {
        match event {
            RoomEvent::Message(message) if message.sender == self.bot.id => Ok(()),
            RoomEvent::Message(message) => match &message.content.relates_to {
                Some(Relation::Replacement(_)) => self.take_edit(room, message).await,
                _ => {
                    let message = self.read(room, message).await?;
                    self.accept(&message).await
                }
            },
            RoomEvent::Redaction(id) => self.retract(room, id).await,
            RoomEvent::Membership(change) => {
                self.note_membership(room, change);
                Ok(())
            }
            RoomEvent::Invitation(inviter) => self.take_invitation(room, inviter).await,
            RoomEvent::Encryption(sender) => self.refuse_encryption(room, sender).await,
        }
    }

    /// Takes the event only if it is a `/stop`, which the inbox accepts even when it is full.
    pub async fn take_if_stop(&mut self, room: &RoomId, event: &RoomEvent) -> Outcome {
        let RoomEvent::Message(message) = event else { return Ok(()) };
        let message = self.read(room, message).await?;
        if message.command() == Some(Command::Stop) { self.accept(&message).await } else { Ok(()) }
    }

    async fn read(
        &mut self,
        id: &RoomId,
        message: &OriginalSyncRoomMessageEvent,
    ) -> Outcome<Incoming> {
        let Bot { client, id: own_id, .. } = &self.bot;
        if !self.members.contains_key(id) {
            self.members.insert(id.to_owned(), client.members(id).await?);
        }
        Ok(Incoming::new(message, Room { id, members: &self.members[id], own_id }, client))
    }

    async fn accept(&self, message: &Incoming) -> Outcome {
        let params = Command::accept_params(message.command(), &message.key(), &message.lane());
        match self.inbox.accept(params, message).await? {
            AcceptResult::Full => Err(Obstacle::InboxFull),
            _ => Ok(()),
        }
    }

    /// An edit takes back the message's last version, and is then a message of its own.
    async fn take_edit(&mut self, room: &RoomId, edit: &OriginalSyncRoomMessageEvent) -> Outcome {
        let Some(Relation::Replacement(change)) = &edit.content.relates_to else { return Ok(()) };
        let mut edits = self.edits_of(room, &change.event_id).await?;
        if edits.contains(&edit.event_id) {
            return Ok(());
        }
        // A server passes on anyone's edit of any message, and leaves this check to its clients.
        let original = self.bot.client.message(room, &change.event_id).await?;
        let Some(mut message) = original.filter(|it| {
            it.sender == edit.sender
                && !matches!(it.content.relates_to, Some(Relation::Replacement(_)))
        }) else {
            return Ok(());
        };
        message.content.apply_replacement(change.new_content.clone());
        (message.event_id, message.origin_server_ts) =
            (edit.event_id.clone(), edit.origin_server_ts);
        let message = self.read(room, &message).await?;

        self.inbox.retract(&key(room, edits.last().unwrap_or(&change.event_id))).await?;
        self.accept(&message).await?;
        edits.push(message.id);
        let expiry = SetStateOptions::default().with_ttl_ms(MEMORY_TTL_MS);
        Ok(self.bot.state.set_with(&edits_key(room, &change.event_id), &edits, &expiry).await?)
    }

    async fn retract(&self, room: &RoomId, id: &EventId) -> Outcome {
        let last_edit = self.edits_of(room, id).await?.pop();
        for version in [Some(id), last_edit.as_deref()].into_iter().flatten() {
            self.inbox.retract(&key(room, version)).await?;
        }
        Ok(())
    }

    async fn edits_of(&self, room: &RoomId, id: &EventId) -> Outcome<Vec<OwnedEventId>> {
        Ok(self.bot.state.get(&edits_key(room, id)).await?.unwrap_or_default())
    }

    fn note_membership(&mut self, room: &RoomId, change: &Membership) {
        if let Some(members) = self.members.get_mut(room) {
            match change.now {
                MembershipState::Join => {
                    members.insert(change.user.clone(), change.display_name.clone())
                }
                _ => members.remove(&change.user),
            };
        }
    }

    /// Joins a room, unless the one who invites could not even pair there.
    async fn take_invitation(&self, room: &RoomId, inviter: &UserId) -> Outcome {
        if self.bot.permission(inviter, Some(room)).await? != Permission::Denied {
            self.bot.client.join(room).await?;
        }
        Ok(())
    }

    async fn refuse_encryption(&self, room: &RoomId, sender: &UserId) -> Outcome {
        if self.bot.permission(sender, Some(room)).await? != Permission::Denied {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            let key = format!("encrypted {room} {}", now.as_secs() / SECONDS_PER_DAY);
            self.bot.account.notify(room.as_str(), &key, ENCRYPTED_NOTICE).await?;
        }
        Ok(())
    }
}

fn edits_key(room: &RoomId, id: &EventId) -> String {
    format!("edits {}", key(room, id))
}
