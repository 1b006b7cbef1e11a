//! A database for simulations: the real statements on SQLite in memory, behind a network and a
//! clock that fail as a seed tells them to.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::ready,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use rusqlite::Connection;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{
    Backend, LEASE_TERM, Lease, StoreHandle,
    backend::{Access, InboxLock, Job, Store},
    failure::FailureKind,
    signals::{Signals, Topic},
    sql::{Param, Pending, Rows, Statement, Transaction},
    sqlite::{
        open::open,
        transaction::{Spellings, SqliteTransaction},
    },
};
use crate::{
    error::{Error, Result},
    problems::Problems,
};

/// The tables, with their prepared statements. Making them costs more than a run does.
pub(crate) struct Tables {
    pub connection: Connection,
    spellings: Spellings,
    /// A fault to plant: a text in the statements, and what replaces it.
    planted: Option<(&'static str, &'static str)>,
}

impl Tables {
    pub(crate) fn new(planted: Option<(&'static str, &'static str)>) -> Self {
        let connection = open(None, Access::Write).unwrap().unwrap();
        Self { connection, spellings: Spellings::new(), planted }
    }

    pub(crate) fn clear(&self) {
        let tables =
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'turnkit_format'";
        let mut tables = self.connection.prepare_cached(tables).unwrap();
        for table in tables.query_map([], |row| row.get::<_, String>(0)).unwrap() {
            let delete = format!("DELETE FROM {}", table.unwrap());
            self.connection.prepare_cached(&delete).unwrap().execute([]).unwrap();
        }
    }
}

/// Is called after each commit that changed something.
pub(crate) type OnCommit = Box<dyn Fn(&Connection) + Send>;

#[derive(Clone)]
pub(crate) struct Database(Arc<Mutex<State>>);

struct State {
    tables: Arc<Mutex<Tables>>,
    on_commit: OnCommit,
    random: fastrand::Rng,
    started_at: Instant,
    clock_offset_ms: i64,
    latest_before_step: i64,
    /// One in so many transactions goes wrong.
    fault_odds: Option<u32>,
    clients: BTreeMap<i64, Client>,
    held_leases: BTreeSet<i64>,
}

struct Client {
    signals: Arc<Signals>,
    lease: Lease,
    cut: Option<Cut>,
}

/// A time in which a client cannot reach the database.
#[derive(Clone, Copy)]
struct Cut {
    from: Instant,
    until: Instant,
    /// Neither side is told. Otherwise the connections are reset.
    is_silent: bool,
}

