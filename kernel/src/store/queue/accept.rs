//! Adds events to an inbox.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicBool, Ordering},
};

use super::{ItemKind, Queue, TALLY, lanes, survey};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        backend::Access,
        batch::{Batch, Batcher},
        signals::Topic,
        sql::{Param, Pending, Script, Tx, damaged, params},
    },
    types::AcceptResult,
};

/// The most JSON that one event, or one debounced run of them, may hold.
pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;

const REMEMBERED_REFUSALS: i64 = 1000;

pub(crate) struct NewEvent {
    pub key: String,
    pub lane: String,
    pub kind: ItemKind,
    pub body: String,
    pub debounce_by: Option<String>,
    /// Is dropped once the event has been decided on.
    pub _undecided: Box<dyn Send + Sync>,
}

impl NewEvent {
    /// A row of `given(key, lane, place, stops, sender, body)`.
    fn row(&self) -> Vec<Param<'_>> {
        let (place, stops) = self.kind.columns();
        params![&self.key, &self.lane, place, stops, &self.debounce_by, &self.body]
    }
}

/// How many events may wait or run.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub in_all: i64,
    pub per_lane: Option<i64>,
}

/// The way into one inbox.
pub(crate) struct Acceptor {
    store: StoreHandle,
    batcher: Batcher<Accepts>,
}

impl Acceptor {
    pub(crate) fn new(queue: &Queue, limits: Limits) -> Self {
        let batcher =
            Batcher::new(Accepts { queue: queue.id, limits, was_plain: AtomicBool::new(true) });
        Self { store: queue.store.clone(), batcher }
    }

    /// The events of a lane are stored in the order of the calls, awaited or not.
    pub(crate) fn accept(
        &self,
        event: NewEvent,
    ) -> impl Future<Output = Result<AcceptResult>> + Send + use<> {
        let decided = self.batcher.call(&self.store, event);
        async { decided.await?.ok_or_else(|| damaged("an event was not decided on")) }
    }
}

struct Accepts {
    queue: i64,
    limits: Limits,
    /// Every event of the last batch was accepted.
    was_plain: AtomicBool,
}

impl Batch for Accepts {
    type Input = NewEvent;
    type Output = Option<AcceptResult>;
    const ACCESS: Access = Access::Write;

    fn run<'a>(
        &'a self,
        tx: &'a mut Tx<'_>,
        events: &'a mut [NewEvent],
    ) -> Pending<'a, Vec<Self::Output>> {
        Box::pin(async move { Ok(self.accept(tx, events).await?.into_iter().map(Some).collect()) })
    }

    fn bytes(event: &NewEvent) -> usize {
        event.body.len()
    }
}

/// What an inbox holds, as far as that decides on a batch.
struct Load {
    pending: i64,
    known_keys: HashSet<String>,
    lanes: HashMap<String, LaneLoad>,
}

#[derive(Clone, Copy, Default)]
struct LaneLoad {
    pending: i64,
    has_stop: bool,
}

impl Load {
    fn decide(&mut self, event: &NewEvent, limits: Limits) -> AcceptResult {
        if self.known_keys.contains(&event.key) {
            return AcceptResult::Duplicate;
        }
        let lane = self.lanes.entry(event.lane.clone()).or_default();
        let has_room =
            self.pending < limits.in_all && limits.per_lane.is_none_or(|most| lane.pending < most);
        // Stopping a turn is how a user makes room, so one stop may pass the limits.
        let is_stop = event.kind.stops();
        if !(has_room || (is_stop && lane.pending > 0 && !lane.has_stop)) {
            return AcceptResult::Full;
        }
        *lane = LaneLoad { pending: lane.pending + 1, has_stop: lane.has_stop || is_stop };
        self.pending += 1;
        self.known_keys.insert(event.key.clone());
        AcceptResult::Accepted
    }
}

/// Replicas take turns here, which makes the limits exact and the order of ids that of commits.
pub(super) const LOCK_INBOX: &str = "SELECT refused FROM turnkit_queues WHERE id = $1 FOR UPDATE";

