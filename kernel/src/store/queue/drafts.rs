//! What the store knows of an event's draft, and the sends that remove one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    NewSend, NewSends, Queue,
    update::{self, Write},
};
use crate::{
    error::Result,
    store::sql::{Json, Script, Tx, params},
    types::{DeliveryTarget, ThreadId},
};

/// What the key of a send that removes a message starts with. No UUID does.
pub(crate) const REMOVAL_PREFIX: &str = "remove-";

/// The messages that show an answer so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredDraft {
    /// One for each piece, in order.
    pub current: Vec<DraftMessage>,
    /// Those that are still to be removed.
    pub obsolete: Vec<DraftMessage>,
    /// The thread that a post has opened, and that later pieces go to.
    pub thread_id: Option<ThreadId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DraftMessage {
    /// The `id` that it is posted under.
    pub send_id: String,
    /// The platform's ids. It is empty while nobody knows whether the post arrived.
    pub ids: Vec<String>,
    pub target: Option<DeliveryTarget>,
    /// The registered sender posted it, and not `deliver`.
    pub is_senders: bool,
    /// The outbox and the lane in which a sender can remove it.
    pub outbox: Option<(i64, String)>,
    /// What was left of a wait that the platform asked for, when the turn gave up removing it.
    pub wait_ms: Option<i64>,
}

impl DraftMessage {
    /// The id to edit it by. A post that became several messages has none.
    pub(crate) fn editable_id(&self) -> Option<&str> {
        self.ids.first().filter(|_| self.ids.len() == 1).map(String::as_str)
    }
}

/// A draft, with the value of its column.
pub(crate) struct DraftWrite {
    pub draft: StoredDraft,
    pub(super) json: Option<String>,
}

impl From<StoredDraft> for DraftWrite {
    fn from(draft: StoredDraft) -> Self {
        Self { json: (!draft.is_empty()).then(|| serde_json::json!(draft).to_string()), draft }
    }
}

impl NewSends {
    /// Adds a send for each of `messages` that a sender can remove.
    pub(crate) fn add_removals(&mut self, messages: impl IntoIterator<Item = DraftMessage>) {
        for message in messages {
            let Some((outbox, lane)) = message.outbox.clone() else { continue };
            if self.sends.is_empty() {
                self.outbox = outbox;
            }
            if outbox == self.outbox {
                let id = format!("{REMOVAL_PREFIX}{}", uuid::Uuid::new_v4());
                let (wait_ms, body) = (message.wait_ms.unwrap_or(0), serde_json::json!(message));
                self.sends.push(NewSend { id, lane, wait_ms, body: body.to_string() });
            }
        }
    }
}

impl StoredDraft {
    pub(crate) fn is_empty(&self) -> bool {
        self.current.is_empty() && self.obsolete.is_empty()
    }

    /// The write that hands the draft of an ending event to the outbox.
    pub(crate) fn into_removals(self, event: i64) -> NewSends {
        let mut removals = NewSends { parent: event, ..NewSends::of_draft(Self::default()) };
        removals.add_removals(self.current.into_iter().chain(self.obsolete));
        removals
    }
}

/// Hands the drafts of `events` to the outbox, since they end with no turn. Lock their lanes first.
/// Gives the messages that no outbox can remove.
pub(super) async fn remove_drafts_of(tx: &mut Tx<'_>, events: &[i64]) -> Result<Vec<DraftMessage>> {
    let mut left = Vec::new();
    let find = "SELECT id, draft FROM turnkit_items [, given(event)]
                WHERE id = ANY(given.event) AND draft IS NOT NULL";
    if events.is_empty() {
        return Ok(left);
    }
    let mut script = Script::default();
    let found = script.add_for_each(find, params![], events.iter().map(|&event| params![event]));
    let found: Vec<(i64, Json<StoredDraft>)> = tx.send(script).await?.all(found)?;
    for (event, Json(draft)) in found {
        left.extend(
            draft.current.iter().chain(&draft.obsolete).filter(|it| it.outbox.is_none()).cloned(),
        );
        let removals = [Write { item: None, sends: Some(Arc::new(draft.into_removals(event))) }];
        let mut script = Script::default();
        script.add("UPDATE turnkit_items SET draft = NULL WHERE id = $1", params![event]);
        update::add_unclaimed(tx, &mut script, &removals);
        tx.send(script).await?;
    }
    Ok(left)
}

/// What holds up a draft in an outbox.
#[derive(Default)]
pub(crate) struct DraftObstacles {
    /// How much longer the whole account must wait.
    pub pause_ms: i64,
    pub has_waiting_replies: bool,
}

impl Queue {
    pub(crate) async fn draft_obstacles(&self, lane: &str) -> Result<DraftObstacles> {
        let queue = self.id;
        let read = self.store.read(lane.to_owned(), move |tx, lane| {
            Box::pin(async move {
                let sql = "SELECT paused_until - $now,
                               (SELECT count(*) FROM turnkit_lanes WHERE queue = $1 AND name = $2)
                           FROM turnkit_queues WHERE id = $1";
                let mut script = Script::default();
                let found = script.add(sql, params![queue, &*lane]);
                let found = tx.finish(script).await?.all::<(i64, i64)>(found)?;
                let (pause_ms, lanes) = found.first().copied().unwrap_or_default();
                Ok(DraftObstacles { pause_ms, has_waiting_replies: lanes > 0 })
            })
        });
        read.await
    }

    /// Makes all sends of the outbox wait, on every replica.
    pub(crate) async fn pause(&self, ms: i64) -> Result<()> {
        let queue = self.id;
        let write = self.store.write((), move |tx, ()| {
            let mut script = Script::default();
            update::add_pause(&mut script, queue, ms);
            Box::pin(async move { tx.finish(script).await.map(drop) })
        });
        write.await
    }
}
