//! The mapping from facts to context keys.

use crate::{
    error::Result,
    limits,
    turn::commands_authorized,
    types::{
        BuildContextParams, ContextVisibility, ConversationKind, FinalizedMsgContext,
        InboundMediaFacts, SupplementalContextFacts,
    },
};

/// The context before `extra` overwrites it and before it is finalized.
pub fn flatten(
    facts: &BuildContextParams,
    default_visibility: ContextVisibility,
) -> Result<FinalizedMsgContext> {
    limits::check_facts(facts)?;
    let access = facts.access.as_ref();
    let commands = access.and_then(|access| access.commands.as_ref());
    let mut ctx = FinalizedMsgContext::new(commands.is_some_and(commands_authorized));
    ctx.was_mentioned = access.and_then(|access| Some(access.mentions.as_ref()?.was_mentioned));
    add_message(&mut ctx, facts);
    add_sender(&mut ctx, facts);
    add_addresses(&mut ctx, facts);
    add_media(&mut ctx, facts.media.as_deref().unwrap_or_default());
    if let Some(supplemental) = &facts.supplemental {
        let visibility = facts.context_visibility.unwrap_or(default_visibility);
        add_supplemental(&mut ctx, supplemental, visibility);
    }
    Ok(ctx)
}

fn either<T: Clone>(first: &Option<T>, second: &Option<T>) -> Option<T> {
    first.as_ref().or(second.as_ref()).cloned()
}

fn add_message(ctx: &mut FinalizedMsgContext, facts: &BuildContextParams) {
    let message = &facts.message;
    let or_raw = |text: &Option<String>| Some(text.as_ref().unwrap_or(&message.raw_body).clone());
    ctx.body = or_raw(&message.body);
    ctx.body_for_agent = or_raw(&message.body_for_agent);
    ctx.command_body = or_raw(&message.command_body);
    ctx.body_for_commands = ctx.command_body.clone();
    ctx.raw_body = Some(message.raw_body.clone());
    ctx.inbound_history = message.inbound_history.clone();
    ctx.message_sid = facts.message_id.clone();
    ctx.message_sid_full = facts.message_id_full.clone();
    ctx.timestamp = facts.timestamp.clone();
}

fn add_sender(ctx: &mut FinalizedMsgContext, facts: &BuildContextParams) {
    let sender = &facts.sender;
    ctx.sender_name = either(&sender.name, &sender.display_label);
    ctx.sender_id = sender.id.clone();
    ctx.sender_username = sender.username.clone();
    ctx.sender_tag = sender.tag.clone();
    ctx.member_role_ids = sender.roles.clone();
}

fn add_addresses(ctx: &mut FinalizedMsgContext, facts: &BuildContextParams) {
    let BuildContextParams { conversation, route, reply, .. } = facts;
    ctx.originating_channel = Some(facts.channel.clone());
    ctx.provider = either(&facts.provider, &ctx.originating_channel);
    ctx.surface = either(&facts.surface, &ctx.provider);
    ctx.from = Some(facts.from.clone());
    ctx.account_id = either(&route.account_id, &facts.account_id);

    let session_key = route.dispatch_session_key.as_ref().unwrap_or(&route.route_session_key);
    ctx.session_key = Some(session_key.clone());
    ctx.parent_session_key = route.parent_session_key.clone();
    ctx.model_parent_session_key = route.model_parent_session_key.clone();

    ctx.chat_type = Some(conversation.kind.as_str().to_owned());
    ctx.conversation_label = conversation.label.clone();
    if conversation.kind != ConversationKind::Direct {
        ctx.group_subject = conversation.label.clone();
    }
    ctx.group_space = conversation.space_id.clone();

    ctx.to = Some(reply.to.clone());
    ctx.originating_to = reply.originating_to.clone();
    ctx.reply_to_id = reply.reply_to_id.clone();
    ctx.reply_to_id_full = reply.reply_to_id_full.clone();
    ctx.message_thread_id = either(&reply.message_thread_id, &conversation.thread_id);
    ctx.native_channel_id = either(&reply.native_channel_id, &conversation.native_channel_id);
    ctx.thread_parent_id = either(&reply.thread_parent_id, &conversation.parent_id);
}

fn add_media(ctx: &mut FinalizedMsgContext, media: &[InboundMediaFacts]) {
    type Column = fn(&InboundMediaFacts) -> Option<&str>;
    let Some(first) = media.first() else { return };
    // Every list keeps one position per item, so that one index means the same item in each.
    let fill = |value: Column| {
        let all: Vec<_> = media.iter().map(|item| value(item).unwrap_or("").to_owned()).collect();
        let any_present = all.iter().any(|value| !value.is_empty());
        (value(first).map(str::to_owned), any_present.then_some(all))
    };
    (ctx.media_path, ctx.media_paths) = fill(|item| item.path.as_deref());
    (ctx.media_url, ctx.media_urls) = fill(|item| item.url.as_deref().or(item.path.as_deref()));
    (ctx.media_type, ctx.media_types) =
        fill(|item| item.content_type.as_deref().or(item.kind.as_ref().map(|kind| kind.as_str())));

    let transcribed = (0..).zip(media).filter(|(_, item)| item.transcribed == Some(true));
    let indexes: Vec<_> = transcribed.map(|(index, _)| index).collect();
    ctx.media_transcribed_indexes = (!indexes.is_empty()).then_some(indexes);
}

fn add_supplemental(
    ctx: &mut FinalizedMsgContext,
    supplemental: &SupplementalContextFacts,
    visibility: ContextVisibility,
) {
    let visible =
        |allowed: Option<bool>| visibility == ContextVisibility::All || allowed == Some(true);
    let quote_visible = |allowed: Option<bool>| {
        visible(allowed) || (visibility == ContextVisibility::AllowlistQuote && allowed.is_some())
    };
    if let Some(quote) = supplemental.quote.as_ref().filter(|it| quote_visible(it.sender_allowed)) {
        ctx.reply_to_id = either(&ctx.reply_to_id, &quote.id);
        ctx.reply_to_id_full = either(&ctx.reply_to_id_full, &quote.full_id);
        ctx.reply_to_body = quote.body.clone();
        ctx.reply_to_sender = quote.sender.clone();
        ctx.reply_to_is_quote = quote.is_quote;
    }
    if let Some(source) = supplemental.forwarded.as_ref().filter(|it| visible(it.sender_allowed)) {
        ctx.forwarded_from = source.from.clone();
        ctx.forwarded_from_type = source.from_type.clone();
        ctx.forwarded_from_id = source.from_id.clone();
        ctx.forwarded_date = source.date.clone();
    }
    if let Some(thread) = supplemental.thread.as_ref().filter(|it| visible(it.sender_allowed)) {
        ctx.thread_starter_body = thread.starter_body.clone();
        ctx.thread_history_body = thread.history_body.clone();
        ctx.thread_label = thread.label.clone();
    }
    ctx.group_system_prompt = supplemental.group_system_prompt.clone();
    ctx.untrusted_structured_context = supplemental.untrusted_context.clone();
}
