//! Records how an attempt goes, and how it ends.

use super::{Answered, EventResult, lock_lane, release_lane, tally};
use crate::{
    error::Result,
    store::{
        StoreHandle,
        signals::Topic,
        sql::{Json, Tx, params},
    },
    types::NoReplyReason,
};

/// The right to run one item.
#[derive(Clone)]
pub(crate) struct Claim {
    pub queue: i64,
    pub lane: String,
    pub item: i64,
    pub token: i64,
}

/// What a later attempt must know of this one, if it is cut off.
#[derive(Clone)]
pub(crate) enum Note {
    /// It passed the gates. Holds the result so far, as JSON.
    Admitted(String),
    /// Something is about to reach the platform.
    Exposed,
    /// No more finals will follow those that are stored.
    Answered,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Next {
    Wait { delay_ms: i64 },
    Done { retention_ms: i64 },
    Failed,
    Interrupted,
}

#[derive(Clone, Debug)]
pub(crate) struct Settlement {
    pub next: Next,
    /// Whether this claim used up an attempt.
    pub attempted: bool,
    /// Whether something may have reached the platform. Absent, it stays as it was.
    pub exposed: Option<bool>,
    pub delivered: u32,
    /// JSON. Absent, it stays as it was.
    pub result: Option<String>,
    /// Absent, it stays as it was until the item is done.
    pub error: Option<String>,
}

impl Settlement {
    /// Moves an item on without having tried it.
    pub(crate) fn untried(next: Next) -> Self {
        Self { next, attempted: false, exposed: None, delivered: 0, result: None, error: None }
    }

    pub(crate) fn tried(next: Next) -> Self {
        Self { attempted: true, ..Self::untried(next) }
    }

    /// Keeps the start of a long error, so that the store does not fill with stack traces.
    pub(crate) fn because(self, error: impl std::fmt::Display) -> Self {
        Self { error: Some(error.to_string().chars().take(2000).collect()), ..self }
    }
}

impl StoreHandle {
    /// Gives `false` if the claim is lost.
    pub(crate) async fn note(&self, claim: &Claim, note: Note) -> Result<bool> {
        let Claim { item, token, .. } = *claim;
        self.write(note, move |tx, note| {
            Box::pin(async move {
                let admit = "UPDATE turnkit_items SET admitted = 1, result = $3
                             WHERE id = $1 AND claim = $2";
                let expose = "UPDATE turnkit_items SET exposed = 1 WHERE id = $1 AND claim = $2";
                let changed = match note {
                    Note::Admitted(result) => tx.run(admit, params![item, token, result]).await?,
                    Note::Exposed => tx.run(expose, params![item, token]).await?,
                    Note::Answered => {
                        return mark_answered(tx, item, token, Answered::Wholly).await;
                    }
                };
                Ok(changed == 1)
            })
        })
        .await
    }

    /// Notes that an interrupt ends these turns, so that none of them runs again after a crash.
    pub(crate) async fn supersede(&self, claims: Vec<Claim>) -> Result<()> {
        self.write(claims, |tx, claims| Box::pin(supersede(tx, claims))).await
    }

    /// Ends a claim. It does nothing if the claim is lost or ended, so it is safe to repeat.
    pub(crate) async fn settle(&self, claim: Claim, settlement: Settlement) -> Result<()> {
        self.write((claim, settlement), |tx, (claim, end)| Box::pin(settle(tx, claim, end))).await
    }
}

/// Gives `false` if the claim is lost.
pub(super) async fn mark_answered(
    tx: &mut Tx<'_>,
    item: i64,
    token: i64,
    how: Answered,
) -> Result<bool> {
    let mark = "UPDATE turnkit_items SET answered = $3 WHERE id = $1 AND claim = $2";
    Ok(tx.run(mark, params![item, token, how as i64]).await? == 1)
}

async fn supersede(tx: &mut Tx<'_>, claims: &[Claim]) -> Result<()> {
    let read = "SELECT answered, exposed, result FROM turnkit_items
                WHERE id = $1 AND claim = $2 FOR UPDATE";
    let mark = "UPDATE turnkit_items SET answered = $2, result = $3 WHERE id = $1";
    for claim in claims {
        let found: Option<(Answered, bool, Option<Json<EventResult>>)> =
            tx.first(read, params![claim.item, claim.token]).await?;
        let Some((answered @ (Answered::No | Answered::Partly), exposed, result)) = found else {
            continue;
        };
        let admission = result.and_then(|Json(result)| result.admission);
        let no_reply = (!exposed && answered == Answered::No).then_some(NoReplyReason::Aborted);
        let result = EventResult { admission, no_reply }.to_json();
        tx.run(mark, params![claim.item, Answered::Superseded as i64, result]).await?;
    }
    Ok(())
}

async fn settle(tx: &mut Tx<'_>, claim: &Claim, settlement: &Settlement) -> Result<()> {
    let Settlement { next, attempted, exposed, delivered, result, error } = settlement;
    lock_lane(tx, claim.queue, &claim.lane).await?;
    let held = "SELECT parts, parent FROM turnkit_items WHERE id = $1 AND claim = $2";
    let held = tx.first::<(i64, Option<i64>)>(held, params![claim.item, claim.token]).await?;
    let Some((parts, parent)) = held else { return Ok(()) };

    let now = tx.now();
    let (state, ready_at, ended_at, expires_at) = match *next {
        Next::Wait { delay_ms } => ("waiting", now.saturating_add(delay_ms), None, None),
        Next::Done { retention_ms: ms } => ("done", 0, Some(now), Some(now.saturating_add(ms))),
        Next::Failed => ("failed", 0, Some(now), None),
        Next::Interrupted => ("interrupted", 0, Some(now), None),
    };
    let update = "UPDATE turnkit_items SET
                      claim = NULL, state = $2, ready_at = $3, ended_at = $4, expires_at = $5,
                      attempts = attempts + $6, crashes = crashes * (1 - $6),
                      exposed = coalesce($7, exposed), delivered = delivered + $8,
                      result = coalesce($9, result),
                      error = CASE WHEN $2 = 'done' THEN $10 ELSE coalesce($10, error) END,
                      body = CASE WHEN $2 = 'done' THEN NULL ELSE body END
                  WHERE id = $1";
    let (id, exposed) = (claim.item, exposed.map(i64::from));
    let values = params![
        id, state, ready_at, ended_at, expires_at, attempted, exposed, delivered, result, error
    ];
    tx.run(update, values).await?;
    release_lane(tx, claim.queue, &claim.lane, false).await?;

    if ended_at.is_some() {
        if let Some(parent) = parent {
            report_send(tx, parent, *delivered).await?;
        }
        tally(tx, claim.queue, claim.item, -parts).await?;
    }
    Ok(())
}

/// Tells the turn or the event that a send belongs to that it has ended.
async fn report_send(tx: &mut Tx<'_>, parent: i64, delivered: u32) -> Result<()> {
    tx.signal(Topic::Sends(parent));
    let parked = "SELECT queue, lane FROM turnkit_items WHERE id = $1 AND state = 'waiting'";
    if let Some((queue, lane)) = tx.first::<(i64, String)>(parked, params![parent]).await? {
        super::stir_lane(tx, queue, &lane).await?;
        tx.signal(Topic::Work(queue));
    }
    // The error of an event that is done says that nothing has arrived.
    let count = "UPDATE turnkit_items SET delivered = delivered + $2, ready_at = 0,
                     error = CASE WHEN state = 'done' AND $2 <> 0 THEN NULL ELSE error END
                 WHERE id = $1";
    tx.run(count, params![parent, delivered]).await.map(drop)
}
