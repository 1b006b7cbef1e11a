//! One open connection, and the task that serves it.

use std::future::poll_fn;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio_postgres::{AsyncMessage, Client, Connection};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

/// Dropping it closes the socket at once, whatever is still under way.
pub(in crate::store::postgres) struct Session {
    pub client: Client,
    ended: CancellationToken,
    _task: AbortOnDropHandle<()>,
}

impl Session {
    pub(super) fn spawn<S, T>(
        (client, mut connection): (Client, Connection<S, T>),
        mut on_notification: impl FnMut(&str) + Send + 'static,
    ) -> Self
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
        T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let ended = CancellationToken::new();
        let ends = ended.clone().drop_guard();
        let task = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|cx| connection.poll_message(cx)).await {
                if let AsyncMessage::Notification(notification) = message {
                    on_notification(notification.payload());
                }
            }
            // In this order, so that `client.is_closed()` is true once `closed` resolves.
            drop(connection);
            drop(ends);
        });
        Self { client, ended, _task: AbortOnDropHandle::new(task) }
    }

    /// Is cancelled when the connection has ended.
    pub(super) fn ended(&self) -> CancellationToken {
        self.ended.child_token()
    }

    /// Resolves when the connection has ended.
    pub(in crate::store::postgres) async fn closed(&self) {
        self.ended.cancelled().await;
    }
}
