//! The statements that hand the next item of each free lane to a worker.

use super::{
    Debounce, Item,
    item::item_columns,
    lanes::{free_lanes, head, running},
};
use crate::{
    error::Result,
    store::sql::{Answers, Script, Slot, params},
};

/// Lanes that are ready, but that another transaction has locked, are looked at again this soon.
const LOCKED_LANES_MS: i64 = 25;

pub(crate) struct ClaimRequest {
    pub worker: i64,
    /// Marks everything that this request claims.
    pub token: i64,
    /// How many lanes the worker has room for. It is asked when the request is run.
    pub room: Box<dyn Fn() -> usize + Send + Sync>,
    /// Asks for the lanes that are suspected of crashing their process, and for no others.
    pub suspects: bool,
    /// Also asks for an interrupt in each lane where the worker runs one turn.
    pub interrupts: bool,
    pub debounce: Option<Debounce>,
}

pub(crate) struct Claimed {
    /// The items of one lane are in the order in which they are to start.
    pub items: Vec<Item>,
    /// How long until another lane is ready.
    pub next_in_ms: Option<i64>,
    /// How long until a suspected lane is.
    pub suspect_in_ms: Option<i64>,
    /// Interrupts are waiting, in any worker's lanes.
    pub has_interrupts: bool,
}

/// The worker `$2` is alive, and has not given up on the request `$3`.
macro_rules! is_wanted {
    () => {
        "EXISTS (SELECT 1 FROM turnkit_workers WHERE id = $2)
         AND NOT EXISTS (SELECT 1 FROM turnkit_void_claims WHERE worker = $2 AND token = $3)"
    };
}

macro_rules! claim_items {
    ($($which:tt)*) => {
        concat!(
            "UPDATE turnkit_items SET state = 'running', claim = $3, revision = 0, debounce_by = NULL
             WHERE ", $($which)*, " RETURNING ", item_columns!()
        )
    };
}

/// A lane that is taken has the negative token for its `ready_at`, by which the next two find it.
const TAKE_LANES: &str = concat!(
    "UPDATE turnkit_lanes SET worker = $2, ready_at = -$3 WHERE queue = $1 AND name = ANY (ARRAY(
         SELECT name FROM turnkit_lanes
         WHERE queue = $1 AND worker = 0 AND suspect = $4 AND ready_at <= $now
           AND (SELECT paused_until FROM turnkit_queues WHERE id = $1) <= $now AND ",
    is_wanted!(),
    " ORDER BY ready_at LIMIT $5 FOR UPDATE SKIP LOCKED))"
);

const CLAIM_HEADS: &str = claim_items!(
    "id = ANY (ARRAY(SELECT ",
    head!("id"),
    " FROM turnkit_lanes WHERE queue = $1 AND worker = $2 AND suspect = $4 AND ready_at = -$3))
     AND ready_at <= $now AND ($5 = 0 OR debounce_by IS NULL)"
);

const PUT_OFF_OTHERS: &str =
    free_lanes!("", " WHERE queue = $1 AND worker = $2 AND suspect = $4 AND ready_at = -$3");

/// The oldest goes first. One that is being retried must not abort a newer interrupt.
const CLAIM_INTERRUPTS: &str = claim_items!(
    "id = ANY (ARRAY(
         SELECT (SELECT id FROM turnkit_items next
                 WHERE next.queue = $1 AND next.lane = name AND next.ended_at IS NULL
                   AND next.place < 1 AND next.claim IS NULL AND next.ready_at <= $now
                   AND next.id > (SELECT max(id * (1 - place)) FROM turnkit_items
                                  WHERE queue = $1 AND lane = name AND claim IS NOT NULL)
                 ORDER BY next.place, next.id LIMIT 1)
         FROM turnkit_lanes WHERE queue = $1 AND worker = $2 AND ",
    running!(),
    " = 1 AND ",
    is_wanted!(),
    " AND (SELECT place FROM turnkit_items WHERE queue = $1 AND lane = name AND ended_at IS NULL
           AND claim IS NULL ORDER BY place, id LIMIT 1) = 0
         FOR UPDATE SKIP LOCKED))"
);

const LOOK_AHEAD: &str = "SELECT
        (SELECT greatest(ready_at, paused_until) FROM turnkit_lanes
         WHERE queue = $1 AND worker = 0 AND suspect = 0 ORDER BY ready_at LIMIT 1) - $now,
        (SELECT greatest(ready_at, paused_until) FROM turnkit_lanes
         WHERE queue = $1 AND worker = 0 AND suspect = 1 ORDER BY ready_at LIMIT 1) - $now,
        (SELECT id FROM turnkit_items
         WHERE queue = $1 AND place = 0 AND ended_at IS NULL AND claim IS NULL ORDER BY id LIMIT 1)
    FROM turnkit_queues WHERE id = $1 AND EXISTS (SELECT 1 FROM turnkit_workers WHERE id = $2)";

/// Where the answers to a request will be.
#[derive(Default)]
pub(super) struct AnswerSlots {
    room: usize,
    heads: Slot,
    put_off: Slot,
    interrupts: Slot,
    ahead: Slot,
}

pub(super) fn add(
    script: &mut Script<'_>,
    queue: i64,
    request: &ClaimRequest,
    room: usize,
) -> AnswerSlots {
    let ClaimRequest { worker, token, suspects, .. } = *request;
    let mut asked = AnswerSlots { room, ..AnswerSlots::default() };
    if room > 0 {
        let debounces = request.debounce.is_some();
        script.add(TAKE_LANES, params![queue, worker, token, suspects, room]);
        asked.heads = script.add(CLAIM_HEADS, params![queue, worker, token, suspects, debounces]);
        asked.put_off = script.add(PUT_OFF_OTHERS, params![queue, worker, token, suspects]);
    }
    if request.interrupts {
        asked.interrupts = script.add(CLAIM_INTERRUPTS, params![queue, worker, token]);
    }
    asked.ahead = script.add(LOOK_AHEAD, params![queue, worker]);
    asked
}

impl AnswerSlots {
    /// Gives `None` if the worker has been taken for dead.
    pub(super) fn read(self, answers: &mut Answers) -> Result<Option<Claimed>> {
        let ahead = answers.first::<(Option<i64>, Option<i64>, Option<i64>)>(self.ahead)?;
        let Some((next_in_ms, suspect_in_ms, interrupt)) = ahead else { return Ok(None) };
        let mut items = answers.all::<Item>(self.heads)?;
        items.sort_by_key(|item| item.claim.item);
        let was_limited = items.len() == self.room || answers.changed(self.put_off) > 0;
        let soonest = if was_limited { 0 } else { LOCKED_LANES_MS };
        let wait = |ms: i64| if ms > 0 { ms } else { soonest };
        items.extend(answers.all(self.interrupts)?);
        Ok(Some(Claimed {
            items,
            next_in_ms: next_in_ms.map(wait),
            suspect_in_ms: suspect_in_ms.map(wait),
            has_interrupts: interrupt.is_some(),
        }))
    }
}
