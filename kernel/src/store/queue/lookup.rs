//! What a running gateway asks about its queues.

use std::time::Duration;

use super::{EventResult, Item, Queue, QueueName};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        sql::{FromRow, Json, Param, Row, Script, params},
    },
    types::{EventOutcome, EventState, InboxHealth},
};

/// The id of the queue that `given(kind, channel, account)` names.
macro_rules! given_queue {
    () => {
        "(SELECT id FROM turnkit_queues named WHERE named.kind = given.kind
          AND named.channel = given.channel AND named.account = given.account)"
    };
}

impl QueueName {
    fn row(&self) -> Vec<Param<'_>> {
        params![self.kind.as_str(), &self.channel, &self.account]
    }
}

impl FromRow for EventOutcome {
    /// Reads `state, delivered, attempts, result, error`.
    fn from_row(row: &mut Row) -> Result<Self> {
        let (state, delivered, ended): (EventState, u64, u64) = row.take()?;
        let attempts = ended + u64::from(state == EventState::Running);
        let mut outcome = Self::new(state, delivered, attempts);
        if let Some(Json(EventResult { admission, no_reply })) = row.take()? {
            (outcome.admission, outcome.no_reply) = (admission, no_reply);
        }
        outcome.error = row.take()?;
        Ok(outcome)
    }
}

impl Queue {
    /// The body that was too large to come with its claim.
    pub(crate) async fn read_body(&self, item: &Item) -> Result<Option<String>> {
        let (id, seconds) = (item.claim.item, (item.body_bytes >> 20) as u64);
        let sql = "SELECT body FROM turnkit_items WHERE id = $1 AND body IS NOT NULL";
        let body = self.store.read((), move |tx, ()| {
            tx.allow(Duration::from_secs(seconds));
            Box::pin(tx.first(sql, params![id]))
        });
        body.await
    }
}

impl StoreHandle {
    pub(crate) async fn outcome(
        &self,
        inbox: &QueueName,
        key: &str,
    ) -> Result<Option<EventOutcome>> {
        let sql = "SELECT state, delivered, attempts, result, error FROM turnkit_items WHERE id = (
                       SELECT coalesce(parent, id) FROM turnkit_items WHERE key = $4 AND queue = (
                           SELECT id FROM turnkit_queues
                           WHERE kind = $1 AND channel = $2 AND account = $3))
                   AND (expires_at IS NULL OR expires_at > $now)";
        self.read((inbox.clone(), key.to_owned()), move |tx, (inbox, key)| {
            Box::pin(tx.first(sql, [inbox.row(), params![&*key]].concat()))
        })
        .await
    }

    pub(crate) async fn has_queue(&self, name: &QueueName) -> Result<bool> {
        let sql = "SELECT id FROM turnkit_queues WHERE kind = $1 AND channel = $2 AND account = $3";
        let found =
            self.read(name.clone(), move |tx, name| Box::pin(tx.first::<i64>(sql, name.row())));
        Ok(found.await?.is_some())
    }

    /// Whether any of `queues` has an unfinished item, or a message that is due.
    pub(crate) async fn has_pending(&self, queues: Vec<QueueName>) -> Result<bool> {
        let sql = concat!(
            "SELECT (SELECT CAST(coalesce(sum(pending), 0) AS BIGINT) FROM turnkit_tallies
                     WHERE queue = ",
            given_queue!(),
            ") + coalesce((SELECT 1 FROM turnkit_scheduled WHERE expires_at IS NULL
                           AND due_at <= $now AND queue = ",
            given_queue!(),
            " ORDER BY due_at, id LIMIT 1), 0) [FROM given(kind, channel, account)]"
        );
        self.read(queues, move |tx, queues| {
            Box::pin(async move {
                let mut script = Script::default();
                let counts = script.add_for_each(sql, params![], queues.iter().map(QueueName::row));
                Ok(tx.finish(script).await?.all::<i64>(counts)?.iter().any(|&count| count > 0))
            })
        })
        .await
    }

    /// The counts of each of `inboxes`. The cost follows their lanes, not their finished events.
    pub(crate) async fn inbox_health(&self, inboxes: Vec<QueueName>) -> Result<Vec<InboxHealth>> {
        let sql = "SELECT
            (SELECT CAST(sum(pending) AS BIGINT) FROM turnkit_tallies WHERE queue = own.id),
            (SELECT CAST(sum(parts) AS BIGINT) FROM turnkit_items
             WHERE queue = own.id AND claim IS NOT NULL),
            (SELECT CAST(sum(parts) AS BIGINT) FROM turnkit_items
             WHERE queue + 0 = own.id AND ended_at IS NOT NULL AND body IS NOT NULL),
            (SELECT $now - min((SELECT created_at FROM turnkit_items WHERE queue = own.id
                                AND lane = name AND ended_at IS NULL AND claim IS NULL
                                ORDER BY place, id LIMIT 1))
             FROM turnkit_lanes WHERE queue = own.id)
            FROM turnkit_queues own WHERE kind = $1 AND channel = $2 AND account = $3";
        type Count = Option<i64>;
        let counts: Vec<Option<(Count, Count, Count, Count)>> = self
            .read(inboxes.clone(), move |tx, inboxes| {
                Box::pin(async move {
                    let mut script = Script::default();
                    // Even with no inbox, the store has to answer.
                    script.add("SELECT version FROM turnkit_format", params![]);
                    let slots = Vec::from_iter(inboxes.iter().map(|it| script.add(sql, it.row())));
                    let mut answers = tx.finish(script).await?;
                    slots.into_iter().map(|slot| answers.first(slot)).collect()
                })
            })
            .await?;
        let healths = inboxes.into_iter().enumerate().map(|(place, name)| {
            let counts = counts.get(place).copied().flatten().unwrap_or_default();
            let [pending, running, dead, oldest_ms] =
                <[Count; 4]>::from(counts).map(|count| count.unwrap_or(0).max(0).unsigned_abs());
            let waiting = pending.saturating_sub(running);
            InboxHealth::new(name.channel, name.account, waiting, running, dead, oldest_ms)
        });
        Ok(healths.collect())
    }
}
