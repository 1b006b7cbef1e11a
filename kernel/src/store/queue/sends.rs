//! The stored replies of a turn, and how far they have come.

use std::collections::HashMap;

use super::{DraftWrite, REMOVAL_PREFIX, StoredDraft};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        backend::Access,
        batch::Batch,
        signals::{Listener, Topic},
        sql::{Json, Pending, Script, Tx, params},
        transcripts::TurnWrite,
    },
    types::{EventState, MessageReceipt},
};

/// Replies that are stored together.
#[derive(Default)]
pub(crate) struct NewSends {
    pub outbox: i64,
    /// As [`Claim::parent`](super::Claim::parent).
    pub parent: i64,
    pub sends: Vec<NewSend>,
    /// The pending history that they use up: its key, and the newest id.
    pub history: Option<(String, i64)>,
    /// The event's draft from then on, if that changes.
    pub draft: Option<DraftWrite>,
    /// What goes into a transcript with them, if their turn has no event.
    pub turn: Option<TurnWrite>,
}

impl NewSends {
    /// Stores no reply, and only changes an event's draft.
    pub(crate) fn of_draft(draft: StoredDraft) -> Self {
        Self { draft: Some(draft.into()), ..Self::default() }
    }
}

pub(crate) struct NewSend {
    pub id: String,
    pub lane: String,
    /// How long it is held back at first.
    pub wait_ms: i64,
    /// JSON.
    pub body: String,
}

/// How far one send has come.
#[derive(Clone)]
pub(crate) struct SendProgress {
    pub state: EventState,
    pub receipt: Option<MessageReceipt>,
    pub error: Option<String>,
    /// It was to edit a draft, and went out as a new message.
    pub is_sent_anew: bool,
}

/// How far the sends of one event have come.
#[derive(Clone, Debug, Default)]
pub(crate) struct SendCount {
    pub open: u32,
    pub sent: u32,
    pub failed: u32,
    pub unknown: u32,
    pub last_error: Option<String>,
}

impl StoreHandle {
    /// The sends with these `ids`, in order. One that is forgotten by now is absent.
    pub(crate) async fn sends(
        &self,
        outbox: i64,
        ids: &[String],
    ) -> Result<Vec<Option<SendProgress>>> {
        self.0.send_reads.call(self, (outbox, ids.to_vec())).await
    }

    pub(crate) async fn count_sends(&self, event: i64) -> Result<SendCount> {
        self.0.send_counts.call(self, event).await
    }

    pub(crate) fn listen_for_sends(&self, parent: i64) -> Listener {
        self.0.signals.listen(Topic::Sends(parent))
    }
}

pub(in crate::store) struct SendReads;

impl Batch for SendReads {
    type Input = (i64, Vec<String>);
    type Output = Vec<Option<SendProgress>>;
    const ACCESS: Access = Access::Read;

    fn run<'a>(
        &'a self,
        tx: &'a mut Tx<'_>,
        reads: &'a mut [Self::Input],
    ) -> Pending<'a, Vec<Self::Output>> {
        Box::pin(async move {
            let sql = "[EACH given(outbox, name)] SELECT key, state, result, error, admitted
                       FROM turnkit_items WHERE queue = given.outbox AND key = given.name";
            let rows =
                reads.iter().flat_map(|(outbox, ids)| ids.iter().map(|id| params![*outbox, id]));
            let mut script = Script::default();
            let found = script.add_for_each(sql, params![], rows);
            let found =
                tx.finish(script).await?.all::<(String, (_, Option<Json<_>>, _, _))>(found)?;
            let by_id = HashMap::<_, _>::from_iter(found.into_iter().map(
                |(id, (state, receipt, error, is_sent_anew))| {
                    (
                        id,
                        SendProgress {
                            state,
                            receipt: receipt.map(|Json(receipt)| receipt),
                            error,
                            is_sent_anew,
                        },
                    )
                },
            ));
            Ok(reads
                .iter()
                .map(|(_, ids)| ids.iter().map(|id| by_id.get(id).cloned()).collect())
                .collect())
        })
    }
}

pub(in crate::store) struct SendCounts;

impl Batch for SendCounts {
    type Input = i64;
    type Output = SendCount;
    const ACCESS: Access = Access::Read;

    fn run<'a>(&'a self, tx: &'a mut Tx<'_>, events: &'a mut [i64]) -> Pending<'a, Vec<SendCount>> {
        Box::pin(async move {
            let sql = "SELECT parent, key, state, error FROM turnkit_items [, given(event)]
                       WHERE parent = ANY(given.event) AND state <> 'joined' ORDER BY parent, id";
            let mut counts: HashMap<i64, SendCount> =
                events.iter().map(|&event| (event, SendCount::default())).collect();
            let mut script = Script::default();
            let found = script.add_for_each(sql, params![], counts.keys().map(|&it| params![it]));
            for (event, key, state, error) in
                tx.finish(script).await?.all::<(_, String, _, _)>(found)?
            {
                let count = counts.entry(event).or_default();
                // An event waits for a removal, but is not judged by it.
                if key.starts_with(REMOVAL_PREFIX) {
                    count.open +=
                        u32::from(matches!(state, EventState::Waiting | EventState::Running));
                    continue;
                }
                count.last_error = error;
                *match state {
                    EventState::Waiting | EventState::Running => &mut count.open,
                    EventState::Done => &mut count.sent,
                    EventState::Failed => &mut count.failed,
                    EventState::Interrupted => &mut count.unknown,
                } += 1;
            }
            Ok(events.iter().map(|event| counts[event].clone()).collect())
        })
    }
}
