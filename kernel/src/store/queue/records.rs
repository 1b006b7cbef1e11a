//! What an operator sees of the queues. Times are milliseconds since the Unix epoch.

use serde::Serialize;

use super::{EventResult, QueueKind};
use crate::{
    error::Result,
    store::sql::{FromRow, Json, Row},
    types::{ChannelTurnAdmission, EventState, MessageReceipt, NoReplyReason},
};

/// An event or a send. It holds no message text, unless a plugin put some in its error.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Record {
    /// Names it to `retry` and `discard`. Events and sends never share one.
    pub id: i64,
    /// Whether it is an event or a send.
    pub kind: QueueKind,
    /// The channel.
    pub channel: String,
    /// The bot account, or `default`.
    pub account_id: String,
    /// An event's key, or the id that a sender is given. Of debounced events, the first one's key.
    pub key: String,
    /// An event's lane, or a send's conversation.
    pub lane: String,
    /// Where it is.
    pub state: RecordState,
    /// The operator has given it up.
    pub discarded: bool,
    /// How often it was tried.
    pub attempts: u64,
    /// How many replies reached the platform.
    pub delivered: u64,
    /// When it was stored.
    pub created_at: i64,
    /// When it ended, unless it is waiting or running.
    pub ended_at: Option<i64>,
    /// When it will be tried again, if it is backing off.
    pub retry_at: Option<i64>,
    /// The key of the event that a send answers, while that is remembered.
    pub event_key: Option<String>,
    /// How an event was admitted.
    pub admission: Option<ChannelTurnAdmission>,
    /// Why an admitted event got no reply.
    pub no_reply: Option<NoReplyReason>,
    /// The platform's receipt for a send.
    pub receipt: Option<MessageReceipt>,
    /// What went wrong last.
    pub error: Option<String>,
}

/// Where an event or a send is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum RecordState {
    /// It waits for its lane or for a retry.
    Waiting,
    /// It is being run or sent.
    Running,
    /// It is finished.
    Done,
    /// It was given up, and waits for the operator.
    Failed,
    /// An event that was cut off after a reply may have gone out. It waits for the operator.
    Interrupted,
    /// A send that may or may not have arrived. It waits for the operator.
    Unknown,
}

impl RecordState {
    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Unknown => "unknown",
        }
    }
}

/// The counts of one inbox or outbox. Debounced events count one each.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct QueueStatus {
    /// Whether it is an inbox or an outbox.
    pub kind: QueueKind,
    /// The channel.
    pub channel: String,
    /// The bot account, or `default`.
    pub account_id: String,
    /// The live processes that work on it. An outbox gets one when it has something to send.
    pub workers: u64,
    /// Unprompted messages that are not due yet. They are in no other count.
    pub scheduled: u64,
    /// Items that wait.
    pub waiting: u64,
    /// Items that are being run or sent, or were when their process died.
    pub running: u64,
    /// Finished items that are still remembered.
    pub done: u64,
    /// Failed items that wait for the operator.
    pub failed: u64,
    /// Interrupted events, or unknown sends, that wait for the operator.
    pub interrupted: u64,
    /// Of the finished events, those whose agent returned nothing without choosing silence.
    pub empty: u64,
    /// How often the inbox has ever said `full`.
    pub refused: u64,
    /// When the oldest waiting or running item was stored.
    pub oldest_pending_at: Option<i64>,
}

/// All that the store knows of one key, in every channel and account.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Trace {
    /// The events with that key. A send's id finds the event that it answers, or else itself.
    pub events: Vec<EventTrace>,
    /// When it was turned away as `full`. Each inbox remembers its last 1,000 refusals.
    pub refusals: Vec<Refusal>,
}

/// An event, with its stored replies.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EventTrace {
    /// The event.
    pub record: Record,
    /// Its sends, in order.
    pub sends: Vec<Record>,
}

/// One answer of `full`.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Refusal {
    /// The channel.
    pub channel: String,
    /// The bot account, or `default`.
    pub account_id: String,
    /// When it was.
    pub refused_at: i64,
}

/// A query for records, from `item` and its `queue`, that ends in the given clauses.
macro_rules! select_records {
    ($clauses:literal) => {
        concat!(
            "SELECT item.id, queue.kind, queue.channel, queue.account, item.key, item.lane,
                    item.state, item.attempts, item.delivered, item.created_at, item.ended_at,
                    item.ready_at, item.expires_at, item.result, item.error,
                    (SELECT key FROM turnkit_items WHERE id = abs(item.parent))
             FROM turnkit_items item CROSS JOIN turnkit_queues queue
             WHERE queue.id = item.queue AND ",
            $clauses
        )
    };
}
pub(super) use select_records;

impl FromRow for Record {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, kind, channel, account_id) = row.take()?;
        let (key, lane, state, attempts): (_, _, _, u64) = row.take()?;
        let (delivered, created_at, ended_at, ready_at) = row.take()?;
        let expires_at: Option<i64> = row.take()?;
        let (mut admission, mut no_reply, mut receipt) = (None, None, None);
        if kind == QueueKind::Outbox {
            receipt = row.take::<Option<_>>()?.map(|Json(receipt)| receipt);
        } else if let Some(Json::<EventResult>(result)) = row.take()? {
            (admission, no_reply) = (result.admission, result.no_reply);
        }
        let state = match state {
            EventState::Waiting => RecordState::Waiting,
            EventState::Running => RecordState::Running,
            EventState::Done => RecordState::Done,
            EventState::Failed => RecordState::Failed,
            EventState::Interrupted if kind == QueueKind::Outbox => RecordState::Unknown,
            EventState::Interrupted => RecordState::Interrupted,
        };
        Ok(Self {
            id,
            kind,
            channel,
            account_id,
            key,
            lane,
            state,
            discarded: state != RecordState::Done && expires_at.is_some(),
            attempts: attempts + u64::from(state == RecordState::Running),
            delivered,
            created_at,
            ended_at,
            retry_at: (state == RecordState::Waiting && ready_at > 0).then_some(ready_at),
            admission,
            no_reply,
            receipt,
            error: row.take()?,
            event_key: row.take()?,
        })
    }
}

impl FromRow for Refusal {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { channel: row.take()?, account_id: row.take()?, refused_at: row.take()? })
    }
}
