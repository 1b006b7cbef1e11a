//! Adds items to a queue.

use std::sync::Arc;

use super::{
    Answered, Claim, QueueName, find_or_add_queue, pending, settle::mark_answered, stir_lane, tally,
};
use crate::{
    error::Result,
    store::{
        StoreHandle, history, random_id,
        signals::Topic,
        sql::{Tx, params},
    },
    types::AcceptResult,
};

/// The most JSON that one event, or one debounced run of them, may hold.
pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;

const REMEMBERED_REFUSALS: i64 = 1000;

pub(crate) struct NewEvent {
    pub key: String,
    pub lane: String,
    pub body: String,
    pub debounce_by: Option<String>,
    pub interrupts: bool,
    pub stops: bool,
}

/// The final replies of one turn.
pub(crate) struct NewSends {
    pub outbox: QueueName,
    pub sends: Vec<NewSend>,
    /// Present under an inbox.
    pub event: Option<Answer>,
}

pub(crate) struct NewSend {
    pub id: String,
    pub lane: String,
    /// JSON.
    pub body: String,
}

/// What stored replies mean for the event that they answer.
pub(crate) struct Answer {
    pub claim: Claim,
    /// If more is to come, a crash must leave a dead letter and not an answered event.
    pub is_whole: bool,
    /// The pending history that a whole answer uses up: its key, and the newest id.
    pub history: Option<(String, i64)>,
}

impl StoreHandle {
    /// Decides on each of `events`, in order and in one transaction.
    pub(crate) async fn accept(
        &self,
        queue: i64,
        events: Vec<NewEvent>,
        max_pending: i64,
    ) -> Result<Vec<AcceptResult>> {
        self.write(events, move |tx, events| Box::pin(accept(tx, queue, events, max_pending))).await
    }

    /// Stores replies and marks their event answered, or does neither and gives `None` if the
    /// event's claim is lost. Returns the sends' parent and the first one's id.
    pub(crate) async fn push_sends(&self, batch: Arc<NewSends>) -> Result<Option<(i64, i64)>> {
        self.write(batch, |tx, batch| Box::pin(push_sends(tx, batch))).await
    }
}

async fn accept(
    tx: &mut Tx<'_>,
    queue: i64,
    events: &[NewEvent],
    max_pending: i64,
) -> Result<Vec<AcceptResult>> {
    // Replicas take turns here, which makes the limit exact and the order of ids that of commits.
    let lock = "SELECT refused FROM turnkit_queues WHERE id = $1 FOR UPDATE";
    tx.run(lock, params![queue]).await?;
    let room = max_pending - pending(tx, queue).await?;
    let (mut added, mut results) = (0, Vec::with_capacity(events.len()));
    for event in events {
        results.push(if is_known(tx, queue, &event.key).await? {
            AcceptResult::Duplicate
        } else if added >= room {
            note_refusal(tx, queue, &event.key).await?;
            AcceptResult::Full
        } else {
            insert(tx, queue, event, None).await?;
            added += 1;
            AcceptResult::Accepted
        });
    }
    if added > 0 {
        tally(tx, queue, 0, added).await?;
        tx.signal(Topic::Work(queue));
    }
    Ok(results)
}

/// Also forgets a key that has expired but was not swept yet.
async fn is_known(tx: &mut Tx<'_>, queue: i64, key: &str) -> Result<bool> {
    let find = "SELECT own.id, turn.expires_at FROM turnkit_items own
                JOIN turnkit_items turn ON turn.id = coalesce(own.parent, own.id)
                WHERE own.queue = $1 AND own.key = $2";
    match tx.first::<(i64, Option<i64>)>(find, params![queue, key]).await? {
        Some((id, Some(expires_at))) if expires_at <= tx.now() => {
            super::workers::remove(tx, id).await?;
            Ok(false)
        }
        found => Ok(found.is_some()),
    }
}

async fn note_refusal(tx: &mut Tx<'_>, queue: i64, key: &str) -> Result<()> {
    let count = "UPDATE turnkit_queues SET refused = refused + 1 WHERE id = $1 RETURNING refused";
    let slot = tx.one::<i64>(count, params![queue]).await? % REMEMBERED_REFUSALS;
    let note = "INSERT INTO turnkit_refusals VALUES ($1, $2, $3, $4)
                ON CONFLICT (queue, slot) DO UPDATE SET key = $3, refused_at = $4";
    let now = tx.now();
    tx.run(note, params![queue, slot, key, now]).await.map(drop)
}

async fn insert(tx: &mut Tx<'_>, queue: i64, item: &NewEvent, parent: Option<i64>) -> Result<()> {
    let NewEvent { key, lane, body, debounce_by, interrupts, stops } = item;
    stir_lane(tx, queue, lane).await?;
    let sql = "INSERT INTO turnkit_items
                   (queue, key, lane, place, stops, debounce_by, parent, created_at, body)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
    let (place, now) = (!interrupts, tx.now());
    let values = params![queue, key, lane, place, stops, debounce_by, parent, now, body];
    tx.run(sql, values).await.map(drop)
}

async fn push_sends(tx: &mut Tx<'_>, batch: &NewSends) -> Result<Option<(i64, i64)>> {
    let parent = match &batch.event {
        // No item has a negative id.
        None => -random_id(),
        Some(Answer { claim, is_whole, history }) => {
            let answered = if *is_whole { Answered::Wholly } else { Answered::Partly };
            if !mark_answered(tx, claim.item, claim.token, answered).await? {
                return Ok(None);
            }
            if let Some((key, through_id)) = history.as_ref().filter(|_| *is_whole) {
                history::clear(tx, key, *through_id).await?;
            }
            claim.item
        }
    };
    let queue = find_or_add_queue(tx, &batch.outbox).await?;
    let find = "SELECT parent, id FROM turnkit_items WHERE queue = $1 AND key = $2";
    let first = batch.sends.first().map(|send| send.id.clone());
    // An earlier try may have been committed without its caller hearing so.
    if let Some(stored) = tx.first(find, params![queue, first]).await? {
        return Ok(Some(stored));
    }
    let mut added = 0;
    for NewSend { id, lane, body } in &batch.sends {
        let send = NewEvent {
            key: id.clone(),
            lane: lane.clone(),
            body: body.clone(),
            debounce_by: None,
            interrupts: false,
            stops: false,
        };
        insert(tx, queue, &send, Some(parent)).await?;
        added += 1;
    }
    tally(tx, queue, parent, added).await?;
    tx.signal(Topic::Work(queue));
    tx.first(find, params![queue, first]).await
}
