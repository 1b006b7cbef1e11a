//! The turns that run in each lane of this process. There are several only during an interrupt.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(super) struct Lanes(Mutex<HashMap<String, Vec<Arc<Running>>>>);

#[derive(Default)]
pub(super) struct Running {
    /// An interrupt has been admitted behind this turn.
    pub superseded: CancellationToken,
    /// The turn's end is in the store.
    pub settled: CancellationToken,
}

/// A turn's place in its lane, which it leaves when this is dropped.
pub(super) struct Seat {
    lanes: Arc<Lanes>,
    lane: String,
    pub own: Arc<Running>,
}

impl Lanes {
    /// Also gives the turns that were there first.
    pub(super) fn enter(self: &Arc<Self>, lane: &str) -> (Seat, Vec<Arc<Running>>) {
        let own = Arc::<Running>::default();
        let mut lanes = self.lock();
        let turns = lanes.entry(lane.to_owned()).or_default();
        let earlier = turns.clone();
        turns.push(Arc::clone(&own));
        (Seat { lanes: Arc::clone(self), lane: lane.to_owned(), own }, earlier)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<Arc<Running>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.own.settled.cancel();
        let mut lanes = self.lanes.lock();
        if let Some(turns) = lanes.get_mut(&self.lane) {
            turns.retain(|turn| !Arc::ptr_eq(turn, &self.own));
            if turns.is_empty() {
                lanes.remove(&self.lane);
            }
        }
    }
}
