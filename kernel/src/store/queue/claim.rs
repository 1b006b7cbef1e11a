//! Hands the next item of each free lane to a worker.

use super::{Claim, MAX_BODY_BYTES, release_lane};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        sql::{FromRow, Row, Tx, damaged, params},
    },
};

/// The most events that debouncing joins into one turn.
const MOST_PARTS: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct ClaimRequest {
    pub queue: i64,
    pub worker: i64,
    /// Marks everything that this request claims.
    pub token: i64,
    /// How many lanes the worker has room for.
    pub room: usize,
    /// Whether one of them may be a lane that is suspected of crashing its process.
    pub takes_suspect: bool,
    pub debounce_ms: Option<i64>,
}

pub(crate) struct Claimed {
    pub items: Vec<Item>,
    /// How long until another lane is ready.
    pub next_in_ms: Option<i64>,
    /// Suspected lanes are left.
    pub has_suspects: bool,
}

/// A claimed event or send, with what its earlier attempts left behind.
pub(crate) struct Item {
    pub claim: Claim,
    pub key: String,
    pub interrupts: bool,
    pub stops: bool,
    pub parts: u32,
    pub attempts: u32,
    /// The last attempt ended with its process or its lease.
    pub crashed: bool,
    pub admitted: bool,
    pub exposed: bool,
    pub answered: Answered,
    /// An attempt has failed, even if the operator has since given it its attempts back.
    pub has_failed: bool,
    pub delivered: u32,
    pub body: String,
    pub suspect: bool,
}

/// Why an event is not to be run again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answered {
    No = 0,
    /// Its final replies are in an outbox.
    Wholly = 1,
    /// An interrupt has ended it.
    Superseded = 2,
    /// Some of its final replies are in an outbox, and more were to come.
    Partly = 3,
}

impl FromRow for Answered {
    fn from_row(row: &mut Row) -> Result<Self> {
        let code = row.take::<i64>()?;
        let known = [Self::No, Self::Wholly, Self::Superseded, Self::Partly];
        let found = known.into_iter().find(|&known| known as i64 == code);
        found.ok_or_else(|| damaged("an event is answered in an unknown way"))
    }
}

/// The first unfinished item of a lane.
struct Head {
    id: i64,
    ready_at: i64,
    /// Present while it may still be joined with later events.
    debounce_by: Option<String>,
}

impl FromRow for Head {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { id: row.take()?, ready_at: row.take()?, debounce_by: row.take()? })
    }
}

impl FromRow for Item {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (queue, lane, item, token) = row.take()?;
        Ok(Self {
            claim: Claim { queue, lane, item, token },
            key: row.take()?,
            interrupts: !row.take::<bool>()?,
            stops: row.take()?,
            parts: row.take()?,
            attempts: row.take()?,
            crashed: row.take()?,
            admitted: row.take()?,
            exposed: row.take()?,
            answered: row.take()?,
            has_failed: row.take::<Option<String>>()?.is_some(),
            delivered: row.take()?,
            body: row.take()?,
            suspect: false,
        })
    }
}

impl StoreHandle {
    /// Gives `None` if the worker has been taken for dead.
    pub(crate) async fn claim(&self, request: ClaimRequest) -> Result<Option<Claimed>> {
        self.write(request, |tx, request| Box::pin(claim(tx, request))).await
    }

    /// Undoes a request that failed in a way that leaves open whether it was committed.
    pub(crate) async fn unclaim(&self, request: ClaimRequest) -> Result<()> {
        self.write(request, |tx, request| {
            Box::pin(async move {
                // If the request is still under way, this waits for it.
                lock_worker(tx, request.worker).await?;
                let undo = "UPDATE turnkit_items SET state = 'waiting', claim = NULL
                            WHERE queue = $1 AND claim = $2 RETURNING lane";
                for lane in tx.all::<String>(undo, params![request.queue, request.token]).await? {
                    super::lock_lane(tx, request.queue, &lane).await?;
                    release_lane(tx, request.queue, &lane, false).await?;
                }
                Ok(())
            })
        })
        .await
    }
}

