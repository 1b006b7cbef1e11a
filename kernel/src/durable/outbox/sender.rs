//! What a plugin implements to send stored replies.

use std::{fmt, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    error::{BoxError, HookResult},
    types::{MessageReceipt, ReplyPayload, SendErrorScope, SendInfo},
};

/// Sends the replies that turns have stored, also those from before a restart.
pub trait OutboundSender: Send + Sync + 'static {
    /// Sends one chunk.
    ///
    /// Fail with a [`SendError`] when it is certain that nothing went out. After any other error
    /// the send is `unknown`, and is repeated only if [`reconcile`](Self::reconcile) finds that it
    /// never arrived, or if the sender is registered as idempotent.
    fn send(
        &self,
        payload: ReplyPayload,
        info: SendInfo,
    ) -> impl Future<Output = HookResult<MessageReceipt>> + Send;

    /// Asks the platform whether the send with `info.id` reached it.
    ///
    /// By default nobody can tell, and an `unknown` send waits for the operator.
    fn reconcile(&self, info: SendInfo) -> impl Future<Output = HookResult<Reconciled>> + Send {
        let _ = info;
        async { Ok(Reconciled::Unknown) }
    }

    /// Makes a message that [`send`](Self::send) posted as a draft show `payload`.
    ///
    /// It is called only if the sender is registered with [`can_edit`](crate::types::SenderOptions::can_edit).
    fn edit(
        &self,
        message_id: String,
        payload: ReplyPayload,
        info: SendInfo,
    ) -> impl Future<Output = HookResult> + Send {
        let _ = (message_id, payload, info);
        async { Err(SendError::permanent("the sender has `can_edit`, and no `edit`").into()) }
    }

    /// Deletes a message of a draft. It should succeed for one that is gone already.
    ///
    /// It is called only if the sender is registered with [`can_remove`](crate::types::SenderOptions::can_remove).
    fn remove(
        &self,
        message_id: String,
        info: SendInfo,
    ) -> impl Future<Output = HookResult> + Send {
        let _ = (message_id, info);
        async { Err(SendError::permanent("the sender has `can_remove`, and no `remove`").into()) }
    }
}

/// Whether a send reached the platform.
#[derive(Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "it is rare, and a box would burden every plugin")]
pub enum Reconciled {
    /// It did, and is not sent again.
    Sent(MessageReceipt),
    /// It did not, and is sent again with the same id.
    NotSent,
    /// Nobody can tell. It waits for the operator.
    Unknown,
}

/// A send that certainly did not go out. It is tried again, unless it is permanent.
///
/// From a direct `deliver`, only one [with a wait](Self::with_retry_after) is tried again, for up
/// to a minute.
#[derive(Debug)]
pub struct SendError {
    cause: BoxError,
    pub(super) retry_after: Option<Duration>,
    pub(super) is_permanent: bool,
    pub(super) scope: SendErrorScope,
}

impl SendError {
    /// A failure that may pass.
    pub fn new(cause: impl Into<BoxError>) -> Self {
        let scope = SendErrorScope::Conversation;
        Self { cause: cause.into(), retry_after: None, is_permanent: false, scope }
    }

    /// A failure that no later attempt can mend. The send is left for the operator.
    pub fn permanent(cause: impl Into<BoxError>) -> Self {
        Self { is_permanent: true, ..Self::new(cause) }
    }

    /// The platform asks for this wait before the next attempt.
    #[must_use]
    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// Says which sends must wait. Default: those to the same conversation.
    #[must_use]
    pub fn with_scope(self, scope: SendErrorScope) -> Self {
        Self { scope, ..self }
    }

    pub(crate) fn is_permanent(&self) -> bool {
        self.is_permanent
    }

    /// The wait that the platform asked for, if a later attempt can succeed.
    pub(crate) fn asked_wait(&self) -> Option<Duration> {
        self.retry_after.filter(|_| !self.is_permanent)
    }
}

impl fmt::Display for SendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl std::error::Error for SendError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.source()
    }
}

/// A sender in any language. It gets each payload as it was stored.
pub trait JsonSender: Send + Sync {
    /// As [`OutboundSender::send`].
    fn send(&self, payload: Value, info: SendInfo) -> SenderCall<'_, MessageReceipt>;
    /// As [`OutboundSender::reconcile`].
    fn reconcile(&self, info: SendInfo) -> SenderCall<'_, Reconciled>;
    /// As [`OutboundSender::edit`].
    fn edit(&self, message_id: String, payload: Value, info: SendInfo) -> SenderCall<'_, ()>;
    /// As [`OutboundSender::remove`].
    fn remove(&self, message_id: String, info: SendInfo) -> SenderCall<'_, ()>;
}

/// A call into a sender.
pub type SenderCall<'a, T> = BoxFuture<'a, HookResult<T>>;

impl<S: OutboundSender> JsonSender for S {
    // The plugin is called inside the future, where a panic is caught.
    fn send(&self, payload: Value, info: SendInfo) -> SenderCall<'_, MessageReceipt> {
        Box::pin(async move {
            let payload = serde_json::from_value(payload).map_err(SendError::permanent)?;
            OutboundSender::send(self, payload, info).await
        })
    }

    fn reconcile(&self, info: SendInfo) -> SenderCall<'_, Reconciled> {
        Box::pin(async move { OutboundSender::reconcile(self, info).await })
    }

    fn edit(&self, message_id: String, payload: Value, info: SendInfo) -> SenderCall<'_, ()> {
        Box::pin(async move {
            let payload = serde_json::from_value(payload).map_err(SendError::permanent)?;
            OutboundSender::edit(self, message_id, payload, info).await
        })
    }

    fn remove(&self, message_id: String, info: SendInfo) -> SenderCall<'_, ()> {
        Box::pin(async move { OutboundSender::remove(self, message_id, info).await })
    }
}
