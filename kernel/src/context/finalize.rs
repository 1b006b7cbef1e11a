//! The last step of building a context. Running it again changes nothing.

use serde_json::{Map, Value};

use super::{
    label::{conversation_kind, conversation_label},
    sanitize,
};
use crate::{text::non_blank, types::FinalizedMsgContext};

/// The context keys that hold a sender's text. Any other kind of value there counts as absent.
const SANITIZED_KEYS: [&str; 9] = [
    "Body",
    "BodyForAgent",
    "BodyForCommands",
    "RawBody",
    "CommandBody",
    "Transcript",
    "ReplyToBody",
    "ThreadStarterBody",
    "ThreadHistoryBody",
];

const UNKNOWN_MEDIA_TYPE: &str = "application/octet-stream";

/// Removes what is no text from the keys that are sanitised, and gives those keys.
/// Only `true` authorises a command.
pub fn clean(fields: &mut Map<String, Value>) -> Vec<&'static str> {
    let is_authorized = fields.get("CommandAuthorized").is_some_and(|value| *value == true);
    fields.insert("CommandAuthorized".to_owned(), is_authorized.into());
    let mut removed = SANITIZED_KEYS.to_vec();
    removed.retain(|&key| {
        fields.get(key).is_some_and(|value| !value.is_string()) && fields.remove(key).is_some()
    });
    removed
}

/// Sanitises the texts of a hand-made or edited context, and fills the keys derived from others.
///
/// [`PluginRuntime::build_context`](crate::PluginRuntime::build_context) and the dispatcher do this themselves.
pub fn finalize_inbound_context(ctx: &mut FinalizedMsgContext) {
    sanitize_texts(ctx);
    let body = ctx.body.get_or_insert_default();
    let fallback = ctx.command_body.as_ref().or(ctx.raw_body.as_ref()).unwrap_or(body);
    ctx.body_for_agent.get_or_insert_with(|| fallback.clone());
    ctx.body_for_commands.get_or_insert_with(|| fallback.clone());

    let kind = ctx.chat_type.as_deref().and_then(conversation_kind);
    if let Some(kind) = kind.filter(|kind| ctx.chat_type.as_deref() != Some(kind.as_str())) {
        ctx.chat_type = Some(kind.as_str().to_owned());
    }
    if let Some(label) = conversation_label(ctx) {
        ctx.conversation_label = Some(label);
    }
    fill_media_types(ctx);
}

fn sanitize_texts(ctx: &mut FinalizedMsgContext) {
    let texts: [_; SANITIZED_KEYS.len()] = [
        &mut ctx.body,
        &mut ctx.body_for_agent,
        &mut ctx.body_for_commands,
        &mut ctx.raw_body,
        &mut ctx.command_body,
        &mut ctx.transcript,
        &mut ctx.reply_to_body,
        &mut ctx.thread_starter_body,
        &mut ctx.thread_history_body,
    ];
    texts.into_iter().flatten().for_each(sanitize);
    ctx.inbound_history.iter_mut().flatten().for_each(|entry| sanitize(&mut entry.body));
    if let Some(untrusted) = &mut ctx.untrusted_context {
        untrusted.retain(|text| !text.is_empty());
        untrusted.iter_mut().for_each(sanitize);
    }
}

fn fill_media_types(ctx: &mut FinalizedMsgContext) {
    let length = |list: &Option<Vec<String>>| list.as_ref().map_or(0, Vec::len);
    let present = |item: &Option<String>| item.as_ref().is_some_and(|item| !item.is_empty());
    let single = usize::from(present(&ctx.media_path) || present(&ctx.media_url));
    let count = length(&ctx.media_paths).max(length(&ctx.media_urls)).max(single);
    if count == 0 {
        return;
    }
    let first = non_blank(ctx.media_type.as_deref()).map(str::to_owned);
    let mut types = ctx.media_types.take().unwrap_or_default();
    if types.is_empty() {
        types.extend(first.clone());
    }
    types.resize(types.len().max(count), String::new());
    for media_type in &mut types {
        *media_type = non_blank(Some(media_type)).unwrap_or(UNKNOWN_MEDIA_TYPE).to_owned();
    }
    ctx.media_type = first.or_else(|| types.first().cloned());
    ctx.media_types = Some(types);
}
