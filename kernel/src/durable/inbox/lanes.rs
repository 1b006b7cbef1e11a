//! The turns that run in each lane of this process. There are several only during an interrupt.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio_util::sync::CancellationToken;

use crate::store::queue::Claim;

#[derive(Default)]
pub(super) struct Lanes(Mutex<HashMap<String, Vec<Arc<Running>>>>);

pub(super) struct Running {
    pub claim: Claim,
    /// An interrupt has been admitted behind this turn.
    pub superseded: CancellationToken,
    /// The turn's end is in the store.
    pub settled: CancellationToken,
}

/// A turn's place in its lane, which it leaves when this is dropped.
pub(super) struct Seat {
    lanes: Arc<Lanes>,
    pub own: Arc<Running>,
}

impl Lanes {
    /// Also gives the turns that were there first.
    pub(super) fn enter(self: &Arc<Self>, claim: &Claim) -> (Seat, Vec<Arc<Running>>) {
        let (superseded, settled) = Default::default();
        let own = Arc::new(Running { claim: claim.clone(), superseded, settled });
        let mut lanes = self.lock();
        let turns = lanes.entry(claim.lane.clone()).or_default();
        let earlier = turns.clone();
        turns.push(Arc::clone(&own));
        (Seat { lanes: Arc::clone(self), own }, earlier)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<Arc<Running>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.own.settled.cancel();
        let mut lanes = self.lanes.lock();
        let lane = &self.own.claim.lane;
        if let Some(turns) = lanes.get_mut(lane) {
            turns.retain(|turn| !Arc::ptr_eq(turn, &self.own));
            if turns.is_empty() {
                lanes.remove(lane);
            }
        }
    }
}
