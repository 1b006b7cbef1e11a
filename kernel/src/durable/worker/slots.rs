//! Counts the items that a worker runs against its concurrency.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::OwnedSemaphorePermit;

use crate::watched::Watched;

/// How much the events of turns that only wait may hold. Past it they keep their slots, so that
/// memory stays bounded.
const MOST_IDLE_BYTES: usize = 64 << 20;

/// Roughly what a turn takes beside its event.
const TURN_BYTES: usize = 4 << 10;

pub(super) struct Slots {
    limit: usize,
    usage: Watched<Usage>,
}

#[derive(Default)]
struct Usage {
    busy: usize,
    idle_bytes: usize,
    /// A slot or a lane has been freed since the last claim.
    has_changed: bool,
}

impl Slots {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, usage: Watched::default() }
    }

    pub(super) fn room(&self) -> usize {
        self.usage.read(|usage| self.limit.saturating_sub(usage.busy))
    }

    /// Forgets the changes so far, since a claim is about to be queued behind them.
    pub(super) fn clear_changes(&self) {
        self.usage.update(|usage| usage.has_changed = false);
    }

    /// Resolves when another claim may find something.
    pub(super) async fn changed(&self) {
        self.usage.wait_until(|usage| usage.has_changed).await;
    }

    pub(super) fn take(
        self: &Arc<Self>,
        body_bytes: usize,
        suspect: Option<SuspectPermit>,
    ) -> Slot {
        self.usage.update(|usage| usage.busy += 1);
        let state = Mutex::new((Use::Busy, suspect));
        Slot { slots: Arc::clone(self), bytes: body_bytes + TURN_BYTES, state }
    }
}

/// The right to run an item that is suspected of crashing its process.
pub(super) type SuspectPermit = Arc<OwnedSemaphorePermit>;

/// One item's share of the concurrency.
pub(in crate::durable) struct Slot {
    slots: Arc<Slots>,
    bytes: usize,
    state: Mutex<(Use, Option<SuspectPermit>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Busy,
    Idle,
    Freed,
}

impl Slot {
    /// Lends the slot to other lanes for as long as `waiting` takes.
    pub(in crate::durable) async fn idle_during<T>(&self, waiting: impl Future<Output = T>) -> T {
        struct Resume<'a>(&'a Slot);
        impl Drop for Resume<'_> {
            fn drop(&mut self) {
                self.0.change_to(Use::Busy);
            }
        }
        self.change_to(Use::Idle);
        let _resume = Resume(self);
        waiting.await
    }

    /// Frees it for good, and has the worker look for work, even if it was free already.
    pub(super) fn free(&self) {
        self.change_to(Use::Freed);
        self.slots.usage.update(|usage| usage.has_changed = true);
    }

    fn change_to(&self, wanted: Use) {
        let (current, suspect) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if *current == Use::Freed || *current == wanted {
            return;
        }
        suspect.take_if(|_| wanted != Use::Busy);
        self.slots.usage.update(|usage| {
            match (*current, wanted) {
                (_, Use::Idle) if usage.idle_bytes + self.bytes > MOST_IDLE_BYTES => return,
                (Use::Busy, _) => (usage.busy, usage.has_changed) = (usage.busy - 1, true),
                _ => usage.idle_bytes -= self.bytes,
            }
            match wanted {
                Use::Busy => usage.busy += 1,
                Use::Idle => usage.idle_bytes += self.bytes,
                Use::Freed => {}
            }
            *current = wanted;
        });
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.change_to(Use::Freed);
    }
}
