//! Joins a burst of events by one sender, at the front of a lane, into one item.

use super::MAX_BODY_BYTES;
use crate::{
    error::Result,
    store::sql::{FromRow, Row, Script, Tx, params},
};

/// The most events that are joined into one turn.
const MOST_PARTS: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct Debounce {
    /// How long a lane must be quiet.
    pub quiet_ms: i64,
    /// The longest that the first event waits.
    pub max_ms: Option<i64>,
}

/// An event near the front of a lane.
struct Part {
    id: i64,
    /// Present while it may still be joined with others.
    sender: Option<String>,
    age_ms: i64,
    bytes: u32,
}

impl FromRow for Part {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, sender, age_ms, bytes) = row.take()?;
        Ok(Self { id, sender, age_ms, bytes })
    }
}

impl Debounce {
    /// The burst at the front of a lane, and how long it may still grow.
    fn burst(self, front: &[Part]) -> Option<(&[Part], i64)> {
        let (first, mut bytes) = (front.first().filter(|first| first.sender.is_some())?, 0);
        let parts = front.iter().take_while(|part| {
            bytes += part.bytes as usize;
            part.sender == first.sender && bytes <= MAX_BODY_BYTES
        });
        let burst = &front[..parts.count()];
        // An event from the future means that the clock was set back.
        let is_untimely = burst.iter().any(|part| part.age_ms < 0);
        if burst.len() < front.len() || burst.len() == MOST_PARTS || is_untimely {
            return Some((burst, 0));
        }
        let until_quiet = self.quiet_ms - burst.last()?.age_ms;
        let until_due = self.max_ms.map_or(i64::MAX, |max_ms| max_ms - first.age_ms);
        Some((burst, until_quiet.min(until_due)))
    }
}

/// Looks at up to `limit` ready lanes. A burst that is over is joined, and can then be claimed.
pub(super) async fn join_bursts(
    tx: &mut Tx<'_>,
    queue: i64,
    debounce: Debounce,
    limit: usize,
) -> Result<()> {
    let ready = "SELECT name FROM turnkit_lanes
                 WHERE queue = $1 AND worker = 0 AND suspect = $2 AND ready_at <= $now
                 ORDER BY ready_at LIMIT $3 FOR UPDATE SKIP LOCKED";
    let front = "SELECT id, debounce_by, $now - created_at, CAST(octet_length(body) AS BIGINT)
                 FROM turnkit_items WHERE queue = $1 AND lane = $2 AND ended_at IS NULL
                 ORDER BY place, id LIMIT $3";
    let mut script = Script::default();
    let slots = [false, true].map(|suspect| script.add(ready, params![queue, suspect, limit]));
    let mut answers = tx.send(script).await?;
    let lanes: Vec<String> = [answers.all(slots[0])?, answers.all(slots[1])?].concat();

    let mut script = Script::default();
    let slots = lanes.iter().map(|lane| script.add(front, params![queue, lane, MOST_PARTS]));
    let slots = Vec::from_iter(slots);
    let mut answers = tx.send(script).await?;

    let mut script = Script::default();
    for (lane, slot) in lanes.iter().zip(slots) {
        match debounce.burst(&answers.all(slot)?) {
            None => {}
            Some((burst, ..=0)) => add_join(&mut script, queue, lane, burst),
            Some((_, wait_ms)) => {
                let put_off = "UPDATE turnkit_lanes SET ready_at = $now + $3
                               WHERE queue = $1 AND name = $2";
                script.add(put_off, params![queue, lane, wait_ms]);
            }
        }
    }
    tx.send(script).await.map(drop)
}

/// Moves the bodies of `burst` into its first event, which then stands for them all.
fn add_join<'a>(script: &mut Script<'a>, queue: i64, lane: &'a str, burst: &[Part]) {
    let alone = "UPDATE turnkit_items SET debounce_by = NULL WHERE id = $1";
    let lead = "UPDATE turnkit_items SET debounce_by = NULL, parts = $5, body = (
                    SELECT '[' || string_agg(body, ',' ORDER BY id) || ']' FROM turnkit_items
                    WHERE queue = $1 AND lane = $2 AND ended_at IS NULL AND place = 1
                      AND id BETWEEN $3 AND $4)
                WHERE id = $3";
    let follow = "UPDATE turnkit_items
                  SET state = 'joined', parent = $1, ended_at = $now, body = NULL, debounce_by = NULL
                  [FROM given(part)] WHERE id = ANY(given.part)";
    match burst {
        [] => {}
        [only] => drop(script.add(alone, params![only.id])),
        [first, .., last] => {
            script.add(lead, params![queue, lane, first.id, last.id, burst.len()]);
            script.add_for_each(
                follow,
                params![first.id],
                burst[1..].iter().map(|it| params![it.id]),
            );
        }
    }
}
