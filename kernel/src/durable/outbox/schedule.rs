//! Moves unprompted messages into their outbox when they are due. Only a process that has the
//! account's sender does so, since the sender says how they are split.

use std::{future::pending, sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::{Outbox, unprompted::pieces};
use crate::{
    durable::settings::duration,
    error::Result,
    store::queue::{Due, NewScheduled, Queue, QueueSurvey},
    types::SendResult,
};

/// How long `send` waits for a message that is due to take its place in its conversation.
const WAIT_FOR_PLACE: Duration = Duration::from_secs(2);

impl Outbox {
    pub(in crate::durable) async fn send(
        self: &Arc<Self>,
        message: NewScheduled,
    ) -> Result<SendResult> {
        let name = message.outbox.clone();
        let scheduled = self.services.store.schedule(message).await?;
        if self.sender(&name).is_some() && !self.controls.stop.is_cancelled() {
            // A reply that is stored after this call must not overtake the message.
            let take_place = async {
                let queue = self.working_queue(&name).await?;
                if scheduled.is_due { self.move_due(&queue).await } else { Ok(None) }
            };
            // The message is stored whatever happens here, and the next survey finds it.
            let _ = timeout(WAIT_FOR_PLACE, take_place).await;
        }
        Ok(scheduled.into())
    }

    /// Runs beside a queue's worker, until the outbox is closed.
    pub(super) async fn follow_schedule(self: Arc<Self>, queue: Arc<Queue>) {
        let mut surveys = self.services.monitor.subscribe(&self.services.store);
        let mut added = queue.listen_for_scheduled();
        let follow = async {
            loop {
                added.clear();
                // If the store fails, the next survey brings it up again.
                let next_in = self.move_due(&queue).await.unwrap_or(None);
                let is_due = async {
                    match next_in {
                        Some(wait) => sleep(wait).await,
                        None => pending().await,
                    }
                };
                // A signal may be lost, and the store's clock may jump.
                let is_surveyed = async {
                    let has_due = |it: &QueueSurvey| it.has_due_message;
                    while !surveys.next().await.survey.queues.get(&queue.id).is_some_and(has_due) {}
                };
                tokio::select! {
                    biased;
                    () = added.raised() => {}
                    () = is_due => {}
                    () = is_surveyed => {}
                }
            }
        };
        self.controls.stop.run_until_cancelled(follow).await;
    }

    /// Moves all that is due, and gives the time until the next message is.
    async fn move_due(&self, queue: &Queue) -> Result<Option<Duration>> {
        loop {
            // Two moves at once would be safe, but would split the same messages.
            let _alone = self.moving.lock().await;
            let Some(sender) = self.sender(&queue.name) else { return Ok(None) };
            let messages = match queue.due().await? {
                Due::Now(messages) => messages,
                Due::Later(ms) => return Ok(ms.map(|ms| duration(ms.max(1).unsigned_abs()))),
            };
            let chunk = sender.settings.chunk.as_ref();
            queue
                .move_due(messages.into_iter().map(|it| (it.id, pieces(it, chunk))).collect())
                .await?;
        }
    }
}
