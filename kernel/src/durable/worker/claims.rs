//! Decides when a worker asks the store for work, and starts what it gets.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::{
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use super::{
    ClaimHandle, Worker,
    host::HostCheck,
    registration::Registration,
    slots::{Slots, SuspectPermit},
};
use crate::{
    durable::{
        backoff::store_pauses,
        monitor::{Finding, Subscription, TICK},
    },
    error::Result,
    store::{
        Listener,
        queue::{ClaimRequest, Claimed, Item},
        random_id,
    },
};

/// Keeps a transaction short, however high the concurrency.
const MOST_CLAIMS: usize = 256;

/// How often a queue with items is searched for steps of the clock that fell between two surveys.
const CLOCK_CHECK: Duration = Duration::from_secs(30);

pub(super) struct ClaimLoop<'a> {
    worker: &'a Worker,
    registration: &'a Arc<Registration>,
    surveys: &'a mut Subscription,
    work: Listener,
    interrupts: Listener,
    host: HostCheck,
    slots: Arc<Slots>,
    tasks: JoinSet<()>,
    /// A request that was not acted on, and yet may have been committed.
    void_request: Option<i64>,
    has_dead_neighbour: bool,
    /// A step of the store's clock that the queue has yet to follow. With 0, only unseen steps are looked for.
    clock_step_ms: Option<i64>,
    clock_steps_seen_ms: i64,
    clock_checked_at: Instant,
    has_interrupts: bool,
    /// The last claim did not ask for interrupts, and found that some are waiting.
    must_ask_again: bool,
    next_lane_at: Option<Instant>,
    next_suspect_at: Option<Instant>,
}

impl<'a> ClaimLoop<'a> {
    pub(super) fn new(
        worker: &'a Worker,
        registration: &'a Arc<Registration>,
        surveys: &'a mut Subscription,
    ) -> Self {
        let services = &worker.services;
        Self {
            worker,
            registration,
            clock_steps_seen_ms: surveys.clock_steps_ms(),
            surveys,
            work: worker.queue.listen_for_work(),
            interrupts: worker.queue.listen_for_interrupts(),
            // With no other replica, there is nobody to leave the work to.
            host: HostCheck::new(services.host_ping.clone().filter(|_| services.store.is_remote())),
            slots: Arc::new(Slots::new(worker.concurrency)),
            tasks: JoinSet::new(),
            void_request: None,
            has_dead_neighbour: true,
            clock_step_ms: Some(0),
            clock_checked_at: Instant::now(),
            has_interrupts: true,
            must_ask_again: false,
            next_lane_at: None,
            next_suspect_at: None,
        }
    }

    /// Claims until the worker stops or its claims are lost, then waits for its tasks.
    /// Gives the token of a request that it has not acted on.
    pub(super) async fn run(mut self) -> Option<i64> {
        let (controls, lost) = (&self.worker.controls, &self.registration.lost);
        let mut pauses = store_pauses();
        while !controls.stop.is_cancelled() && !lost.is_cancelled() {
            let claimed = controls.unless_stopped(lost.run_until_cancelled(self.claim())).await;
            let wait = async {
                if let Some(Some(Err(error))) = claimed {
                    tracing::debug!(%error, "could not claim from a queue");
                    return sleep(pauses.next().unwrap_or(TICK)).await;
                }
                pauses = store_pauses();
                self.wait_for_work().await;
            };
            controls.stop.run_until_cancelled(lost.run_until_cancelled(wait)).await;
        }
        while self.tasks.join_next().await.is_some() {}
        self.void_request
    }

    async fn claim(&mut self) -> Result<()> {
        self.registration.confirmed().await;
        self.tidy().await?;
        self.host.before_claim().await;

        let is_due = self.next_suspect_at.take_if(|at| *at <= Instant::now()).is_some();
        let suspects = is_due.then(|| Arc::clone(&self.worker.suspects).try_acquire_owned().ok());
        let suspect = suspects.flatten().map(Arc::new);
        let (slots, most) = (Arc::clone(&self.slots), suspect.as_ref().map_or(MOST_CLAIMS, |_| 1));
        let request = ClaimRequest {
            worker: self.registration.id,
            token: *self.void_request.insert(random_id()),
            room: Box::new(move || slots.room().min(most)),
            suspects: suspect.is_some(),
            interrupts: self.has_interrupts,
            debounce: self.worker.debounce,
        };
        self.work.clear();
        self.slots.clear_changes();
        let Some(mut claimed) = self.worker.queue.claim(request).await? else {
            self.registration.lost.cancel();
            return Ok(());
        };
        self.plan_next(&claimed, is_due);
        let items = std::mem::take(&mut claimed.items);
        if (items.is_empty() || self.host.after_claim().await)
            && !self.worker.controls.stop.is_cancelled()
        {
            self.void_request = None;
            items.into_iter().for_each(|item| self.start(item, suspect.clone()));
        }
        Ok(())
    }