/// Adds all the events if each is new and there is room for them, and otherwise changes no row.
/// Counting `marked` has the lanes locked before the tally, as everywhere else.
const ADD_IF_PLAIN: &str = "WITH event AS MATERIALIZED (
        SELECT given.key, given.lane, given.place, given.stops, given.sender, given.body
        [FROM given(key, lane, place, stops, sender, body)]),
    added AS (
        INSERT INTO turnkit_items (queue, key, lane, place, stops, debounce_by, created_at, body)
        SELECT $1, key, lane, place, stops, sender, $now, body FROM event
        WHERE (SELECT coalesce(sum(pending), 0) FROM turnkit_tallies WHERE queue = $1) <= $2
          AND (SELECT count((SELECT id FROM turnkit_items WHERE queue = $1 AND key = new.key))
               FROM event new) = 0
          AND ($3 IS NULL OR NOT EXISTS (
               SELECT FROM event new GROUP BY new.lane HAVING $3 < count(*) + (
                   SELECT coalesce(sum(parts), 0) FROM turnkit_items
                   WHERE queue = $1 AND lane = new.lane AND ended_at IS NULL)))
        RETURNING lane),
    marked AS (
        INSERT INTO turnkit_lanes (queue, name, ready_at)
        SELECT $1, lane, $now FROM added GROUP BY lane ORDER BY lane
        ON CONFLICT (queue, name) DO UPDATE SET ready_at = excluded.ready_at
        WHERE turnkit_lanes.ready_at > excluded.ready_at
        RETURNING name)
    INSERT INTO turnkit_tallies SELECT $1, 0, count(*) FROM added
    HAVING (SELECT count(*) FROM marked) >= 0 AND count(*) > 0
    ON CONFLICT (queue, shard) DO UPDATE SET pending = turnkit_tallies.pending + excluded.pending";

impl Accepts {
    async fn accept(&self, tx: &mut Tx<'_>, events: &[NewEvent]) -> Result<Vec<AcceptResult>> {
        if tx.is_postgres()
            && self.was_plain.load(Ordering::Relaxed)
            && self.add_if_plain(tx, events).await?
        {
            return Ok(vec![AcceptResult::Accepted; events.len()]);
        }
        let results = self.decide_on_each(tx, events).await?;
        self.was_plain
            .store(results.iter().all(|it| *it == AcceptResult::Accepted), Ordering::Relaxed);
        Ok(results)
    }

    /// The usual case, in one round trip where deciding takes two.
    async fn add_if_plain(&self, tx: &mut Tx<'_>, events: &[NewEvent]) -> Result<bool> {
        if HashSet::<&String>::from_iter(events.iter().map(|it| &it.key)).len() < events.len() {
            return Ok(false);
        }
        let most_before = self.limits.in_all - events.len() as i64;
        let mut script = Script::default();
        script.lock(LOCK_INBOX, params![self.queue]);
        let values = params![self.queue, most_before, self.limits.per_lane];
        let added = script.add_for_each(ADD_IF_PLAIN, values, events.iter().map(NewEvent::row));
        self.announce(tx, events);
        Ok(tx.finish(script).await?.changed(added) > 0)
    }

    async fn decide_on_each(
        &self,
        tx: &mut Tx<'_>,
        events: &[NewEvent],
    ) -> Result<Vec<AcceptResult>> {
        let (mut load, expired, refused_before) = self.read_load(tx, events).await?;
        let results = Vec::from_iter(events.iter().map(|event| load.decide(event, self.limits)));
        let decided = |wanted| {
            let all = events.iter().zip(&results);
            Vec::from_iter(all.filter(|(_, result)| **result == wanted).map(|(event, _)| event))
        };
        let mut script = Script::default();
        survey::remove_finished(&mut script, &expired);
        self.add_refusals(&mut script, refused_before, &decided(AcceptResult::Full));
        self.add_events(tx, &mut script, &decided(AcceptResult::Accepted));
        tx.finish(script).await.map(|_| results)
    }

