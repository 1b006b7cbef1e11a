//! Ending a turn from outside.

use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

/// Runs `work`, or drops it as soon as `abort` is cancelled.
pub(crate) async fn unless_aborted<T>(
    abort: Option<&CancellationToken>,
    work: impl Future<Output = T>,
) -> Result<T> {
    let Some(abort) = abort else { return Ok(work.await) };
    tokio::select! {
        biased;
        () = abort.cancelled() => Err(Error::new(ErrorCode::Aborted, "the turn was aborted")),
        done = work => Ok(done),
    }
}
