//! Room for deep recursion, whatever thread the caller is on.

use crate::error::{Error, Result};

/// Only the part that is used takes memory.
const STACK_SIZE: usize = 256 << 20;

/// Runs `work` on a thread whose stack fits the deepest schema that the limits let through.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| Error::new(format!("cannot start a thread: {cause}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
