//! What an operator asks of the queues, and does to them.

use super::{
    DEFAULT_RETENTION_MS, EventTrace, QueueKind, QueueStatus, Record, TALLY, Trace, lanes,
    records::select_records,
};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        signals::Topic,
        sql::{LONG_WORK, Script, Tx, params},
    },
};

impl StoreHandle {
    pub(crate) async fn queue_statuses(&self) -> Result<Vec<QueueStatus>> {
        self.read((), |tx, ()| {
            Box::pin(async move {
                let queues = "SELECT id, kind, channel, account, refused FROM turnkit_queues
                              ORDER BY channel, account, kind";
                let mut statuses = Vec::new();
                tx.allow(LONG_WORK);
                for (queue, name, refused) in tx.all(queues, params![]).await? {
                    statuses.push(status(tx, queue, name, refused).await?);
                }
                Ok(statuses)
            })
        })
        .await
    }

    pub(crate) async fn trace(&self, key: &str) -> Result<Trace> {
        self.read(key.to_owned(), |tx, key| Box::pin(trace(tx, key))).await
    }

    /// The items that wait for the operator, in order, from past the id `after`.
    pub(crate) async fn stuck(
        &self,
        kind: QueueKind,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Record>> {
        self.read((), move |tx, ()| {
            Box::pin(async move {
                let sql = select_records!(
                    "item.ended_at IS NOT NULL AND item.body IS NOT NULL AND item.id > $1
                     AND queue.kind = $2 ORDER BY item.id LIMIT $3"
                );
                tx.all(sql, params![after, kind.as_str(), limit]).await
            })
        })
        .await
    }

    /// The JSON of an item that is not finished, or that waits for the operator.
    pub(crate) async fn body(&self, id: i64) -> Result<Option<String>> {
        self.read((), move |tx, ()| {
            Box::pin(async move {
                let sql = "SELECT body FROM turnkit_items WHERE id = $1 AND body IS NOT NULL";
                tx.first(sql, params![id]).await
            })
        })
        .await
    }

    /// Gives `false` unless the item was waiting for the operator.
    pub(crate) async fn retry(&self, id: i64) -> Result<bool> {
        self.write((), move |tx, ()| {
            Box::pin(async move {
                if !requeue(tx, id).await? {
                    return Ok(false);
                }
                // An answered event never runs its agent again: its replies get the new chance.
                let failed = "SELECT id FROM turnkit_items WHERE parent = $1 AND state = 'failed'
                              AND (SELECT answered FROM turnkit_items WHERE id = $1) = 1";
                // And an event that failed because its replies did waits for them again.
                let event = "SELECT id FROM turnkit_items WHERE answered = 1
                             AND id = (SELECT parent FROM turnkit_items WHERE id = $1)";
                for related in [failed, event] {
                    for other in tx.all(related, params![id]).await? {
                        requeue(tx, other).await?;
                    }
                }
                Ok(true)
            })
        })
        .await
    }

    /// Gives `false` unless the item was waiting for the operator.
    pub(crate) async fn discard(&self, id: i64) -> Result<bool> {
        self.write((), move |tx, ()| {
            Box::pin(async move {
                let sql = "UPDATE turnkit_items SET body = NULL, expires_at = $now + $2
                           WHERE id = $1 AND ended_at IS NOT NULL AND body IS NOT NULL";
                Ok(tx.run(sql, params![id, DEFAULT_RETENTION_MS]).await? == 1)
            })
        })
        .await
    }
}

async fn status(
    tx: &mut Tx<'_>,
    queue: i64,
    (kind, channel, account_id): (QueueKind, String, String),
    refused: u64,
) -> Result<QueueStatus> {
    let leases =
        tx.all("SELECT lease FROM turnkit_workers WHERE queue = $1", params![queue]).await?;
    let workers = tx.are_held(&leases).await?.into_iter().map(u64::from).sum();
    let counts = r#"SELECT
        CAST(sum(parts) FILTER (WHERE state = 'waiting') AS BIGINT),
        CAST(sum(parts) FILTER (WHERE state = 'running') AS BIGINT),
        CAST(sum(parts) FILTER (WHERE state = 'done') AS BIGINT),
        CAST(sum(parts) FILTER (WHERE state = 'failed' AND expires_at IS NULL) AS BIGINT),
        CAST(sum(parts) FILTER (WHERE state = 'interrupted' AND expires_at IS NULL) AS BIGINT),
        CAST(sum(parts) FILTER (WHERE result LIKE '%"noReply":"empty"%') AS BIGINT),
        min(created_at) FILTER (WHERE ended_at IS NULL)
        FROM turnkit_items WHERE queue = $1"#;
    type Three = (Option<u64>, Option<u64>, Option<u64>);
    let ((waiting, running, done), (failed, interrupted, empty), oldest_pending_at) =
        tx.one::<(Three, Three, Option<i64>)>(counts, params![queue]).await?;
    let [waiting, running, done, failed, interrupted, empty] =
        [waiting, running, done, failed, interrupted, empty].map(Option::unwrap_or_default);
    let unprompted = "SELECT count(*), count(*) FILTER (WHERE due_at <= $now),
                          min(greatest(due_at, created_at)) FILTER (WHERE due_at <= $now)
                      FROM turnkit_scheduled WHERE queue = $1 AND expires_at IS NULL";
    let (unprompted, due, due_since): (u64, u64, Option<i64>) =
        tx.one(unprompted, params![queue]).await?;
    Ok(QueueStatus {
        kind,
        channel,
        account_id,
        workers,
        scheduled: unprompted - due,
        waiting: waiting + due,
        running,
        done,
        failed,
        interrupted,
        empty,
        refused,
        oldest_pending_at: due_since.into_iter().chain(oldest_pending_at).min(),
    })
}

async fn trace(tx: &mut Tx<'_>, key: &str) -> Result<Trace> {
    let events = select_records!(
        "item.id IN (
             SELECT coalesce((SELECT id FROM turnkit_items WHERE id = abs(own.parent)), own.id)
             FROM turnkit_queues every CROSS JOIN turnkit_items own
             WHERE own.queue = every.id AND own.key = $1)
         ORDER BY item.id"
    );
    // A failure reply has the negative of its event's id.
    let sends =
        select_records!("item.parent IN ($1, -$1) AND item.state <> 'joined' ORDER BY item.id");
    let refusals = "SELECT channel, account, refused_at FROM turnkit_refusals
                    JOIN turnkit_queues ON id = queue WHERE key = $1 ORDER BY refused_at";
    let mut trace = Trace { events: Vec::new(), refusals: tx.all(refusals, params![key]).await? };
    for record in tx.all::<Record>(events, params![key]).await? {
        trace.events.push(EventTrace { sends: tx.all(sends, params![record.id]).await?, record });
    }
    Ok(trace)
}

/// Puts an item back at the front of its lane, with all its attempts.
async fn requeue(tx: &mut Tx<'_>, id: i64) -> Result<bool> {
    let stuck = "SELECT queue, lane, parts FROM turnkit_items
                 WHERE id = $1 AND ended_at IS NOT NULL AND body IS NOT NULL FOR UPDATE";
    let Some((queue, lane, parts)) = tx.first::<(i64, String, i64)>(stuck, params![id]).await?
    else {
        return Ok(false);
    };
    // An old interrupt must not abort whatever runs now. Only a whole answer spares the turn.
    let reset = "UPDATE turnkit_items SET state = 'waiting', ended_at = NULL, place = 1,
                     attempts = CASE WHEN answered = 1 THEN attempts ELSE 0 END,
                     crashes = 0, exposed = 0, given_up = 0,
                     answered = CASE WHEN answered = 1 THEN 1 ELSE 0 END,
                     failing_since = NULL, requeued_at = $now
                 WHERE id = $1";
    let mut script = Script::default();
    lanes::mark_ready(&mut script, queue, [lane.as_str()]);
    script.add(reset, params![id]);
    script.add(TALLY, params![queue, parts]);
    tx.signal(Topic::Work(queue));
    tx.send(script).await.map(|_| true)
}
