//! Looks at the store once a second on behalf of all of a runtime's workers, and removes old rows.
//!
//! It finds what no signal announces: dead workers, work from other processes, a store that has
//! fallen silent and a clock that was set back.

use std::{
    pin::pin,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::backoff::millis;
use crate::{
    store::{StoreHandle, queue::Survey},
    watched::Watched,
};

pub(super) const TICK: Duration = Duration::from_secs(1);

/// With a tick before it, this tells of an outage within five seconds.
const SILENCE: Duration = Duration::from_secs(3);

/// A smaller difference between two clocks is drift.
const LEAST_CLOCK_STEP_MS: i64 = 100;

/// It runs for as long as anybody is subscribed.
#[derive(Default)]
pub(super) struct Monitor(Mutex<Weak<Running>>);

struct Running {
    latest: Arc<Watched<Finding>>,
    _task: AbortOnDropHandle<()>,
}

/// What one look found.
#[derive(Clone, Default)]
pub(super) struct Finding {
    /// Counts from 1.
    number: u64,
    pub survey: Arc<Survey>,
    /// By how much the store's clock has been set back, in all.
    pub clock_steps_ms: i64,
}

pub(super) struct Subscription {
    running: Arc<Running>,
    seen: u64,
}

impl Monitor {
    pub(super) fn subscribe(&self, store: &StoreHandle) -> Subscription {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let running = current.upgrade().unwrap_or_else(|| {
            let latest = Arc::<Watched<Finding>>::default();
            let (store, findings) = (store.clone(), Arc::clone(&latest));
            let task = tokio::spawn(async move {
                tokio::join!(look(&store, &findings), sweep(&store, &findings));
            });
            Arc::new(Running { latest, _task: AbortOnDropHandle::new(task) })
        });
        *current = Arc::downgrade(&running);
        Subscription { running, seen: 0 }
    }
}

impl Subscription {
    /// The latest finding that this has not given yet.
    pub(super) async fn next(&mut self) -> Finding {
        let finding = next_finding(&self.running.latest, self.seen).await;
        self.seen = finding.number;
        finding
    }

    pub(super) fn clock_steps_ms(&self) -> i64 {
        self.running.latest.read(|finding| finding.clock_steps_ms)
    }
}

async fn next_finding(latest: &Watched<Finding>, seen: u64) -> Finding {
    latest.wait_for(|finding| (finding.number > seen).then(|| finding.clone())).await
}

/// The store's time, which it read between two moments of this process's clock.
#[derive(Clone, Copy)]
struct Reading {
    store_ms: i64,
    asked_at: Instant,
    answered_at: Instant,
}

impl Reading {
    /// By how much the store's clock was set back between `earlier` and this. It errs on the long side.
    fn step_since(self, earlier: Self) -> i64 {
        let lag = |elapsed| earlier.store_ms + millis(elapsed) - self.store_ms;
        let is_certain = lag(self.asked_at - earlier.answered_at) >= LEAST_CLOCK_STEP_MS;
        if is_certain { lag(self.answered_at - earlier.asked_at) } else { 0 }
    }
}

async fn look(store: &StoreHandle, latest: &Watched<Finding>) {
    let mut last_reading = None;
    loop {
        let asked_at = Instant::now();
        let mut survey = pin!(store.survey(millis(TICK)));
        let survey = match timeout(SILENCE, &mut survey).await {
            Ok(survey) => survey,
            Err(_) => {
                store.note_silence(asked_at);
                survey.await
            }
        };
        if let Ok(survey) = survey {
            let answered_at = Instant::now();
            let reading = survey.now.map(|store_ms| Reading { store_ms, asked_at, answered_at });
            let step_ms = reading.zip(last_reading).map_or(0, |(now, last)| now.step_since(last));
            last_reading = reading;
            latest.update(|finding| {
                finding.number += 1;
                finding.survey = Arc::new(survey);
                finding.clock_steps_ms += step_ms;
            });
        }
        sleep_until(asked_at + TICK).await;
    }
}

async fn sweep(store: &StoreHandle, latest: &Watched<Finding>) {
    let mut seen = 0;
    loop {
        let finding = next_finding(latest, seen).await;
        seen = finding.number;
        while finding.survey.has_expired_rows && store.sweep().await.is_ok_and(|has_more| has_more)
        {
        }
    }
}
