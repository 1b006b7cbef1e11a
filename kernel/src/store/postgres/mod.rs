//! PostgreSQL, which several replicas may share.

mod connection;
mod lease;
mod migrate;
mod pool;
mod tls;
mod transaction;

use std::{error::Error as _, sync::Arc, time::Duration};

use deadpool::{Runtime, managed::PoolError};
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use tokio_postgres::error::SqlState;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{
    connection::Connector,
    pool::{Manager, Object, Pool},
    transaction::PostgresTransaction,
};
use super::{
    Backend,
    backend::{Access, InboxLock, Job, Lease, Store},
    failed, random_id,
    signals::Signals,
    sql::Pending,
};
use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

const POOL_SIZE: usize = 10;
const POOL_WAIT: Duration = Duration::from_secs(30);
const DEADLOCK_RETRIES: u32 = 5;

pub(super) fn backend(url: &str, signals: Arc<Signals>) -> Result<Backend> {
    let connector = Connector::parse(url)?;
    let name = connector.name();
    let pool = Pool::builder(Manager(connector))
        .max_size(POOL_SIZE)
        .runtime(Runtime::Tokio1)
        .wait_timeout(Some(POOL_WAIT))
        .build()
        .map_err(failed)?;
    let database = Database {
        pool,
        signals,
        origin: random_id(),
        is_migrated: Mutex::new(false),
        lease: Mutex::new(None),
        jobs: TaskTracker::new(),
        closed: CancellationToken::new(),
    };
    Ok(Backend { name, store: Box::new(Postgres(Arc::new(database))) })
}

struct Postgres(Arc<Database>);

struct Database {
    pool: Pool,
    signals: Arc<Signals>,
    /// Tells this handle's notifications from those of others.
    origin: i64,
    is_migrated: Mutex<bool>,
    lease: Mutex<Option<Lease>>,
    jobs: TaskTracker,
    closed: CancellationToken,
}

impl Database {
    async fn commit(&self, job: &mut dyn Job) -> Result<()> {
        let client = self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            other => failed(other),
        })?;
        if !self.is_ready(&client, job.access()).await? {
            return Ok(());
        }
        let mut retries = 0..DEADLOCK_RETRIES;
        loop {
            let Err(error) = self.try_commit(&client, job).await else { return Ok(()) };
            if client.batch_execute("ROLLBACK").await.is_err() {
                drop(Object::take(client));
                return Err(error);
            }
            if error.downcast_ref::<Deadlock>().is_none() || retries.next().is_none() {
                return Err(error);
            }
        }
    }

    async fn try_commit(&self, client: &Object, job: &mut dyn Job) -> Result<()> {
        let mut tx = PostgresTransaction::begin(client).await?;
        job.run(&mut tx).await?;
        tx.commit(self.origin).await?.into_iter().for_each(|topic| self.signals.raise(topic));
        Ok(())
    }

    async fn is_ready(&self, client: &Object, access: Access) -> Result<bool> {
        let mut is_migrated = self.is_migrated.lock().await;
        if !*is_migrated {
            *is_migrated = migrate::migrate(client, access).await?;
        }
        Ok(*is_migrated)
    }
}

impl Store for Postgres {
    fn submit(&self, mut job: Box<dyn Job>) {
        let database = Arc::clone(&self.0);
        // A task of its own: a caller that stops waiting must not leave a transaction open.
        self.0.jobs.spawn(async move {
            let committed = database.commit(job.as_mut()).await;
            job.finish(committed);
        });
    }

    fn lease(&self) -> Pending<'_, Lease> {
        Box::pin(async move {
            let Database { pool, signals, origin, closed, lease, .. } = &*self.0;
            let mut current = lease.lock().await;
            if let Some(held) = current.as_ref().filter(|held| !held.lost.is_cancelled()) {
                return Ok(held.clone());
            }
            let taken =
                lease::take(&pool.manager().0, signals.clone(), *origin, closed.child_token());
            Ok(current.insert(taken.await?).clone())
        })
    }

    /// Replicas share an inbox.
    fn lock_inbox(&self, _queue: i64) -> Pending<'_, Option<InboxLock>> {
        Box::pin(async { Ok(Some(Box::new(()) as InboxLock)) })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            self.0.jobs.close();
            self.0.jobs.wait().await;
            self.0.closed.cancel();
            self.0.pool.close();
        })
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.0.closed.cancel();
    }
}

/// The transaction was rolled back, and may succeed if it is repeated.
#[derive(Debug)]
struct Deadlock;

impl std::fmt::Display for Deadlock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("deadlock detected")
    }
}

impl std::error::Error for Deadlock {}

/// Leaves out the server's detail line, which may quote a row.
fn store_error(error: tokio_postgres::Error) -> Error {
    match (error.as_db_error(), error.source()) {
        (Some(server), _) if *server.code() == SqlState::T_R_DEADLOCK_DETECTED => {
            Error::new(ErrorCode::StoreFailed, Deadlock)
        }
        (Some(server), _) => failed(server.message()),
        (None, Some(cause)) => failed(format_args!("{error}: {cause}")),
        (None, None) => failed(error),
    }
}
