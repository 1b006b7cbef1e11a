//! Refuses a pooler that lends a server connection for only a transaction or a statement. Behind
//! one, replicas would share each other's session locks, and so run the same lanes.

use std::{pin::pin, time::Duration};

use tokio::{sync::Mutex, time::timeout};
use tokio_postgres::{Client, SimpleQueryMessage};
use tokio_util::sync::CancellationToken;

use super::{Session, failure::Failure};

/// How long a second client waits for a server connection before the pool counts as full.
const FULL_POOL_WAIT: Duration = Duration::from_millis(500);

/// Which of two clients asks next. Each follows both itself and the other, so a server connection
/// that is passed around shows in whatever order the pooler picks them.
const TURNS: [usize; 8] = [1, 0, 0, 1, 0, 1, 1, 0];

/// Tests one host's pooler. The result holds while a connection that it let through is open, since
/// a pooler that was restarted may be in another mode.
#[derive(Default)]
pub(super) struct PoolerCheck(Mutex<Vec<CancellationToken>>);

impl PoolerCheck {
    /// `session` was last served by the process `pid`. `second` is only awaited if a test is due.
    pub(super) async fn require_session_mode(
        &self,
        session: &Session,
        pid: i32,
        second: impl Future<Output = Result<Session, Failure>>,
    ) -> Result<(), Failure> {
        let mut open = self.0.lock().await;
        open.retain(|ended| !ended.is_cancelled());
        if open.is_empty() && !keeps_its_server(&session.client, pid, &second.await?.client).await?
        {
            return Err(Failure::SharedSessions);
        }
        open.push(session.ended());
        Ok(())
    }
}

/// One client alone cannot tell: an idle pooler gives it the same server connection each time.
async fn keeps_its_server(
    first: &Client,
    first_pid: i32,
    second: &Client,
) -> Result<bool, Failure> {
    let mut asked = pin!(backend_pid(second));
    let second_pid = match timeout(FULL_POOL_WAIT, &mut asked).await {
        Ok(pid) => pid?,
        Err(_) => {
            // If the first is served again and again while the second waits, its server is its own.
            let ask_again = async {
                for _ in TURNS {
                    if backend_pid(first).await? != first_pid {
                        return Ok(false);
                    }
                }
                Ok(true)
            };
            tokio::select! {
                biased;
                pid = asked => pid?,
                kept = ask_again => return kept,
            }
        }
    };
    if first_pid == second_pid {
        return Ok(false);
    }
    for turn in TURNS {
        let (client, pid) = [(first, first_pid), (second, second_pid)][turn];
        if backend_pid(client).await? != pid {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn backend_pid(client: &Client) -> Result<i32, Failure> {
    Ok(Backend::of(client).await?.pid)
}

/// The server process that answered a query.
pub(super) struct Backend {
    pub pid: i32,
    pub is_standby: bool,
    pub is_read_only: bool,
}

impl Backend {
    /// A simple query, which passes a pooler in any mode and leaves nothing behind.
    pub(super) async fn of(client: &Client) -> Result<Self, Failure> {
        let sql = "SELECT pg_backend_pid(), pg_is_in_recovery(), \
                   current_setting('transaction_read_only')";
        let backend = client.simple_query(sql).await?.iter().find_map(|message| {
            let SimpleQueryMessage::Row(row) = message else { return None };
            let column = |index: usize| row.try_get(index).ok().flatten();
            Some(Self {
                pid: column(0)?.parse().ok()?,
                is_standby: column(1)? == "t",
                is_read_only: column(2)? == "on",
            })
        });
        backend.ok_or_else(|| Failure::Other("the server did not name its process".into()))
    }
}
