//! Runs the agent, and passes what it says to the deliverer while it goes on.

use std::{convert::Infallible, pin::pin};

use futures_util::future::join;
use tokio::sync::Notify;

use super::{
    Deliverer, Deliveries, Partial, Reply, ReplyHost, ReplySetup, Rewrite, TurnParts,
    deliverer::zero_counts,
    draft::{HASTE, Updated, draft_info},
    prefix::{configured_prefix, with_prefix},
    silence::{Filtered, filter_text, without_unfinished_token},
    typing::while_typing,
};
use crate::{
    PluginRuntime,
    abort::{Abort, unless_aborted},
    error::{Error, Result, log_secondary},
    limits,
    text::non_blank,
    types::{
        AutoDeliveryMode, ChannelDeliveryInfo, DispatchResult, ErrorCode, FinalizedMsgContext,
        GatewayConfig, ReplyKind, ReplyPayload, ResponsePrefixContext, SkipReason,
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

/// The error of a stream that has gone past [`limits::MAX_TEXT_BYTES`].
pub fn stream_too_long() -> Error {
    Error::new(
        ErrorCode::LimitExceeded,
        "the agent's stream is past the limit of 4 MiB for one text",
    )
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
    let conversation = ctx.originating_channel.as_deref().map(|channel| {
        let names = ctx.to.iter().chain(&ctx.originating_to).map(String::as_str);
        runtime.echoes().conversation(channel, ctx.account_id.as_deref(), names)
    });
    let turn = TurnParts { conversation, ..TurnParts::default() };
    let deliverer = Deliverer::new(host, setup, None, false, &mut deliveries, turn)?;
    dispatch(deliverer, setup, configured, abort).await
}

pub(crate) async fn dispatch<H: ReplyHost>(
    deliverer: Deliverer<'_, H>,
    setup: &ReplySetup,
    configured: Prefix,
    abort: Option<&Abort>,
) -> Result<DispatchResult> {
    let explicit = &setup.dispatcher_options;
    let prefix = Prefix {
        template: explicit.response_prefix.clone().or(configured.template),
        context: explicit.response_prefix_context.clone().unwrap_or(configured.context),
    };
    let (host, muted) = (deliverer.host, deliverer.muted);
    let activity = Notify::new();
    let mut dispatcher = Dispatcher { deliverer, setup, prefix: &prefix, activity: &activity };
    let typing = setup.typing.as_ref().filter(|_| !muted);
    let run = unless_aborted(abort, dispatcher.run());
    let ended = while_typing(host, typing, &activity, run).await.flatten();
    let Deliverer { draft, turn, .. } = &mut dispatcher.deliverer;
    if ended.is_ok() && draft.is_in_use() {
        // The answer is out, so an abort only hurries what is left.
        let out_of_time = async {
            let _ = unless_aborted(abort, std::future::pending::<()>()).await;
            host.sleep(HASTE).await
        };
        tokio::select! {
            biased;
            () = Box::pin(draft.finish()) => {}
            _ = out_of_time => {}
        }
    } else if ended.is_err() {
        Box::pin(draft.settle()).await;
        // An event may run again, and then edits the same messages.
        if turn.attempt.is_none() {
            Box::pin(draft.remove_in_haste()).await;
        }
    }
    ended?;
    Ok(dispatcher.result())
}

/// How much of what the agent has said has been dealt with.
#[derive(Default)]
struct Seen {
    /// Its blocks and tool results.
    replies: u64,
    /// Of those, the ones up to the last that went out.
    through_last_sent: u64,
    /// The version of its partial answer.
    version: u64,
}

struct Dispatcher<'a, 'c, H> {
    deliverer: Deliverer<'c, H>,
    setup: &'a ReplySetup,
    prefix: &'a Prefix,
    /// Told of each sign of life of the agent, which keeps the typing indicator on.
    activity: &'a Notify,
}

impl<H: ReplyHost> Dispatcher<'_, '_, H> {
    async fn run(&mut self) -> Result<()> {
        let host = self.deliverer.host;
        host.make_room(REPLY_BUFFER);
        let agent = host.run_agent(self.prefix, self.deliverer.muted);
        // What the agent said before it failed is still delivered.
        let (finals, drained) = join(agent, self.follow_agent()).await;
        let finals = finals?;
        drained?;
        if let Some(answer) = self.deliverer.turn.answer {
            answer.set_data(host.remembered().await?);
        }
        self.send(ReplyKind::Final, finals).await;
        Ok(())
    }

    /// Sends the agent's blocks and tool results, and between them updates the draft.
    async fn follow_agent(&mut self) -> Result<()> {
        let host = self.deliverer.host;
        let wants_partials = self.shows_drafts() || self.setup.typing.is_some();
        self.deliverer.draft.remove_inherited().await;
        let mut seen = Seen::default();
        let mut next_reply = pin!(host.next_reply());
        loop {
            // A reply cuts an update off, so that it never waits for a hook that has the draft.
            let next = tokio::select! {
                biased;
                next = &mut next_reply => next?,
                Err(error) = async { Box::pin(self.follow_partials(&mut seen)).await }, if wants_partials => {
                    return Err(error);
                }
            };
            let Some((kind, reply)) = next else { return Ok(()) };
            host.make_room(1);
            let sent = self.deliverer.deliveries.sent;
            self.activity.notify_one();
            self.send(kind, vec![reply]).await;
            seen.replies += 1;
            if self.deliverer.deliveries.sent > sent {
                seen.through_last_sent = seen.replies;
                Box::pin(self.deliverer.draft.remove()).await;
            }
            next_reply.set(host.next_reply());
        }
    }

    async fn follow_partials(&mut self, seen: &mut Seen) -> Result<Infallible> {
        loop {
            let Partial { version, text, replies_before } =
                self.deliverer.draft.next_text(seen.version).await?;
            self.activity.notify_one();
            let bytes = text.len();
            // Text is shown neither above an earlier reply, nor below a later one.
            if replies_before < seen.through_last_sent
                || replies_before <= seen.replies && self.show(text).await == Updated::Wholly
            {
                seen.version = version;
            }
            self.deliverer.draft.rest_after_reading(bytes);
        }
    }

    fn shows_drafts(&self) -> bool {
        let Deliverer { muted, draft, .. } = &self.deliverer;
        let is_wanted = self.setup.stream.is_some() && !self.setup.own_dispatcher;
        is_wanted && self.is_automatic() && !muted && !draft.is_stopped()
    }

    async fn show(&mut self, text: String) -> Updated {
        if !self.shows_drafts() {
            self.deliverer.draft.rest();
            return Updated::Wholly;
        }
        let Filtered::Keep { text: filtered, .. } =
            filter_text(without_unfinished_token(&text), false)
        else {
            return Updated::Wholly;
        };
        let text = filtered.unwrap_or_else(|| without_unfinished_token(&text).to_owned());
        self.deliverer.follow_draft_into_thread();
        let info = draft_info(self.deliverer.target.clone());
        match self.draft_pieces(text, &info).await {
            Ok(pieces) if pieces.is_empty() => self.deliverer.draft.rest(),
            Ok(pieces) => return self.deliverer.draft.update(pieces, info.target).await,
            Err(error) => self.deliverer.draft.hook_failed(&error, &info).await,
        }
        Updated::Wholly
    }

    async fn draft_pieces(&self, text: String, info: &ChannelDeliveryInfo) -> Result<Vec<Reply>> {
        limits::check_text("partial.text", Some(&text))?;
        let reply = ReplyPayload::from(text).into();
        let Some(reply) = self.rewrite(reply, info).await? else { return Ok(Vec::new()) };
        let mut pieces = self.deliverer.pieces(info, reply).await?;
        pieces.retain(|piece| non_blank(Some(piece.text())).is_some() || piece.has_other_content());
        Ok(pieces)
    }

    fn is_automatic(&self) -> bool {
        self.setup.reply_options.source_reply_delivery_mode
            != Some(AutoDeliveryMode::MessageToolOnly)
    }

    async fn send(&mut self, kind: ReplyKind, mut replies: Vec<Reply>) {
        if self.setup.own_dispatcher {
            let info = self.deliverer.info(kind);
            replies
                .iter_mut()
                .for_each(|reply| reply.said = self.deliverer.copy_for_transcript(&info, reply));
            return self.deliverer.send(kind, replies).await;
        }
        if !self.is_automatic() {
            self.deliverer.deliveries.silenced = true;
            return;
        }
        let mut dressed = Vec::with_capacity(replies.len());
        for reply in replies {
            match self.prepare_reply(kind, reply).await {
                Ok(reply) => dressed.extend(reply),
                Err(error) => self.deliverer.fail(self.deliverer.info(kind), &error).await,
            }
        }
        self.deliverer.send(kind, dressed).await;
    }

    /// The reply as it should be delivered, or `None` if it should not be.
    async fn prepare_reply(&mut self, kind: ReplyKind, reply: Reply) -> Result<Option<Reply>> {
        limits::check_text("reply.text", reply.payload.text.as_deref())?;
        let Some(reply) = self.filter(kind, reply).await else { return Ok(None) };
        self.rewrite(reply, &self.deliverer.info(kind)).await
    }

    /// Adds the prefix, between the plugin's two chances to change or cancel the reply.
    async fn rewrite(&self, reply: Reply, info: &ChannelDeliveryInfo) -> Result<Option<Reply>> {
        let host = self.deliverer.host;
        let Some(mut reply) = host.rewrite(Rewrite::Transform, reply, info).await? else {
            return Ok(None);
        };
        let said = self.deliverer.copy_for_transcript(info, &reply);
        let is_split = self.deliverer.chunk.is_some();
        if let Some(template) = &self.prefix.template
            && let Some(text) =
                with_prefix(template, &host.prefix_context().await?, reply.text(), is_split)
        {
            reply.payload.text = Some(text);
        }
        let reply = host.rewrite(Rewrite::BeforeDeliver, reply, info).await?;
        Ok(reply.map(|reply| Reply { said, ..reply }))
    }

    /// Takes out what is not meant for the conversation.
    async fn filter(&mut self, kind: ReplyKind, mut reply: Reply) -> Option<Reply> {
        let (host, has_other_content) = (self.deliverer.host, reply.has_other_content());
        if reply.payload.is_reasoning == Some(true) {
            return None;
        }
        // A tool's chatter would flood a group; its attachments are what was asked for.
        if kind == ReplyKind::Tool && self.setup.chat_type.as_deref() == Some("group") {
            reply.payload.text = None;
            return has_other_content.then_some(reply);
        }
        match filter_text(reply.text(), has_other_content) {
            Filtered::Skip(reason) => {
                self.deliverer.deliveries.silenced |= reason != SkipReason::Empty;
                if reason == SkipReason::Heartbeat {
                    log_secondary("onHeartbeatStrip", host.on_heartbeat_strip().await);
                }
                log_secondary("onSkip", host.on_skip(&reply, kind, reason).await);
                None
            }
            Filtered::Keep { text, stripped_heartbeat } => {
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
        let Deliverer { counts, failed_counts, .. } = self.deliverer;
        let mut result = DispatchResult::new(counts.final_ > 0, counts);
        result.failed_counts = Some(failed_counts).filter(|failed| *failed != zero_counts());
        result.source_reply_delivery_mode = mode;
        result
    }
}
