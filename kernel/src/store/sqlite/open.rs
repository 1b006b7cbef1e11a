//! Opens a SQLite store. Nothing is written until the file is known to be ours.

use std::{
    fs::{self, DirBuilder, OpenOptions},
    io,
    path::Path,
    time::Duration,
};

use rusqlite::{
    Connection, OpenFlags, TransactionBehavior,
    config::DbConfig::{SQLITE_DBCONFIG_ENABLE_QPSG, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE},
};

use super::store_error;
use crate::{
    error::Result,
    store::{
        backend::Access,
        failed,
        format::{Format, READ_FORMAT},
        sql::damaged,
    },
};

const SMALLEST_PAGE: u64 = 512;
const BUSY_PAUSE: Duration = Duration::from_millis(1);
const BUSY_TRIES: i32 = 30_000;

/// Gives `None` for a read of a store that does not exist yet.
pub(in crate::store) fn open(path: Option<&Path>, access: Access) -> Result<Option<Connection>> {
    let mut connection = match path {
        None => Connection::open_in_memory().map_err(store_error)?,
        Some(path) => match fs::metadata(path) {
            Ok(file) if file.is_dir() => return Err(failed("it is a folder, not a file")),
            // SQLite would take some such files for empty, and write over them.
            Ok(file) if (1..SMALLEST_PAGE).contains(&file.len()) => {
                return Err(damaged("file is not a database"));
            }
            Ok(file) if file.len() > 0 => open_file(path)?,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed(error)),
            _ if access == Access::Read => return Ok(None),
            _ => create(path).map_err(failed).and_then(|()| open_file(path))?,
        },
    };
    let is_current = upgrade(&connection)?.is_none();
    configure(&connection).map_err(store_error)?;
    if !is_current {
        migrate(&mut connection)?;
    }
    Ok(Some(connection))
}

fn open_file(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    #[allow(unused_mut, reason = "only newer versions of rusqlite need it")]
    let mut connection = Connection::open_with_flags(path, flags).map_err(store_error)?;
    connection.busy_handler(Some(wait_while_busy)).map_err(store_error)?;
    // Closing would fold a log that was left behind into a store that we then refuse.
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    let has_log = Path::new(&log).exists();
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log).map_err(store_error)?;
    Ok(connection)
}

/// SQLite's own handler soon sleeps so long that it never finds a gap in a busy gateway's writes.
fn wait_while_busy(tries: i32) -> bool {
    std::thread::sleep(BUSY_PAUSE);
    tries < BUSY_TRIES
}

/// Erased rows are overwritten in the database, but the log holds their pages as they were.
///
/// Every write waits for this, so it soon gives up on another process's long read.
pub(super) fn empty_log(connection: &mut Connection) -> Result<()> {
    connection
        .busy_handler(Some(|tries| tries < 200 && wait_while_busy(tries)))
        .map_err(store_error)?;
    let is_busy = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    connection.busy_handler(Some(wait_while_busy)).map_err(store_error)?;
    if is_busy.map_err(store_error)? {
        Err(failed("another process is reading it"))
    } else {
        Ok(())
    }
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    // Otherwise a statement is planned anew whenever a bound value might change the plan.
    connection.set_db_config(SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.set_prepared_statement_cache_capacity(128);
    // Two processes that switch to WAL together are not made to wait: one is told "busy".
    let mut tries = 0;
    while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
        tries += 1;
        let is_busy = error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy);
        if !is_busy || tries > 100 {
            return Err(error);
        }
        std::thread::sleep(BUSY_PAUSE * tries);
    }
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 67108864; PRAGMA foreign_keys = ON;",
    )
}

fn upgrade(connection: &Connection) -> Result<Option<String>> {
    let sql = "SELECT count(*), count(*) FILTER (WHERE name = 'turnkit_format') FROM sqlite_master";
    let pair = |row: &rusqlite::Row<'_>| Ok((row.get::<_, i64>(0)?, row.get::<_, i64>(1)?));
    let format = match connection.query_row(sql, [], pair).map_err(store_error)? {
        (0, _) => Format::default(),
        (_, 0) => return Err(damaged("it is another program's database, not a turnkit store")),
        _ => match connection.query_row(READ_FORMAT, [], pair) {
            Ok((version, oldest_reader)) => Format { version, oldest_reader },
            Err(error @ rusqlite::Error::SqliteFailure(..)) => return Err(store_error(error)),
            Err(_) => return Err(damaged("its format version is unreadable")),
        },
    };
    format.upgrade("INTEGER PRIMARY KEY AUTOINCREMENT", "TEXT")
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate);
    let tx = tx.map_err(store_error)?;
    // Another process may have migrated while this one waited for the lock.
    if let Some(script) = upgrade(&tx)? {
        tx.execute_batch(&script).map_err(store_error)?;
    }
    tx.commit().map_err(store_error)
}

/// Makes an empty file for its owner alone. SQLite gives its side files the same mode.
fn create(path: &Path) -> io::Result<()> {
    path.parent().map(create_private_dir).transpose()?;
    match private_file().create_new(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            #[cfg(unix)]
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            Ok(())
        }
        created => created.map(drop),
    }
}

pub(super) fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(super) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}
