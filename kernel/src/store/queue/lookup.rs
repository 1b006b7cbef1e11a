//! What a running gateway asks about its queues.

use super::{QueueKind, QueueName, find_queue, pending};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        signals::{Listener, Topic},
        sql::{FromRow, Json, Row, params},
    },
    types::{ChannelTurnAdmission, EventOutcome, EventState, MessageReceipt, NoReplyReason},
};

/// The `result` of an event.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EventResult {
    pub admission: Option<ChannelTurnAdmission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_reply: Option<NoReplyReason>,
}

impl EventResult {
    pub(crate) fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// How far one send has come.
pub(crate) struct SendProgress {
    pub id: i64,
    pub state: EventState,
    pub receipt: Option<MessageReceipt>,
    pub error: Option<String>,
}

impl SendProgress {
    pub(crate) fn has_ended(&self) -> bool {
        !matches!(self.state, EventState::Waiting | EventState::Running)
    }
}

impl FromRow for SendProgress {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, state, receipt, error): (_, _, Option<Json<_>>, _) = row.take()?;
        Ok(Self { id, state, receipt: receipt.map(|Json(receipt)| receipt), error })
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

impl StoreHandle {
    pub(crate) async fn outcome(
        &self,
        inbox: &QueueName,
        key: &str,
    ) -> Result<Option<EventOutcome>> {
        self.read((inbox.clone(), key.to_owned()), |tx, (inbox, key)| {
            Box::pin(async move {
                let sql =
                    "SELECT turn.state, turn.delivered, turn.attempts, turn.result, turn.error
                           FROM turnkit_items own
                           JOIN turnkit_items turn ON turn.id = coalesce(own.parent, own.id)
                           WHERE own.queue = $1 AND own.key = $2
                             AND (turn.expires_at IS NULL OR turn.expires_at > $3)";
                let (queue, now) = (find_queue(tx, inbox).await?, tx.now());
                tx.first(sql, params![queue, key, now]).await
            })
        })
        .await
    }

    /// Whether any of `queues` has an unfinished item.
    pub(crate) async fn has_pending(&self, queues: Vec<QueueName>) -> Result<bool> {
        self.read(queues, |tx, queues| {
            Box::pin(async move {
                for name in queues {
                    if let Some(queue) = find_queue(tx, name).await?
                        && pending(tx, queue).await? > 0
                    {
                        return Ok(true);
                    }
                }
                Ok(false)
            })
        })
        .await
    }

    /// The accounts of `channel` that have replies to send.
    pub(crate) async fn accounts_with_sends(&self, channel: &str) -> Result<Vec<String>> {
        self.read(channel.to_owned(), |tx, channel| {
            Box::pin(async move {
                let sql = "SELECT account FROM turnkit_queues WHERE kind = $1 AND channel = $2 AND
                           EXISTS (SELECT 1 FROM turnkit_lanes WHERE queue = turnkit_queues.id)";
                tx.all(sql, params![QueueKind::Outbox.as_str(), channel]).await
            })
        })
        .await
    }

    /// The sends of one turn, in order, from past the id `after`.
    pub(crate) async fn sends(
        &self,
        parent: i64,
        after: i64,
        limit: usize,
    ) -> Result<Vec<SendProgress>> {
        self.read((), move |tx, ()| {
            Box::pin(async move {
                let sql = "SELECT id, state, result, error FROM turnkit_items
                           WHERE parent = $1 AND id > $2 AND state <> 'joined' ORDER BY id LIMIT $3";
                tx.all(sql, params![parent, after, limit]).await
            })
        })
        .await
    }

    pub(crate) fn listen_for_sends(&self, parent: i64) -> Listener {
        self.0.signals.listen(Topic::Sends(parent))
    }
}
