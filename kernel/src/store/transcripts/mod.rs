//! The rows of transcripts: reading and erasing them.

mod writes;

pub(crate) use self::writes::{NewTurn, TurnLimits, TurnWrite};
pub(super) use self::writes::{Writes, add_unguarded_writes, add_writes};
use super::{
    StoreHandle,
    sql::{FromRow, Json, Row, Script, Slot, Tx, params},
};
use crate::{error::Result, types::TranscriptEntry};

/// Names the transcript of one session.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TranscriptName(String);

impl TranscriptName {
    /// `key` is folded already.
    pub(crate) fn new(set: &str, key: &str) -> Self {
        Self(serde_json::json!([set, key]).to_string())
    }
}

/// The question and the answer of a turn. Either may be absent.
struct KeptTurn([Option<TranscriptEntry>; 2]);

impl FromRow for KeptTurn {
    fn from_row(row: &mut Row) -> Result<Self> {
        type Entry = Option<Json<TranscriptEntry>>;
        let (question, began_at, is_aborted): (Entry, i64, bool) = row.take()?;
        let history = row.take::<Option<Json<_>>>()?.map(|Json(history)| history);
        let (answer, ended_at): (Entry, i64) = row.take()?;
        let question = question.map(|Json(mut entry)| {
            (entry.at, entry.aborted, entry.history) =
                (began_at, is_aborted.then_some(true), history);
            entry
        });
        let answer = answer.map(|Json(entry)| TranscriptEntry { at: ended_at, ..entry });
        Ok(Self([question, answer]))
    }
}

impl StoreHandle {
    /// The entries of the last `turns` turns, oldest first.
    pub(crate) async fn read_transcript(
        &self,
        name: TranscriptName,
        turns: i64,
    ) -> Result<Vec<TranscriptEntry>> {
        let sql = "SELECT question, began_at, aborted,
                       (SELECT '[' || string_agg(entry, ',' ORDER BY place) || ']'
                        FROM turnkit_turn_history WHERE source = own.source),
                       answer, ended_at
                   FROM turnkit_turns own WHERE session = $1 AND state = 1 AND expires_at + 0 > $now
                   ORDER BY id DESC LIMIT $2";
        let newest_first: Vec<KeptTurn> =
            self.read(name, move |tx, name| Box::pin(tx.all(sql, params![&name.0, turns]))).await?;
        Ok(newest_first.into_iter().rev().flat_map(|KeptTurn(entries)| entries).flatten().collect())
    }
}

/// Erases transcripts, and ends the transaction. A turn that has yet to end will not be kept.
pub(super) async fn erase(tx: &mut Tx<'_>, names: &[TranscriptName]) -> Result<()> {
    // In this order, a turn that is being kept at this moment meets one statement or the other.
    let void = "UPDATE turnkit_turns SET state = 2, question = NULL [FROM given(name)]
                WHERE session = ANY(given.name) AND state = 0";
    let remove = "DELETE FROM turnkit_turns [USING given(name)]
                  WHERE session = ANY(given.name) AND state = 1";
    let history = "DELETE FROM turnkit_turn_history WHERE source = ANY (ARRAY(
                       SELECT source FROM turnkit_turns [, given(name)]
                       WHERE session = ANY(given.name) AND state = 2))";
    let mut script = Script::default();
    let slots = [void, remove, history]
        .map(|sql| script.add_for_each(sql, params![], names.iter().map(|it| params![&it.0])));
    let mut answers = tx.finish(script).await?;
    if slots.into_iter().any(|slot| answers.changed(slot) > 0) {
        tx.erase_old_copies();
    }
    Ok(())
}

/// Removes up to `limit` expired turns.
pub(super) fn sweep(script: &mut Script<'_>, limit: usize) -> Slot {
    let sql = "DELETE FROM turnkit_turns WHERE id = ANY (ARRAY(
                   SELECT id FROM turnkit_turns WHERE expires_at <= $now
                   LIMIT $1 FOR UPDATE SKIP LOCKED))";
    script.add(sql, params![limit])
}
