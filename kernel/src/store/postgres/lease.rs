//! Holds a replica's lease: an advisory lock on a connection of its own, which also hears `NOTIFY`.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use super::{
    connection::{Connector, Session},
    store_error,
    transaction::no_answer,
};
use crate::{
    error::Result,
    store::{
        lease::{LEASE_TERM, Lease},
        signals::{Signals, Topic},
    },
};

/// A silent connection is noticed in time to take the lease again before its term is over.
const PING_PAUSE: Duration = Duration::from_secs(1);
const PING_LIMIT: Duration = Duration::from_secs(3);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct LeaseHolder {
    pub connector: Arc<Connector>,
    pub signals: Arc<Signals>,
    /// Tells this replica's notifications from those of others.
    pub origin: i64,
    pub lease: Lease,
}

impl LeaseHolder {
    /// Takes the lease, and takes it again whenever it lapses, until it has ended.
    pub(super) async fn start(self) -> Result<Lease> {
        let (mut session, lease) = (self.acquire().await?, self.lease.clone());
        tokio::spawn(lease.ended.clone().run_until_cancelled_owned(async move {
            loop {
                tokio::select! {
                    () = self.ping(&session) => {}
                    () = session.closed() => {}
                }
                self.lease.lapse();
                drop(session);
                session = loop {
                    match self.acquire().await {
                        Ok(session) => break session,
                        Err(_) => sleep(RECONNECT_PAUSE).await,
                    }
                };
            }
        }));
        Ok(lease)
    }

    async fn acquire(&self) -> Result<Session> {
        let (signals, origin) = (Arc::clone(&self.signals), self.origin);
        let on_notification = move |payload: &str| {
            if let Ok((from, topic)) = serde_json::from_str::<(i64, Topic)>(payload)
                && from != origin
            {
                signals.raise(topic);
            }
        };
        let session = self.connector.connect(on_notification).await?;
        let (id, term_ms) = (self.lease.id, LEASE_TERM.as_millis());
        // Only this replica's earlier connection can hold the lock. The server may not know yet
        // that it is gone.
        let acquire = format!(
            "SET idle_session_timeout = {term_ms}; LISTEN turnkit;
             SELECT pg_terminate_backend(pid) FROM pg_locks
             WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND objsubid = 1
               AND (CAST(classid AS BIGINT) << 32 | CAST(objid AS BIGINT)) = {id};
             SELECT pg_advisory_lock({id})"
        );
        let asked_at = Instant::now();
        let acquired = timeout(PING_LIMIT, session.client.batch_execute(&acquire)).await;
        acquired.map_err(|_| no_answer())?.map_err(store_error)?;
        self.lease.confirm(asked_at);
        Ok(session)
    }

    /// Returns when a ping fails.
    async fn ping(&self, session: &Session) {
        loop {
            sleep(PING_PAUSE).await;
            let asked_at = Instant::now();
            match timeout(PING_LIMIT, session.client.batch_execute("SELECT 1")).await {
                Ok(Ok(())) => self.lease.confirm(asked_at),
                _ => return,
            }
        }
    }
}
