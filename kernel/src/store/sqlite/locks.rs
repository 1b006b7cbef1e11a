//! Locks that the operating system lets go of when their process dies.
//!
//! They are files in a folder beside the store. The store's own file is never opened here, because
//! closing any descriptor of it would drop SQLite's locks.

use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio_util::sync::CancellationToken;

use super::open::{create_private_dir, private_file};

pub(super) struct Locks {
    /// Absent for a store in memory, which no other process can reach.
    store: Option<PathBuf>,
    held: Mutex<Held>,
    released: CancellationToken,
}

#[derive(Default)]
struct Held {
    lease: Option<(i64, Option<File>)>,
    inboxes: HashSet<i64>,
}

pub(super) struct InboxGuard {
    locks: Arc<Locks>,
    queue: i64,
    file: Option<File>,
}

impl Locks {
    pub(super) fn new(store: Option<PathBuf>) -> Self {
        Self { store, held: Mutex::default(), released: CancellationToken::new() }
    }

    /// Is cancelled when the lease is given up.
    pub(super) fn released(&self) -> CancellationToken {
        self.released.clone()
    }

    pub(super) fn hold_lease(&self, id: i64) -> io::Result<()> {
        let file = self.create(&format!("lease-{id}"))?;
        file.as_ref().map(File::lock).transpose()?;
        self.held().lease = Some((id, file));
        Ok(())
    }

    pub(super) fn release_lease(&self) {
        self.released.cancel();
        let lease = self.held().lease.take();
        if let Some((id, Some(_file))) = lease
            && let Ok(Some(path)) = self.path(&format!("lease-{id}"))
        {
            // Whoever finds it unlocked removes it otherwise.
            let _ = fs::remove_file(path);
        }
    }

    pub(super) fn is_held(&self, lease: i64) -> io::Result<bool> {
        if self.held().lease.as_ref().is_some_and(|(own, _)| *own == lease) {
            return Ok(true);
        }
        let Some(path) = self.path(&format!("lease-{lease}"))? else { return Ok(false) };
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            file => file?,
        };
        let is_free = acquired(file.try_lock_shared())?;
        if is_free {
            // Another process may have been first.
            let _ = fs::remove_file(path);
        }
        Ok(!is_free)
    }

    pub(super) fn lock_inbox(self: &Arc<Self>, queue: i64) -> io::Result<Option<InboxGuard>> {
        let file = self.create(&format!("inbox-{queue}"))?;
        let is_ours = file.as_ref().map_or(Ok(true), |file| acquired(file.try_lock()))?
            && self.held().inboxes.insert(queue);
        Ok(is_ours.then(|| InboxGuard { locks: Arc::clone(self), queue, file }))
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same for every path that leads to the store.
    fn path(&self, name: &str) -> io::Result<Option<PathBuf>> {
        let Some(store) = &self.store else { return Ok(None) };
        let mut folder = fs::canonicalize(store)?.into_os_string();
        folder.push("-locks");
        Ok(Some(PathBuf::from(folder).join(name)))
    }

    fn create(&self, name: &str) -> io::Result<Option<File>> {
        let Some(path) = self.path(name)? else { return Ok(None) };
        path.parent().map(create_private_dir).transpose()?;
        private_file().create(true).open(path).map(Some)
    }
}

impl Drop for InboxGuard {
    fn drop(&mut self) {
        // Closing alone leaves it locked while a child process, just forked, shares the file.
        let _ = self.file.as_ref().map(File::unlock);
        self.locks.held().inboxes.remove(&self.queue);
    }
}

fn acquired(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