impl Database {
    pub(crate) fn new(
        tables: Arc<Mutex<Tables>>,
        random: fastrand::Rng,
        on_commit: OnCommit,
    ) -> Self {
        Self(Arc::new(Mutex::new(State {
            tables,
            on_commit,
            random,
            started_at: Instant::now(),
            latest_before_step: 0,
            clock_offset_ms: 1_800_000_000_000,
            fault_odds: None,
            clients: BTreeMap::new(),
            held_leases: BTreeSet::new(),
        })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// The store of a process. `id` is its lease's.
    pub(crate) fn connect(&self, id: i64, problems: Problems) -> StoreHandle {
        let (signals, lease) =
            (Arc::<Signals>::default(), Lease::new(id, CancellationToken::new()));
        let client = Client { signals: Arc::clone(&signals), lease: lease.clone(), cut: None };
        self.state().clients.insert(id, client);
        self.state().update_lease(id);
        let database = self.clone();
        tokio::spawn(lease.ended.clone().run_until_cancelled_owned(async move {
            loop {
                sleep(Duration::from_millis(500)).await;
                database.state().update_lease(id);
            }
        }));
        let store = Box::new(Link { database: self.clone(), lease });
        StoreHandle::on(Ok(Backend { name: "simulated".into(), store }), signals, problems)
    }

    /// The process is gone. What it has sent already may still be committed.
    pub(crate) fn disconnect(&self, id: i64) {
        let mut state = self.state();
        state.held_leases.remove(&id);
        state.clients.remove(&id).inspect(|client| client.lease.ended.cancel());
    }

    pub(crate) fn cut_off(&self, id: i64, duration: Duration, is_silent: bool) {
        let (mut state, from) = (self.state(), Instant::now());
        if let Some(client) = state.clients.get_mut(&id).filter(|client| client.cut().is_none()) {
            client.cut = Some(Cut { from, until: from + duration, is_silent });
            state.update_lease(id);
        }
    }

    /// The time on its clock.
    pub(crate) fn now(&self) -> i64 {
        self.state().now()
    }

    /// The highest time that its clock has shown.
    pub(crate) fn latest_time(&self) -> i64 {
        let state = self.state();
        state.now().max(state.latest_before_step)
    }

    /// Asks past the network, and past its faults.
    pub(crate) fn has_row(&self, sql: &str, params: impl rusqlite::Params) -> bool {
        let state = self.state();
        let tables = state.tables.lock().unwrap();
        tables.connection.prepare_cached(sql).unwrap().exists(params).unwrap()
    }

    pub(crate) fn step_clock(&self, ms: i64) {
        let latest = self.latest_time();
        self.state().latest_before_step = latest;
        self.state().clock_offset_ms += ms;
    }

    pub(crate) fn set_fault_odds(&self, odds: Option<u32>) {
        self.state().fault_odds = odds;
    }

    async fn run(&self, id: i64, job: &mut dyn Job) -> Result<()> {
        let (there, back, fault) = self.state().draw();
        sleep(there).await;
        let cut = self.state().clients.get(&id).and_then(Client::cut);
        if let Some(cut) = cut {
            sleep(Duration::from_secs(if cut.is_silent { 5 } else { 0 })).await;
            return Err(unreachable());
        }
        let mut delayed = Vec::new();
        let committed = self.state().transact(|tx| {
            let delayed = Some(&mut delayed).filter(|_| fault == Some(Fault::LandsLate));
            job.run(&mut Delaying { tx, delayed }).now_or_never().expect("a job waited")?;
            if fault == Some(Fault::RolledBack) { Err(unreachable()) } else { Ok(()) }
        });
        if !delayed.is_empty() {
            let (database, delay) = (self.clone(), self.state().random.u64(..3000));
            tokio::spawn(async move {
                sleep(Duration::from_millis(delay)).await;
                let statements = Vec::from_iter(delayed.iter().map(Recorded::statement));
                let replay = |tx: &mut dyn Transaction| {
                    tx.execute(&statements, true).now_or_never().unwrap().map(drop)
                };
                let replayed = database.state().transact(replay);
                // A planted fault may break a constraint, which only ends that transaction.
                let is_planted = database.state().tables.lock().unwrap().planted.is_some();
                assert!(replayed.is_ok() || is_planted, "{replayed:?}");
            });
        }
        sleep(back).await;
        committed.and(if fault == Some(Fault::AnswerLost) { Err(unreachable()) } else { Ok(()) })
    }
}

fn unreachable() -> Error {
    FailureKind::Unreachable.error("a simulated fault")
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    RolledBack,
    AnswerLost,
    /// The caller gives up, and the transaction reaches the database afterwards.
    LandsLate,
}

impl Client {
    fn cut(&self) -> Option<Cut> {
        self.cut.filter(|cut| Instant::now() < cut.until)
    }
}

impl State {
    fn now(&self) -> i64 {
        self.clock_offset_ms + self.started_at.elapsed().as_millis() as i64
    }

    /// The delays to the database and back, and what goes wrong.
    fn draw(&mut self) -> (Duration, Duration, Option<Fault>) {
        let longest = if self.random.u32(..50) == 0 { 150 } else { 3 };
        let [there, back] = [(); 2].map(|()| Duration::from_millis(self.random.u64(1..=longest)));
        let fails = self.fault_odds.is_some_and(|odds| self.random.u32(..odds) == 0);
        let faults = [Fault::RolledBack, Fault::AnswerLost, Fault::LandsLate];
        (there, back, self.random.choice(faults).filter(|_| fails))
    }

    /// As on PostgreSQL: a client notices silence after 4 seconds, and the server after the term.
    fn update_lease(&mut self, id: i64) {
        let Some(client) = self.clients.get(&id) else { return };
        let Some(Cut { from, is_silent, .. }) = client.cut() else {
            if self.held_leases.insert(id) {
                client.lease.lapse();
            }
            return client.lease.confirm(Instant::now());
        };
        if !is_silent || from.elapsed() >= Duration::from_secs(3) {
            client.lease.lapse();
        }
        if !is_silent || from.elapsed() >= LEASE_TERM - Duration::from_millis(500) {
            self.held_leases.remove(&id);
        }
    }

    fn transact(&mut self, work: impl FnOnce(&mut dyn Transaction) -> Result<()>) -> Result<()> {
        let Tables { connection, spellings, planted } = &mut *self.tables.lock().unwrap();
        if let Some((sound, faulty)) = planted {
            spellings.values_mut().for_each(|sql| *sql = sql.replace(*sound, faulty));
        }
        let (held_leases, changes) = (&self.held_leases, connection.total_changes());
        let mut tx = SqliteTransaction {
            connection,
            spellings,
            is_held: &|lease| Ok(held_leases.contains(&lease)),
            now: self.now(),
            topics: Vec::new(),
            must_empty_log: false,
        };
        tx.control("BEGIN")?;
        let worked = work(&mut tx);
        tx.control(if worked.is_ok() { "COMMIT" } else { "ROLLBACK" })?;
        worked?;
        for client in self.clients.values().filter(|client| client.cut().is_none()) {
            // A signal only saves time, and may be lost.
            let arrives = tx.topics.iter().filter(|_| self.random.u32(..20) != 0);
            arrives.for_each(|&topic| client.signals.raise(topic));
        }
        if tx.connection.total_changes() != changes {
            (self.on_commit)(tx.connection);
        }
        Ok(())
    }
}

/// Keeps back a transaction that is sent in one round trip, and fails it.
struct Delaying<'a> {
    tx: &'a mut dyn Transaction,
    delayed: Option<&'a mut Vec<Recorded>>,
}

impl Transaction for Delaying<'_> {
    fn execute<'a>(
        &'a mut self,
        statements: &'a [Statement<'a>],
        are_last: bool,
    ) -> Pending<'a, Vec<Rows>> {
        let Some(delayed) = self.delayed.take().filter(|_| are_last) else {
            return self.tx.execute(statements, are_last);
        };
        delayed.extend(statements.iter().map(Recorded::of));
        Box::pin(ready(Err(unreachable())))
    }

    fn are_held<'a>(&'a mut self, leases: &'a [i64]) -> Pending<'a, Vec<bool>> {
        self.tx.are_held(leases)
    }

    fn signal(&mut self, topic: Topic) {
        self.tx.signal(topic);
    }
}

