//! The promises of transcripts, retractions and clears.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use super::{Kind, Message, Plan, Promises, Row, Seen};

#[derive(Default)]
pub(super) struct Memory {
    /// The keys whose retraction has been asked for.
    deleted: BTreeSet<String>,
    /// Those whose retraction has been confirmed, with how many replies were stored for them by then.
    retracted: BTreeMap<String, usize>,
    /// The ids of the events that have stood for a burst, and the keys that they have had.
    bursts: BTreeMap<i64, BTreeSet<String>>,
    turns: Vec<Turn>,
    /// Every column that may hold the text of a message.
    texts: String,
}

struct Turn {
    is_kept: bool,
    is_aborted: bool,
    question: String,
    answer: Option<String>,
}

impl Memory {
    pub(super) fn has_deletions(&self) -> bool {
        !self.deleted.is_empty()
    }

    pub(super) fn is_deleted(&self, key: &str) -> bool {
        self.deleted.contains(key)
    }
}

impl Promises {
    pub fn deleted(&self, key: &str) {
        let mut seen = self.seen();
        seen.step(format!("{key} is deleted"));
        seen.memory.deleted.insert(key.to_owned());
    }

    pub fn retracted(&self, key: &str) {
        let mut seen = self.seen();
        seen.step(format!("{key} has been retracted"));
        let stored = seen.sends_of(&seen.rows[key]).count();
        seen.memory.retracted.insert(key.to_owned(), stored);
        seen.check_retractions();
    }
}

impl Seen {
    /// The rest of a burst runs again when one of its events is retracted, whatever it had shown.
    pub(super) fn may_run_anew(&self, key: &str) -> bool {
        let Memory { bursts, deleted, .. } = &self.memory;
        bursts.values().any(|keys| keys.contains(key) && !keys.is_disjoint(deleted))
    }

    pub(super) fn check_memory(&mut self, store: &Connection) {
        for row in self.rows.values() {
            let first = if row.state == "joined" {
                row.parent
            } else {
                Some(row.id).filter(|_| row.parts > 1)
            };
            first.map(|id| self.memory.bursts.entry(id).or_default().insert(row.key.clone()));
        }
        let turns =
            "SELECT state = 1, aborted, question ->> 'text', answer ->> 'text' FROM turnkit_turns";
        let mut turns = store.prepare_cached(turns).unwrap();
        let turns = turns.query_map([], |row| {
            let (is_kept, is_aborted, question, answer) = row.try_into()?;
            Ok(Turn { is_kept, is_aborted, question, answer })
        });
        self.memory.turns = turns.unwrap().map(Result::unwrap).collect();
        let texts = "SELECT coalesce(string_agg(text, ' '), '') FROM (
                         SELECT body AS text FROM turnkit_items UNION ALL SELECT entry FROM turnkit_history
                         UNION ALL SELECT entry FROM turnkit_turn_history
                         UNION ALL SELECT question FROM turnkit_turns)";
        if self.memory.has_deletions() {
            self.memory.texts =
                store.prepare_cached(texts).unwrap().query_row([], |row| row.get(0)).unwrap();
        }
        self.check_retractions();
    }

    fn check_retractions(&mut self) {
        for (key, stored) in self.memory.retracted.clone() {
            let (texts, row) = (&self.memory.texts, &self.rows[&key]);
            let is_kept = texts.contains(&format!("{key} asks"))
                || texts.contains(&format!(r#""key":"{key}""#));
            let has_answered = self.sends_of(row).count() > stored;
            self.require(!is_kept, || format!("{key} was retracted, and its text is in the store"));
            self.require(!has_answered, || format!("{key} was retracted, and then stored a reply"));
        }
    }

    /// What must hold of one event once all has ended.
    pub(super) fn check_memory_of(&mut self, plan: &Plan, message: &Message, row: &Row) {
        let Message { key, kind, .. } = message;
        self.check_clears(plan, message, row);
        let is_retracted = row.outcome.contains(r#""retracted""#);
        self.require(!is_retracted || self.memory.is_deleted(key), || {
            format!("{key} was retracted by nobody")
        });
        if !plan.keeps_transcripts || self.may_run_anew(key) {
            return;
        }
        let turns = self.memory.turns.iter().filter(|turn| turn.question == format!("{key} asks"));
        let turns = Vec::from_iter(turns);
        let was_run = row.state == "done"
            && !row.outcome.contains(r#""kind":"drop""#)
            && !row.outcome.contains("handled");
        let is_whole = |turn: &Turn| {
            turn.answer.as_ref().is_some_and(|it| it.ends_with(&format!("{key} 1\n\n{key} 2")))
        };
        let has_stored_all = self.sends_of(row).count() == 2;
        let holds = match turns[..] {
            _ if self.memory.is_deleted(key) => turns.is_empty(),
            // An interrupt may come before the turn has its question.
            [] => !has_stored_all && (!was_run || row.outcome.contains("aborted")),
            [turn] if !turn.is_kept => false,
            [turn] if turn.is_aborted => {
                // The retry of an admitted event may be aborted before it reaches the gates again.
                let was_cut_early =
                    row.outcome.contains(r#""reason":"error"},"noReply":"aborted""#);
                (was_run || was_cut_early) && turn.answer.is_none() && !has_stored_all
            }
            [turn] if *kind == Kind::ObservingInterrupt => was_run && turn.answer.is_none(),
            [turn] => is_whole(turn) && (was_run || self.sends_of(row).count() > 0),
            _ => false,
        };
        let count = turns.len();
        self.require(holds, || {
            format!(
                "{key} is {}, and its transcript is wrong: it has {count} turns of it",
                row.state
            )
        });
    }

    fn check_clears(&mut self, plan: &Plan, Message { key, lane, .. }: &Message, row: &Row) {
        let clears =
            plan.messages.iter().filter(|(_, it)| it.kind == Kind::Clear && it.lane == *lane);
        let mut later = clears
            .filter_map(|(_, it)| self.rows.get(&it.key))
            .filter(|it| it.id > row.id || it.outcome.contains("retracted"));
        let holds = !row.outcome.contains("cleared") || later.next().is_some();
        self.require(holds, || format!("{key} was cleared by nothing"));
    }

    /// When a clear has done its work, nothing that could still run waits before it.
    pub(super) fn check_clear_has_ended(&mut self, clear: &Row) {
        let left = self.rows.values().find(|it| {
            it.lane == clear.lane && it.id < clear.id && it.state == "waiting" && !it.is_answered
        });
        let left = left.map(|it| it.id);
        self.require(left.is_none(), || format!("item {left:?} still waits after a clear"));
    }
}
