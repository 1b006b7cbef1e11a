//! The promises, checked against what the store holds and what the platform has seen.

mod memory;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use rusqlite::Connection;
use tokio::time::Instant;

use self::memory::Memory;
use super::{
    drafts::Drafts,
    plan::{Agent, Kind, Message, Plan, Replies},
};
use crate::{
    store::queue::REMOVAL_PREFIX,
    types::{Problem, ProblemKind},
};

pub const FAILURE_REPLY: &str = "sorry";

pub struct Promises(Mutex<Seen>);

/// An event or a send, as the last commit left it.
#[derive(Clone)]
struct Row {
    id: i64,
    key: String,
    /// The queue and the lane.
    lane: (i64, String),
    state: String,
    is_interrupt: bool,
    parent: Option<i64>,
    parts: i64,
    is_send: bool,
    is_unprompted: bool,
    attempts: i64,
    /// The lease of the process that runs its lane.
    runner: Option<i64>,
    /// Its result and its error.
    outcome: String,
    is_clear: bool,
    /// It will not run again.
    is_answered: bool,
}

impl Row {
    fn is_live(&self) -> bool {
        matches!(&*self.state, "waiting" | "running")
    }

    fn is_stuck(&self) -> bool {
        matches!(&*self.state, "failed" | "interrupted")
    }
}

struct Seen {
    started_at: Instant,
    steps: Vec<String>,
    broken: Option<String>,
    rows: BTreeMap<String, Row>,
    accepted: BTreeSet<String>,
    runs: BTreeMap<String, u32>,
    /// What the chat shows, in order.
    shown: Vec<String>,
    arrived_ids: BTreeSet<String>,
    told: BTreeSet<(String, String)>,
    down: BTreeSet<i64>,
    /// Who was refused for which send, whether that is in the store, and until when it holds.
    pauses: Vec<(i64, String, Option<Instant>, Instant)>,
    has_clock_stepped: bool,
    memory: Memory,
}

impl Seen {
    fn step(&mut self, what: String) {
        self.steps.push(format!("{:>6} ms: {what}", self.started_at.elapsed().as_millis()));
    }

    fn require(&mut self, holds: bool, broken: impl FnOnce() -> String) {
        if !holds && self.broken.is_none() {
            let broken = broken();
            self.step(format!("BROKEN: {broken}"));
            self.broken = Some(broken);
        }
    }

    fn sends_of(&self, event: &Row) -> impl Iterator<Item = &Row> {
        self.rows.values().filter(move |row| {
            row.is_send && row.parent == Some(event.id) && !row.key.starts_with(REMOVAL_PREFIX)
        })
    }

    /// An earlier item of the lane that has not ended.
    fn overtaken_by(&self, row: &Row) -> Option<&Row> {
        self.rows.values().find(|it| it.lane == row.lane && it.id < row.id && it.is_live())
    }

    fn has_shown(&self, text: &str) -> bool {
        self.shown.iter().any(|it| it == text)
    }
}

impl Promises {
    pub fn new() -> Self {
        Self(Mutex::new(Seen {
            started_at: Instant::now(),
            steps: Vec::new(),
            broken: None,
            rows: BTreeMap::new(),
            accepted: BTreeSet::new(),
            runs: BTreeMap::new(),
            shown: Vec::new(),
            arrived_ids: BTreeSet::new(),
            told: BTreeSet::new(),
            down: BTreeSet::new(),
            pauses: Vec::new(),
            has_clock_stepped: false,
            memory: Memory::default(),
        }))
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap()
    }

    pub fn step(&self, what: String) {
        self.seen().step(what);
    }

    pub fn require(&self, holds: bool, broken: impl FnOnce() -> String) {
        self.seen().require(holds, broken);
    }

    pub fn clock_stepped(&self) {
        self.seen().has_clock_stepped = true;
    }

    pub fn is_settled(&self) -> bool {
        let seen = self.seen();
        seen.broken.is_some() || !seen.rows.values().any(Row::is_live)
    }

    pub fn take_report(&self) -> (Option<String>, Vec<String>) {
        let mut seen = self.seen();
        (seen.broken.take(), std::mem::take(&mut seen.steps))
    }

    pub fn acknowledged(&self, key: &str, is_new: bool) {
        let mut seen = self.seen();
        let (is_first, is_stored) =
            (seen.accepted.insert(key.to_owned()), seen.rows.contains_key(key));
        seen.require(is_stored, || format!("{key} was acknowledged, and is not in the store"));
        seen.require(is_first || !is_new, || format!("{key} was accepted twice"));
    }

