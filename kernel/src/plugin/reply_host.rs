//! Calls a Rust plugin's agent, delivery and typing closures for the dispatcher.

use std::{
    sync::{
        Arc, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::sync::{Mutex, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::{Agent, AgentTurn, Delivery, TurnInfo, callback::guarded_sync};
use crate::{
    PluginRuntime,
    durable::{ContextRoute, DurableReply},
    error::{Error, Result, log_secondary},
    reply::{Partial, Prefix, Reply, ReplyHost, ReplySetup, Rewrite, no_agent},
    types::{
        ChannelDeliveryInfo, ChannelDeliveryResult, FinalizedMsgContext, GatewayConfig, ReplyKind,
        ReplyPayload, ResponsePrefixContext, SkipReason,
    },
};

pub(crate) struct RustReplies {
    agent: Option<Agent>,
    turn: AgentTurn,
    delivery: Delivery,
    queue: Mutex<mpsc::UnboundedReceiver<(ReplyKind, ReplyPayload)>>,
    agent_ended: CancellationToken,
    is_typing: AtomicBool,
}

impl RustReplies {
    /// `ctx` is finalized already.
    pub(super) fn open(
        runtime: &PluginRuntime,
        agent: Option<Agent>,
        mut delivery: Delivery,
        ctx: Arc<FinalizedMsgContext>,
        cfg: Arc<GatewayConfig>,
        info: TurnInfo,
    ) -> (Self, ReplySetup) {
        let mut setup = std::mem::take(&mut delivery.setup);
        setup.chat_type = ctx.chat_type.clone();
        let (replies, queue) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(0));
        let (started, agent_ended) = (CancellationToken::new(), CancellationToken::new());
        let turn = AgentTurn {
            ctx,
            cfg,
            info,
            replies,
            room,
            started,
            prefix_context: Arc::default(),
            progress: Arc::default(),
            transcripts: runtime.transcripts().clone(),
            remembered: Arc::default(),
        };
        let (queue, is_typing) = (Mutex::new(queue), AtomicBool::new(false));
        (Self { agent, turn, delivery, queue, agent_ended, is_typing }, setup)
    }

    fn prefix_values(&self) -> std::sync::MutexGuard<'_, ResponsePrefixContext> {
        self.turn.prefix_context.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ReplyHost for RustReplies {
    async fn run_agent(&self, prefix: &Prefix, _muted: bool) -> Result<Vec<Reply>> {
        let _ends = self.agent_ended.drop_guard_ref();
        *self.prefix_values() = prefix.context.clone();
        let finals = self.agent.as_ref().ok_or_else(no_agent)?.run(self.turn.clone()).await?;
        Ok(finals.into_iter().map(Reply::from).collect())
    }

    fn make_room(&self, count: usize) {
        self.turn.room.add_permits(count);
    }

    async fn next_reply(&self) -> Result<Option<(ReplyKind, Reply)>> {
        let mut queue = self.queue.lock().await;
        // A clone of the agent's handle may outlive the agent, so the queue does not close by itself.
        let next = tokio::select! {
            biased;
            () = self.agent_ended.cancelled() => {
                self.turn.room.close();
                queue.close();
                queue.try_recv().ok()
            }
            next = queue.recv() => next,
        };
        Ok(next.map(|(kind, payload)| (kind, payload.into())))
    }

    async fn partial(&self, newer_than: u64) -> Result<Partial> {
        Ok(self.turn.progress.newer_than(newer_than).await)
    }

    async fn remembered(&self) -> Result<Option<serde_json::Value>> {
        Ok(self.turn.remembered.lock().unwrap_or_else(PoisonError::into_inner).take())
    }

    async fn prefix_context(&self) -> Result<ResponsePrefixContext> {
        Ok(self.prefix_values().clone())
    }

    async fn rewrite(
        &self,
        step: Rewrite,
        reply: Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<Option<Reply>> {
        match &self.delivery.prepare {
            Some(prepare) if step == Rewrite::Prepare => {
                let prepared =
                    prepare.call("prepare_payload", (reply.payload, info.clone())).await?;
                Ok(prepared.map(Reply::from))
            }
            _ => Ok(Some(reply)),
        }
    }

    async fn on_skip(&self, reply: &Reply, kind: ReplyKind, reason: SkipReason) -> Result<()> {
        let Some(hook) = &self.delivery.on_skip else { return Ok(()) };
        guarded_sync("on_skip", || hook(&reply.payload, kind, reason))
    }

    async fn on_heartbeat_strip(&self) -> Result<()> {
        Ok(())
    }

    async fn deliver(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<ChannelDeliveryResult> {
        self.delivery.deliver.call("deliver", (reply.payload.clone(), info.clone())).await
    }

    async fn edit(
        &self,
        message_id: &str,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<()> {
        let Some(edit) = &self.delivery.edit else { return Ok(()) };
        edit.call("edit", (message_id.to_owned(), (reply.payload.clone(), info.clone()))).await
    }

    async fn remove(&self, message_id: &str, info: &ChannelDeliveryInfo) -> Result<()> {
        let Some(remove) = &self.delivery.remove else { return Ok(()) };
        remove.call("remove", (message_id.to_owned(), info.clone())).await
    }

    fn may_be_durable(&self) -> bool {
        self.delivery.durable.is_some()
    }

    async fn durable(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
    ) -> Result<Option<DurableReply>> {
        let Some(decide) = &self.delivery.durable else { return Ok(None) };
        let mut options = None;
        guarded_sync("durable", || options = decide(&reply.payload, info))?;
        Ok(options.map(|options| DurableReply {
            options,
            payload: serde_json::json!(reply.payload),
            context: ContextRoute::of(&self.turn.ctx),
        }))
    }

    async fn on_delivered(
        &self,
        reply: &Reply,
        info: &ChannelDeliveryInfo,
        result: &ChannelDeliveryResult,
    ) -> Result<()> {
        let Some(hook) = &self.delivery.on_delivered else { return Ok(()) };
        guarded_sync("on_delivered", || hook(&reply.payload, info, result))
    }

    async fn on_error(&self, error: &Error, info: &ChannelDeliveryInfo) -> Result<()> {
        let Some(hook) = &self.delivery.on_error else {
            log_secondary("deliver", Err(error.clone()));
            return Ok(());
        };
        guarded_sync("on_error", || hook(error, info))
    }

    async fn reply_started(&self) -> Result<()> {
        self.turn.started.cancelled().await;
        Ok(())
    }

    async fn start_typing(&self) -> Result<()> {
        let Some(typing) = &self.delivery.typing else { return Ok(()) };
        self.is_typing.store(true, Ordering::Relaxed);
        typing.start.call("typing.start", ()).await
    }

    async fn stop_typing(&self) -> Result<()> {
        self.is_typing.store(false, Ordering::Relaxed);
        match self.delivery.typing.as_ref().and_then(|typing| typing.stop.as_ref()) {
            Some(stop) => stop.call("typing.stop", ()).await,
            None => Ok(()),
        }
    }

    async fn sleep(&self, duration: Duration) -> Result<()> {
        tokio::time::sleep(duration).await;
        Ok(())
    }
}

/// A turn whose future is dropped cannot await `stop`, so a task of its own does.
impl Drop for RustReplies {
    fn drop(&mut self) {
        self.turn.room.close();
        if *self.is_typing.get_mut()
            && let Some(stop) = self.delivery.typing.take().and_then(|typing| typing.stop)
            && let Ok(tokio) = tokio::runtime::Handle::try_current()
        {
            tokio.spawn(async move {
                log_secondary("typing.stop", stop.call("typing.stop", ()).await);
            });
        }
    }
}
