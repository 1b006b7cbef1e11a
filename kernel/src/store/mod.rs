//! Everything that outlives the process: sessions, pending history, inboxes and outboxes.
//!
//! The queries are written once, over [`sql::Transaction`]. A [`backend::Store`] runs them.

#![cfg_attr(
    not(all(feature = "sqlite", feature = "postgres")),
    allow(dead_code, unused_variables, reason = "some of this serves only one database")
)]

mod backend;
mod format;
mod history;
mod inventory;
mod location;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod queue;
mod sessions;
mod signals;
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(all(test, feature = "sqlite"))]
pub(crate) mod tests;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::sync::oneshot;

pub use self::inventory::{SessionSet, StoredSession};
pub(crate) use self::{backend::InboxLock, signals::Listener, sql::to_json};
use self::{
    backend::{Access, Call, Store},
    location::Location,
    signals::Signals,
    sql::{Pending, Tx},
};
use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

/// A runtime's store. It is opened on first use; an open that failed is tried again on the next.
#[derive(Clone)]
pub(crate) struct StoreHandle(Arc<Shared>);

struct Shared {
    backend: Result<Backend>,
    signals: Arc<Signals>,
    closed: AtomicBool,
}

struct Backend {
    /// Names the store in errors. It never holds a password.
    name: String,
    store: Box<dyn Store>,
}

impl Backend {
    fn at(location: Location, signals: Arc<Signals>) -> Result<Self> {
        match location {
            #[cfg(feature = "sqlite")]
            Location::Memory => Ok(sqlite::backend(None, signals)),
            #[cfg(feature = "sqlite")]
            Location::File(path) => Ok(sqlite::backend(Some(path), signals)),
            #[cfg(not(feature = "sqlite"))]
            Location::Memory | Location::File(_) => Err(missing_feature("sqlite")),
            #[cfg(feature = "postgres")]
            Location::Postgres(url) => postgres::backend(&url, signals),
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
        Error::new(code, message)
    }
}

impl StoreHandle {
    /// Fixes the location now, so that a later change of directory does not move the store.
    pub(crate) fn new(location: Option<String>) -> Self {
        let signals = Arc::<Signals>::default();
        let backend = Location::resolve(location)
            .and_then(|location| Backend::at(location, Arc::clone(&signals)));
        Self(Arc::new(Shared { backend, signals, closed: AtomicBool::new(false) }))
    }

    /// Commits what was already asked for. Later uses fail as `closed`.
    pub(crate) async fn close(&self) {
        self.0.closed.store(true, Ordering::Release);
        if let Ok(backend) = &self.0.backend {
            backend.store.close().await;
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
        let backend = self.backend()?;
        let (reply, answer) = oneshot::channel();
        backend.store.submit(Box::new(Call { access, args, work, output: None, reply }));
        answer.await.map_err(|_| closed())?.map_err(|error| backend.explain(error))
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
