//! Everything that outlives the process: sessions, pending history, inboxes and outboxes.
//!
//! The queries are written once, over [`sql::Transaction`]. A [`backend::Store`] runs them.

#![cfg_attr(
    not(all(feature = "sqlite", feature = "postgres")),
    allow(dead_code, unused_variables, reason = "some of this serves only one database")
)]

mod availability;
mod backend;
mod batch;
mod failure;
mod format;
mod history;
mod inventory;
mod lease;
mod location;
mod pairing;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod queue;
mod session_updates;
mod sessions;
mod signals;
#[cfg(all(test, feature = "sqlite"))]
pub(crate) mod simulated;
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
mod state;
pub(crate) mod sweeper;
#[cfg(all(test, feature = "sqlite"))]
pub(crate) mod tests;
pub(crate) mod transcripts;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::{sync::oneshot, time::Instant};
use tokio_util::task::TaskTracker;

pub use self::inventory::{SessionSet, StoredSession};
use self::{
    availability::Availability,
    backend::{Access, Call, Store},
    batch::Batcher,
    failure::FailureKind,
    location::Location,
    signals::Signals,
    sql::{Pending, Tx},
};
pub(crate) use self::{
    backend::InboxLock,
    failure::is_bad_value,
    lease::{LEASE_TERM, Lease},
    signals::Listener,
    sql::to_json,
};
use crate::{
    error::{Error, Result},
    problems::Problems,
    types::ErrorCode,
};

/// A runtime's store. It is opened on first use; an open that failed is tried again on the next.
#[derive(Clone)]
pub(crate) struct StoreHandle(Arc<Shared>);

struct Shared {
    backend: Result<Backend>,
    signals: Arc<Signals>,
    availability: Availability,
    closed: AtomicBool,
    batched_calls: TaskTracker,
    session_updates: Batcher<session_updates::Updates>,
    history_reads: Batcher<history::Reads>,
    scheduling: Batcher<queue::Scheduling>,
    send_reads: Batcher<queue::SendReads>,
    send_counts: Batcher<queue::SendCounts>,
    turn_writes: Batcher<transcripts::Writes>,
}

struct Backend {
    /// Names the store in errors. It never holds a password.
    name: String,
    store: Box<dyn Store>,
}

impl Backend {
    fn at(location: Location, signals: Arc<Signals>, problems: &Problems) -> Result<Self> {
        match location {
            #[cfg(feature = "sqlite")]
            Location::Memory => Ok(sqlite::backend(None, signals)),
            #[cfg(feature = "sqlite")]
            Location::File(path) => Ok(sqlite::backend(Some(path), signals)),
            #[cfg(not(feature = "sqlite"))]
            Location::Memory | Location::File(_) => Err(missing_feature("sqlite")),
            #[cfg(feature = "postgres")]
            Location::Postgres(url) => postgres::backend(&url, signals, problems.clone()),
            #[cfg(not(feature = "postgres"))]
            Location::Postgres(_) => Err(missing_feature("postgres")),
        }
    }

    fn explain(&self, error: Error) -> Error {
        let (name, code) = (&self.name, error.code().clone());
        let message = match code {
            ErrorCode::StoreDamaged => format!("the store {name} is damaged: {error}"),
            ErrorCode::StoreTooNew => format!("the store {name} is too new: {error}"),
            ErrorCode::StoreFailed => format!("the store {name} failed: {error}"),
            _ => return error,
        };
        match FailureKind::of(&error) {
            Some(kind) => kind.error_with(code, message),
            None => Error::new(code, message),
        }
    }
}

impl StoreHandle {
    /// Fixes the location now, so that a later change of directory does not move the store.
    pub(crate) fn new(location: Option<String>) -> Self {
        Self::reporting_to(location, Problems::default())
    }