async fn lock_worker(tx: &mut Tx<'_>, worker: i64) -> Result<bool> {
    let sql = "SELECT id FROM turnkit_workers WHERE id = $1 FOR UPDATE";
    Ok(tx.first::<i64>(sql, params![worker]).await?.is_some())
}

async fn claim(tx: &mut Tx<'_>, request: &ClaimRequest) -> Result<Option<Claimed>> {
    if !lock_worker(tx, request.worker).await? {
        return Ok(None);
    }
    let mut items = Vec::new();
    if request.takes_suspect {
        claim_lanes(tx, request, true, request.room.min(1), &mut items).await?;
    }
    claim_lanes(tx, request, false, request.room - items.len(), &mut items).await?;
    claim_interrupts(tx, request, &mut items).await?;

    let next = "SELECT ready_at FROM turnkit_lanes WHERE queue = $1 AND worker = 0 AND suspect = 0
                AND ready_at > $2 ORDER BY ready_at LIMIT 1";
    let now = tx.now();
    let next_at = tx.first::<i64>(next, params![request.queue, now]).await?;
    let suspect = "SELECT ready_at FROM turnkit_lanes
                   WHERE queue = $1 AND worker = 0 AND suspect = 1 LIMIT 1";
    let has_suspects = tx.first::<i64>(suspect, params![request.queue]).await?.is_some();
    Ok(Some(Claimed { items, next_in_ms: next_at.map(|at| at - now), has_suspects }))
}

async fn claim_lanes(
    tx: &mut Tx<'_>,
    request: &ClaimRequest,
    suspect: bool,
    mut room: usize,
    items: &mut Vec<Item>,
) -> Result<()> {
    let ready = "SELECT name FROM turnkit_lanes
                 WHERE queue = $1 AND worker = 0 AND suspect = $2 AND ready_at <= $3
                 ORDER BY ready_at LIMIT $4 FOR UPDATE SKIP LOCKED";
    let now = tx.now();
    while room > 0 {
        let lanes = tx.all::<String>(ready, params![request.queue, suspect, now, room]).await?;
        let is_last = lanes.len() < room;
        for lane in lanes {
            if let Some(item) = claim_head(tx, request, &lane).await? {
                items.push(Item { suspect, ..item });
                room -= 1;
            }
        }
        if is_last {
            break;
        }
    }
    Ok(())
}

/// Claims a free lane's first item, or puts the lane off until that is ready.
async fn claim_head(tx: &mut Tx<'_>, request: &ClaimRequest, lane: &str) -> Result<Option<Item>> {
    let queue = request.queue;
    let first = "SELECT id, ready_at, debounce_by FROM turnkit_items
                 WHERE queue = $1 AND lane = $2 AND ended_at IS NULL ORDER BY place, id LIMIT 1";
    let Some(mut head) = tx.first::<Head>(first, params![queue, lane]).await? else {
        return release_lane(tx, queue, lane, false).await.map(|()| None);
    };
    if let (Some(by), Some(quiet_ms)) = (&head.debounce_by, request.debounce_ms) {
        head.ready_at = debounce(tx, queue, lane, by, quiet_ms).await?;
    }
    if head.ready_at > tx.now() {
        let put_off = "UPDATE turnkit_lanes SET ready_at = $3 WHERE queue = $1 AND name = $2";
        return tx.run(put_off, params![queue, lane, head.ready_at]).await.map(|_| None);
    }
    let own = "UPDATE turnkit_lanes SET worker = $3 WHERE queue = $1 AND name = $2";
    tx.run(own, params![queue, lane, request.worker]).await?;
    take(tx, head.id, request.token).await
}

