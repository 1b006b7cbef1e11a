//! A session's last route: where its next unprompted message should go.

use serde_json::Value;

use super::entry::{Entry, copy_into, edit_object, text};
use crate::{
    routing::{fold, slug},
    text::non_blank,
    types::{LastRouteUpdate, ThreadId},
};

/// The names of the channel, address, account and thread in `deliveryContext`.
const FIELDS: [&str; 4] = ["channel", "to", "accountId", "threadId"];
/// Their names in the entry itself, which mirrors them.
const MIRRORS: [&str; 4] = ["lastChannel", "lastTo", "lastAccountId", "lastThreadId"];
const ORIGIN: [&str; 4] = ["provider", "to", "accountId", "threadId"];

#[derive(Clone, Default)]
pub(super) struct Route {
    channel: Option<String>,
    to: Option<String>,
    account: Option<String>,
    thread: Option<Value>,
}

impl Route {
    pub fn of_update(update: &LastRouteUpdate) -> Self {
        Self {
            channel: update.channel.as_deref().and_then(fold),
            to: non_blank(update.to.as_deref()).map(str::to_owned),
            account: update.account_id.as_deref().and_then(account_name),
            thread: update.thread_id.as_ref().and_then(thread_value),
        }
    }

    /// The entry's route. A group's has at least the group's channel.
    pub fn stored(entry: &Entry) -> Self {
        let mut route =
            Self::read(entry, MIRRORS).or(Self::nested(entry, "deliveryContext", FIELDS));
        route.channel = route.channel.or_else(|| fold(text(entry, "channel")?));
        route
    }

    /// This route as the successor of `old`, from which it takes what it leaves out.
    pub fn replacing(&self, mut old: Self, entry: &Entry) -> Self {
        // A new address without a thread is outside the old thread.
        if self.channel.is_some() || self.to.is_some() {
            old.thread = None;
        }
        let origin = Self { to: None, thread: None, ..Self::nested(entry, "origin", ORIGIN) };
        self.clone().or(old).or(origin)
    }

    /// This route, in the thread of the message with this origin if it names none.
    pub fn with_thread_of(self, origin: &Entry) -> Self {
        let origin = Self::read(origin, ORIGIN);
        if differ(&self.channel, &origin.channel) {
            return self;
        }
        Self { thread: self.thread.or(origin.thread), ..self }
    }

    pub fn has_other_recipient(&self, new: &Self) -> bool {
        self.to.is_some() && (differ(&self.channel, &new.channel) || differ(&self.to, &new.to))
    }

    pub fn write(self, entry: &mut Entry) {
        let [channel, to, account] =
            [self.channel, self.to, self.account].map(|it| it.map(Value::from));
        let values = [channel, to, account, self.thread];
        let put_all = |object: &mut Entry, fields: [&str; 4]| {
            for (field, value) in fields.into_iter().zip(&values) {
                copy_into(object, field, value.as_ref());
            }
        };
        edit_object(entry, "deliveryContext", |context| put_all(context, FIELDS));
        put_all(entry, MIRRORS);
    }

    /// Fills the gaps from `other`, unless that is on another channel.
    fn or(self, other: Self) -> Self {
        if differ(&self.channel, &other.channel) {
            return self;
        }
        Self {
            channel: self.channel.or(other.channel),
            to: self.to.or(other.to),
            account: self.account.or(other.account),
            thread: self.thread.or(other.thread),
        }
    }

    fn nested(entry: &Entry, field: &str, names: [&str; 4]) -> Self {
        let object = entry.get(field).and_then(Value::as_object);
        object.map(|object| Self::read(object, names)).unwrap_or_default()
    }

    fn read(object: &Entry, [channel, to, account, thread]: [&str; 4]) -> Self {
        let numbered_thread = object.get(thread).filter(|id| id.is_number()).cloned();
        Self {
            channel: text(object, channel).and_then(fold),
            to: text(object, to).map(str::to_owned),
            account: text(object, account).and_then(account_name),
            thread: numbered_thread.or_else(|| text(object, thread).map(Value::from)),
        }
    }
}

/// Without its name, an account that has no slug would be taken for the default one.
fn account_name(id: &str) -> Option<String> {
    slug(id).or_else(|| fold(id).filter(|id| !id.is_ascii()))
}

/// Whether both are known, and not the same.
fn differ(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_some() && b.is_some() && a != b
}

pub(super) fn thread_value(thread: &ThreadId) -> Option<Value> {
    match thread {
        ThreadId::String(id) => non_blank(Some(id)).map(Value::from),
        ThreadId::Number(id) => Some(id.clone().into()),
    }
}
