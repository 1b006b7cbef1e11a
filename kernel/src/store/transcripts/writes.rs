//! The statements that put a turn into its transcript. Each is safe to repeat.

use std::{collections::BTreeSet, sync::Arc};

use super::TranscriptName;
use crate::{
    error::Result,
    store::{
        StoreHandle,
        backend::Access,
        batch::Batch,
        queue::is_due,
        sql::{Param, Pending, Script, Tx, params},
    },
};

/// The least time that a turn has to end, however short the retention. The row of one that never
/// ends, as when its process dies outside an inbox, is swept then.
const LEAST_TIME_TO_END_MS: i64 = 24 * 60 * 60 * 1000;

/// How much of a transcript is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TurnLimits {
    pub retention_ms: i64,
    pub max_turns: i64,
}

#[derive(Debug, PartialEq)]
pub(crate) struct NewTurn {
    pub transcript: TranscriptName,
    /// An entry as JSON, without its history. An unprompted message has none.
    pub question: Option<String>,
    /// Each entry as JSON, with its id if it is in the store's pending history.
    pub history: Vec<(Option<i64>, String)>,
}

/// The beginning of a turn, its end, or both.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TurnWrite {
    source: i64,
    limits: TurnLimits,
    begins: Option<Arc<NewTurn>>,
    end: Option<TurnEnd>,
}

#[derive(Clone, Debug, PartialEq)]
enum TurnEnd {
    Keep { answer: Option<Arc<str>>, is_aborted: bool },
    Drop,
}

impl TurnWrite {
    /// Changes nothing by itself. `source` is the id of the turn's event or send, or else negative.
    pub(crate) fn new(source: i64, limits: TurnLimits) -> Self {
        Self { source, limits, begins: None, end: None }
    }

    /// Replaces what an earlier attempt began, unless the session has been reset since.
    pub(crate) fn begin(self, turn: NewTurn) -> Self {
        Self { begins: Some(Arc::new(turn)), ..self }
    }

    /// `answer` is an entry as JSON.
    pub(crate) fn keep(self, answer: Option<String>) -> Self {
        Self {
            end: Some(TurnEnd::Keep { answer: answer.map(Arc::from), is_aborted: false }),
            ..self
        }
    }

    pub(crate) fn keep_as_aborted(self) -> Self {
        Self { end: Some(TurnEnd::Keep { answer: None, is_aborted: true }), ..self }
    }

    /// Leaves a turn alone that has been kept already.
    pub(crate) fn drop_turn(self) -> Self {
        Self { end: Some(TurnEnd::Drop), ..self }
    }

    pub(in crate::store) fn bytes(&self) -> usize {
        let begun = self.begins.iter().flat_map(|turn| {
            turn.history.iter().map(|(_, json)| json).chain(&turn.question).map(String::len)
        });
        let answer = self.kept().and_then(|(answer, _)| answer);
        begun.chain(answer.map(str::len)).sum()
    }

    fn kept(&self) -> Option<(Option<&str>, bool)> {
        let TurnEnd::Keep { answer, is_aborted } = self.end.as_ref()? else { return None };
        Some((answer.as_deref(), *is_aborted))
    }
}

impl StoreHandle {
    /// Writes a turn that has no event. The write is queued at once, ahead of any later call.
    pub(crate) fn write_turn(
        &self,
        write: TurnWrite,
    ) -> impl Future<Output = Result<()>> + Send + use<> {
        self.0.turn_writes.call(self, write)
    }
}

pub(in crate::store) struct Writes;

impl Batch for Writes {
    type Input = TurnWrite;
    type Output = ();
    const ACCESS: Access = Access::Write;

    fn run<'a>(&'a self, tx: &'a mut Tx<'_>, writes: &'a mut [TurnWrite]) -> Pending<'a, Vec<()>> {
        Box::pin(async move {
            let mut script = Script::default();
            add_unguarded_writes(&mut script, writes);
            tx.finish(script).await.map(|_| vec![(); writes.len()])
        })
    }

    fn bytes(write: &TurnWrite) -> usize {
        write.bytes()
    }
}

/// A write, behind the values for [`is_due`] that tie it to a claim.
type Guarded<'a> = (Vec<Param<'a>>, &'a TurnWrite);

pub(in crate::store) fn add_unguarded_writes<'a>(script: &mut Script<'a>, writes: &'a [TurnWrite]) {
    add_writes(script, &Vec::from_iter(writes.iter().map(|it| (params![0_i64, 0_i64, 0_i64], it))));
}