/// Claims the interrupts that wait in lanes that this worker already runs.
async fn claim_interrupts(
    tx: &mut Tx<'_>,
    request: &ClaimRequest,
    items: &mut Vec<Item>,
) -> Result<()> {
    // One that is being retried must not abort a newer interrupt.
    let waiting = "SELECT item.id, item.lane FROM turnkit_lanes lane
                   CROSS JOIN turnkit_items item
                   WHERE lane.queue = $1 AND lane.worker = $2
                     AND item.queue = $1 AND item.lane = lane.name AND item.place = 0
                     AND item.ended_at IS NULL AND item.claim IS NULL AND item.ready_at <= $3
                     AND NOT EXISTS (
                         SELECT 1 FROM turnkit_items newer
                         WHERE newer.queue = $1 AND newer.lane = lane.name
                           AND newer.claim IS NOT NULL AND newer.place = 0 AND newer.id > item.id)
                   ORDER BY item.id LIMIT $4";
    let any = "SELECT id FROM turnkit_items
               WHERE queue = $1 AND place = 0 AND ended_at IS NULL LIMIT 1";
    let (queue, now) = (request.queue, tx.now());
    if tx.first::<i64>(any, params![queue]).await?.is_none() {
        return Ok(());
    }
    let values = params![queue, request.worker, now, MOST_PARTS];
    for (id, lane) in tx.all::<(i64, String)>(waiting, values).await? {
        let owner = "SELECT worker FROM turnkit_lanes WHERE queue = $1 AND name = $2 FOR UPDATE";
        if tx.first(owner, params![queue, lane]).await? == Some(request.worker) {
            items.extend(take(tx, id, request.token).await?);
        }
    }
    Ok(())
}

async fn take(tx: &mut Tx<'_>, id: i64, token: i64) -> Result<Option<Item>> {
    let mark = "UPDATE turnkit_items SET state = 'running', claim = $2, debounce_by = NULL
                WHERE id = $1";
    tx.run(mark, params![id, token]).await?;
    let read = "SELECT queue, lane, id, claim, key, place, stops, parts, attempts, crashes,
                       admitted, exposed, answered, error, delivered, body
                FROM turnkit_items WHERE id = $1";
    tx.first(read, params![id]).await
}

/// Joins the run of events by one sender at the front of a lane, once it is over.
/// Returns when it will be.
async fn debounce(tx: &mut Tx<'_>, queue: i64, lane: &str, by: &str, quiet_ms: i64) -> Result<i64> {
    let front =
        "SELECT id, debounce_by, created_at, CAST(octet_length(body) AS BIGINT) FROM turnkit_items
                 WHERE queue = $1 AND lane = $2 AND ended_at IS NULL ORDER BY place, id LIMIT $3";
    let front: Vec<(i64, Option<String>, i64, u32)> =
        tx.all(front, params![queue, lane, MOST_PARTS]).await?;
    let (mut run, mut size, mut quiet_at) = (Vec::new(), 0, 0);
    for (id, event_by, created_at, length) in &front {
        size += *length as usize;
        if event_by.as_deref() != Some(by) || size > MAX_BODY_BYTES {
            break;
        }
        run.push(*id);
        quiet_at = created_at.saturating_add(quiet_ms);
    }
    let may_grow = run.len() == front.len() && run.len() < MOST_PARTS;
    if may_grow && quiet_at > tx.now() {
        return Ok(quiet_at);
    }
    if let [first, _, ..] = run[..] {
        join(tx, first, &run).await?;
    }
    Ok(0)
}

/// Moves the bodies of `run` into its `first` event, which then stands for them all.
async fn join(tx: &mut Tx<'_>, first: i64, run: &[i64]) -> Result<()> {
    let read = "SELECT body FROM turnkit_items WHERE id = $1";
    let follow = "UPDATE turnkit_items
                  SET state = 'joined', parent = $2, ended_at = $3, body = NULL, debounce_by = NULL
                  WHERE id = $1";
    let (mut bodies, now) = (Vec::new(), tx.now());
    for &id in run {
        bodies.push(tx.one::<String>(read, params![id]).await?);
        if id != first {
            tx.run(follow, params![id, first, now]).await?;
        }
    }
    let lead = "UPDATE turnkit_items SET parts = $2, body = $3 WHERE id = $1";
    tx.run(lead, params![first, run.len(), format!("[{}]", bodies.join(","))]).await.map(drop)
}
