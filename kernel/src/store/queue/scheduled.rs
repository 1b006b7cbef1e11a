//! Unprompted messages: storing them, moving those that are due into their outbox, and cancelling.
//!
//! A message's row is locked before its lane's.

use std::collections::HashMap;

use super::{DEFAULT_RETENTION_MS, NewSend, Queue, QueueName, TALLY, find_or_add_queue, lanes};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        backend::Access,
        batch::Batch,
        signals::{Listener, Topic},
        sql::{Pending, Script, Slot, Tx, params},
    },
};

/// These keep one move short. A message that is larger goes alone.
const MOST_MESSAGES: usize = 128;
const MOST_BYTES: i64 = 2 << 20;

pub(crate) struct NewScheduled {
    pub outbox: QueueName,
    pub key: String,
    pub lane: String,
    /// Negative, and random.
    pub parent: i64,
    /// 0 for "now".
    pub at: i64,
    /// JSON.
    pub body: String,
}

/// What storing a message found.
#[derive(Default)]
pub(crate) struct Scheduled {
    pub is_duplicate: bool,
    pub is_due: bool,
}

pub(crate) struct DueMessage {
    pub id: i64,
    pub lane: String,
    pub body: String,
}

pub(crate) enum Due {
    /// In the order in which they are to go out. More may follow.
    Now(Vec<DueMessage>),
    /// How long until a message is due, if any waits.
    Later(Option<i64>),
}

impl Default for Due {
    fn default() -> Self {
        Self::Later(None)
    }
}

impl StoreHandle {
    /// Messages are stored in the order of the calls.
    pub(crate) fn schedule(
        &self,
        message: NewScheduled,
    ) -> impl Future<Output = Result<Scheduled>> + Send + use<> {
        self.0.scheduling.call(self, message)
    }

    /// Removes a message and its key. Gives `false` if there is none, or if it has begun to go out.
    pub(crate) async fn cancel_scheduled(&self, outbox: QueueName, key: &str) -> Result<bool> {
        self.write((outbox, key.to_owned()), |tx, (outbox, key)| Box::pin(cancel(tx, outbox, key)))
            .await
    }
}

impl Queue {
    /// The first few messages that are due.
    pub(crate) async fn due(&self) -> Result<Due> {
        let queue = self.id;
        self.store.read((), move |tx, ()| Box::pin(due(tx, queue))).await
    }

    /// Replaces each message, given by its id, with its pieces. One that another replica has moved,
    /// or that was cancelled, is left out.
    pub(crate) async fn move_due(&self, messages: Vec<(i64, Vec<NewSend>)>) -> Result<()> {
        let queue = self.id;
        self.store.write(messages, move |tx, all| Box::pin(move_due(tx, queue, all))).await
    }

    pub(crate) fn listen_for_scheduled(&self) -> Listener {
        self.store.0.signals.listen(Topic::Scheduled(self.id))
    }
}

pub(in crate::store) struct Scheduling;

impl Batch for Scheduling {
    type Input = NewScheduled;
    type Output = Scheduled;
    const ACCESS: Access = Access::Write;

    fn run<'a>(
        &'a self,
        tx: &'a mut Tx<'_>,
        messages: &'a mut [NewScheduled],
    ) -> Pending<'a, Vec<Scheduled>> {
        Box::pin(schedule(tx, messages))
    }

    fn bytes(message: &NewScheduled) -> usize {
        message.body.len()
    }
}

async fn schedule(tx: &mut Tx<'_>, messages: &[NewScheduled]) -> Result<Vec<Scheduled>> {
    let forget = "DELETE FROM turnkit_scheduled
                  WHERE queue = $1 AND key = $2 AND expires_at + 0 <= $now";
    // One that is due already goes behind those that are. It does not take the present time, for
    // which it would have to wait again if the clock were set back.
    let insert =
        "INSERT INTO turnkit_scheduled (queue, key, lane, parent, created_at, due_at, body)
                  VALUES ($1, $2, $3, $4, $now, CASE WHEN $5 > $now THEN $5 ELSE coalesce((
                      SELECT due_at FROM turnkit_scheduled
                      WHERE queue = $1 AND expires_at IS NULL AND due_at <= $now
                      ORDER BY due_at DESC LIMIT 1), 0) END, $6)
                  ON CONFLICT (queue, key) DO NOTHING";
    let find = "SELECT parent, due_at - $now FROM turnkit_scheduled WHERE queue = $1 AND key = $2";
    let mut queues = HashMap::new();
    for NewScheduled { outbox, .. } in messages {
        if !queues.contains_key(outbox) {
            let queue = find_or_add_queue(tx, outbox).await?;
            tx.signal(Topic::Scheduled(queue));
            queues.insert(outbox, queue);
        }
    }
    let mut script = Script::default();
    script.lock_names(messages.iter().map(|message| &*message.key));
    let found = messages.iter().map(|NewScheduled { outbox, key, lane, parent, at, body }| {
        script.add(forget, params![queues[outbox], key]);
        script.add(insert, params![queues[outbox], key, lane, *parent, *at, body]);
        script.add(find, params![queues[outbox], key])
    });
    let found = Vec::from_iter(found);
    let mut answers = tx.finish(script).await?;
    let results = messages.iter().zip(found).map(|(message, slot)| {
        // The one that was in its way may have been cancelled or forgotten since.
        let (parent, due_in_ms) = answers.first::<(i64, i64)>(slot)?.unwrap_or((0, 1));
        Ok(Scheduled { is_duplicate: parent != message.parent, is_due: due_in_ms <= 0 })
    });
    results.collect()
}