pub(in crate::store) fn add_writes<'a>(script: &mut Script<'a>, writes: &[Guarded<'a>]) {
    add_beginnings(script, writes);
    add_ends(script, writes);
}

fn row<'a>((guard, write): &Guarded<'a>, values: Vec<Param<'a>>) -> Vec<Param<'a>> {
    [guard.clone(), params![write.source], values].concat()
}

fn add_beginnings<'a>(script: &mut Script<'a>, writes: &[Guarded<'a>]) {
    let lock_history =
        "[EACH given(origin)] SELECT 1 FROM turnkit_history WHERE id = given.origin FOR UPDATE";
    let insert = concat!(
        "INSERT INTO turnkit_turns (source, session, state, began_at, expires_at, question)
         SELECT given.turn, given.name, 0, $now, $now + given.life, given.json
         [FROM given(item, token, rev, turn, name, life, json)] WHERE ",
        is_due!(),
        " ON CONFLICT (source) DO UPDATE SET session = excluded.session,
             expires_at = excluded.expires_at, question = excluded.question
         WHERE turnkit_turns.state = 0"
    );
    let remove_earlier_history = concat!(
        "DELETE FROM turnkit_turn_history [USING given(item, token, rev, turn)]
         WHERE source = ANY(given.turn) AND source = given.turn
           AND (SELECT state FROM turnkit_turns WHERE source = given.turn) = 0 AND ",
        is_due!()
    );
    // An entry that has left pending history since the turn read it may have been retracted.
    let insert_history = concat!(
        "INSERT INTO turnkit_turn_history
         SELECT given.turn, given.at, (SELECT event FROM turnkit_history WHERE id = given.origin),
                given.json [FROM given(item, token, rev, turn, at, origin, json)]
         WHERE (SELECT state FROM turnkit_turns WHERE source = given.turn) = 0
           AND (given.origin IS NULL
                OR (SELECT id FROM turnkit_history WHERE id = given.origin) IS NOT NULL) AND ",
        is_due!()
    );
    let begun = || writes.iter().filter_map(|it| Some((it, it.1.begins.as_deref()?)));
    let origins =
        BTreeSet::from_iter(begun().flat_map(|(_, turn)| &turn.history).filter_map(|it| it.0));
    script.lock_each(lock_history, params![], origins.into_iter().map(|id| params![id]));
    let turns = begun().map(|(it, turn)| {
        let life_ms = it.1.limits.retention_ms.max(LEAST_TIME_TO_END_MS);
        row(it, params![&turn.transcript.0, life_ms, &turn.question])
    });
    script.add_for_each(insert, params![], turns);
    script.add_for_each(
        remove_earlier_history,
        params![],
        begun().map(|(it, _)| row(it, params![])),
    );
    let entries = begun().flat_map(|(it, turn)| {
        let entries = turn.history.iter().enumerate();
        entries.map(move |(place, (origin, json))| row(it, params![place, *origin, json]))
    });
    script.add_for_each(insert_history, params![], entries);
}

fn add_ends<'a>(script: &mut Script<'a>, writes: &[Guarded<'a>]) {
    let keep = concat!(
        "UPDATE turnkit_turns SET state = 1, answer = given.json, aborted = given.is_aborted,
             ended_at = $now, expires_at = $now + given.life
         [FROM given(item, token, rev, turn, json, is_aborted, life)]
         WHERE source = ANY(given.turn) AND source = given.turn AND state + 0 = 0 AND ",
        is_due!()
    );
    let remove_unkept = concat!(
        "DELETE FROM turnkit_turns [USING given(item, token, rev, turn)]
         WHERE source = ANY(given.turn) AND source = given.turn AND state <> 1 AND ",
        is_due!()
    );
    let trim = "DELETE FROM turnkit_turns WHERE id = ANY (ARRAY(
                    SELECT id FROM turnkit_turns
                    WHERE session = (SELECT session FROM turnkit_turns WHERE source = $1) AND state = 1
                    ORDER BY id DESC LIMIT 10000 OFFSET $2))";
    let kept = || writes.iter().filter_map(|it| Some((it, it.1.kept()?)));
    let rows = kept().map(|(it, (answer, is_aborted))| {
        row(it, params![answer, is_aborted, it.1.limits.retention_ms])
    });
    script.add_for_each(keep, params![], rows);
    let ended = writes.iter().filter(|(_, write)| write.end.is_some());
    script.add_for_each(remove_unkept, params![], ended.map(|it| row(it, params![])));
    for ((_, write), _) in kept() {
        script.add(trim, params![write.source, write.limits.max_turns]);
    }
}
