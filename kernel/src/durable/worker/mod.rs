//! Works through one queue: claims what is ready, and gives each claim a task.

mod claims;
mod controls;
mod handle;
mod host;
mod registration;
mod slots;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::{sync::Semaphore, time::sleep};

pub use self::host::HostPing;
use self::{claims::ClaimLoop, registration::Registration};
pub(super) use self::{controls::Controls, handle::ClaimHandle, slots::Slot};
use super::{Services, backoff::store_pauses, monitor::TICK};
use crate::{
    store::{
        queue::{Debounce, Item, Queue, Recovery},
        random_id,
    },
    types::ErrorCode,
};

/// Starts work on an item. It is called in the order of the claims.
pub(super) type Handler = Box<dyn Fn(Item, ClaimHandle) -> BoxFuture<'static, ()> + Send + Sync>;

pub(super) struct Worker {
    pub services: Arc<Services>,
    pub queue: Arc<Queue>,
    pub concurrency: usize,
    pub debounce: Option<Debounce>,
    pub recovery: Recovery,
    /// Lets one suspected item run at a time, among the workers that share it.
    pub suspects: Arc<Semaphore>,
    pub handler: Handler,
    pub controls: Controls,
}

impl Worker {
    /// Runs until it is stopped and its tasks have ended. It outlasts any failure of the store.
    pub(super) async fn run(self) {
        let mut surveys = self.services.monitor.subscribe(&self.services.store);
        while !self.controls.stop.is_cancelled() {
            let id = random_id();
            let Some(registration) = self.register_worker(id).await.map(Arc::new) else {
                return self.retire(id, None).await;
            };
            let follow_lease = async {
                registration.follow_lease(&self.queue).await;
                registration.lost.cancel();
                std::future::pending().await
            };
            let void_request = tokio::select! {
                biased;
                void_request = ClaimLoop::new(&self, &registration, &mut surveys).run() => void_request,
                never = follow_lease => never,
            };
            self.retire(id, void_request).await;
            if registration.lease.ended.is_cancelled() {
                return;
            }
        }
    }

    async fn register_worker(&self, id: i64) -> Option<Registration> {
        for pause in store_pauses() {
            match self.controls.unless_stopped(Registration::new(&self.queue, id)).await? {
                Ok(registration) => return Some(registration),
                Err(error) if *error.code() == ErrorCode::Closed => break,
                Err(error) => tracing::debug!(%error, "could not start work on a queue"),
            }
            self.controls.stop.run_until_cancelled(sleep(pause)).await?;
        }
        None
    }

    /// Leaves no lane behind. If the store is down, that goes on in the background.
    async fn retire(&self, id: i64, void_request: Option<i64>) {
        let (queue, recovery) = (Arc::clone(&self.queue), self.recovery);
        let retired = tokio::spawn(async move {
            while let Err(error) = queue.retire(id, void_request, recovery).await
                && *error.code() == ErrorCode::StoreFailed
            {
                sleep(TICK).await;
            }
        });
        self.controls.unless_stopped(retired).await;
    }
}
