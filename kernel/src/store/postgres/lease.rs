//! A replica's lease: an advisory lock on a connection of its own, which also hears `NOTIFY`.

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};
use tokio_postgres::Client;
use tokio_util::sync::CancellationToken;

use super::{connection::Connector, store_error};
use crate::{
    error::Result,
    store::{
        backend::Lease,
        failed, random_id,
        signals::{Signals, Topic},
    },
};

/// A replica that is cut off gives up its lease after at most a pause and a timeout. The server
/// waits longer before it lets another replica take over.
const PING_PAUSE: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(4);
const SERVER_PATIENCE: &str = "8s";

/// The lease is given up when `lost` is cancelled, and `lost` is cancelled when the lease ends.
pub(super) async fn take(
    connector: &Connector,
    signals: Arc<Signals>,
    origin: i64,
    lost: CancellationToken,
) -> Result<Lease> {
    let id = random_id();
    let give_up = lost.clone().drop_guard();
    let on_notification = move |payload: &str| {
        if let Ok((from, topic)) = serde_json::from_str::<(i64, Topic)>(payload)
            && from != origin
        {
            signals.raise(topic);
        }
    };
    let session = connector.connect(on_notification).await?;
    let setup = format!(
        "SET idle_session_timeout = '{SERVER_PATIENCE}'; LISTEN turnkit;
         SELECT pg_advisory_lock({id})"
    );
    let acquired = timeout(PING_TIMEOUT, session.client.batch_execute(&setup)).await;
    acquired.map_err(|_| failed("connecting timed out"))?.map_err(store_error)?;
    spawn_until(&lost, async move {
        tokio::select! {
            () = keep_alive(&session.client) => {}
            () = session.closed() => {}
        }
    });
    Ok(Lease { id, lost: give_up.disarm() })
}

async fn keep_alive(client: &Client) {
    while let Ok(Ok(())) = timeout(PING_TIMEOUT, client.batch_execute("SELECT 1")).await {
        sleep(PING_PAUSE).await;
    }
}

/// Runs `task` until the lease is lost. If the task ends first, that loses the lease.
fn spawn_until(lost: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
    let (lost, ends) = (lost.clone(), lost.clone().drop_guard());
    tokio::spawn(async move {
        lost.run_until_cancelled(task).await;
        drop(ends);
    });
}
