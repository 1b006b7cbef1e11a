//! What an agent is given, and what it returns.

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::{Stream, StreamExt};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::{
    TurnInfo,
    callback::{Callback, guarded},
    streaming::{AnswerSoFar, Deltas},
};
use crate::{
    error::{BoxError, HookResult, Result},
    reply::select_model,
    transcript::Transcripts,
    types::{
        FinalizedMsgContext, GatewayConfig, ModelSelection, ReplyKind, ReplyPayload,
        ResponsePrefixContext,
    },
};

#[derive(Clone)]
pub(crate) struct Agent(Callback<AgentTurn, Replies>);

impl Agent {
    pub fn new<F, R>(agent: impl Fn(AgentTurn) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = HookResult<R>> + Send + 'static,
        R: Into<Replies>,
    {
        Self(Callback::new(agent))
    }

    pub(super) async fn run(&self, turn: AgentTurn) -> Result<Vec<ReplyPayload>> {
        let progress = Arc::clone(&turn.progress);
        let Replies { finals, stream } = self.0.call("agent", turn).await?;
        let Some(deltas) = stream else { return Ok(finals) };
        Ok(vec![guarded("agent", progress.follow(deltas)).await?.into()])
    }
}

/// The message that an agent is to answer, and its way to reply before it is done.
#[derive(Clone)]
pub struct AgentTurn {
    pub(super) ctx: Arc<FinalizedMsgContext>,
    pub(super) cfg: Arc<GatewayConfig>,
    pub(super) info: TurnInfo,
    pub(super) replies: mpsc::UnboundedSender<(ReplyKind, ReplyPayload)>,
    /// A permit for each reply that may be sent without waiting.
    pub(super) room: Arc<Semaphore>,
    pub(super) started: CancellationToken,
    pub(super) prefix_context: Arc<Mutex<ResponsePrefixContext>>,
    pub(super) progress: Arc<AnswerSoFar>,
    pub(super) transcripts: Transcripts,
    pub(super) remembered: Arc<Mutex<Option<serde_json::Value>>>,
}

impl AgentTurn {
    /// The text to answer: the context's `BodyForAgent`.
    pub fn text(&self) -> &str {
        self.ctx.body_for_agent.as_deref().unwrap_or("")
    }

    /// Everything that is known about the message.
    pub fn ctx(&self) -> &FinalizedMsgContext {
        &self.ctx
    }

    /// The turn's configuration, else the runtime's.
    pub fn cfg(&self) -> &GatewayConfig {
        &self.cfg
    }

    /// Cancelled when the turn is aborted. The agent's future is dropped then; tasks that it
    /// spawned should watch this.
    pub fn abort_signal(&self) -> &CancellationToken {
        &self.info.abort_signal
    }

    /// The event's key, under an inbox. With it, a tool can make its effect idempotent.
    pub fn key(&self) -> Option<&str> {
        self.info.key.as_deref()
    }

    /// Counts from 1. Only an inbox tries again, and a [`RetryLater`](crate::RetryLater) does not count.
    pub fn attempt(&self) -> u32 {
        self.info.attempt
    }

    /// Sends a part of the answer. It waits only if 16 replies are already waiting for the platform.
    pub async fn on_block_reply(&self, reply: impl Into<ReplyPayload>) {
        self.send(ReplyKind::Block, reply.into()).await;
    }

    /// Sends the result of a tool, waiting as [`Self::on_block_reply`] does.
    pub async fn on_tool_result(&self, reply: impl Into<ReplyPayload>) {
        self.send(ReplyKind::Tool, reply.into()).await;
    }

    /// Gives the whole answer so far, for a [draft](crate::Delivery::with_stream). It never waits.
    ///
    /// The agent still returns its final replies. [`Replies::stream`] does both from a stream.
    pub fn on_partial_reply(&self, text: impl Into<String>) {
        self.progress.replace(text.into());
    }

    /// Says that an answer is coming, which starts the typing indicator.
    pub async fn on_reply_start(&self) {
        self.started.cancel();
        // Lets the indicator start even if the agent never waits for anything else.
        tokio::task::yield_now().await;
    }

    /// Names the model that answers, for the response prefix.
    pub fn on_model_selected(&self, selection: &ModelSelection) {
        let mut context = self.prefix_context.lock().unwrap_or_else(PoisonError::into_inner);
        select_model(&mut context, selection);
    }

    async fn send(&self, kind: ReplyKind, reply: ReplyPayload) {
        let has_room = self.room.acquire().await.map(|permit| permit.forget()).is_ok();
        if !has_room || self.replies.send((kind, reply)).is_err() {
            return tracing::debug!("discarded a reply that came after its turn had ended");
        }
        self.progress.count_reply();
    }
}

/// An agent's final replies. A text, a payload, an `Option` or `Vec` of either, and `()` all convert.
#[derive(Debug, Default)]
pub struct Replies {
    finals: Vec<ReplyPayload>,
    stream: Option<Deltas>,
}

impl Replies {
    /// One final reply, which is the sum of `deltas`. A [draft](crate::Delivery::with_stream) shows it as it grows.
    ///
    /// An `Err` is the agent's error. So is a sum past 4 MiB, in which an empty delta counts as a byte.
    pub fn stream<T: Into<String>, E: Into<BoxError>>(
        deltas: impl Stream<Item = std::result::Result<T, E>> + Send + 'static,
    ) -> Self {
        let deltas = deltas.map(|delta| delta.map(Into::into).map_err(Into::into));
        Self { finals: Vec::new(), stream: Some(Deltas::new(deltas.boxed())) }
    }
}

impl From<()> for Replies {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl From<ReplyPayload> for Replies {
    fn from(reply: ReplyPayload) -> Self {
        vec![reply].into()
    }
}

impl From<String> for Replies {
    fn from(text: String) -> Self {
        ReplyPayload::from(text).into()
    }
}

impl From<&str> for Replies {
    fn from(text: &str) -> Self {
        ReplyPayload::from(text).into()
    }
}

impl<R: Into<ReplyPayload>> From<Option<R>> for Replies {
    fn from(reply: Option<R>) -> Self {
        Vec::from_iter(reply).into()
    }
}

impl<R: Into<ReplyPayload>> From<Vec<R>> for Replies {
    fn from(replies: Vec<R>) -> Self {
        Self { finals: replies.into_iter().map(Into::into).collect(), stream: None }
    }
}
