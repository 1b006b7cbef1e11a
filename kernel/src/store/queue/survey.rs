//! One look at all of a store's queues, and the removal of old rows.

use std::collections::BTreeMap;

use super::{QueueName, RETRACTION_STEP, former_keys, scheduled};
use crate::{
    error::Result,
    store::{
        StoreHandle, history, pairing,
        signals::Topic,
        sql::{Script, Tx, params},
        state, transcripts,
    },
};

const SWEPT_AT_ONCE: usize = 256;

/// What needs attention in a store. It costs the same few statements however many queues there are.
#[derive(Default)]
pub(crate) struct Survey {
    /// The store's clock. It is absent if the store does not exist yet.
    pub now: Option<i64>,
    pub has_expired_rows: bool,
    /// The queues that have unfinished items, due messages or workers, by their ids.
    pub queues: BTreeMap<i64, QueueSurvey>,
    /// The running events that have been retracted.
    retracted: Vec<i64>,
}

pub(crate) struct QueueSurvey {
    pub name: QueueName,
    pub has_items: bool,
    /// A free lane is ready, or will be within the horizon.
    pub has_ready_lane: bool,
    pub has_waiting_interrupt: bool,
    /// An unprompted message is due, or will be within the horizon.
    pub has_due_message: bool,
    /// The lease of each worker, and whether it is held.
    pub leases: Vec<(i64, bool)>,
}

impl StoreHandle {
    pub(crate) async fn survey(&self, horizon_ms: i64) -> Result<Survey> {
        let survey = self.read((), move |tx, ()| Box::pin(survey(tx, horizon_ms))).await?;
        // Their own signal may have been lost, or raised in another process.
        survey.retracted.iter().for_each(|&event| self.0.signals.raise(Topic::Retracted(event)));
        Ok(survey)
    }

    /// Removes some expired rows. Gives `true` if more may be left.
    pub(crate) async fn sweep(&self) -> Result<bool> {
        self.write((), |tx, ()| Box::pin(sweep(tx))).await
    }
}

async fn survey(tx: &mut Tx<'_>, horizon_ms: i64) -> Result<Survey> {
    let clock = "SELECT $now, coalesce(
                     (SELECT id FROM turnkit_items WHERE expires_at <= $now ORDER BY expires_at LIMIT 1),
                     (SELECT id FROM turnkit_history WHERE expires_at <= $now ORDER BY expires_at LIMIT 1),
                     (SELECT id FROM turnkit_scheduled WHERE expires_at <= $now ORDER BY expires_at LIMIT 1),
                     (SELECT id FROM turnkit_state WHERE expires_at <= $now ORDER BY expires_at LIMIT 1),
                     (SELECT id FROM turnkit_pairing_requests WHERE expires_at <= $now ORDER BY expires_at LIMIT 1),
                     (SELECT id FROM turnkit_turns WHERE expires_at <= $now ORDER BY expires_at LIMIT 1),
                     (SELECT id FROM turnkit_former_keys WHERE check_at <= $now ORDER BY check_at LIMIT 1),
                     0)";
    let queues = "SELECT id, kind, channel, account,
            coalesce((SELECT 1 FROM turnkit_lanes WHERE queue = own.id LIMIT 1), 0),
            coalesce((SELECT 1 + suspect FROM turnkit_lanes WHERE queue = own.id AND worker = 0
                      AND suspect IN (0, 1) AND ready_at <= $now + $1 LIMIT 1), 0),
            coalesce((SELECT id FROM turnkit_items WHERE queue = own.id AND place = 0
                      AND ended_at IS NULL AND claim IS NULL ORDER BY id LIMIT 1), 0),
            coalesce((SELECT id FROM turnkit_scheduled WHERE queue = own.id AND expires_at IS NULL
                      AND due_at <= $now + $1 ORDER BY due_at, id LIMIT 1), 0)
        FROM turnkit_queues own";
    let mut script = Script::default();
    let clock = script.add(clock, params![]);
    let queues = script.add(queues, params![horizon_ms]);
    let workers = script.add("SELECT queue, lease FROM turnkit_workers", params![]);
    let retracted = "SELECT id FROM turnkit_items WHERE claim IS NOT NULL AND revision >= $1";
    let retracted = script.add(retracted, params![RETRACTION_STEP]);
    let mut answers = tx.send(script).await?;

    let (now, has_expired_rows) = answers.one(clock)?;
    let mut survey = Survey {
        now: Some(now),
        has_expired_rows,
        queues: BTreeMap::new(),
        retracted: answers.all(retracted)?,
    };
    for (id, name, (has_items, has_ready_lane, has_waiting_interrupt, has_due_message)) in
        answers.all(queues)?
    {
        let leases = Vec::new();
        let queue = QueueSurvey {
            name,
            has_items,
            has_ready_lane,
            has_waiting_interrupt,
            has_due_message,
            leases,
        };
        survey.queues.insert(id, queue);
    }
    let workers = answers.all::<(i64, i64)>(workers)?;
    let mut leases = Vec::from_iter(workers.iter().map(|&(_, lease)| lease));
    leases.sort_unstable();
    leases.dedup();
    let held = BTreeMap::from_iter(leases.iter().copied().zip(tx.are_held(&leases).await?));
    for (queue, lease) in workers {
        if let Some(queue) = survey.queues.get_mut(&queue) {
            queue.leases.push((lease, held.get(&lease) == Some(&true)));
        }
    }
    survey
        .queues
        .retain(|_, queue| queue.has_items || queue.has_due_message || !queue.leases.is_empty());
    Ok(survey)
}

async fn sweep(tx: &mut Tx<'_>) -> Result<bool> {
    let expired = "SELECT id FROM turnkit_items WHERE expires_at <= $now
                   ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED";
    let expired = tx.all::<i64>(expired, params![SWEPT_AT_ONCE]).await?;
    let mut script = Script::default();
    remove_finished(&mut script, &expired);
    let sweeps = [
        transcripts::sweep,
        history::sweep,
        pairing::sweep,
        scheduled::sweep,
        state::sweep,
        former_keys::sweep,
        former_keys::put_off,
    ];
    let slots = sweeps.map(|sweep| sweep(&mut script, SWEPT_AT_ONCE));
    let mut answers = tx.finish(script).await?;
    let swept @ [turns, ..] = slots.map(|slot| answers.changed(slot));
    if turns > 0 {
        tx.erase_old_copies();
    }
    Ok(expired.len() == SWEPT_AT_ONCE || swept.contains(&(SWEPT_AT_ONCE as u64)))
}

/// Removes finished items, and the events that were joined to them.
pub(super) fn remove_finished(script: &mut Script<'_>, ids: &[i64]) {
    former_keys::keep(script, ids);
    for sql in [
        "DELETE FROM turnkit_items [USING given(item)] WHERE id = ANY(given.item)",
        "DELETE FROM turnkit_items [USING given(item)]
         WHERE parent = ANY(given.item) AND state = 'joined'",
    ] {
        script.add_for_each(sql, params![], ids.iter().map(|&id| params![id]));
    }
}
