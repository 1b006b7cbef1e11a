//! The turns that run in each lane of this process. There are two only during an interrupt.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(super) struct RunningTurns(Mutex<HashMap<String, Vec<Arc<Signals>>>>);

#[derive(Default)]
struct Signals {
    interrupted: CancellationToken,
    /// Its end is in the store.
    ended: CancellationToken,
}

/// A turn's entry in the list of its lane, which it leaves when this is dropped.
pub(super) struct LaneEntry {
    turns: Arc<RunningTurns>,
    lane: String,
    own: Arc<Signals>,
    earlier: Vec<Arc<Signals>>,
}

impl RunningTurns {
    pub(super) fn enter(self: &Arc<Self>, lane: &str) -> LaneEntry {
        let (mut lanes, own) = (self.lock(), Arc::<Signals>::default());
        let turns = lanes.entry(lane.to_owned()).or_default();
        let earlier = turns.clone();
        turns.push(Arc::clone(&own));
        LaneEntry { turns: Arc::clone(self), lane: lane.to_owned(), own, earlier }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<Arc<Signals>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LaneEntry {
    pub(super) fn has_earlier_turn(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Is cancelled when an interrupt has been admitted behind this turn.
    pub(super) fn interrupted(&self) -> &CancellationToken {
        &self.own.interrupted
    }

    /// Interrupts the turns that were there first, and waits until they have ended.
    pub(super) async fn interrupt_earlier(&self) {
        self.earlier.iter().for_each(|turn| turn.interrupted.cancel());
        for turn in &self.earlier {
            turn.ended.cancelled().await;
        }
    }
}

impl Drop for LaneEntry {
    fn drop(&mut self) {
        self.own.ended.cancel();
        let mut lanes = self.turns.lock();
        if let Some(turns) = lanes.get_mut(&self.lane) {
            turns.retain(|turn| !Arc::ptr_eq(turn, &self.own));
            if turns.is_empty() {
                lanes.remove(&self.lane);
            }
        }
    }
}
