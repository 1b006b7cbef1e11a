//! A turn's requests to the registered sender for its draft. They pass the outbox's queue by, since
//! a draft that is late is worth nothing, but they obey its order and its pauses.
//!
//! The turn limits its waits for them, since it must know which request may still land.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{
    OutboxRoute, SendError,
    driver::{AccountPause, Registration, without_panic},
    finals::conversation,
};
use crate::{
    durable::{backoff::millis, settings::duration},
    error::{Error, HookResult, Result, log_secondary},
    store::{
        queue::{DraftMessage, NewSends, Queue},
        random_id,
    },
    types::{DeliveryTarget, MessageReceipt, ReplyPiece, SendErrorScope, SendInfo},
};

/// The sender of one account.
#[derive(Clone)]
pub(crate) struct DraftSender {
    registration: Arc<Registration>,
    queue: Arc<Queue>,
    pause: Arc<AccountPause>,
}

impl OutboxRoute<'_> {
    /// Gives `None` if the account has no sender.
    pub(crate) async fn draft_sender(&self) -> Result<Option<DraftSender>> {
        let name = self.name();
        let Some(registration) = self.outbox.sender(&name) else { return Ok(None) };
        let queue = self.outbox.working_queue(&name).await?;
        Ok(Some(DraftSender { registration, queue, pause: self.outbox.pause(&name) }))
    }
}

impl DraftSender {
    pub(crate) fn can_edit(&self) -> bool {
        self.registration.settings.can_edit
    }

    pub(crate) fn can_remove(&self) -> bool {
        self.registration.settings.can_remove
    }

    pub(crate) fn is_idempotent(&self) -> bool {
        self.registration.settings.is_idempotent
    }

    /// Where a stored send can remove a message to `target`.
    pub(crate) fn removal_lane(&self, target: &DeliveryTarget) -> Option<(i64, String)> {
        Some((self.queue.id, conversation(target).ok().filter(|_| self.can_remove())?))
    }

    /// How long a request must wait. Only a post waits for the conversation's stored replies.
    pub(crate) async fn wait(
        &self,
        target: &DeliveryTarget,
        is_post: bool,
    ) -> Result<Option<Duration>> {
        let found = self.queue.draft_obstacles(&conversation(target)?).await?;
        let pause_ms = found.pause_ms.max(self.pause.left_ms());
        let must_wait = pause_ms > 0 || (is_post && found.has_waiting_replies);
        Ok(must_wait.then(|| duration(pause_ms.unsigned_abs())))
    }

    pub(crate) async fn post(
        &self,
        id: &str,
        payload: Value,
        target: DeliveryTarget,
        piece: Option<ReplyPiece>,
    ) -> Result<MessageReceipt> {
        let (sender, info) = (&self.registration.sender, self.info(id, target, piece));
        self.checked(without_panic(sender.send(payload, info)).await).await
    }

    pub(crate) async fn edit(
        &self,
        message_id: String,
        payload: Value,
        target: DeliveryTarget,
        piece: Option<ReplyPiece>,
    ) -> Result<()> {
        let info = self.info(&uuid::Uuid::new_v4().to_string(), target, piece);
        let edit = self.registration.sender.edit(message_id, payload, info);
        self.checked(without_panic(edit).await).await
    }

    pub(crate) async fn remove(&self, message_id: String, target: DeliveryTarget) -> Result<()> {
        let info = self.info(&uuid::Uuid::new_v4().to_string(), target, None);
        let remove = self.registration.sender.remove(message_id, info);
        self.checked(without_panic(remove).await).await
    }

    /// Leaves it to the outbox to remove the messages of a turn that has no event.
    pub(crate) async fn remove_later(&self, messages: Vec<DraftMessage>) -> Result<()> {
        let mut removals = NewSends { parent: -random_id(), ..NewSends::default() };
        removals.add_removals(messages);
        self.queue.add_sends(removals).await
    }

    fn info(&self, id: &str, target: DeliveryTarget, piece: Option<ReplyPiece>) -> SendInfo {
        let mut info = SendInfo::new(id, &*self.queue.name.account, target).with_draft(true);
        info.piece = piece;
        info
    }

    /// A limit on the account holds for stored replies too.
    async fn checked<T>(&self, answer: HookResult<T>) -> Result<T> {
        let answer = answer.map_err(Error::from);
        let refusal = answer.as_ref().err().and_then(Error::downcast_ref::<SendError>);
        let refusal = refusal.filter(|it| it.scope == SendErrorScope::Account);
        if let Some(ms) = refusal.and_then(SendError::asked_wait).map(millis) {
            self.pause.extend(ms);
            log_secondary("pausing an account", self.queue.pause(ms).await);
        }
        answer
    }
}