async fn due(tx: &mut Tx<'_>, queue: i64) -> Result<Due> {
    let soonest = "SELECT id, CAST(octet_length(body) AS BIGINT)
                   FROM turnkit_scheduled WHERE queue = $1 AND expires_at IS NULL AND due_at <= $now
                   ORDER BY due_at, id LIMIT $2";
    let later = "SELECT due_at - $now FROM turnkit_scheduled
                 WHERE queue = $1 AND expires_at IS NULL ORDER BY due_at, id LIMIT 1";
    let mut script = Script::default();
    let (soonest, later) =
        (script.add(soonest, params![queue, MOST_MESSAGES]), script.add(later, params![queue]));
    let mut answers = tx.send(script).await?;
    let (mut ids, mut room) = (Vec::new(), MOST_BYTES);
    for (id, bytes) in answers.all::<(i64, i64)>(soonest)? {
        room -= bytes;
        if room < 0 && !ids.is_empty() {
            break;
        }
        ids.push(id);
    }
    if ids.is_empty() {
        return Ok(Due::Later(answers.first(later)?));
    }
    let read = "[EACH given(message)] SELECT id, lane, body FROM turnkit_scheduled
                WHERE id = given.message AND body IS NOT NULL";
    let mut script = Script::default();
    let read = script.add_for_each(read, params![], ids.into_iter().map(|id| params![id]));
    let messages = tx.finish(script).await?.all(read)?.into_iter();
    Ok(Due::Now(messages.map(|(id, lane, body)| DueMessage { id, lane, body }).collect()))
}

async fn move_due(tx: &mut Tx<'_>, queue: i64, messages: &[(i64, Vec<NewSend>)]) -> Result<()> {
    // Every replica takes them in the same order, so none overtakes another.
    let take = "UPDATE turnkit_scheduled SET body = NULL, pieces = $2, expires_at = $now + $3
                WHERE id = $1 AND pieces IS NULL
                RETURNING parent, least(greatest(due_at, created_at), $now)";
    let mut script = Script::default();
    let taken = messages
        .iter()
        .map(|(id, pieces)| script.add(take, params![*id, pieces.len(), DEFAULT_RETENTION_MS]));
    let taken = Vec::from_iter(taken);
    let (mut answers, mut rows, mut lanes) = (tx.send(script).await?, Vec::new(), Vec::new());
    for ((_, pieces), slot) in messages.iter().zip(taken) {
        let Some((parent, due_since)) = answers.first::<(i64, i64)>(slot)? else { continue };
        rows.extend(pieces.iter().map(|it| params![&it.id, &it.lane, parent, due_since, &it.body]));
        lanes.extend(pieces.first().map(|piece| &*piece.lane));
    }
    let insert =
        "INSERT INTO turnkit_items (queue, key, lane, place, stops, parent, created_at, body)
                  SELECT $1, given.key, given.lane, 1, 0, given.parent, given.since, given.body
                  [FROM given(key, lane, parent, since, body)]";
    let (mut script, count) = (Script::default(), rows.len());
    lanes::mark_ready(&mut script, queue, lanes);
    script.add_for_each(insert, params![queue], rows);
    script.add(TALLY, params![queue, count]);
    tx.signal(Topic::Work(queue));
    tx.finish(script).await.map(drop)
}

async fn cancel(tx: &mut Tx<'_>, outbox: &QueueName, key: &str) -> Result<bool> {
    let find = "SELECT id, queue, lane, parent, pieces FROM turnkit_scheduled WHERE key = $4
                AND queue = (SELECT id FROM turnkit_queues
                             WHERE kind = $1 AND channel = $2 AND account = $3) FOR UPDATE";
    let names = params![outbox.kind.as_str(), &outbox.channel, &outbox.account, key];
    let found = tx.first::<((i64, i64), String, i64, Option<i64>)>(find, names).await?;
    let Some(((id, queue), lane, parent, pieces)) = found else { return Ok(false) };
    let mut removal = Script::default();
    removal.add("DELETE FROM turnkit_scheduled WHERE id = $1", params![id]);
    if let Some(pieces) = pieces {
        let untried = "SELECT count(*) FROM turnkit_items WHERE parent = $1 AND state = 'waiting'
                       AND attempts + crashes + exposed = 0 AND requeued_at IS NULL";
        let mut script = Script::default();
        lanes::lock(&mut script, queue, [&*lane]);
        let untried = script.add(untried, params![parent]);
        if tx.send(script).await?.one::<i64>(untried)? != pieces {
            return Ok(false);
        }
        removal.add("DELETE FROM turnkit_items WHERE parent = $1", params![parent]);
        removal.add(TALLY, params![queue, -pieces]);
        lanes::release(&mut removal, queue, &[&lane]);
    }
    tx.finish(removal).await.map(|_| true)
}

/// Forgets up to `limit` keys whose retention has ended.
pub(super) fn sweep(script: &mut Script<'_>, limit: usize) -> Slot {
    let sql = "DELETE FROM turnkit_scheduled WHERE id = ANY (ARRAY(
                   SELECT id FROM turnkit_scheduled WHERE expires_at <= $now
                   ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED))";
    script.add(sql, params![limit])
}
