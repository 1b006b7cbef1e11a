//! The one error type of the kernel.

use std::{fmt, sync::Arc};

use crate::types::ErrorCode;

/// Any error that a plugin's hook may return.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a plugin's hook.
pub type HookResult<T = ()> = std::result::Result<T, BoxError>;

/// The result of a kernel call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the kernel, or of a hook that it called.
///
/// Clones are cheap and share one cause. The kernel's own messages never hold message text.
#[derive(Clone)]
pub struct Error(Arc<Inner>);

struct Inner {
    code: ErrorCode,
    cause: BoxError,
}

impl Error {
    #[doc(hidden)]
    pub fn new(code: ErrorCode, cause: impl Into<BoxError>) -> Self {
        Self(Arc::new(Inner { code, cause: cause.into() }))
    }

    /// A field that is missing or wrong, named by its `path`.
    pub(crate) fn invalid(path: &str, problem: impl fmt::Display) -> Self {
        Self::new(ErrorCode::InvalidInput, format!("{path}: {problem}"))
    }

    /// Restates a generated type's decoding error, with the whole path from `root` to the field.
    #[doc(hidden)]
    pub fn undecodable(root: &str, cause: &serde_json::Error) -> Self {
        let message = cause.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        let located = message.strip_prefix("at ").and_then(|rest| rest.split_once(": "));
        let (inner, problem) = located.unwrap_or(("", message));
        let missing = problem.strip_prefix("missing field `").and_then(|it| it.strip_suffix('`'));
        let steps = [root, inner, missing.unwrap_or("")].into_iter().filter(|it| !it.is_empty());
        let path = steps.collect::<Vec<_>>().join(".").replace(".[", "[").replace(".(", "(");
        Self::invalid(&path, if missing.is_some() { "is missing" } else { problem })
    }

    /// The stable code to branch on.
    pub fn code(&self) -> &ErrorCode {
        &self.0.code
    }

    /// The error that a hook returned, if it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.cause.downcast_ref()
    }
}

/// Reports a failure that must not fail its turn. Only the code: a hook's error may quote a message.
pub(crate) fn log_secondary(during: &str, result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!(
            during,
            code = error.code().as_str(),
            "a failure that does not end the turn"
        );
    }
}

/// Wraps a hook's error. One that came from the kernel in the first place keeps its code.
impl From<BoxError> for Error {
    fn from(cause: BoxError) -> Self {
        cause.downcast().map_or_else(|cause| Self::new(ErrorCode::HookFailed, cause), |own| *own)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.cause.fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.code, self.0.cause)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source()
    }
}
