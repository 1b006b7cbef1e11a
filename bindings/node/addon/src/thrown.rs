//! Errors on their way between JavaScript and the kernel.

use std::fmt;

use turnkit::{
    Error, RetryLater, SendError,
    types::{SendErrorOptions, SendErrorScope},
};

use crate::{
    decode::wait,
    protocol::{ErrorRef, KernelError, ThrownRef, ThrownValue},
};

/// A value that a JavaScript hook threw, by its handle.
#[derive(Debug)]
pub struct Thrown {
    handle: u32,
    /// Its message, for a store that keeps the error.
    message: String,
    /// Present if the value is a `RetryLater`.
    retry_later: Option<RetryLater>,
    /// Present if the value is a `SendError`.
    pub refusal: Option<SendError>,
}

impl Thrown {
    pub fn new(handle: u32, ThrownValue { message, retry_later, send_error }: ThrownValue) -> Self {
        let retry_later = retry_later.map(|options| {
            let outage = RetryLater::new(message.as_str());
            match wait(options.after_ms.as_ref()) {
                Some(wait) => outage.with_after(wait),
                None => outage,
            }
        });
        let refusal = send_error.map(|options| refusal(message.clone(), &options));
        Self { handle, message, retry_later, refusal }
    }
}

pub fn refusal(message: String, options: &SendErrorOptions) -> SendError {
    if options.permanent == Some(true) {
        return SendError::permanent(message);
    }
    let refusal =
        SendError::new(message).with_scope(options.scope.unwrap_or(SendErrorScope::Conversation));
    match wait(options.retry_after_ms.as_ref()) {
        Some(wait) => refusal.with_retry_after(wait),
        None => refusal,
    }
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

impl From<&Error> for ErrorRef {
    fn from(error: &Error) -> Self {
        match error.downcast_ref::<Thrown>() {
            Some(thrown) => ThrownRef { thrown: thrown.handle.into() }.into(),
            None => KernelError { code: error.code().clone(), message: error.to_string() }.into(),
        }
    }
}
