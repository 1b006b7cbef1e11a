//! The connections that transactions run on.

use std::{collections::HashMap, sync::Arc, time::Duration};

use deadpool::{
    Runtime,
    managed::{self, Metrics, PoolError, QueueMode, RecycleError, RecycleResult},
};
use tokio::time::timeout;
use tokio_postgres::{Client, Statement, types::Type};

use super::{
    connection::{Connector, Session},
    store_error,
    transaction::{ROUND_TRIP_LIMIT, no_answer},
};
use crate::{
    error::{Error, Result},
    store::{failed, failure::FailureKind},
};

const SIZE: usize = 10;

/// Longer than a connection that has stopped answering is kept.
const LONGEST_WAIT: Duration = Duration::from_secs(12);

/// A wait for a lock ends within a round trip's limit, so that it is not taken for a dead
/// connection. The rest keeps the planner to index lookups: a plan is made once for a connection,
/// perhaps while the tables are still empty.
const SET_UP: &str = "SELECT pg_backend_pid(),
        (SELECT CAST(backend_start AS TEXT) FROM pg_stat_get_activity(pg_backend_pid())),
        set_config('default_transaction_isolation', 'read committed', false),
        set_config('lock_timeout', '3s', false),
        set_config('plan_cache_mode', 'force_generic_plan', false),
        set_config('enable_bitmapscan', 'off', false),
        set_config('enable_hashjoin', 'off', false),
        set_config('enable_mergejoin', 'off', false)";

/// The age and the name spare another client to which a pooler has handed the backend since.
const END_TRANSACTION: &str = "SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity($1)
    WHERE CAST(backend_start AS TEXT) = $2 AND xact_start < now() - interval '4 s'
      AND application_name = current_setting('application_name')";

pub(super) struct Pool(managed::Pool<Manager>);

pub(super) type Connection = managed::Object<Manager>;

pub(super) struct Manager(Arc<Connector>);

pub(super) struct Pooled {
    session: Session,
    /// The server's process, and when that started.
    backend: (i32, String),
    /// By the address and length of each statement's text.
    pub statements: HashMap<(usize, usize), Statement>,
}

impl Pooled {
    pub(super) fn client(&self) -> &Client {
        &self.session.client
    }
}

impl Pool {
    pub(super) fn new(connector: Arc<Connector>) -> Result<Self> {
        let builder = managed::Pool::builder(Manager(connector))
            .max_size(SIZE)
            // The one that was used last has most likely prepared the next statement.
            .queue_mode(QueueMode::Lifo)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(LONGEST_WAIT));
        builder.build().map(Self).map_err(failed)
    }

    pub(super) async fn get(&self) -> Result<Connection> {
        self.0.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            other => FailureKind::Unreachable.error(other),
        })
    }

    /// Closes a connection that has broken or stopped answering, and the idle ones, which have
    /// probably shared its fate.
    pub(super) fn abandon(&self, connection: Connection) {
        let Pooled { session, backend: (pid, started_at), .. } = Connection::take(connection);
        let was_silent = !session.client.is_closed();
        drop(session);
        self.0.retain(|_, _| false);
        if was_silent {
            // The server may not hear that it is closed, and would keep its locks.
            let pool = self.0.clone();
            tokio::spawn(async move {
                let other = Connection::take(pool.get().await.ok()?);
                let values = [(&pid as _, Type::INT4), (&started_at as _, Type::TEXT)];
                let end = other.client().query_typed(END_TRANSACTION, &values);
                timeout(ROUND_TRIP_LIMIT, end).await.ok().map(drop)
            });
        }
    }

    pub(super) fn close(&self) {
        self.0.close();
    }
}

impl managed::Manager for Manager {
    type Type = Pooled;
    type Error = Error;

    async fn create(&self) -> Result<Pooled> {
        let session = self.0.connect(|_| {}).await?;
        let set_up = timeout(ROUND_TRIP_LIMIT, session.client.query_typed(SET_UP, &[])).await;
        let rows = set_up.map_err(|_| no_answer())?.map_err(store_error)?;
        let backend = rows.first().and_then(|row| row.try_get(0).ok().zip(row.try_get(1).ok()));
        Ok(Pooled { session, backend: backend.unwrap_or_default(), statements: HashMap::new() })
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Error> {
        if pooled.client().is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}