    /// Also gives the items whose keys have expired but were not swept yet, and the count of refusals.
    async fn read_load(
        &self,
        tx: &mut Tx<'_>,
        events: &[NewEvent],
    ) -> Result<(Load, Vec<i64>, i64)> {
        let count = "SELECT refused, (SELECT CAST(coalesce(sum(pending), 0) AS BIGINT)
                                      FROM turnkit_tallies WHERE queue = $1)
                     FROM turnkit_queues WHERE id = $1";
        let known = "[EACH given(name)]
            SELECT key, id, coalesce(expires_at, (SELECT expires_at FROM turnkit_items turn
                                                  WHERE turn.id = own.parent)) - $now
            FROM turnkit_items own WHERE queue = $1 AND key = given.name";
        // Counting stops at the limit, and without one only asks whether the lane has anything.
        let in_lane = "SELECT given.name,
                (SELECT CAST(coalesce(sum(parts), 0) AS BIGINT) FROM (SELECT parts FROM turnkit_items
                 WHERE queue = $1 AND lane = given.name AND ended_at IS NULL LIMIT $2) live),
                coalesce((SELECT stops FROM turnkit_items WHERE queue = $1 AND lane = given.name
                          AND ended_at IS NULL AND place < 1 AND stops > 0 LIMIT 1), 0)
            [FROM given(name)]";
        let Self { queue, limits, .. } = *self;
        let counted = events.iter().filter(|it| limits.per_lane.is_some() || it.kind.stops());
        let counted = HashSet::<&str>::from_iter(counted.map(|it| it.lane.as_str()));

        let mut script = Script::default();
        script.lock(LOCK_INBOX, params![queue]);
        let count = script.add(count, params![queue]);
        let keys = events.iter().map(|it| params![&it.key]);
        let known = script.add_for_each(known, params![queue], keys);
        let counted = counted.into_iter().map(|lane| params![lane]);
        let in_lane =
            script.add_for_each(in_lane, params![queue, limits.per_lane.unwrap_or(1)], counted);
        let mut answers = tx.send(script).await?;

        let (refused, pending) = answers.one(count)?;
        let lanes = answers.all(in_lane)?.into_iter();
        let lanes = lanes.map(|(name, pending, has_stop)| (name, LaneLoad { pending, has_stop }));
        let mut load = Load { pending, known_keys: HashSet::new(), lanes: lanes.collect() };
        let mut expired = Vec::new();
        for (key, id, expires_in) in answers.all::<(String, i64, Option<i64>)>(known)? {
            if expires_in.is_some_and(|ms| ms <= 0) {
                expired.push(id);
            } else {
                load.known_keys.insert(key);
            }
        }
        Ok((load, expired, refused))
    }

    fn add_refusals<'a>(&self, script: &mut Script<'a>, before: i64, events: &[&'a NewEvent]) {
        if events.is_empty() {
            return;
        }
        let count = "UPDATE turnkit_queues SET refused = refused + $2 WHERE id = $1";
        let note = "INSERT INTO turnkit_refusals
                    SELECT $1, given.at, given.name, $now [FROM given(at, name)]
                    WHERE true ON CONFLICT (queue, slot)
                    DO UPDATE SET key = excluded.key, refused_at = excluded.refused_at";
        script.add(count, params![self.queue, events.len()]);
        let rows = (before + 1..).zip(events);
        let rows = rows.map(|(number, event)| params![number % REMEMBERED_REFUSALS, &event.key]);
        script.add_for_each(note, params![self.queue], rows);
    }

    fn add_events<'a>(&self, tx: &mut Tx<'_>, script: &mut Script<'a>, events: &[&'a NewEvent]) {
        if events.is_empty() {
            return;
        }
        let insert = "INSERT INTO turnkit_items
                          (queue, key, lane, place, stops, debounce_by, created_at, body)
                      SELECT $1, given.key, given.lane, given.place, given.stops, given.sender,
                             $now, given.body
                      [FROM given(key, lane, place, stops, sender, body)]";
        // The lanes come second, so that they are not locked while large bodies travel.
        script.add_for_each(insert, params![self.queue], events.iter().map(|it| it.row()));
        lanes::mark_ready(script, self.queue, events.iter().map(|event| event.lane.as_str()));
        script.add(TALLY, params![self.queue, events.len()]);
        self.announce(tx, events.iter().copied());
    }

    fn announce<'a>(&self, tx: &mut Tx<'_>, events: impl IntoIterator<Item = &'a NewEvent>) {
        tx.signal(Topic::Work(self.queue));
        if events.into_iter().any(|event| event.kind != ItemKind::Ordinary) {
            tx.signal(Topic::Interrupt(self.queue));
        }
    }
}
