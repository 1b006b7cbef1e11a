//! An event or a send as its worker reads it, and what that worker may write back.

use super::StoredDraft;
use crate::{
    error::Result,
    store::{
        sql::{FromRow, Json, Row, damaged},
        transcripts::TurnWrite,
    },
    types::{ChannelTurnAdmission, NoReplyReason},
};

/// The right to run one item.
#[derive(Clone)]
pub(crate) struct Claim {
    pub queue: i64,
    pub lane: String,
    pub item: i64,
    pub token: i64,
    /// How many debounced events the item stands for.
    pub parts: u32,
    /// The event that a send answers. It is negative if no event waits for the send.
    pub parent: Option<i64>,
}

/// A claimed event or send.
pub(crate) struct Item {
    pub claim: Claim,
    pub key: String,
    pub kind: ItemKind,
    pub past: Past,
    pub body_bytes: usize,
    /// A large one is left for its own task to read, so that it holds up no other claim.
    pub body: Option<String>,
    /// What earlier attempts at an event have left in the chat.
    pub draft: StoredDraft,
}

/// How an item takes its place in its lane.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum ItemKind {
    #[default]
    Ordinary,
    Interrupt,
    /// An interrupt that runs no agent.
    Stop,
    /// A stop that also ends the events that wait before it.
    Clear,
}

impl ItemKind {
    pub(crate) fn stops(self) -> bool {
        matches!(self, Self::Stop | Self::Clear)
    }

    /// The columns `place` and `stops`. A replica of format 1 takes a clear for a stop.
    pub(super) fn columns(self) -> (bool, i64) {
        (self == Self::Ordinary, i64::from(self.stops()) + i64::from(self == Self::Clear))
    }
}

/// What an item's earlier attempts left behind.
#[derive(Clone, Debug, Default)]
pub(crate) struct Past {
    pub attempts: u32,
    /// How many of the last attempts ended with their process or its lease.
    pub crashes: u32,
    /// What went wrong last, even if the operator has since given it its attempts back.
    pub error: Option<String>,
    pub delivered: u32,
    pub progress: Progress,
    /// How long ago it was queued.
    pub age_ms: i64,
    /// How long ago it was first put off by `RetryLater`, or its first send failed.
    pub failing_ms: Option<i64>,
}

impl Past {
    pub(crate) fn has_crashed(&self) -> bool {
        self.crashes > 0
    }
}

/// What a later attempt must know of this one, if it is cut off.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    /// An event has passed the gates. A send has given up editing a draft, and is a new message.
    pub admitted: bool,
    /// Something may have reached the platform.
    pub exposed: bool,
    pub answered: Answered,
}

/// Why an event is not to be run again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Answered {
    #[default]
    No,
    /// Its final replies are in an outbox.
    Wholly,
    /// An interrupt has ended it.
    Superseded,
    /// Some of its final replies are in an outbox, and more were to come.
    Partly,
    /// It has failed for good, and its failure reply may have gone out.
    GivenUp,
}

impl Answered {
    /// The columns `answered` and `given_up`.
    pub(super) fn columns(self) -> (i64, bool) {
        match self {
            Self::No => (0, false),
            Self::Wholly => (1, false),
            Self::Superseded => (2, false),
            Self::Partly => (3, false),
            Self::GivenUp => (3, true),
        }
    }
}

impl FromRow for Answered {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (code, given_up): (i64, bool) = row.take()?;
        // A replica of format 1 resets `answered` alone.
        let columns = (code, given_up && code == 3);
        let known = [Self::No, Self::Wholly, Self::Superseded, Self::Partly, Self::GivenUp];
        let found = known.into_iter().find(|known| known.columns() == columns);
        found.ok_or_else(|| damaged("an event is answered in an unknown way"))
    }
}

/// One write of a claimed item.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Update {
    pub progress: Progress,
    /// JSON. Absent, it stays as it was.
    pub result: Option<String>,
    /// Absent, it stays as it was until the item is done.
    pub error: Option<String>,
    /// Present if this write ends the claim.
    pub end: Option<End>,
    /// What goes into a transcript with it.
    pub turn: Option<TurnWrite>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct End {
    pub next: Next,
    /// Whether this claim used up an attempt.
    pub attempted: bool,
    pub delivered: u32,
    /// The next claim's [`Past::failing_ms`], as of now.
    pub failing_ms: Option<i64>,
    /// How long the whole queue is to wait.
    pub pause_ms: Option<i64>,
}

impl End {
    pub(crate) fn untried(next: Next) -> Self {
        Self { next, attempted: false, delivered: 0, failing_ms: None, pause_ms: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Next {
    /// It waits, and so does its lane.
    Wait {
        delay_ms: i64,
    },
    /// An interrupt waits as an ordinary event.
    WaitInOrder,
    Done {
        retention_ms: i64,
    },
    Failed,
    Interrupted,
}

impl Next {
    /// How long it waits, unless it has ended.
    pub(crate) fn delay_ms(self) -> Option<i64> {
        match self {
            Self::Wait { delay_ms } => Some(delay_ms),
            Self::WaitInOrder => Some(0),
            Self::Done { .. } | Self::Failed | Self::Interrupted => None,
        }
    }

    pub(crate) fn needs_operator(self) -> bool {
        matches!(self, Self::Failed | Self::Interrupted)
    }
}

/// The `result` of an event.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EventResult {
    pub admission: Option<ChannelTurnAdmission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_reply: Option<NoReplyReason>,
}

impl EventResult {
    /// The result of an event that the inbox ended by itself.
    pub(crate) fn handled(reason: &str) -> Self {
        Self { admission: Some(ChannelTurnAdmission::handled(reason)), no_reply: None }
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// The columns that an [`Item`] is read from.
macro_rules! item_columns {
    () => {
        "queue, lane, id, claim, parts, parent, key, place, stops, attempts, crashes,
         error, delivered, admitted, exposed, answered,
         given_up, $now - coalesce(requeued_at, created_at), $now - failing_since,
         CAST(octet_length(body) AS BIGINT), CASE WHEN octet_length(body) <= 16384 THEN body END,
         draft"
    };
}
pub(super) use item_columns;

impl FromRow for Item {
    fn from_row(row: &mut Row) -> Result<Self> {
        let ((queue, lane, item, token), parts, parent, key) = row.take()?;
        let kind = match row.take::<(bool, i64)>()? {
            (true, _) => ItemKind::Ordinary,
            (false, 0) => ItemKind::Interrupt,
            (false, 1) => ItemKind::Stop,
            (false, _) => ItemKind::Clear,
        };
        let (attempts, crashes, error, delivered) = row.take()?;
        let (admitted, exposed, answered) = row.take()?;
        let (age_ms, failing_ms, body_bytes): (i64, Option<i64>, u32) = row.take()?;
        Ok(Self {
            claim: Claim { queue, lane, item, token, parts, parent },
            key,
            kind,
            past: Past {
                attempts,
                crashes,
                error,
                delivered,
                progress: Progress { admitted, exposed, answered },
                age_ms: age_ms.max(0),
                failing_ms: failing_ms.map(|ms| ms.max(0)),
            },
            body_bytes: body_bytes as usize,
            body: row.take()?,
            draft: row.take::<Option<_>>()?.map(|Json(draft)| draft).unwrap_or_default(),
        })
    }
}
