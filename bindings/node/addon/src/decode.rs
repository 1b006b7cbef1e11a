//! JSON text to and from the kernel's types.

use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};
use turnkit::{Error, Result, types::ErrorCode};

/// Decodes the value that a plugin knows as `root`. An error names the field by its whole path.
pub fn decode<T: DeserializeOwned>(root: &str, json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| Error::undecodable(root, &cause))
}

pub fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::new(ErrorCode::Internal, cause))
}

/// Runs a synchronous export. JavaScript sees the status of its error as `code`.
pub fn export<T>(work: impl FnOnce() -> Result<T>) -> napi::Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(panicked()))
        .map_err(|error| napi::Error::new(error.code().to_string(), error.to_string()))
}

/// A wait that a plugin asks for. A time that has passed already is no wait.
pub fn wait(ms: Option<&serde_json::Number>) -> Option<Duration> {
    Some(Duration::try_from_secs_f64(ms?.as_f64()?.max(0.0) / 1000.0).unwrap_or(Duration::MAX))
}

pub fn panicked() -> Error {
    Error::new(ErrorCode::Internal, "turnkit panicked; this is a bug in turnkit")
}
