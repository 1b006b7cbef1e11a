//! What one inbound message changes in the sessions that it touches.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use uuid::Uuid;

use super::{
    entry::{Entry, copy_into, edit_object, text},
    group::Group,
    route::{Route, thread_value},
};
use crate::{
    context::{conversation_kind, conversation_label},
    error::{Error, Result},
    routing::fold,
    text::non_blank,
    types::{FinalizedMsgContext, MainDmOwnerPin, RecordSessionParams},
};

/// The keys of a context that recording reads. A binding need hand over no others.
pub const RECORDED_KEYS: [&str; 17] = [
    "AccountId",
    "ChatType",
    "ConversationLabel",
    "From",
    "GroupChannel",
    "GroupSpace",
    "GroupSubject",
    "MessageThreadId",
    "NativeChannelId",
    "NativeDirectUserId",
    "OriginatingChannel",
    "OriginatingTo",
    "Provider",
    "SenderName",
    "Surface",
    "ThreadLabel",
    "To",
];

/// The place of the recorded session among the keys.
const OWN: usize = 0;

pub(super) struct Recording {
    /// The distinct sessions that it touches.
    pub keys: Vec<String>,
    pub owner_pin_skipped: bool,
    origin: Entry,
    group: Option<Group>,
    last_route: Option<LastRoute>,
    create_if_missing: bool,
}

/// A route, and the places among the keys of the sessions that it is meant for.
struct LastRoute {
    route: Route,
    inherits: bool,
    target: usize,
    main: Option<usize>,
}

impl Recording {
    pub fn new(params: &RecordSessionParams, ctx: &FinalizedMsgContext) -> Result<Self> {
        let mut keys = Vec::new();
        add_key(&mut keys, "sessionKey", &params.session_key)?;
        let update = params.update_last_route.as_ref();
        let last_route = update.map(|update| -> Result<_> {
            let main = non_blank(params.main_session_key.as_deref());
            Ok(LastRoute {
                route: Route::of_update(update),
                inherits: params.replace_last_route != Some(true),
                target: add_key(&mut keys, "updateLastRoute.sessionKey", &update.session_key)?,
                main: main.map(|key| add_key(&mut keys, "mainSessionKey", key)).transpose()?,
            })
        });
        let pin = update.and_then(|update| update.main_dm_owner_pin.as_ref());
        Ok(Self {
            last_route: last_route.transpose()?,
            keys,
            owner_pin_skipped: pin.is_some_and(names_another_owner),
            origin: origin(ctx),
            group: Group::resolve(params, ctx),
            create_if_missing: params.create_if_missing != Some(false),
        })
    }

    /// Edits the entries of `keys`, given in that order.
    pub fn apply(&self, entries: &mut [Option<Entry>]) {
        for (place, slot) in entries.iter_mut().enumerate() {
            let meant = (self.last_route.as_ref())
                .filter(|last| last.target == place || last.main == Some(place));
            let is_pinned = meant.is_some_and(|last| {
                let is_taken = |entry| Route::stored(entry).has_other_recipient(&last.route);
                self.owner_pin_skipped
                    || (last.main == Some(place) && slot.as_ref().is_some_and(is_taken))
            });
            if (is_pinned && place != OWN) || (slot.is_none() && !self.create_if_missing) {
                continue;
            }

            let entry = slot.get_or_insert_default();
            identify(entry);
            if place == OWN {
                self.describe(entry);
            }
            let mut route = Route::stored(entry);
            if !is_pinned {
                if let Some(last) = meant {
                    route = if last.inherits {
                        last.route.replacing(route, entry)
                    } else {
                        last.route.clone()
                    };
                }
                if place == OWN {
                    route = route.with_thread_of(&self.origin);
                }
            }
            route.write(entry);
        }
    }

    fn describe(&self, entry: &mut Entry) {
        edit_object(entry, "origin", |origin| {
            self.origin.iter().for_each(|(field, value)| copy_into(origin, field, Some(value)));
        });
        if let Some(group) = &self.group {
            group.write(entry, &self.keys[OWN]);
        }
    }
}

fn add_key(keys: &mut Vec<String>, path: &str, key: &str) -> Result<usize> {
    let key = fold(key).ok_or_else(|| Error::invalid(path, "must not be blank"))?;
    Ok(keys.iter().position(|known| *known == key).unwrap_or_else(|| {
        keys.push(key);
        keys.len() - 1
    }))
}

fn names_another_owner(pin: &MainDmOwnerPin) -> bool {
    let both = fold(&pin.owner_recipient).zip(fold(&pin.sender_recipient));
    both.is_some_and(|(owner, sender)| owner != sender)
}

/// Starts a session afresh. Its routes and labels stay.
pub(super) fn renew(entry: &mut Entry) {
    for field in ["sessionId", "updatedAt", "sessionStartedAt"] {
        entry.remove(field);
    }
    identify(entry);
}

/// Gives a new session its id and times.
fn identify(entry: &mut Entry) {
    if text(entry, "sessionId").is_some() {
        return;
    }
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    entry.insert("sessionId".to_owned(), Uuid::new_v4().to_string().into());
    for field in ["updatedAt", "sessionStartedAt"] {
        entry.entry(field).or_insert(now.into());
    }
}

/// The fields of `origin` that this message has a value for.
fn origin(ctx: &FinalizedMsgContext) -> Entry {
    let trimmed = |text: &Option<String>| non_blank(text.as_deref()).map(str::to_owned);
    let folded = |text: &Option<String>| fold(text.as_deref()?);
    let kind = ctx.chat_type.as_deref().and_then(conversation_kind);
    let texts = [
        ("label", conversation_label(ctx)),
        (
            "provider",
            [&ctx.originating_channel, &ctx.surface, &ctx.provider].into_iter().find_map(folded),
        ),
        ("surface", folded(&ctx.surface)),
        ("chatType", kind.map(|kind| kind.to_string())),
        ("from", trimmed(&ctx.from)),
        ("to", trimmed(if ctx.originating_to.is_some() { &ctx.originating_to } else { &ctx.to })),
        ("nativeChannelId", trimmed(&ctx.native_channel_id)),
        ("nativeDirectUserId", trimmed(&ctx.native_direct_user_id)),
        ("accountId", trimmed(&ctx.account_id)),
    ];
    let thread = ("threadId", ctx.message_thread_id.as_ref().and_then(thread_value));
    (texts.into_iter().map(|(field, text)| (field, text.map(Value::from))).chain([thread]))
        .filter_map(|(field, value)| Some((field.to_owned(), value?)))
        .collect()
}
