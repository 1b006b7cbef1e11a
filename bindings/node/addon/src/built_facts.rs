//! The facts behind the context that this thread built last.
//!
//! A turn usually brings that very context, and its facts then need not cross and be decoded again.

use std::{cell::RefCell, sync::Arc};

use turnkit::types::BuildContextParams;

thread_local! {
    static LAST: RefCell<(u64, Option<Arc<BuildContextParams>>)> = RefCell::default();
}

/// Keeps `facts` in place of the last, and gives their serial number, which is never 0.
pub fn keep(facts: BuildContextParams) -> u64 {
    LAST.with_borrow_mut(|(serial, last)| {
        (*serial, *last) = (*serial + 1, Some(Arc::new(facts)));
        *serial
    })
}

/// The facts with this serial number, if they are still the last.
pub fn find(wanted: u64) -> Option<Arc<BuildContextParams>> {
    LAST.with_borrow(|(serial, last)| last.as_ref().filter(|_| *serial == wanted).cloned())
}
