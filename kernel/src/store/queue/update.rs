//! The statements that record how attempts go, and how they end.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{Claim, End, NewSends, Next, Update, lanes};
use crate::{
    error::Result,
    store::{
        signals::Topic,
        sql::{Answers, Param, Script, Slot, Tx, params},
        transcripts::{self, TurnWrite},
    },
};

/// A century. Longer waits mean "never", and would overflow a time.
const LONGEST_MS: i64 = 100 * 365 * 24 * 60 * 60 * 1000;

/// A claimed item's update with its revision, or replies to store, or both.
pub(super) struct Write {
    pub item: Option<(Claim, i64, Update)>,
    pub sends: Option<Arc<NewSends>>,
}

/// Holds for a row of `given(item, token, rev, …)` whose write is still to be made. It is true of
/// a repeated write only once, since the item's own update comes after all that is guarded by it.
///
/// `coalesce` keeps the planner from the index of all running items.
macro_rules! is_due {
    () => {
        "(given.token = 0 OR given.rev > (SELECT own.revision FROM turnkit_items own
          WHERE own.id = given.item AND coalesce(own.claim, 0) = given.token))"
    };
}
pub(in crate::store) use is_due;

impl Write {
    /// A row for [`is_due`], followed by `values`.
    fn row<'a>(&self, values: Vec<Param<'a>>) -> Vec<Param<'a>> {
        let ids =
            self.item.as_ref().map(|(claim, revision, _)| (claim.item, claim.token, *revision));
        let (item, token, revision) = ids.unwrap_or_default();
        [params![item, token, revision], values].concat()
    }

    pub(super) fn turn(&self) -> Option<&TurnWrite> {
        let of_item = self.item.as_ref().and_then(|(_, _, update)| update.turn.as_ref());
        of_item.or_else(|| self.sends.as_ref()?.turn.as_ref())
    }

    fn end(&self) -> Option<(&Claim, End)> {
        let (claim, _, update) = self.item.as_ref()?;
        Some((claim, update.end?))
    }

    /// The claim and end of an item that leaves its lane.
    fn finished(&self) -> Option<(&Claim, End)> {
        self.end().filter(|(_, end)| end.next.delay_ms().is_none())
    }
}

/// Where the answers to the writes will be.
pub(super) struct Written {
    items: [Slot; 2],
    woken_inboxes: Slot,
}

impl Written {
    /// The items whose claims were still held.
    pub(super) fn read(self, tx: &mut Tx<'_>, answers: &mut Answers) -> Result<HashSet<i64>> {
        for inbox in answers.all(self.woken_inboxes)? {
            tx.signal(Topic::Work(inbox));
        }
        let [noted, ended] = self.items.map(|slot| answers.all::<i64>(slot));
        Ok(noted?.into_iter().chain(ended?).collect())
    }
}

pub(super) fn add<'a>(
    tx: &mut Tx<'_>,
    script: &mut Script<'a>,
    queue: i64,
    shard: i64,
    writes: &[&'a Write],
) -> Written {
    let answered = writes.iter().filter_map(|write| {
        let (claim, end) = write.finished()?;
        tx.signal(Topic::Sends(claim.parent?));
        Some((*write, claim.parent.filter(|&event| event > 0)?, end.delivered))
    });
    let answered = Vec::from_iter(answered);
    let lock_events = "SELECT 1 FROM turnkit_lanes WHERE (queue, name) IN (
                           SELECT queue, lane FROM turnkit_items [, given(event)]
                           WHERE id = ANY(given.event))
                       ORDER BY queue, name FOR UPDATE";
    script.lock_each(lock_events, params![], answered.iter().map(|&(_, event, _)| params![event]));
    let own_lanes = writes.iter().flat_map(|write| match write {
        Write { item: Some((claim, ..)), .. } => vec![claim.lane.as_str()],
        Write { sends, .. } => sends.iter().flat_map(|it| &it.sends).map(|it| &*it.lane).collect(),
    });
    lanes::lock(script, queue, own_lanes);

    add_sends(tx, script, writes);
    let turns = writes.iter().filter_map(|write| Some((write.row(Vec::new()), write.turn()?)));
    transcripts::add_writes(script, &Vec::from_iter(turns));
    add_tallies(script, queue, shard, writes);
    // The platform's limit holds whoever has the claim by now.
    if let Some(longest) = writes.iter().filter_map(|write| write.end()?.1.pause_ms).max() {
        add_pause(script, queue, longest);
    }
    let woken_inboxes = add_event_counts(script, &answered);
    let items = [add_notes(script, writes), add_ends(script, writes)];
    let ended = writes.iter().filter_map(|write| Some(write.end()?.0.lane.as_str()));
    lanes::release(script, queue, &Vec::from_iter(ended));
    Written { items, woken_inboxes }
}

