//! Ends the waiting events that an admitted interrupt takes the place of.

use super::{Claim, EventResult, Queue, TALLY, drafts::remove_drafts_of, lanes};
use crate::{
    error::Result,
    store::sql::{Json, Script, Tx, params},
    types::NoReplyReason,
};

impl Queue {
    /// Ends, as aborted, those events in the lane of `interrupt` that wait for an outage to pass,
    /// and the older interrupts that wait for a retry. It does nothing if the claim has ended.
    pub(crate) async fn abort_waiting(&self, interrupt: &Claim, retention_ms: i64) -> Result<()> {
        let abort = self.store.write(interrupt.clone(), move |tx, interrupt| {
            Box::pin(abort_waiting(tx, interrupt, retention_ms))
        });
        abort.await
    }
}

async fn abort_waiting(tx: &mut Tx<'_>, interrupt: &Claim, retention_ms: i64) -> Result<()> {
    let find = "SELECT id, parts, exposed, result FROM turnkit_items WHERE id = ANY (ARRAY(
                    SELECT id FROM turnkit_items WHERE queue = $1 AND lane = $2 AND ended_at IS NULL
                      AND failing_since IS NOT NULL AND (place = 1 OR id < $3)
                    UNION ALL
                    SELECT id FROM turnkit_items WHERE queue = $1 AND lane = $2 AND ended_at IS NULL
                      AND place = 0 AND id < $3))
                AND claim IS NULL AND answered = 0
                AND (SELECT claim FROM turnkit_items WHERE id = $3) = $4";
    let end =
        "UPDATE turnkit_items SET state = 'done', answered = 2, ready_at = 0, ended_at = $now,
                   expires_at = $now + $2, result = $3, error = NULL, body = NULL
               WHERE id = $1";
    let Claim { queue, ref lane, item, token, .. } = *interrupt;
    let mut script = Script::default();
    lanes::lock(&mut script, queue, [lane.as_str()]);
    let found = script.add(find, params![queue, lane, item, token]);
    let found: Vec<(i64, i64, bool, Option<Json<EventResult>>)> =
        tx.send(script).await?.all(found)?;

    let ends = Vec::from_iter(found.into_iter().map(|(id, parts, exposed, result)| {
        let admission = result.and_then(|Json(result)| result.admission);
        let no_reply = (!exposed).then_some(NoReplyReason::Aborted);
        (id, parts, EventResult { admission, no_reply }.to_json())
    }));
    remove_drafts_of(tx, &Vec::from_iter(ends.iter().map(|end| end.0))).await?;
    let mut script = Script::default();
    for (id, parts, result) in &ends {
        script.add(end, params![*id, retention_ms, result]);
        script.add(TALLY, params![queue, -parts]);
    }
    tx.finish(script).await.map(drop)
}
