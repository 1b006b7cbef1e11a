//! Ordered lanes of durable work. An inbox's events and an outbox's sends are both kept here.
//!
//! Whoever changes an unfinished item locks its lane's row first. Lanes are locked in the order of
//! their names, an inbox's before an outbox's. A running item carries its claim, and a write that
//! names another claim changes nothing.

mod accept;
mod changes;
mod claim;
mod clock;
mod debounce;
mod drafts;
mod former_keys;
mod item;
mod lanes;
mod lookup;
mod operate;
mod records;
mod retract;
mod scheduled;
mod sends;
mod survey;
mod update;
mod waiting;
mod workers;

pub use self::records::{EventTrace, QueueStatus, Record, RecordState, Refusal, Trace};
pub(crate) use self::{
    accept::{Acceptor, Limits, MAX_BODY_BYTES, NewEvent},
    changes::Queue,
    claim::{ClaimRequest, Claimed},
    debounce::Debounce,
    drafts::{DraftMessage, DraftWrite, REMOVAL_PREFIX, StoredDraft},
    item::{Answered, Claim, End, EventResult, Item, ItemKind, Next, Past, Progress, Update},
    retract::{Removal, Retraction, RetractionNotice, RetractionTarget},
    scheduled::{Due, DueMessage, NewScheduled, Scheduled},
    sends::{NewSend, NewSends, SendCount, SendProgress},
    survey::{QueueSurvey, Survey},
    workers::Recovery,
};
pub(super) use self::{
    retract::RETRACTION_STEP,
    scheduled::Scheduling,
    sends::{SendCounts, SendReads},
    update::is_due,
};
use super::sql::{FromRow, Row, Tx, damaged, params};
use crate::error::Result;

/// How long a finished item is remembered, unless its inbox says otherwise.
pub(crate) const DEFAULT_RETENTION_MS: i64 = 7 * 24 * 60 * 60 * 1000;

/// Names the inbox or the outbox of one account.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct QueueName {
    pub kind: QueueKind,
    pub channel: String,
    pub account: String,
}

/// Which way a queue's items travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum QueueKind {
    /// Events from a platform.
    Inbox,
    /// Replies to a platform.
    Outbox,
}

impl QueueKind {
    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Inbox => "inbox",
            Self::Outbox => "outbox",
        }
    }
}

impl FromRow for QueueKind {
    fn from_row(row: &mut Row) -> Result<Self> {
        let kind = row.take::<String>()?;
        let known = [Self::Inbox, Self::Outbox].into_iter().find(|known| known.as_str() == kind);
        known.ok_or_else(|| damaged("a queue is of an unknown kind"))
    }
}

impl FromRow for crate::types::EventState {
    fn from_row(row: &mut Row) -> Result<Self> {
        let state = serde_json::from_value(row.take::<String>()?.into());
        state.map_err(|_| damaged("an item is in an unknown state"))
    }
}

impl FromRow for QueueName {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { kind: row.take()?, channel: row.take()?, account: row.take()? })
    }
}

async fn find_or_add_queue(tx: &mut Tx<'_>, name: &QueueName) -> Result<i64> {
    let values = params![name.kind.as_str(), &name.channel, &name.account];
    let find = "SELECT id FROM turnkit_queues WHERE kind = $1 AND channel = $2 AND account = $3";
    if let Some(queue) = tx.first(find, values.clone()).await? {
        return Ok(queue);
    }
    let add = "INSERT INTO turnkit_queues (kind, channel, account) VALUES ($1, $2, $3)
               ON CONFLICT (kind, channel, account) DO UPDATE SET kind = $1 RETURNING id";
    tx.one(add, values).await
}

/// Changes the count of queue `$1`'s unfinished items by `$2`.
const TALLY: &str = "INSERT INTO turnkit_tallies VALUES ($1, 0, $2) ON CONFLICT (queue, shard)
                     DO UPDATE SET pending = turnkit_tallies.pending + $2";
