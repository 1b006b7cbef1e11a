//! Ending a turn from outside.

use std::{future::poll_fn, task::Poll};

use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

/// What ends a turn early.
#[derive(Clone)]
pub enum Abort {
    /// Cancelling it wakes the turn.
    Waking(CancellationToken),
    /// Whoever cancels it polls the turn. It holds no waker, which would keep an abandoned turn alive.
    Polled(CancellationToken),
}

impl Abort {
    async fn happened(&self) {
        match self {
            Self::Waking(token) => token.cancelled().await,
            Self::Polled(token) => {
                poll_fn(|_| if token.is_cancelled() { Poll::Ready(()) } else { Poll::Pending })
                    .await
            }
        }
    }
}

/// Runs `work`, or drops it as soon as `abort` happens.
pub(crate) async fn unless_aborted<T>(
    abort: Option<&Abort>,
    work: impl Future<Output = T>,
) -> Result<T> {
    let Some(abort) = abort else { return Ok(work.await) };
    tokio::select! {
        biased;
        () = abort.happened() => Err(Error::new(ErrorCode::Aborted, "the turn was aborted")),
        done = work => Ok(done),
    }
}