    pub fn committed(&self, store: &Connection) {
        let mut seen = self.seen();
        let rows = read_rows(store);
        let mut before = Vec::from_iter(std::mem::take(&mut seen.rows).into_values());
        before.sort_by_key(|row| row.id);
        for old in before {
            let state = rows.get(&old.key).map_or("gone", |row| &row.state);
            let may_be_cancelled = old.is_unprompted && old.state == "waiting" && old.attempts == 0;
            seen.require(state != "gone" || may_be_cancelled, || {
                format!("item {} vanished", old.id)
            });
            let has_left_burst = old.state == "joined" && seen.memory.has_deletions();
            seen.require(old.is_live() || state == old.state || has_left_burst, || {
                format!("item {} left its end", old.id)
            });
            if state != old.state {
                let name = if old.is_send { format!("send {}", old.id) } else { old.key.clone() };
                seen.step(format!(
                    "{name} is {state} {}",
                    // A receipt holds a random id, which would differ in a replay.
                    rows.get(&old.key)
                        .filter(|it| !it.is_send || state != "done")
                        .map_or("", |it| &it.outcome)
                ));
                let is_refusal = rows.get(&old.key).is_some_and(|it| {
                    it.outcome.contains("slow down") && it.attempts > old.attempts
                });
                for pause in seen
                    .pauses
                    .iter_mut()
                    .filter(|it| it.1 == old.key && is_refusal && it.2.is_none())
                {
                    pause.2 = Some(Instant::now());
                }
            }
        }
        for row in rows.values().filter(|row| row.state == "running") {
            let beside = rows
                .values()
                .filter(|it| it.lane == row.lane && it.state == "running" && it.id != row.id);
            let beside = Vec::from_iter(beside);
            let may_share =
                beside.len() <= 1 && beside.iter().all(|it| it.is_interrupt || row.is_interrupt);
            seen.require(may_share, || format!("item {} runs beside another of its lane", row.id));
            seen.require(row.runner.is_some(), || format!("item {} runs with no worker", row.id));
        }
        let counts = "SELECT (SELECT coalesce(sum(pending), 0) FROM turnkit_tallies), (SELECT count(*) FROM turnkit_lanes)";
        let counts =
            store.prepare_cached(counts).unwrap().query_row([], |row| row.try_into()).unwrap();
        let live = || rows.values().filter(|row| row.is_live());
        let expected: (i64, i64) = (
            live().map(|row| row.parts).sum(),
            BTreeSet::from_iter(live().map(|row| &row.lane)).len() as i64,
        );
        seen.require(expected == counts, || {
            format!("the tally and the lanes are {counts:?}, not {expected:?}")
        });
        let has_cleared = |row: &&Row| {
            row.is_clear
                && row.state == "done"
                && row.outcome.contains(r#""stop""#)
                && !row.is_answered
        };
        let clears = Vec::from_iter(rows.values().filter(has_cleared).cloned());
        seen.rows = rows;
        clears.iter().for_each(|clear| seen.check_clear_has_ended(clear));
        seen.check_memory(store);
    }

    /// Gives how often the agent has now been run for the message.
    pub fn agent_starts(&self, gateway: i64, Message { key, kind, .. }: &Message) -> u32 {
        let mut seen = self.seen();
        seen.step(format!("gateway {gateway} runs {key}"));
        let row = seen.rows[key].clone();
        // A process that has been taken for dead may not know yet. It must not be heard from.
        if row.runner == Some(gateway) && row.state == "running" && !seen.may_run_anew(key) {
            let was_seen = seen.shown.iter().any(|text| text.starts_with(&format!("{key} ")));
            let (was_stored, overtaken) =
                (seen.sends_of(&row).count() > 0, seen.overtaken_by(&row).map(|it| it.id));
            seen.require(!was_stored, || format!("{key} ran again after its answer was stored"));
            seen.require(!was_seen, || format!("{key} ran again after a reply was seen"));
            seen.require(row.is_interrupt || overtaken.is_none(), || {
                format!("{key} overtook item {overtaken:?}")
            });
            let is_alone = !seen.rows.values().any(|it| {
                it.lane == row.lane
                    && it.state == "running"
                    && it.id != row.id
                    && !(it.is_interrupt && (it.id > row.id || !row.is_interrupt))
            });
            seen.require(is_alone, || {
                format!("the agent of {key} ({kind:?}) runs beside an earlier turn")
            });
        }
        *seen.runs.entry(key.clone()).and_modify(|runs| *runs += 1).or_insert(1)
    }

    pub fn send_starts(&self, gateway: i64, text: &str, id: &str) {
        let (mut seen, now) = (self.seen(), Instant::now());
        let overtaken = seen.overtaken_by(&seen.rows[id]).map(|it| it.id);
        seen.require(overtaken.is_none(), || format!("{text:?} overtook send {overtaken:?}"));
        // Another replica's claim may be on its way when the wait is stored.
        let knows = |by, stored_at: Option<Instant>| {
            by == gateway || stored_at.is_some_and(|at| (now - at).as_millis() > 160)
        };
        let must_wait = seen
            .pauses
            .iter()
            .any(|&(by, _, stored_at, until)| now < until && knows(by, stored_at));
        let holds = !must_wait || seen.has_clock_stepped;
        seen.require(holds, || format!("{text:?} was sent while its account had to wait"));
    }

    pub fn account_must_wait(&self, gateway: i64, id: &str, wait: Duration) {
        self.seen().pauses.push((gateway, id.to_owned(), None, Instant::now() + wait));
    }

    pub fn has_shown(&self, text: &str) -> bool {
        self.seen().has_shown(text)
    }

    pub fn has_arrived(&self, id: &str) -> bool {
        self.seen().arrived_ids.contains(id)
    }

    /// `id` is that of a stored reply.
    pub fn shown(&self, gateway: i64, text: &str, id: Option<&str>) {
        let mut seen = self.seen();
        seen.step(format!("gateway {gateway} shows {text:?}"));
        let is_new = !seen.has_shown(text) || seen.may_run_anew(text.split_once(' ').unwrap().0);
        seen.require(is_new, || format!("{text:?} was seen twice"));
        let row = &seen.rows[id.unwrap_or_else(|| text.split_once(' ').unwrap().0)];
        let is_own = row.runner == Some(gateway) && row.state == "running";
        // A direct delivery may have had leave when its event was retracted, and its key moved.
        let is_late = id.is_none() && seen.memory.is_deleted(&row.key);
        seen.require(is_own || is_late || text.ends_with(FAILURE_REPLY), || {
            format!("{text:?} was sent without a claim")
        });
        seen.shown.push(text.to_owned());
        seen.arrived_ids.extend(id.map(str::to_owned));
    }

    /// A reply that replaces a draft may be edited in again, or then be sent anew.
    pub fn shown_in_place_of_draft(&self, gateway: i64, text: &str, id: &str, is_edit: bool) {
        if !self.seen().has_shown(text) {
            self.shown(gateway, text, Some(id));
        }
        match is_edit {
            true => self.seen().arrived_ids.remove(id),
            false => self.seen().arrived_ids.insert(id.to_owned()),
        };
    }

    pub fn check_drafts(&self, plan: &Plan, drafts: &Drafts) {
        let mut seen = self.seen();
        let streamed = plan.messages.iter().filter(|(_, it)| it.replies == Replies::Streamed);
        let starts = Vec::from_iter(streamed.map(|(_, it)| format!("{} ", it.key)));
        let finals = seen.shown.iter().filter(|text| starts.iter().any(|it| text.starts_with(it)));
        let broken = drafts.broken(plan.platform, finals);
        let is_excused = seen.rows.values().any(|row| row.is_send && row.is_stuck());
        seen.require(is_excused || broken.is_none(), || broken.unwrap());
    }

    pub fn told(&self, gateway: i64, Problem { kind, key, .. }: &Problem) {
        let mut seen = self.seen();
        seen.step(format!("gateway {gateway} tells of {kind}"));
        let is_in_turn = match kind {
            ProblemKind::StoreDown => seen.down.insert(gateway),
            ProblemKind::StoreUp => seen.down.remove(&gateway),
            _ => true,
        };
        seen.require(is_in_turn, || format!("{kind} was told twice"));
        seen.told.insert((kind.to_string(), key.clone().unwrap_or_default()));
    }

    /// What must hold once all trouble is over. Without any, more does.
    pub fn check_end(&self, plan: &Plan) {
        let mut seen = self.seen();
        let is_calm = plan.troubles.is_empty() && plan.fault_odds.is_none();
        for row in seen.rows.clone().into_values() {
            seen.require(!row.is_live(), || format!("item {} never ended", row.id));
            let kind = if row.is_send { ProblemKind::SendStuck } else { ProblemKind::DeadLetter };
            let was_told = seen.told.contains(&(kind.to_string(), row.key.clone()));
            seen.require(!is_calm || was_told == row.is_stuck(), || {
                format!("item {} was told of: {was_told}", row.id)
            });
        }
        for (_, message) in &plan.messages {
            let Some(row) = seen.rows.get(&message.key).cloned() else {
                return seen.require(false, || format!("{} was never accepted", message.key));
            };
            seen.check_memory_of(plan, message, &row);
            if !(seen.memory.is_deleted(&row.key)
                || row.outcome.contains("cleared")
                || seen.may_run_anew(&row.key))
            {
                check_event(&mut seen, plan, message, &row, is_calm);
            }
        }
    }
}

fn check_event(seen: &mut Seen, plan: &Plan, message: &Message, row: &Row, is_calm: bool) {
    let Message { key, kind, agent, lane, replies, .. } = message;
    let is_sorry = seen.has_shown(&format!("{key} {FAILURE_REPLY}"));
    seen.require(!is_sorry || row.is_stuck(), || {
        format!("{key} got a failure reply, and is no dead letter")
    });
    let is_answered = matches!(kind, Kind::Ordinary | Kind::Interrupt) && row.state != "joined";
    let interrupts = |it: &Message| {
        it.lane == *lane
            && it.key != *key
            && matches!(it.kind, Kind::Interrupt | Kind::Stop | Kind::Clear)
    };
    let may_be_aborted = plan.messages.iter().any(|(_, it)| interrupts(it));
    let was_aborted = row.outcome.contains("aborted");
    seen.require(may_be_aborted || !row.outcome.contains("\"aborted\""), || {
        format!("{key} was aborted by nothing")
    });
    if !is_answered {
        return;
    }
    let is_excused = seen.sends_of(row).any(Row::is_stuck);
    let shown = [0, 1, 2].map(|part| seen.has_shown(&format!("{key} {part}")));
    if row.state == "done" && !is_excused {
        let is_whole = shown[1] && shown[2];
        let is_cut_off = may_be_aborted && (was_aborted || shown.contains(&true));
        seen.require(is_whole || is_cut_off, || format!("{key} is done, and its answer is lost"));
    }
    let succeeds = match agent {
        Agent::Answers => true,
        Agent::FailsTimes(times) | Agent::RetriesLaterTimes(times) => {
            *times < 3 && *replies != Replies::BlockThenStored
        }
        Agent::Hangs => false,
    };
    if is_calm && !may_be_aborted && !is_excused && *replies == Replies::Direct {
        seen.require(succeeds == (row.state == "done"), || {
            format!("{key} is {} with no trouble", row.state)
        });
        seen.require(succeeds != is_sorry, || format!("{key} lacks its failure reply"));
    }
}

fn read_rows(store: &Connection) -> BTreeMap<String, Row> {
    let sql = "SELECT item.id, key, item.queue, lane, state, place = 0, parent, parts, kind = 'outbox', attempts,
                   (SELECT lease FROM turnkit_lanes lanes JOIN turnkit_workers ON id = worker
                    WHERE lanes.queue = item.queue AND name = lane),
                   coalesce(result, '') || ' ' || coalesce(error, ''), stops = 2, answered > 0,
                   parent IN (SELECT parent FROM turnkit_scheduled) IS TRUE
               FROM turnkit_items item JOIN turnkit_queues ON turnkit_queues.id = item.queue";
    let mut statement = store.prepare_cached(sql).unwrap();
    let rows = statement.query_map([], |row| {
        let (
            id,
            key,
            queue,
            lane,
            state,
            is_interrupt,
            parent,
            parts,
            is_send,
            attempts,
            runner,
            outcome,
            is_clear,
            is_answered,
            is_unprompted,
        ) = row.try_into()?;
        Ok(Row {
            id,
            key,
            lane: (queue, lane),
            state,
            is_interrupt,
            parent,
            parts,
            is_send,
            is_unprompted,
            attempts,
            runner,
            outcome,
            is_clear,
            is_answered,
        })
    });
    rows.unwrap().map(Result::unwrap).map(|row| (row.key.clone(), row)).collect()
}
