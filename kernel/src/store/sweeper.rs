//! Erases plugin state, pairing requests and transcripts when they expire, even if no inbox is open.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::{sync::Notify, time};
use tokio_util::task::AbortOnDropHandle;

use super::{StoreHandle, sql::params};
use crate::{error::Result, types::ErrorCode};

const SHORTEST_WAIT: Duration = Duration::from_millis(500);

/// Another replica may have written something that expires sooner, and then stopped.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A store, and a task that sweeps it from its first use until the last clone is dropped.
#[derive(Clone)]
pub(crate) struct SweptStore {
    store: StoreHandle,
    expiry_added: Arc<Notify>,
    task: Arc<OnceLock<AbortOnDropHandle<()>>>,
}

impl SweptStore {
    pub(crate) fn new(store: StoreHandle) -> Self {
        Self { store, expiry_added: Arc::default(), task: Arc::default() }
    }

    /// The store. This needs a tokio runtime.
    pub(crate) fn get(&self) -> &StoreHandle {
        self.task.get_or_init(|| {
            let task = keep_sweeping(self.store.clone(), Arc::clone(&self.expiry_added));
            AbortOnDropHandle::new(tokio::spawn(task))
        });
        &self.store
    }

    /// Call it once a row that expires is committed.
    pub(crate) fn note_expiry(&self) {
        self.expiry_added.notify_one();
    }
}

async fn keep_sweeping(store: StoreHandle, expiry_added: Arc<Notify>) {
    loop {
        time::sleep(SHORTEST_WAIT).await;
        let wait = match sweep_if_due(&store).await {
            Ok(wait) => wait,
            Err(error) if *error.code() == ErrorCode::Closed => return,
            // The store reports its own outages.
            Err(_) => LONGEST_WAIT,
        };
        let _ = time::timeout(wait.min(LONGEST_WAIT), expiry_added.notified()).await;
    }
}

/// Gives how long to wait before the next look.
async fn sweep_if_due(store: &StoreHandle) -> Result<Duration> {
    let sql = "SELECT min(at) - $now FROM (
                   SELECT min(expires_at) AS at FROM turnkit_state WHERE expires_at IS NOT NULL
                   UNION ALL SELECT min(expires_at) FROM turnkit_pairing_requests
                   UNION ALL SELECT min(expires_at) FROM turnkit_turns) AS soonest";
    let left: Option<i64> = store.read((), move |tx, ()| Box::pin(tx.one(sql, params![]))).await?;
    match left {
        None => Ok(LONGEST_WAIT),
        Some(ms @ 1..) => Ok(Duration::from_millis(ms.unsigned_abs())),
        Some(_) => {
            while store.sweep().await? {}
            Ok(Duration::ZERO)
        }
    }
}