/// Stores sends that no claim guards. Lock the lanes of their events first.
pub(super) fn add_unclaimed<'a>(tx: &mut Tx<'_>, script: &mut Script<'a>, writes: &'a [Write]) {
    let writes = Vec::from_iter(writes);
    add_sends(tx, script, &writes);
    add_tallies(script, 0, 0, &writes);
}

fn add_sends<'a>(tx: &mut Tx<'_>, script: &mut Script<'a>, writes: &[&'a Write]) {
    let mark_lanes = concat!(
        "INSERT INTO turnkit_lanes (queue, name, ready_at)
         SELECT given.outbox, given.lane, $now [FROM given(item, token, rev, outbox, lane)] WHERE ",
        is_due!(),
        r#" GROUP BY given.outbox, given.lane ORDER BY given.outbox, given.lane COLLATE "C"
         ON CONFLICT (queue, name) DO UPDATE SET ready_at = excluded.ready_at
         WHERE turnkit_lanes.ready_at > excluded.ready_at"#
    );
    let insert = concat!(
        "INSERT INTO turnkit_items
             (queue, key, lane, place, stops, parent, created_at, waits_since, ready_at, body)
         SELECT given.outbox, given.key, given.lane, 1, 0, given.parent, $now, $now,
                CASE WHEN given.wait_ms > 0 THEN $now + given.wait_ms ELSE 0 END, given.body
         [FROM given(item, token, rev, outbox, key, lane, parent, wait_ms, body)] WHERE ",
        is_due!()
    );
    let clear_history = concat!(
        "DELETE FROM turnkit_history [USING given(item, token, rev, name, through)]
         WHERE key = ANY(given.name) AND key = given.name AND id + 0 <= given.through AND ",
        is_due!()
    );
    let set_draft = concat!(
        "UPDATE turnkit_items SET draft = given.json [FROM given(item, token, rev, json)]
         WHERE id = ANY(given.item) AND id = given.item AND ",
        is_due!()
    );
    let batches = || writes.iter().filter_map(|&write| Some((write, write.sends.as_deref()?)));
    let sends =
        || batches().flat_map(|(write, all)| all.sends.iter().map(move |it| (write, all, it)));
    let lanes = sends().map(|(write, all, send)| write.row(params![all.outbox, &send.lane]));
    script.add_for_each(mark_lanes, params![], lanes);
    let rows = sends().map(|(write, all, send)| {
        write.row(params![all.outbox, &send.id, &send.lane, all.parent, send.wait_ms, &send.body])
    });
    script.add_for_each(insert, params![], rows);
    let used = batches().filter_map(|(write, all)| {
        all.history.as_ref().map(|(key, through_id)| write.row(params![key, *through_id]))
    });
    script.add_for_each(clear_history, params![], used);
    let drafts =
        batches().filter_map(|(write, all)| Some(write.row(params![&all.draft.as_ref()?.json])));
    script.add_for_each(set_draft, params![], drafts);
    let with_sends = batches().filter(|(_, all)| !all.sends.is_empty());
    with_sends.for_each(|(_, all)| tx.signal(Topic::Work(all.outbox)));
}

fn add_tallies<'a>(script: &mut Script<'a>, queue: i64, shard: i64, writes: &[&'a Write]) {
    let sql = concat!(
        "INSERT INTO turnkit_tallies SELECT given.queue, $1, sum(given.change)
         [FROM given(item, token, rev, queue, change)] WHERE ",
        is_due!(),
        " GROUP BY given.queue ORDER BY given.queue ON CONFLICT (queue, shard)
         DO UPDATE SET pending = turnkit_tallies.pending + excluded.pending"
    );
    let changes = writes.iter().flat_map(|write| {
        let added = write.sends.as_ref().filter(|all| !all.sends.is_empty());
        let added = added.map(|all| params![all.outbox, all.sends.len()]);
        let left = write.finished().map(|(claim, _)| params![queue, -i64::from(claim.parts)]);
        added.into_iter().chain(left).map(|change| write.row(change))
    });
    script.add_for_each(sql, params![shard], changes);
}

pub(super) fn add_pause(script: &mut Script<'_>, queue: i64, ms: i64) {
    let sql = "UPDATE turnkit_queues SET paused_since = $now, paused_until = $now + $2
               WHERE id = $1 AND paused_until < $now + $2";
    script.add(sql, params![queue, ms.min(LONGEST_MS)]);
}