/// A statement that owns its values: its parameters, then its given rows.
struct Recorded(&'static str, bool, Vec<Vec<Result<Option<i64>, Option<String>>>>);

impl Recorded {
    fn of(statement: &Statement<'_>) -> Self {
        let own = |param: &Param<'_>| match *param {
            Param::Int(value) => Ok(value),
            Param::Text(value) => Err(value.map(str::to_owned)),
        };
        let rows = [&statement.params].into_iter().chain(&statement.given);
        Self(
            statement.sql,
            statement.only_locks,
            rows.map(|row| row.iter().map(own).collect()).collect(),
        )
    }

    fn statement(&self) -> Statement<'_> {
        let mut rows = self.2.iter().map(|row| {
            Vec::from_iter(row.iter().map(|value| {
                value
                    .as_ref()
                    .map_or_else(|text| Param::Text(text.as_deref()), |int| Param::Int(*int))
            }))
        });
        Statement {
            sql: self.0,
            only_locks: self.1,
            params: rows.next().unwrap(),
            given: rows.collect(),
        }
    }
}

/// One process's way to the database.
struct Link {
    database: Database,
    lease: Lease,
}

impl Store for Link {
    fn submit(&self, mut job: Box<dyn Job>) {
        let (database, id) = (self.database.clone(), self.lease.id);
        if !self.lease.ended.is_cancelled() {
            tokio::spawn(async move {
                let committed = database.run(id, job.as_mut()).await;
                job.finish(committed);
            });
        }
    }

    fn lease(&self) -> Pending<'_, Lease> {
        Box::pin(ready(Ok(self.lease.clone())))
    }

    fn lock_inbox(&self, _queue: i64) -> Pending<'_, Option<InboxLock>> {
        Box::pin(ready(Ok(Some(Box::new(()) as InboxLock))))
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn close<'a>(&'a self, submitted: BoxFuture<'a, ()>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let _ = tokio::time::timeout(Duration::from_secs(1), submitted).await;
            self.database.disconnect(self.lease.id);
        })
    }
}
