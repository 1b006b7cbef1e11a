//! The name by which people know a conversation.

use crate::{
    text::{is_space, non_blank, trim},
    types::{ConversationKind, FinalizedMsgContext},
};

pub(crate) fn conversation_kind(chat_type: &str) -> Option<ConversationKind> {
    use ConversationKind::{Channel, Direct, Group};
    [("direct", Direct), ("dm", Direct), ("group", Group), ("channel", Channel)]
        .into_iter()
        .find_map(|(name, kind)| trim(chat_type).eq_ignore_ascii_case(name).then_some(kind))
}

pub(crate) fn conversation_label(ctx: &FinalizedMsgContext) -> Option<String> {
    if let Some(label) = first_non_blank([&ctx.conversation_label, &ctx.thread_label]) {
        return Some(label.to_owned());
    }
    if ctx.chat_type.as_deref().and_then(conversation_kind) == Some(ConversationKind::Direct) {
        return first_non_blank([&ctx.sender_name, &ctx.from]).map(str::to_owned);
    }
    let name =
        first_non_blank([&ctx.group_channel, &ctx.group_subject, &ctx.group_space, &ctx.from])?;
    let id = non_blank(ctx.from.as_deref())
        .and_then(|from| from.rsplit(':').find(|segment| !segment.is_empty()))
        .filter(|id| is_opaque(id) && !is_unambiguous(name, id));
    Some(id.map_or_else(|| name.to_owned(), |id| format!("{name} id:{id}")))
}

fn first_non_blank<const N: usize>(texts: [&Option<String>; N]) -> Option<&str> {
    texts.into_iter().find_map(|text| non_blank(text.as_deref()))
}

/// A number or an address such as `x@y`: an id that the agent could not guess from the name.
fn is_opaque(id: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.contains(|c| c == '@' || is_space(c));
    id.bytes().all(|byte| byte.is_ascii_digit())
        || id.split_once('@').is_some_and(|(local, host)| is_part(local) && is_part(host))
}

fn is_unambiguous(name: &str, id: &str) -> bool {
    name.starts_with(['#', '@']) || name.contains(id) || name.to_ascii_lowercase().contains(" id:")
}
