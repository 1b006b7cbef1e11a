//! Whether the store works, judged by how its calls end. Each outage is told once.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::{
    Shared, StoreHandle,
    backend::Access,
    failure::FailureKind,
    sql::{Script, params},
};
use crate::{
    error::{Error, Result},
    problems::Problems,
    types::{ErrorCode, Problem, ProblemKind},
};

const PROBE_PAUSE: Duration = Duration::from_millis(500);

/// A disk that is nearly full takes some writes and fails others, which is still one outage. This
/// is longer than the pause between two tries of a write.
const CALM_PERIOD: Duration = Duration::from_secs(2);

/// Enough to need new pages.
const PROBE_BYTES: usize = 256 << 10;

pub(super) struct Availability {
    problems: Problems,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    outage: Option<Outage>,
    /// A call that began before this belongs to the outage that ended then.
    recovered_at: Option<Instant>,
    answered_at: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Outage {
    /// What must work again. Reading never creates a store, and so neither does its probe.
    access: Access,
    lasts_until: Instant,
}

impl Availability {
    pub(super) fn new(problems: Problems) -> Self {
        Self { problems, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StoreHandle {
    pub(crate) fn is_down(&self) -> bool {
        self.0.availability.state().outage.is_some()
    }

    /// Takes note that a call that began at `began` has had no answer yet. That is an outage,
    /// unless other calls have had theirs.
    pub(crate) fn note_silence(&self, began: Instant) {
        let answered_at = self.0.availability.state().answered_at;
        if let (true, Ok(backend)) = (answered_at.is_none_or(|at| at <= began), self.backend()) {
            let error = backend.explain(FailureKind::Unreachable.error("it does not answer"));
            self.note_failure(Access::Read, began, &error, Duration::ZERO);
        }
    }

    /// Takes note of how a call ended, and names the store in its error.
    pub(super) fn note_result<T>(
        &self,
        access: Access,
        began: Instant,
        result: Result<T>,
    ) -> Result<T> {
        let Err(error) = result else {
            self.0.availability.state().answered_at = Some(Instant::now());
            return result;
        };
        let Ok(backend) = &self.0.backend else { return Err(error) };
        let (kind, error) = (FailureKind::of(&error), backend.explain(error));
        match (error.code(), kind) {
            (_, Some(FailureKind::BadValue)) => {}
            (_, Some(FailureKind::Unreachable)) => {
                self.note_failure(access, began, &error, Duration::ZERO);
            }
            (ErrorCode::StoreFailed | ErrorCode::StoreDamaged, _) => {
                self.note_failure(access, began, &error, CALM_PERIOD);
            }
            _ => {}
        }
        Err(error)
    }

    fn note_failure(&self, access: Access, began: Instant, error: &Error, calm: Duration) {
        let availability = &self.0.availability;
        let mut state = availability.state();
        // Without tokio, nothing could find out when the outage ends.
        let Ok(tokio) = tokio::runtime::Handle::try_current() else { return };
        if state.recovered_at.is_some_and(|at| began < at) || self.backend().is_err() {
            return;
        }
        let lasts_until = Instant::now() + calm;
        if let Some(outage) = &mut state.outage {
            outage.access = outage.access.max(access);
            outage.lasts_until = outage.lasts_until.max(lasts_until);
            return;
        }
        state.outage = Some(Outage { access, lasts_until });
        drop(state);
        let problem = Problem::new(ProblemKind::StoreDown).with_error(error.to_string());
        availability.problems.report(&problem);
        tokio.spawn(await_recovery(Arc::downgrade(&self.0)));
    }

    async fn probe(&self, access: Access) -> Result<()> {
        if access == Access::Read {
            let read = "SELECT version FROM turnkit_format";
            return self.read((), |tx, ()| Box::pin(tx.run(read, params![]))).await.map(drop);
        }
        self.write("0".repeat(PROBE_BYTES), |tx, filler| {
            Box::pin(async move {
                let mut script = Script::default();
                script.add("INSERT INTO turnkit_probes VALUES ($1)", params![&*filler]);
                script.add("DELETE FROM turnkit_probes", params![]);
                tx.finish(script).await.map(drop)
            })
        })
        .await
    }
}

/// Probes the store until it works again, or is closed or dropped.
async fn await_recovery(store: Weak<Shared>) -> Option<()> {
    loop {
        sleep(PROBE_PAUSE).await;
        let store = StoreHandle(store.upgrade()?);
        let availability = &store.0.availability;
        let Outage { access, .. } = availability.state().outage?;
        store.backend().ok()?;
        let works = store.probe(access).await.is_ok();
        let (mut state, now) = (availability.state(), Instant::now());
        if works && state.outage.is_some_and(|it| it.access == access && it.lasts_until <= now) {
            (state.outage, state.recovered_at) = (None, Some(now));
            drop(state);
            availability.problems.report(&Problem::new(ProblemKind::StoreUp));
            return Some(());
        }
    }
}
