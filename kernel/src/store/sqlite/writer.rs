//! The thread that owns the connection.

use std::{
    path::PathBuf,
    sync::{Arc, mpsc::Receiver},
};

use futures_util::FutureExt;
use rusqlite::{Connection, config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE};

use super::{
    is_damage,
    locks::Locks,
    open::{empty_log, open},
    transaction::{Spellings, SqliteTransaction},
};
use crate::{
    error::{Error, Result, log_secondary},
    store::{
        backend::{Access, Job},
        failed,
        signals::Signals,
        system_time,
    },
    types::ErrorCode,
};

/// Bounds how long the first job of a transaction waits for the last.
const MOST_JOBS: usize = 512;

pub(super) struct Writer {
    path: Option<PathBuf>,
    signals: Arc<Signals>,
    locks: Arc<Locks>,
    connection: Option<Connection>,
    spellings: Spellings,
    /// Once the file has shown damage, nothing more is written to it.
    damage: Option<Error>,
}

enum Failure {
    /// No job could have succeeded.
    Store(Error),
    /// One job may be to blame.
    Batch(Error),
}

impl Writer {
    pub(super) fn new(path: Option<PathBuf>, signals: Arc<Signals>, locks: Arc<Locks>) -> Self {
        Self { path, signals, locks, connection: None, spellings: Spellings::new(), damage: None }
    }

    pub(super) fn serve(mut self, queue: &Receiver<Box<dyn Job>>) {
        while let Ok(first) = queue.recv() {
            self.settle(std::iter::once(first).chain(queue.try_iter()).take(MOST_JOBS).collect());
        }
        self.locks.release_lease();
    }

    /// Commits `jobs` together. If that fails, each gets a transaction and an answer of its own.
    fn settle(&mut self, mut jobs: Vec<Box<dyn Job>>) {
        let result = match self.commit(&mut jobs) {
            Ok(()) => Ok(()),
            Err(Failure::Batch(_)) if jobs.len() > 1 => {
                return jobs.into_iter().for_each(|job| self.settle(vec![job]));
            }
            Err(Failure::Batch(error) | Failure::Store(error)) => Err(error),
        };
        for job in jobs {
            job.finish(result.clone());
        }
    }

    fn commit(&mut self, jobs: &mut [Box<dyn Job>]) -> Result<(), Failure> {
        if let Some(damage) = &self.damage {
            return Err(Failure::Store(damage.clone()));
        }
        let writes = jobs.iter().any(|job| job.access() == Access::Write);
        if self.connection.is_none() {
            let access = if writes { Access::Write } else { Access::Read };
            self.connection = open(self.path.as_deref(), access).map_err(Failure::Store)?;
        }
        let Some(connection) = &mut self.connection else { return Ok(()) };
        let mut tx = SqliteTransaction {
            connection,
            spellings: &mut self.spellings,
            is_held: &|lease| self.locks.is_held(lease).map_err(failed),
            now: 0,
            topics: Vec::new(),
            must_empty_log: false,
        };
        tx.control(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" }).map_err(Failure::Store)?;
        tx.now = system_time();
        let suspended = || Err(Error::new(ErrorCode::Internal, "a transaction was suspended"));
        let committed = jobs
            .iter_mut()
            .try_for_each(|job| job.run(&mut tx).now_or_never().unwrap_or_else(suspended))
            .and_then(|()| tx.control("COMMIT"));
        let Err(error) = committed else {
            tx.topics.into_iter().for_each(|topic| self.signals.raise(topic));
            if tx.must_empty_log {
                log_secondary("emptying the store's log", empty_log(tx.connection));
            }
            return Ok(());
        };
        // This fails where SQLite has rolled back by itself, as on a full disk.
        let _ = tx.control("ROLLBACK");
        if error.downcast_ref::<rusqlite::Error>().is_some_and(is_damage) {
            let _ = tx.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
            self.damage = Some(error.clone());
        }
        Err(Failure::Batch(error))
    }
}
