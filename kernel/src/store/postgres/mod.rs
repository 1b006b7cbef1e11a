//! PostgreSQL, which several replicas may share.

mod connection;
mod lease;
mod migrate;
mod pool;
mod tls;
mod transaction;
mod values;

use std::{
    error::Error as _,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use futures_util::future::BoxFuture;
use tokio::{
    sync::{Mutex, Notify},
    time::{Instant, timeout},
};
use tokio_postgres::error::{Severity, SqlState};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{
    connection::Connector,
    pool::{Connection, Pool},
    transaction::{PostgresTransaction, ROUND_TRIP_LIMIT, no_answer},
};
use super::{
    Backend,
    backend::{Access, InboxLock, Job, Store},
    closed, failed,
    failure::FailureKind,
    lease::{LEASE_TERM, Lease},
    random_id,
    signals::Signals,
    sql::Pending,
};
use crate::{
    error::{Error, Result},
    problems::Problems,
};

/// How long `close` waits for a database that has stopped answering.
const CLOSE_WAIT_LIMIT: Duration = Duration::from_secs(1);

pub(super) fn backend(url: &str, signals: Arc<Signals>, problems: Problems) -> Result<Backend> {
    let connector = Arc::new(Connector::parse(url)?);
    let name = connector.name();
    let database = Database {
        pool: Pool::new(Arc::clone(&connector))?,
        connector,
        signals,
        problems,
        origin: random_id(),
        is_migrated: Mutex::new(false),
        slow_migrations: AtomicU32::new(0),
        lease: Mutex::new(None),
        jobs: TaskTracker::new(),
        committed: Notify::new(),
        closed: CancellationToken::new(),
    };
    Ok(Backend { name, store: Box::new(Postgres(Arc::new(database))) })
}

struct Postgres(Arc<Database>);

struct Database {
    connector: Arc<Connector>,
    pool: Pool,
    signals: Arc<Signals>,
    problems: Problems,
    /// Tells this handle's notifications from those of others.
    origin: i64,
    is_migrated: Mutex<bool>,
    /// How often migrating has timed out. It may be a large store, so each try gets twice the time.
    slow_migrations: AtomicU32,
    lease: Mutex<Option<Lease>>,
    jobs: TaskTracker,
    committed: Notify,
    closed: CancellationToken,
}

impl Database {
    async fn commit(&self, job: &mut dyn Job) -> Result<()> {
        let mut connection = self.pool.get().await?;
        let committed = self.commit_on(&mut connection, job).await;
        match committed.as_ref().err().and_then(FailureKind::of) {
            Some(FailureKind::Unreachable) => self.pool.abandon(connection),
            _ => self.committed.notify_waiters(),
        }
        committed
    }

    async fn commit_on(&self, connection: &mut Connection, job: &mut dyn Job) -> Result<()> {
        if !self.is_ready(connection, job.access()).await? {
            return Ok(());
        }
        // By then the server has dropped a frozen replica that held the locks.
        let last_try = Instant::now() + LEASE_TERM;
        loop {
            let mut tx = PostgresTransaction::new(connection, job.access(), self.origin);
            let error = match job.run(&mut tx).await {
                Ok(()) => match tx.commit().await {
                    Ok(topics) => {
                        topics.for_each(|topic| self.signals.raise(topic));
                        return Ok(());
                    }
                    Err(error) => error,
                },
                Err(error) => error,
            };
            let kind = FailureKind::of(&error);
            if kind != Some(FailureKind::Unreachable) {
                tx.roll_back().await?;
            }
            if kind != Some(FailureKind::Contended) || Instant::now() > last_try {
                return Err(error);
            }
        }
    }

    async fn is_ready(&self, connection: &Connection, access: Access) -> Result<bool> {
        let doublings = self.slow_migrations.load(Ordering::Relaxed);
        let migrate = async {
            let mut is_migrated = self.is_migrated.lock().await;
            if !*is_migrated {
                *is_migrated =
                    migrate::migrate(connection.client(), access, &self.problems).await?;
            }
            Ok(*is_migrated)
        };
        timeout(ROUND_TRIP_LIMIT * (1 << doublings.min(6)), migrate).await.unwrap_or_else(|_| {
            self.slow_migrations.fetch_max(doublings + 1, Ordering::Relaxed);
            Err(no_answer())
        })
    }
}

impl Store for Postgres {
    fn submit(&self, mut job: Box<dyn Job>) {
        let database = Arc::clone(&self.0);
        // A task of its own: a caller that stops waiting must not leave a transaction open.
        self.0.jobs.spawn(async move {
            let committed =
                database.closed.run_until_cancelled(database.commit(job.as_mut())).await;
            job.finish(committed.unwrap_or_else(|| Err(closed())));
        });
    }

    fn lease(&self) -> Pending<'_, Lease> {
        Box::pin(async move {
            let Database { connector, signals, origin, closed, lease, .. } = &*self.0;
            let mut current = lease.lock().await;
            if let Some(held) = &*current {
                return Ok(held.clone());
            }
            let holder = lease::LeaseHolder {
                connector: Arc::clone(connector),
                signals: Arc::clone(signals),
                origin: *origin,
                lease: Lease::new(random_id(), closed.clone()),
            };
            Ok(current.insert(holder.start().await?).clone())
        })
    }

    /// Replicas share an inbox.
    fn lock_inbox(&self, _queue: i64) -> Pending<'_, Option<InboxLock>> {
        Box::pin(async { Ok(Some(Box::new(()) as InboxLock)) })
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn close<'a>(&'a self, submitted: BoxFuture<'a, ()>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let Database { jobs, committed, closed, pool, .. } = &*self.0;
            jobs.close();
            let silence =
                async { while timeout(CLOSE_WAIT_LIMIT, committed.notified()).await.is_ok() {} };
            tokio::select! {
                biased;
                () = async { submitted.await; jobs.wait().await } => {}
                () = silence => {}
            }
            closed.cancel();
            pool.close();
        })
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // What was submitted is still committed, unless its runtime is gone too.
        let database = Arc::clone(&self.0);
        database.jobs.close();
        match tokio::runtime::Handle::try_current() {
            Ok(tokio) if !database.jobs.is_empty() => drop(tokio.spawn(async move {
                database.jobs.wait().await;
                database.closed.cancel();
            })),
            _ => database.closed.cancel(),
        }
    }
}

/// Leaves out the server's detail line, which may quote a row.
fn store_error(error: tokio_postgres::Error) -> Error {
    let Some(server) = error.as_db_error() else {
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        return FailureKind::Unreachable.error(format_args!("{error}{cause}"));
    };
    let is_fatal = matches!(server.parsed_severity(), Some(Severity::Fatal | Severity::Panic));
    let kind = match *server.code() {
        SqlState::T_R_DEADLOCK_DETECTED | SqlState::LOCK_NOT_AVAILABLE => FailureKind::Contended,
        // After a failover, only a new connection finds the primary.
        SqlState::READ_ONLY_SQL_TRANSACTION => FailureKind::Unreachable,
        _ if is_fatal => FailureKind::Unreachable,
        // The classes of bad data, and of a limit such as that on an index entry.
        ref code if ["22", "54"].iter().any(|class| code.code().starts_with(class)) => {
            FailureKind::BadValue
        }
        _ => return failed(server.message()),
    };
    kind.error(server.message())
}
