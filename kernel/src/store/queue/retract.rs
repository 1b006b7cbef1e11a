//! Takes an event back, and erases its text wherever the store has it.

use serde_json::value::RawValue;

use super::{
    Answered, Claim, EventResult, Queue, QueueName, TALLY, accept::LOCK_INBOX,
    drafts::remove_drafts_of, find_or_add_queue, lanes, survey,
};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        signals::{Listener, Topic},
        sql::{FromRow, Json, Row, Script, Tx, damaged, params, to_json},
    },
    types::EventState,
};

/// A retraction raises a running event's revision by this much. The store then refuses its worker's
/// writes, replies included, until that has taken notice.
pub(in crate::store) const RETRACTION_STEP: i64 = 1 << 32;

/// What a retraction finds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RetractionTarget {
    pub state: EventState,
    pub answered: Answered,
    /// How many debounced events it stands for.
    pub parts: u32,
}

/// What a retraction does to an event. Its text leaves history and transcripts in every case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Removal {
    /// It ends as retracted.
    End,
    /// As `End`, once its worker has aborted the turn.
    Abort,
    /// One event of a burst ends. The others run without it, anew if they are running.
    Part,
    /// Its outcome stands. If it is a dead letter, that is discarded.
    TextOnly,
}

/// How much of a running event has been retracted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Retraction {
    Whole,
    Part,
}

/// What a worker must know to go on writing an event after a retraction.
pub(crate) struct RetractionNotice {
    pub retraction: Retraction,
    pub revision: i64,
    pub parts: u32,
}

impl EventResult {
    pub(crate) fn retracted() -> Self {
        Self::handled("retracted")
    }
}

impl Queue {
    pub(crate) fn listen_for_retraction(&self, claim: &Claim) -> Listener {
        self.store.0.signals.listen(Topic::Retracted(claim.item))
    }

    /// Gives `None` unless `claim` stands, and a retraction has raised its revision past `revision`.
    pub(crate) async fn retraction_notice(
        &self,
        claim: &Claim,
        revision: i64,
    ) -> Result<Option<RetractionNotice>> {
        let sql = "SELECT revision, parts, answered, given_up FROM turnkit_items
                   WHERE id = $1 AND coalesce(claim, 0) = $2 AND revision > $3";
        let Claim { item, token, .. } = *claim;
        let found = self
            .store
            .read((), move |tx, ()| Box::pin(tx.first(sql, params![item, token, revision])));
        Ok(found.await?.map(|(revision, parts, answered): (_, _, Answered)| {
            let retraction =
                if answered == Answered::No { Retraction::Part } else { Retraction::Whole };
            RetractionNotice { retraction, revision, parts }
        }))
    }
}

impl StoreHandle {
    /// Gives the state that the event was in. `decide` says what becomes of one that is known.
    pub(crate) async fn retract(
        &self,
        inbox: &QueueName,
        key: &str,
        retention_ms: i64,
        decide: fn(RetractionTarget) -> Removal,
    ) -> Result<Option<EventState>> {
        self.write((inbox.clone(), key.to_owned()), move |tx, (inbox, key)| {
            Box::pin(async move {
                let queue = find_or_add_queue(tx, inbox).await?;
                let result = EventResult::retracted().to_json();
                Request { queue, key, retention_ms, result }.carry_out(tx, decide).await
            })
        })
        .await
    }
}

struct Request<'a> {
    queue: i64,
    key: &'a str,
    retention_ms: i64,
    result: String,
}

/// The event with the key, or the one that it was joined to.
struct Found {
    id: i64,
    lane: String,
    is_forgotten: bool,
    target: RetractionTarget,
}

impl FromRow for Found {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, lane, is_forgotten) = row.take()?;
        let (state, parts, answered) = row.take()?;
        Ok(Self { id, lane, is_forgotten, target: RetractionTarget { state, answered, parts } })
    }
}

/// A burst as it is without one of its events.
struct Rest {
    /// The row that goes. The first row stays, and takes over this one's key if it must.
    spare_row: i64,
    first_key: String,
    body: String,
}

