//! Why a store call failed, as far as that decides what to do next.

use std::fmt;

use crate::{error::Error, types::ErrorCode};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FailureKind {
    /// The database did not answer. A write may or may not have been committed.
    Unreachable,
    /// The database works, but does not take these values, or holds a row that cannot be read.
    BadValue,
    /// The transaction could not get a lock. It was rolled back, and may succeed if repeated.
    Contended,
}

#[derive(Debug)]
struct Failure(FailureKind, String);

impl FailureKind {
    pub(super) fn error(self, cause: impl fmt::Display) -> Error {
        self.error_with(ErrorCode::StoreFailed, cause)
    }

    pub(super) fn error_with(self, code: ErrorCode, cause: impl fmt::Display) -> Error {
        Error::new(code, Failure(self, cause.to_string()))
    }

    pub(super) fn of(error: &Error) -> Option<Self> {
        error.downcast_ref::<Failure>().map(|failure| failure.0)
    }
}

/// Whether the store works, and yet will never take what was written.
pub(crate) fn is_bad_value(error: &Error) -> bool {
    FailureKind::of(error) == Some(FailureKind::BadValue)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Failure {}
