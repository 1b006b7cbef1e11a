//! Threads with room for deep recursion, whatever thread the caller is on.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Error, Result};

/// Only the part that is used takes memory.
const STACK_SIZE: usize = 256 << 20;
const MAX_THREADS: usize = 8;

/// Runs `work` on a thread whose stack fits the deepest schema that the limits let through.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| Error::new(format!("cannot start a thread: {cause}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Does the same work on two things at once.
pub(crate) fn map_both<I: Sync, T: Send>(items: [I; 2], work: impl Fn(&I) -> T + Sync) -> [T; 2] {
    let [first, second] = &items;
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_SIZE);
        let helper = builder.spawn_scoped(scope, || work(second));
        let first = work(first);
        match helper.map(|helper| helper.join()) {
            Ok(second) => [first, second.unwrap_or_else(|panic| std::panic::resume_unwind(panic))],
            Err(_) => [first, work(second)],
        }
    })
}

/// Maps the items on several such threads. The results, and the choice among errors, are in the items' order.
pub(crate) fn map_in_parallel<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_THREADS)
        .min(items.len());
    let mut results = std::thread::scope(|scope| {
        // The caller works too, so a thread that cannot start only costs time.
        let start = |_| {
            std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, take_turns).ok()
        };
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        let mut results = take_turns();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
