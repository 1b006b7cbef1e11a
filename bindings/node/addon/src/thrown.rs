//! Errors on their way between JavaScript and the kernel.

use std::fmt;

use serde::Serialize;
use turnkit::{Error, RetryLater, SendError};

/// A value that a JavaScript hook threw, by its handle.
#[derive(Debug)]
pub struct Thrown {
    pub handle: u32,
    /// Its message, for a store that keeps the error.
    pub message: String,
    /// Present if the value is a `RetryLater`.
    pub retry_later: Option<RetryLater>,
    /// Present if the value is a `SendError`.
    pub refusal: Option<SendError>,
}

impl fmt::Display for Thrown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Thrown {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.retry_later.as_ref().map(|it| it as _)
    }
}

/// An error as JavaScript needs it: the handle of its own value, or what to make one from.
#[derive(Serialize)]
#[serde(untagged)]
pub enum WireError {
    Thrown { thrown: u32 },
    Kernel { code: String, message: String },
}

impl From<&Error> for WireError {
    fn from(error: &Error) -> Self {
        match error.downcast_ref::<Thrown>() {
            Some(thrown) => Self::Thrown { thrown: thrown.handle },
            None => Self::Kernel { code: error.code().to_string(), message: error.to_string() },
        }
    }
}
