//! The error by which a hook or an agent says that something outside is down.

use std::{error::Error as StdError, fmt, time::Duration};

use crate::error::{BoxError, Error};

/// Something outside, such as the model, is down or busy.
///
/// Under an inbox the event waits and is then run again, without spending an attempt, until the
/// inbox's `max_outage_ms` is over. Outside an inbox, or once the turn has delivered a reply, this
/// is an ordinary error. It also counts as the source of another error.
///
/// ```
/// use std::time::Duration;
///
/// use turnkit::{HookResult, RetryLater};
///
/// fn check(status: u16) -> HookResult {
///     match status {
///         429 => Err(RetryLater::new("rate limited").with_after(Duration::from_secs(20)).into()),
///         500.. => Err(RetryLater::new("the model is down").into()),
///         _ => Ok(()),
///     }
/// }
/// # assert!(check(429).unwrap_err().is::<RetryLater>());
/// ```
#[derive(Debug)]
pub struct RetryLater {
    cause: BoxError,
    pub(super) after: Option<Duration>,
}

impl RetryLater {
    /// An outage of unknown length. The waits between tries double, up to 5 minutes.
    pub fn new(cause: impl Into<BoxError>) -> Self {
        Self { cause: cause.into(), after: None }
    }

    /// Sets the wait before the next try.
    #[must_use]
    pub fn with_after(self, wait: Duration) -> Self {
        Self { after: Some(wait), ..self }
    }

    pub(super) fn find_in(error: &Error) -> Option<&Self> {
        let mut sources = std::iter::successors(error.source(), |&cause| cause.source());
        error.downcast_ref().or_else(|| {
            sources.find_map(|it| {
                it.downcast_ref().or_else(|| it.downcast_ref::<Error>()?.downcast_ref())
            })
        })
    }
}

impl fmt::Display for RetryLater {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl StdError for RetryLater {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.cause.source()
    }
}
