//! Runs the agent, and passes what it says to the courier while it goes on.

use futures_util::future::join;
use tokio::sync::Notify;

use super::{
    Courier, Deliveries, Reply, ReplyHost, ReplySetup, Rewrite,
    courier::zero_counts,
    prefix::{configured_prefix, with_prefix},
    silence::{Screened, screen_text},
    typing::while_typing,
};
use crate::{
    PluginRuntime,
    abort::{Abort, unless_aborted},
    error::{Error, Result, log_secondary},
    limits,
    types::{
        AutoDeliveryMode, DispatchResult, ErrorCode, FinalizedMsgContext, GatewayConfig, ReplyKind,
        ResponsePrefixContext, SkipReason,
    },
};

/// How many replies may wait for the platform before the agent has to wait too.
const REPLY_BUFFER: usize = 16;

/// What goes in front of each reply's text.
#[derive(Default)]
pub struct Prefix {
    /// The prefix, with its placeholders.
    pub template: Option<String>,
    /// Their values before the agent has chosen a model.
    pub context: ResponsePrefixContext,
}

impl Prefix {
    pub(crate) fn configured(
        cfg: &GatewayConfig,
        agent_id: Option<&str>,
        channel: &str,
        account_id: Option<&str>,
    ) -> Self {
        let (template, context) = configured_prefix(cfg, agent_id, channel, account_id);
        Self { template, context }
    }
}

/// The error of a dispatch that has no agent to run.
pub fn no_agent() -> Error {
    let problem = "no agent: give the runtime an `agent`, or the turn a `replyResolver`";
    Error::new(ErrorCode::NoAgent, problem)
}

pub(crate) fn nothing_dispatched() -> DispatchResult {
    DispatchResult::new(false, zero_counts())
}

/// Dispatches outside a turn, as a prepared turn's own `runDispatch` does.
pub async fn dispatch_standalone(
    runtime: &PluginRuntime,
    host: &impl ReplyHost,
    setup: &ReplySetup,
    ctx: &FinalizedMsgContext,
    configured: Prefix,
    abort: Option<&Abort>,
) -> Result<DispatchResult> {
    let mut deliveries = Deliveries::default();
    let mut courier = Courier::new(host, setup, None, false, &mut deliveries)?;
    courier.conversation = ctx.originating_channel.as_deref().map(|channel| {
        let names = ctx.to.iter().chain(&ctx.originating_to).map(String::as_str);
        runtime.echoes().conversation(channel, ctx.account_id.as_deref(), names)
    });
    dispatch(courier, setup, configured, abort).await
}

pub(crate) async fn dispatch<H: ReplyHost>(
    courier: Courier<'_, H>,
    setup: &ReplySetup,
    configured: Prefix,
    abort: Option<&Abort>,
) -> Result<DispatchResult> {
    let explicit = &setup.dispatcher_options;
    let prefix = Prefix {
        template: explicit.response_prefix.clone().or(configured.template),
        context: explicit.response_prefix_context.clone().unwrap_or(configured.context),
    };
    let (host, muted) = (courier.host, courier.muted);
    let activity = Notify::new();
    let mut dispatcher = Dispatcher { courier, setup, prefix: &prefix, activity: &activity };
    let typing = setup.typing.as_ref().filter(|_| !muted);
    while_typing(host, typing, &activity, unless_aborted(abort, dispatcher.run())).await??;
    Ok(dispatcher.result())
}

struct Dispatcher<'a, 'c, H> {
    courier: Courier<'c, H>,
    setup: &'a ReplySetup,
    prefix: &'a Prefix,
    /// Told of each sign of life of the agent, which keeps the typing indicator on.
    activity: &'a Notify,
}

impl<H: ReplyHost> Dispatcher<'_, '_, H> {
    async fn run(&mut self) -> Result<()> {
        let host = self.courier.host;
        host.make_room(REPLY_BUFFER);
        let agent = host.run_agent(self.prefix, self.courier.muted);
        // What the agent said before it failed is still delivered.
        let drain = async {
            while let Some((kind, reply)) = host.next_reply().await? {
                host.make_room(1);
                self.activity.notify_one();
                self.send(kind, vec![reply]).await;
            }
            Ok::<_, Error>(())
        };
        let (finals, drained) = join(agent, drain).await;
        let finals = finals?;
        drained?;
        self.send(ReplyKind::Final, finals).await;
        Ok(())
    }

    fn is_automatic(&self) -> bool {
        self.setup.reply_options.source_reply_delivery_mode
            != Some(AutoDeliveryMode::MessageToolOnly)
    }

    async fn send(&mut self, kind: ReplyKind, replies: Vec<Reply>) {
        if self.setup.own_dispatcher {
            return self.courier.send(kind, replies).await;
        }
        if !self.is_automatic() {
            self.courier.deliveries.silenced = true;
            return;
        }
        let mut dressed = Vec::with_capacity(replies.len());
        for reply in replies {
            match self.dress(kind, reply).await {
                Ok(reply) => dressed.extend(reply),
                Err(error) => self.courier.fail(self.courier.info(kind), &error).await,
            }
        }
        self.courier.send(kind, dressed).await;
    }

    /// The reply as it should be delivered, or `None` if it should not be.
    async fn dress(&mut self, kind: ReplyKind, reply: Reply) -> Result<Option<Reply>> {
        let (host, info) = (self.courier.host, self.courier.info(kind));
        limits::check_text("reply.text", reply.payload.text.as_deref())?;
        let Some(reply) = self.screen(kind, reply).await else { return Ok(None) };
        let Some(mut reply) = host.rewrite(Rewrite::Transform, reply, &info).await? else {
            return Ok(None);
        };
        let is_split = self.courier.chunk.is_some();
        if let Some(template) = &self.prefix.template
            && let Some(text) =
                with_prefix(template, &host.prefix_context().await?, reply.text(), is_split)
        {
            reply.payload.text = Some(text);
        }
        host.rewrite(Rewrite::BeforeDeliver, reply, &info).await
    }

    /// Takes out what is not meant for the conversation.
    async fn screen(&mut self, kind: ReplyKind, mut reply: Reply) -> Option<Reply> {
        let (host, has_other_content) = (self.courier.host, reply.has_other_content());
        if reply.payload.is_reasoning == Some(true) {
            return None;
        }
        // A tool's chatter would flood a group; its attachments are what was asked for.
        if kind == ReplyKind::Tool && self.setup.chat_type.as_deref() == Some("group") {
            reply.payload.text = None;
            return has_other_content.then_some(reply);
        }
        match screen_text(reply.text(), has_other_content) {
            Screened::Skip(reason) => {
                self.courier.deliveries.silenced |= reason != SkipReason::Empty;
                if reason == SkipReason::Heartbeat {
                    log_secondary("onHeartbeatStrip", host.on_heartbeat_strip().await);
                }
                log_secondary("onSkip", host.on_skip(&reply, kind, reason).await);
                None
            }
            Screened::Keep { text, stripped_heartbeat } => {
                if stripped_heartbeat {
                    log_secondary("onHeartbeatStrip", host.on_heartbeat_strip().await);
                }
                reply.payload.text = text.or(reply.payload.text);
                Some(reply)
            }
        }
    }

    fn result(self) -> DispatchResult {
        let mode = (!self.is_automatic()).then_some(AutoDeliveryMode::MessageToolOnly);
        let Courier { counts, failed_counts, .. } = self.courier;
        let mut result = DispatchResult::new(counts.final_ > 0, counts);
        result.failed_counts = Some(failed_counts).filter(|failed| *failed != zero_counts());
        result.source_reply_delivery_mode = mode;
        result
    }
}
