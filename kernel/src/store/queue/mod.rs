//! Ordered lanes of durable work. An inbox's events and an outbox's sends are both kept here.
//!
//! Whoever changes an unfinished item locks its lane's row first. A running item carries its
//! claim, and a write that names another claim changes nothing.

mod claim;
mod lookup;
mod operate;
mod push;
mod records;
mod settle;
mod workers;

pub use self::records::{EventTrace, QueueStatus, Record, RecordState, Refusal, Trace};
pub(crate) use self::{
    claim::{Answered, ClaimRequest, Item},
    lookup::{EventResult, SendProgress},
    push::{Answer, MAX_BODY_BYTES, NewEvent, NewSend, NewSends},
    settle::{Claim, Next, Note, Settlement},
    workers::Recovery,
};
use super::sql::{FromRow, Row, Tx, damaged, params};
use crate::error::Result;

/// How long a finished item is remembered, unless its inbox says otherwise.
pub(crate) const DEFAULT_RETENTION_MS: i64 = 7 * 24 * 60 * 60 * 1000;

/// Names the inbox or the outbox of one account.
#[derive(Clone, PartialEq, Eq, Hash)]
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

async fn find_queue(tx: &mut Tx<'_>, name: &QueueName) -> Result<Option<i64>> {
    let sql = "SELECT id FROM turnkit_queues WHERE kind = $1 AND channel = $2 AND account = $3";
    tx.first(sql, params![name.kind.as_str(), name.channel, name.account]).await
}

async fn find_or_add_queue(tx: &mut Tx<'_>, name: &QueueName) -> Result<i64> {
    if let Some(queue) = find_queue(tx, name).await? {
        return Ok(queue);
    }
    let sql = "INSERT INTO turnkit_queues (kind, channel, account) VALUES ($1, $2, $3)
               ON CONFLICT (kind, channel, account) DO UPDATE SET kind = $1 RETURNING id";
    tx.one(sql, params![name.kind.as_str(), name.channel, name.account]).await
}

async fn pending(tx: &mut Tx<'_>, queue: i64) -> Result<i64> {
    let sql = "SELECT CAST(coalesce(sum(pending), 0) AS BIGINT) FROM turnkit_tallies
               WHERE queue = $1";
    tx.one(sql, params![queue]).await
}

/// Changes a queue's count of unfinished items. `spread` is any number that varies.
async fn tally(tx: &mut Tx<'_>, queue: i64, spread: i64, change: i64) -> Result<()> {
    let sql = "INSERT INTO turnkit_tallies VALUES ($1, $2, $3) ON CONFLICT (queue, shard)
               DO UPDATE SET pending = turnkit_tallies.pending + $3";
    tx.run(sql, params![queue, spread.rem_euclid(16), change]).await.map(drop)
}

/// Locks a lane, making it if need be, and has its worker look at it again.
async fn stir_lane(tx: &mut Tx<'_>, queue: i64, lane: &str) -> Result<()> {
    let sql = "INSERT INTO turnkit_lanes (queue, name, ready_at) VALUES ($1, $2, $3)
               ON CONFLICT (queue, name) DO UPDATE SET ready_at = $3
               WHERE turnkit_lanes.ready_at > $3";
    let now = tx.now();
    tx.run(sql, params![queue, lane, now]).await.map(drop)
}

async fn lock_lane(tx: &mut Tx<'_>, queue: i64, lane: &str) -> Result<()> {
    let sql = "SELECT worker FROM turnkit_lanes WHERE queue = $1 AND name = $2 FOR UPDATE";
    tx.run(sql, params![queue, lane]).await.map(drop)
}

/// Frees a locked lane for its next item, unless one is still running, or removes it if empty.
async fn release_lane(tx: &mut Tx<'_>, queue: i64, lane: &str, suspect: bool) -> Result<()> {
    let running = "SELECT id FROM turnkit_items
                   WHERE queue = $1 AND lane = $2 AND claim IS NOT NULL LIMIT 1";
    if tx.first::<i64>(running, params![queue, lane]).await?.is_some() {
        return Ok(());
    }
    let head = "SELECT ready_at FROM turnkit_items
                WHERE queue = $1 AND lane = $2 AND ended_at IS NULL ORDER BY place, id LIMIT 1";
    let Some(ready_at) = tx.first::<i64>(head, params![queue, lane]).await? else {
        let remove = "DELETE FROM turnkit_lanes WHERE queue = $1 AND name = $2";
        return tx.run(remove, params![queue, lane]).await.map(drop);
    };
    // Not before now: the lane goes behind those that have been waiting.
    let ready_at = ready_at.max(tx.now());
    let free = "UPDATE turnkit_lanes SET worker = 0, suspect = $3, ready_at = $4
                WHERE queue = $1 AND name = $2";
    tx.run(free, params![queue, lane, suspect, ready_at]).await.map(drop)
}