impl Request<'_> {
    async fn carry_out(
        &self,
        tx: &mut Tx<'_>,
        decide: fn(RetractionTarget) -> Removal,
    ) -> Result<Option<EventState>> {
        let found = self.find(tx).await?;
        let known = found.as_ref().filter(|found| !found.is_forgotten);
        let known = known.map(|found| (found, decide(found.target)));
        let rest = match known {
            Some((found, Removal::Part)) => Some(self.rest_of_burst(tx, found.id).await?),
            Some((found, Removal::End)) => remove_drafts_of(tx, &[found.id]).await.map(|_| None)?,
            _ => None,
        };

        let mut script = Script::default();
        if let Some((event, removal)) = known {
            self.add_removal(tx, &mut script, event, removal, rest.as_ref());
        } else {
            survey::remove_finished(&mut script, &Vec::from_iter(found.as_ref().map(|it| it.id)));
            self.add_key(&mut script);
        }
        self.add_erasure(&mut script, known.map(|(event, _)| event.id));
        tx.erase_old_copies();
        tx.finish(script).await.map(|_| known.map(|(event, _)| event.target.state))
    }

    /// Also locks the inbox against an `accept` of the key, and then the event's lane and row.
    async fn find(&self, tx: &mut Tx<'_>) -> Result<Option<Found>> {
        let lock_lane = "SELECT 1 FROM turnkit_lanes WHERE queue = $1 AND name = (
                             SELECT lane FROM turnkit_items WHERE queue = $1 AND key = $2) FOR UPDATE";
        let find = "SELECT id, lane, CAST(CASE WHEN expires_at <= $now THEN 1 ELSE 0 END AS BIGINT),
                        state, parts, answered, given_up
                    FROM turnkit_items WHERE id = (
                        SELECT coalesce(parent, id) FROM turnkit_items WHERE queue = $1 AND key = $2)
                    FOR UPDATE";
        let mut script = Script::default();
        script.lock(LOCK_INBOX, params![self.queue]);
        script.lock(lock_lane, params![self.queue, self.key]);
        let found = script.add(find, params![self.queue, self.key]);
        tx.send(script).await?.first(found)
    }

    async fn rest_of_burst(&self, tx: &mut Tx<'_>, first: i64) -> Result<Rest> {
        let body = "SELECT body FROM turnkit_items WHERE id = $1";
        let rows = "SELECT id, key FROM turnkit_items WHERE id = $1
                    UNION ALL SELECT id, key FROM turnkit_items WHERE parent = $1 AND state = 'joined'
                    ORDER BY 1";
        let Json(mut bodies) = tx.one::<Json<Vec<Box<RawValue>>>>(body, params![first]).await?;
        let mut rows = tx.all::<(i64, String)>(rows, params![first]).await?;
        let place = rows.iter().position(|(_, key)| key == self.key);
        let place = place.filter(|_| rows.len() == bodies.len() && rows.len() > 1);
        let place = place.ok_or_else(|| damaged("a burst does not match its events"))?;
        let spare_row = rows[place.max(1)].0;
        rows.remove(place);
        bodies.remove(place);
        let body = if let [only] = &bodies[..] { to_json(only) } else { to_json(&bodies) }?;
        Ok(Rest { spare_row, first_key: rows.swap_remove(0).1, body })
    }

    fn add_removal<'a>(
        &'a self,
        tx: &mut Tx<'_>,
        script: &mut Script<'a>,
        event: &'a Found,
        removal: Removal,
        rest: Option<&'a Rest>,
    ) {
        let end =
            "UPDATE turnkit_items SET state = 'done', answered = 2, given_up = 0, ready_at = 0,
                       ended_at = $now, expires_at = $now + $2, result = $3, error = NULL,
                       body = NULL, debounce_by = NULL
                   WHERE id = $1";
        // An unfinished item needs a body. With `answered`, it does not run again after a crash.
        let abort = "UPDATE turnkit_items SET revision = revision + $2, answered = 2, given_up = 0,
                         result = $3, error = NULL, body = 'null'
                     WHERE id = $1";
        let shorten = "UPDATE turnkit_items SET revision = revision + $2, key = $3, body = $4,
                           parts = parts - 1, exposed = 0, answered = 0, given_up = 0, error = NULL
                       WHERE id = $1";
        // An error may quote the text.
        let erase = "UPDATE turnkit_items SET body = CASE WHEN ended_at IS NULL THEN 'null' END,
                         expires_at = coalesce(expires_at, CASE WHEN ended_at IS NOT NULL THEN $now + $2 END),
                         error = CASE WHEN error IS NOT NULL THEN 'erased when the message was retracted' END
                     WHERE id = $1";
        let Found { id, ref lane, target, .. } = *event;
        match (removal, rest) {
            (Removal::TextOnly, _) => {
                script.add(erase, params![id, self.retention_ms]);
                return;
            }
            (Removal::Abort, _) => {
                script.add(abort, params![id, RETRACTION_STEP, &self.result]);
            }
            (_, Some(Rest { spare_row, first_key, body })) => {
                script.add("DELETE FROM turnkit_items WHERE id = $1", params![*spare_row]);
                script.add(shorten, params![id, RETRACTION_STEP, first_key, body]);
                self.add_key(script);
                script.add(TALLY, params![self.queue, -1_i64]);
            }
            (_, None) => {
                script.add(end, params![id, self.retention_ms, &self.result]);
                // What is behind it need not wait for its retry, or for its sender to fall quiet.
                lanes::mark_ready(script, self.queue, [lane.as_str()]);
                lanes::release(script, self.queue, &[lane]);
                script.add(TALLY, params![self.queue, -i64::from(target.parts)]);
                tx.signal(Topic::Work(self.queue));
            }
        }
        tx.signal(Topic::Retracted(id));
    }

    /// Adds the key as that of an event that has ended.
    fn add_key<'a>(&'a self, script: &mut Script<'a>) {
        let sql = "INSERT INTO turnkit_items (queue, key, lane, state, place, stops, answered,
                       created_at, ended_at, expires_at, result)
                   VALUES ($1, $2, '', 'done', 1, 0, 2, $now, $now, $now + $3, $4)";
        script.add(sql, params![self.queue, self.key, self.retention_ms, &self.result]);
    }

    /// Erases the text of `event`, and of the forgotten events that had the key.
    fn add_erasure<'a>(&'a self, script: &mut Script<'a>, event: Option<i64>) {
        macro_rules! erase {
            ($table:literal, $column:literal) => {
                concat!(
                    "DELETE FROM ",
                    $table,
                    " WHERE ",
                    $column,
                    " = ANY (ARRAY(
                     SELECT event FROM turnkit_former_keys WHERE queue = $1 AND key = $2
                     UNION ALL SELECT $3))"
                )
            };
        }
        // A turn that is copying an entry of pending history holds a lock on it, so that goes first.
        for sql in [
            erase!("turnkit_history", "event"),
            erase!("turnkit_turn_history", "event"),
            // The row of a turn whose session was reset holds no text, and keeps a new attempt out.
            erase!("turnkit_turns", "state <> 2 AND source"),
        ] {
            script.add(sql, params![self.queue, self.key, event]);
        }
    }
}