/// Counts finished sends on their events, and wakes the events that wait for them.
fn add_event_counts(script: &mut Script<'_>, answered: &[(&Write, i64, u32)]) -> Slot {
    // The error of an event that is done says that nothing has arrived.
    let count = concat!(
        "UPDATE turnkit_items SET delivered = delivered + given.sent, ready_at = 0,
             error = CASE WHEN state = 'done' AND given.sent <> 0 THEN NULL ELSE error END
         [FROM given(item, token, rev, event, sent)]
         WHERE id = ANY(given.event) AND id = given.event AND ",
        is_due!()
    );
    let wake = "UPDATE turnkit_lanes SET ready_at = $now WHERE (queue, name) IN (
                    SELECT queue, lane FROM turnkit_items [, given(event)]
                    WHERE id = ANY(given.event) AND state = 'waiting')
                RETURNING queue";
    // One statement changes a row only once, so an event's second send goes into a second.
    let (mut statements, mut seen) = (Vec::<Vec<_>>::new(), HashMap::<i64, usize>::new());
    for &(write, event, sent) in answered {
        let place = *seen.entry(event).and_modify(|place| *place += 1).or_default();
        statements.resize_with(statements.len().max(place + 1), Vec::new);
        statements[place].push(write.row(params![event, sent]));
    }
    for rows in statements {
        script.add_for_each(count, params![], rows);
    }
    script.add_for_each(wake, params![], answered.iter().map(|&(_, event, _)| params![event]))
}

/// The columns that every update writes, and the item that it is for.
macro_rules! update_items {
    ($also_set:literal, $also_given:literal) => {
        concat!(
            "UPDATE turnkit_items SET admitted = given.is_admitted, exposed = given.is_exposed,
                 answered = given.answer, given_up = given.is_abandoned, revision = given.rev,
                 result = coalesce(given.json, result), ",
            $also_set,
            " [FROM given(item, token, rev, is_admitted, is_exposed, answer, is_abandoned, json, cause",
            $also_given,
            ")] WHERE id = ANY(given.item) AND id = given.item
               AND coalesce(claim, 0) = given.token AND revision <= given.rev RETURNING id"
        )
    };
}

fn progress(Update { progress, result, error, .. }: &Update) -> Vec<Param<'_>> {
    let (answered, given_up) = progress.answered.columns();
    params![progress.admitted, progress.exposed, answered, given_up, result, error]
}

fn add_notes<'a>(script: &mut Script<'a>, writes: &[&'a Write]) -> Slot {
    let sql = update_items!("error = coalesce(given.cause, error)", "");
    let rows = writes.iter().filter_map(|write| {
        let (_, _, update) = write.item.as_ref()?;
        update.end.is_none().then(|| write.row(progress(update)))
    });
    script.add_for_each(sql, params![], rows)
}

fn add_ends<'a>(script: &mut Script<'a>, writes: &[&'a Write]) -> Slot {
    let sql = update_items!(
        "claim = NULL, state = given.next, place = greatest(place, given.in_order),
         ready_at = coalesce($now + given.delay, 0), waits_since = $now,
         ended_at = CASE WHEN given.delay IS NULL THEN $now END, expires_at = $now + given.retention,
         attempts = attempts + given.tried, crashes = crashes * (1 - given.tried),
         delivered = delivered + given.sent, failing_since = $now - given.failing,
         error = CASE WHEN given.next = 'done' THEN given.cause ELSE coalesce(given.cause, error) END,
         body = CASE WHEN given.next = 'done' THEN NULL ELSE body END",
        ", next, in_order, delay, retention, tried, sent, failing"
    );
    let rows = writes.iter().filter_map(|write| {
        let (_, _, update) = write.item.as_ref()?;
        let End { next, attempted, delivered, failing_ms, .. } = update.end?;
        let (state, retention_ms) = match next {
            Next::Wait { .. } | Next::WaitInOrder => ("waiting", None),
            Next::Done { retention_ms } => ("done", Some(retention_ms)),
            Next::Failed => ("failed", None),
            Next::Interrupted => ("interrupted", None),
        };
        let (in_order, delay_ms) = (next == Next::WaitInOrder, next.delay_ms());
        let delay_ms = delay_ms.map(|ms| ms.min(LONGEST_MS));
        let end =
            params![state, in_order, delay_ms, retention_ms, attempted, delivered, failing_ms];
        Some(write.row([progress(update), end].concat()))
    });
    script.add_for_each(sql, params![], rows)
}
