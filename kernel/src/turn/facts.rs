//! Fills what a turn's facts leave out: from preflight, then from the call and the input.

use super::Ingested;
use crate::{
    error::{Error, Result},
    limits,
    routing::default_route,
    types::{
        BuildContextParams, GatewayConfig, MessageFacts, PartialMessageFacts,
        PartialReplyPlanFacts, ReplyPlanFacts, RouteFacts, RunParams, SupplementalContextFacts,
        TurnFacts, TurnParams,
    },
};

pub(super) fn complete(
    mut facts: TurnFacts,
    turn: &TurnParams,
    call: &RunParams,
    event: Option<&Ingested>,
    cfg: Option<&GatewayConfig>,
) -> Result<BuildContextParams> {
    let channel = facts.channel.take().or_else(|| turn.channel.clone());
    let channel = channel.unwrap_or_else(|| call.channel.clone());
    let account_id = facts.account_id.take().or_else(|| turn.account_id.clone());
    let account_id = account_id.or_else(|| call.account_id.clone());
    let conversation = facts.conversation;
    let route = facts.route.unwrap_or_else(|| {
        let no_cfg = GatewayConfig::default();
        let cfg = cfg.unwrap_or(&no_cfg);
        let route =
            default_route(cfg, &channel, account_id.as_deref(), &conversation, &facts.sender);
        redirect(route, turn)
    });
    let from = facts.from;
    let from =
        from.unwrap_or_else(|| format!("{channel}:{}:{}", conversation.kind, conversation.id));
    let reply = reply_plan(facts.reply.unwrap_or_default(), &conversation.id);
    let message = message(facts.message.unwrap_or_default(), event)?;

    let mut whole =
        BuildContextParams::new(channel, from, facts.sender, conversation, route, reply, message);
    let (input, preflight) = event.map(|event| (&event.input, &event.preflight)).unzip();
    whole.account_id = account_id;
    whole.message_id = facts.message_id.or_else(|| Some(input?.id.clone()));
    whole.timestamp = facts.timestamp.or_else(|| input?.timestamp.clone());
    whole.media = facts.media.or_else(|| preflight?.media.clone());
    whole.supplemental =
        supplemental(facts.supplemental, preflight.and_then(|it| it.supplemental.as_ref()));
    whole.provider = facts.provider;
    whole.surface = facts.surface;
    whole.message_id_full = facts.message_id_full;
    whole.access = facts.access;
    whole.context_visibility = facts.context_visibility;
    whole.extra = facts.extra;
    limits::check_facts(&whole)?;
    Ok(whole)
}

/// A turn that names its agent or session, but no route, gets them in the default route.
fn redirect(mut route: RouteFacts, turn: &TurnParams) -> RouteFacts {
    if let Some(agent_id) = &turn.agent_id {
        if let Some(rest) = route.route_session_key.splitn(3, ':').nth(2) {
            route.route_session_key = format!("agent:{}:{rest}", agent_id.to_lowercase());
        }
        route.agent_id.clone_from(agent_id);
    }
    if let Some(key) = &turn.route_session_key {
        route.route_session_key.clone_from(key);
    }
    route
}

fn reply_plan(given: PartialReplyPlanFacts, conversation_id: &str) -> ReplyPlanFacts {
    let mut plan = ReplyPlanFacts::new(given.to.unwrap_or_else(|| conversation_id.to_owned()));
    plan.originating_to = given.originating_to;
    plan.native_channel_id = given.native_channel_id;
    plan.reply_target = given.reply_target;
    plan.delivery_target = given.delivery_target;
    plan.reply_to_id = given.reply_to_id;
    plan.reply_to_id_full = given.reply_to_id_full;
    plan.message_thread_id = given.message_thread_id;
    plan.thread_parent_id = given.thread_parent_id;
    plan.source_reply_delivery_mode = given.source_reply_delivery_mode;
    plan
}

pub(super) fn message(
    given: PartialMessageFacts,
    event: Option<&Ingested>,
) -> Result<MessageFacts> {
    let input = event.map(|event| &event.input);
    let early = event.and_then(|event| event.preflight.message.as_ref());
    let raw_body = (given.raw_body)
        .or_else(|| early?.raw_body.clone())
        .or_else(|| Some(input?.raw_text.clone()))
        .ok_or_else(|| Error::invalid("facts.message.rawBody", "is missing"))?;

    let mut message = MessageFacts::new(raw_body);
    message.body = given.body.or_else(|| early?.body.clone());
    message.body_for_agent = (given.body_for_agent)
        .or_else(|| early?.body_for_agent.clone())
        .or_else(|| input?.text_for_agent.clone());
    message.command_body = (given.command_body)
        .or_else(|| early?.command_body.clone())
        .or_else(|| input?.text_for_commands.clone());
    message.envelope_from = given.envelope_from.or_else(|| early?.envelope_from.clone());
    message.sender_label = given.sender_label.or_else(|| early?.sender_label.clone());
    message.preview = given.preview.or_else(|| early?.preview.clone());
    message.inbound_history = given.inbound_history.or_else(|| early?.inbound_history.clone());
    Ok(message)
}

fn supplemental(
    given: Option<SupplementalContextFacts>,
    early: Option<&SupplementalContextFacts>,
) -> Option<SupplementalContextFacts> {
    let Some(early) = early else { return given };
    let mut merged = given.unwrap_or_default();
    merged.quote = merged.quote.or_else(|| early.quote.clone());
    merged.forwarded = merged.forwarded.or_else(|| early.forwarded.clone());
    merged.thread = merged.thread.or_else(|| early.thread.clone());
    merged.untrusted_context = merged.untrusted_context.or_else(|| early.untrusted_context.clone());
    merged.group_system_prompt =
        merged.group_system_prompt.or_else(|| early.group_system_prompt.clone());
    Some(merged)
}
