//! Ends the waiting events that an admitted interrupt takes the place of.

use super::{Claim, DraftMessage, EventResult, Queue, TALLY, drafts::remove_drafts_of, lanes};
use crate::{
    error::Result,
    store::{
        signals::Topic,
        sql::{Json, Script, Tx, params},
        transcripts::{self, TurnLimits, TurnWrite},
    },
    types::NoReplyReason,
};

impl Queue {
    /// Ends, as aborted, those events in the lane of `interrupt` that wait for an outage to pass,
    /// and the older interrupts that wait for a retry. With `clears`, all that wait before it end
    /// as cleared. It does nothing if the claim has ended. `kept` is absent if transcripts are off.
    ///
    /// Gives the messages of their drafts that only a delivery can remove.
    pub(crate) async fn abort_waiting(
        &self,
        interrupt: &Claim,
        clears: bool,
        retention_ms: i64,
        kept: Option<TurnLimits>,
    ) -> Result<Vec<DraftMessage>> {
        let abort = self.store.write(interrupt.clone(), move |tx, interrupt| {
            Box::pin(abort_waiting(tx, interrupt, clears, retention_ms, kept))
        });
        abort.await
    }
}

async fn abort_waiting(
    tx: &mut Tx<'_>,
    interrupt: &Claim,
    clears: bool,
    retention_ms: i64,
    kept: Option<TurnLimits>,
) -> Result<Vec<DraftMessage>> {
    let find = "SELECT id, parts, exposed, result FROM turnkit_items WHERE id = ANY (ARRAY(
                    SELECT id FROM turnkit_items WHERE queue = $1 AND lane = $2 AND ended_at IS NULL
                      AND failing_since IS NOT NULL AND (place = 1 OR id < $3)
                    UNION ALL
                    SELECT id FROM turnkit_items WHERE queue = $1 AND lane = $2 AND ended_at IS NULL
                      AND place <= $5 AND id + 0 < $3))
                AND claim IS NULL AND answered = 0
                AND (SELECT claim FROM turnkit_items WHERE id = $3) = $4
                AND (SELECT answered FROM turnkit_items WHERE id = $3) <> 2";
    let end =
        "UPDATE turnkit_items SET state = 'done', answered = 2, ready_at = 0, ended_at = $now,
                   expires_at = $now + $1, result = given.json, error = NULL, body = NULL,
                   debounce_by = NULL
               [FROM given(item, json)] WHERE id = ANY(given.item) AND id = given.item";
    let Claim { queue, ref lane, item, token, .. } = *interrupt;
    let mut script = Script::default();
    lanes::lock(&mut script, queue, [lane.as_str()]);
    let found = script.add(find, params![queue, lane, item, token, clears]);
    let found: Vec<(i64, i64, bool, Option<Json<EventResult>>)> =
        tx.send(script).await?.all(found)?;

    let (mut ends, mut turns, mut all_parts) = (Vec::new(), Vec::new(), 0);
    for (id, parts, exposed, result) in found {
        let admission = result.and_then(|Json(result)| result.admission);
        // Only an event that was admitted has begun a turn in a transcript.
        let turn = kept.filter(|_| admission.is_some()).map(|limits| TurnWrite::new(id, limits));
        let (result, turn) = if clears && id < item {
            (EventResult::handled("cleared"), turn.map(TurnWrite::drop_turn))
        } else {
            let no_reply = (!exposed).then_some(NoReplyReason::Aborted);
            (EventResult { admission, no_reply }, turn.map(TurnWrite::keep_as_aborted))
        };
        ends.push((id, result.to_json()));
        turns.extend(turn);
        all_parts += parts;
    }
    let left = remove_drafts_of(tx, &Vec::from_iter(ends.iter().map(|end| end.0))).await?;
    let mut script = Script::default();
    script.add_for_each(
        end,
        params![retention_ms],
        ends.iter().map(|(id, json)| params![*id, json]),
    );
    transcripts::add_unguarded_writes(&mut script, &turns);
    if all_parts > 0 {
        script.add(TALLY, params![queue, -all_parts]);
    }
    tx.finish(script).await?;
    // A claim of the lane's next interrupt may have skipped the lane while this had it locked.
    tx.signal(Topic::Interrupt(queue));
    Ok(left)
}
