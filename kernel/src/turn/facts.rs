//! Fills what a turn's facts leave out: from preflight, then from the call and the input.

use std::sync::Arc;

use super::Ingested;
use crate::{
    error::{Error, Result},
    limits,
    routing::{agent_slug, default_route},
    types::{
        BuildContextParams, GatewayConfig, MessageFacts, PartialMessageFacts,
        PartialReplyPlanFacts, ReplyPlanFacts, RouteFacts, RunParams, SupplementalContextFacts,
        TurnFacts, TurnParams,
    },
};

/// Supplies the fields that whole facts require.
pub(super) fn make_whole(
    facts: TurnFacts,
    turn: &TurnParams,
    call: &RunParams,
    event: Option<&Ingested>,
    cfg: Option<&GatewayConfig>,
) -> Result<BuildContextParams> {
    let channel = facts.channel.or_else(|| turn.channel.clone());
    let channel = channel.unwrap_or_else(|| call.channel.clone());
    let conversation = facts.conversation;
    let route = facts.route.unwrap_or_else(|| {
        let no_cfg = GatewayConfig::default();
        let cfg = cfg.unwrap_or(&no_cfg);
        let account_id = facts.account_id.as_ref().or(account_id(turn, call)).map(String::as_str);
        redirect(default_route(cfg, &channel, account_id, &conversation, &facts.sender), turn)
    });
    let from = facts.from;
    let from =
        from.unwrap_or_else(|| format!("{channel}:{}:{}", conversation.kind, conversation.id));
    let reply = reply_plan(facts.reply.unwrap_or_default(), &conversation.id);
    let message = message(facts.message.unwrap_or_default(), event)?;

    let mut whole =
        BuildContextParams::new(channel, from, facts.sender, conversation, route, reply, message);
    whole.account_id = facts.account_id;
    whole.message_id = facts.message_id;
    whole.timestamp = facts.timestamp;
    whole.media = facts.media;
    whole.supplemental = facts.supplemental;
    whole.provider = facts.provider;
    whole.surface = facts.surface;
    whole.message_id_full = facts.message_id_full;
    whole.access = facts.access;
    whole.context_visibility = facts.context_visibility;
    whole.extra = facts.extra;
    Ok(whole)
}

/// Supplies the optional fields. Facts that are shared are copied only if one has to change.
pub(super) fn fill_gaps(
    facts: &mut Arc<BuildContextParams>,
    turn: &TurnParams,
    call: &RunParams,
    event: Option<&Ingested>,
) -> Result<()> {
    macro_rules! fill {
        ($($field:ident).+, $fallback:expr) => {
            if let (None, Some(fallback)) = (&facts.$($field).+, $fallback) {
                Arc::make_mut(facts).$($field).+ = Some(fallback.clone());
            }
        };
    }
    fill!(account_id, account_id(turn, call));
    if let Some(Ingested { input, preflight, .. }) = event {
        if let Some(early) = &preflight.message {
            fill!(message.body, &early.body);
            fill!(message.body_for_agent, &early.body_for_agent);
            fill!(message.command_body, &early.command_body);
            fill!(message.envelope_from, &early.envelope_from);
            fill!(message.sender_label, &early.sender_label);
            fill!(message.preview, &early.preview);
            fill!(message.inbound_history, &early.inbound_history);
        }
        if let Some(early) = &preflight.supplemental {
            fill_supplemental(Arc::make_mut(facts).supplemental.get_or_insert_default(), early);
        }
        fill!(media, &preflight.media);
        fill!(message.body_for_agent, &input.text_for_agent);
        fill!(message.command_body, &input.text_for_commands);
        fill!(message_id, Some(&input.id));
        fill!(timestamp, &input.timestamp);
    }
    limits::check_facts(facts)
}

fn account_id<'a>(turn: &'a TurnParams, call: &'a RunParams) -> Option<&'a String> {
    turn.account_id.as_ref().or(call.account_id.as_ref())
}

/// A turn that names its agent or session, but no route, gets them in the default route.
fn redirect(mut route: RouteFacts, turn: &TurnParams) -> RouteFacts {
    if let Some(agent_id) = &turn.agent_id {
        if let Some(rest) = route.route_session_key.splitn(3, ':').nth(2) {
            route.route_session_key = format!("agent:{}:{rest}", agent_slug(agent_id));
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
    plan.originating_to = given.originating_to.or_else(|| Some(plan.to.clone()));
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
    let raw_body = (given.raw_body)
        .or_else(|| event?.preflight.message.as_ref()?.raw_body.clone())
        .or_else(|| Some(event?.input.raw_text.clone()))
        .ok_or_else(|| Error::invalid("facts.message.rawBody", "is missing"))?;

    let mut message = MessageFacts::new(raw_body);
    message.body = given.body;
    message.body_for_agent = given.body_for_agent;
    message.command_body = given.command_body;
    message.envelope_from = given.envelope_from;
    message.sender_label = given.sender_label;
    message.preview = given.preview;
    message.inbound_history = given.inbound_history;
    Ok(message)
}

fn fill_supplemental(given: &mut SupplementalContextFacts, early: &SupplementalContextFacts) {
    fn fill<T: Clone>(field: &mut Option<T>, fallback: &Option<T>) {
        if field.is_none() {
            field.clone_from(fallback);
        }
    }
    fill(&mut given.quote, &early.quote);
    fill(&mut given.forwarded, &early.forwarded);
    fill(&mut given.thread, &early.thread);
    fill(&mut given.untrusted_context, &early.untrusted_context);
    fill(&mut given.group_system_prompt, &early.group_system_prompt);
}