    async fn tidy(&mut self) -> Result<()> {
        let (Worker { queue, recovery, .. }, registration) = (self.worker, self.registration);
        if let Some(token) = self.void_request {
            queue.void_request(registration.id, token).await?;
            self.void_request = None;
        }
        // If it is too soon, the next survey brings them up again.
        if self.has_dead_neighbour && registration.may_take_over() {
            let neighbours = queue.retire_dead(&registration.lease, *recovery).await?;
            registration.has_neighbours.store(neighbours > 0, Ordering::Relaxed);
        }
        self.has_dead_neighbour = false;
        if let Some(step_ms) = self.clock_step_ms {
            queue.follow_clock(step_ms).await?;
            (self.clock_step_ms, self.clock_checked_at) = (None, Instant::now());
        }
        Ok(())
    }

    fn plan_next(&mut self, claimed: &Claimed, had_suspect_due: bool) {
        let after = |ms: i64| Instant::now() + Duration::from_millis(ms.unsigned_abs());
        self.next_lane_at = claimed.next_in_ms.map(after);
        // Suspects take turns with the other lanes, and their permit may be taken.
        let least_ms = if had_suspect_due { 100 } else { 0 };
        let suspect_at = claimed.suspect_in_ms.map(|ms| after(ms.max(least_ms)));
        // A stream of other claims must not put it off for ever.
        self.next_suspect_at =
            suspect_at.map(|at| self.next_suspect_at.map_or(at, |old| old.min(at)));
        self.must_ask_again = claimed.has_interrupts && !self.has_interrupts;
        self.has_interrupts = claimed.has_interrupts;
    }

    fn start(&mut self, item: Item, suspect: Option<SuspectPermit>) {
        let Worker { queue, handler, controls, .. } = self.worker;
        let (slot, registration) =
            (self.slots.take(item.body_bytes, suspect), Arc::clone(self.registration));
        let handle =
            ClaimHandle::new(Arc::clone(queue), &item, slot, controls.clone(), registration);
        let (task, controls) =
            (controls.tasks.track_future(handler(item, handle)), controls.clone());
        while self.tasks.try_join_next().is_some() {}
        self.tasks.spawn(async move {
            task.await;
            if controls.tasks.is_empty() {
                controls.idle.notify_waiters();
            }
        });
    }

    /// Returns when a claim may find something.
    async fn wait_for_work(&mut self) {
        while self.void_request.is_none() && !self.must_ask_again {
            let has_room = self.slots.room() > 0;
            let suspect_at =
                self.next_suspect_at.filter(|_| self.worker.suspects.available_permits() > 0);
            let due_at = self.next_lane_at.into_iter().chain(suspect_at).min();
            tokio::select! {
                biased;
                finding = self.surveys.next() => if self.take_survey(&finding, has_room) { return },
                () = self.interrupts.raised() => return self.has_interrupts = true,
                () = self.slots.changed() => return,
                () = self.work.raised(), if has_room => return,
                () = reached(due_at), if has_room => return,
            }
        }
    }

    /// Takes up what a survey found. Gives `true` if there is something to do.
    fn take_survey(
        &mut self,
        Finding { survey, clock_steps_ms, .. }: &Finding,
        has_room: bool,
    ) -> bool {
        let step_ms =
            clock_steps_ms - std::mem::replace(&mut self.clock_steps_seen_ms, *clock_steps_ms);
        if step_ms > 0 {
            *self.clock_step_ms.get_or_insert(0) += step_ms;
        }
        let Some(queue) = survey.queues.get(&self.worker.queue.id) else { return step_ms > 0 };
        let others =
            || queue.leases.iter().filter(|(lease, _)| *lease != self.registration.lease.id);
        self.registration.has_neighbours.store(others().next().is_some(), Ordering::Relaxed);
        self.has_dead_neighbour = others().any(|(_, is_held)| !is_held);
        self.has_interrupts |= queue.has_waiting_interrupt;
        let has_work = queue.has_waiting_interrupt || (has_room && queue.has_ready_lane);
        if queue.has_items && self.clock_checked_at.elapsed() > CLOCK_CHECK {
            self.clock_step_ms.get_or_insert(0);
        }
        has_work || self.has_dead_neighbour || self.clock_step_ms.is_some()
    }
}

/// Unlike a timer, this does not wait for the next millisecond when the time has come already.
async fn reached(time: Option<Instant>) {
    match time {
        Some(time) if time <= Instant::now() => {}
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}