    /// As [`Self::new`], for a host that wants to hear of outages.
    pub(crate) fn reporting_to(location: Option<String>, problems: Problems) -> Self {
        let signals = Arc::<Signals>::default();
        let backend = Location::resolve(location, &problems)
            .and_then(|location| Backend::at(location, Arc::clone(&signals), &problems));
        Self::on(backend, signals, problems)
    }

    fn on(backend: Result<Backend>, signals: Arc<Signals>, problems: Problems) -> Self {
        Self(Arc::new(Shared {
            backend,
            signals,
            availability: Availability::new(problems),
            closed: AtomicBool::new(false),
            batched_calls: TaskTracker::new(),
            session_updates: Batcher::new(session_updates::Updates::default()),
            history_reads: Batcher::new(history::Reads),
            scheduling: Batcher::new(queue::Scheduling),
            send_reads: Batcher::new(queue::SendReads),
            send_counts: Batcher::new(queue::SendCounts),
            turn_writes: Batcher::new(transcripts::Writes),
        }))
    }

    /// Whether replicas may share the store.
    pub(crate) fn is_remote(&self) -> bool {
        self.0.backend.as_ref().is_ok_and(|backend| backend.store.is_remote())
    }

    /// Commits what was already asked for. Later uses fail as `closed`.
    pub(crate) async fn close(&self) {
        self.0.closed.store(true, Ordering::Release);
        self.0.batched_calls.close();
        if let Ok(backend) = &self.0.backend {
            backend.store.close(Box::pin(self.0.batched_calls.wait())).await;
        }
    }

    fn backend(&self) -> Result<&Backend> {
        if self.0.closed.load(Ordering::Acquire) {
            return Err(closed());
        }
        self.0.backend.as_ref().map_err(Error::clone)
    }

    /// Gives `T::default()` if the store does not exist yet.
    async fn read<A, T, F>(&self, args: A, work: F) -> Result<T>
    where
        A: Send + 'static,
        T: Default + Send + 'static,
        F: for<'a> Fn(&'a mut Tx<'_>, &'a mut A) -> Pending<'a, T> + Send + 'static,
    {
        Ok(self.transact(Access::Read, args, work).await?.unwrap_or_default())
    }

    /// Resolves once `work` is committed. It may be run more than once on the way there.
    async fn write<A, T, F>(&self, args: A, work: F) -> Result<T>
    where
        A: Send + 'static,
        T: Send + 'static,
        F: for<'a> Fn(&'a mut Tx<'_>, &'a mut A) -> Pending<'a, T> + Send + 'static,
    {
        let output = self.transact(Access::Write, args, work).await?;
        output.ok_or_else(|| Error::new(ErrorCode::Internal, "the store skipped a write"))
    }

    async fn transact<A, T, F>(&self, access: Access, args: A, work: F) -> Result<Option<T>>
    where
        A: Send + 'static,
        T: Send + 'static,
        F: for<'a> Fn(&'a mut Tx<'_>, &'a mut A) -> Pending<'a, T> + Send + 'static,
    {
        let (backend, began) = (self.backend()?, Instant::now());
        let (reply, answer) = oneshot::channel();
        backend.store.submit(Box::new(Call { access, args, work, output: None, reply }));
        self.note_result(access, began, answer.await.map_err(|_| closed())?)
    }
}

fn closed() -> Error {
    Error::new(ErrorCode::Closed, "the runtime is closed")
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::StoreFailed, cause.to_string())
}

#[cfg(not(all(feature = "sqlite", feature = "postgres")))]
fn missing_feature(feature: &str) -> Error {
    Error::invalid("store", format_args!("turnkit was built without its `{feature}` feature"))
}

/// A positive id that no other process will pick.
pub(crate) fn random_id() -> i64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    ((high ^ low) >> 1).max(1).cast_signed()
}

/// This machine's clock, in milliseconds since the Unix epoch.
pub(crate) fn system_time() -> i64 {
    let elapsed = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(elapsed.as_millis()).unwrap_or(i64::MAX)
}
