//! SQLite, behind one thread that commits whatever is queued in one transaction.

mod locks;
pub(super) mod open;
pub(super) mod transaction;
mod writer;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError, mpsc},
};

use futures_util::future::BoxFuture;
use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use self::{locks::Locks, writer::Writer};
use super::{
    Backend,
    backend::{InboxLock, Job, Store},
    closed, failed,
    lease::Lease,
    random_id,
    signals::Signals,
    sql::Pending,
};
use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

/// A store in the file at `path`, or else in memory.
pub(super) fn backend(path: Option<PathBuf>, signals: Arc<Signals>) -> Backend {
    let name = path.as_ref().map_or(":memory:".into(), |path| path.display().to_string());
    let store = Sqlite {
        locks: Arc::new(Locks::new(path.clone())),
        path,
        signals,
        thread: Mutex::new(Thread::NotStarted),
        lease: OnceCell::new(),
    };
    Backend { name, store: Box::new(store) }
}

struct Sqlite {
    path: Option<PathBuf>,
    signals: Arc<Signals>,
    locks: Arc<Locks>,
    thread: Mutex<Thread>,
    lease: OnceCell<Lease>,
}

enum Thread {
    NotStarted,
    /// It ends once `jobs` is dropped and emptied.
    Started {
        jobs: Option<mpsc::Sender<Box<dyn Job>>>,
        ended: CancellationToken,
    },
    NeverStarted,
}

impl Sqlite {
    fn start(&self) -> Result<Thread> {
        let (jobs, queue) = mpsc::channel();
        let ended = CancellationToken::new();
        let end = ended.clone().drop_guard();
        let writer = Writer::new(self.path.clone(), self.signals.clone(), self.locks.clone());
        let thread = std::thread::Builder::new().name("turnkit-store".into());
        let serve = move || {
            writer.serve(&queue);
            drop(end);
        };
        thread.spawn(serve).map_err(failed)?;
        Ok(Thread::Started { jobs: Some(jobs), ended })
    }

    /// Takes no more jobs. Gives what tells of the thread's end, if it was started.
    fn stop(&self) -> Option<CancellationToken> {
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        let Thread::Started { jobs, ended } = &mut *thread else {
            *thread = Thread::NeverStarted;
            return None;
        };
        *jobs = None;
        Some(ended.clone())
    }

    async fn with_locks<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Locks>) -> std::io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let locks = Arc::clone(&self.locks);
        let done = tokio::task::spawn_blocking(move || work(&locks)).await;
        done.map_err(|_| closed())?.map_err(|error| failed(format_args!("no lock file: {error}")))
    }
}

impl Store for Sqlite {
    fn submit(&self, job: Box<dyn Job>) {
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        if let Thread::NotStarted = *thread {
            match self.start() {
                Ok(started) => *thread = started,
                Err(error) => return job.finish(Err(error)),
            }
        }
        // A job that is dropped instead tells its caller that the store is closed.
        if let Thread::Started { jobs: Some(jobs), .. } = &*thread {
            let _ = jobs.send(job);
        }
    }

    fn lease(&self) -> Pending<'_, Lease> {
        let take = || async {
            let id = random_id();
            self.with_locks(move |locks| locks.hold_lease(id)).await?;
            Ok(Lease::new(id, self.locks.released()))
        };
        Box::pin(async move { self.lease.get_or_try_init(take).await.cloned() })
    }

    fn lock_inbox(&self, queue: i64) -> Pending<'_, Option<InboxLock>> {
        Box::pin(self.with_locks(move |locks| {
            Ok(locks.lock_inbox(queue)?.map(|lock| Box::new(lock) as InboxLock))
        }))
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn close<'a>(&'a self, submitted: BoxFuture<'a, ()>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            submitted.await;
            if let Some(ended) = self.stop() {
                ended.cancelled().await;
            }
        })
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase))
}

fn store_error(error: rusqlite::Error) -> Error {
    let code = if is_damage(&error) { ErrorCode::StoreDamaged } else { ErrorCode::StoreFailed };
    Error::new(code, error)
}
