//! A turn's question, as its agent sees it.

use crate::{
    text::non_blank,
    types::{FinalizedMsgContext, InboundMediaFacts, TranscriptEntry, TranscriptRole},
};

/// The keys of a context that its question is made from. A binding need hand over no others.
pub const QUESTION_KEYS: [&str; 15] = [
    "Body",
    "BodyForAgent",
    "CommandBody",
    "InboundHistory",
    "MediaPath",
    "MediaPaths",
    "MediaType",
    "MediaTypes",
    "MediaUrl",
    "MediaUrls",
    "MessageSid",
    "RawBody",
    "SenderId",
    "SenderName",
    "SenderUsername",
];

/// `ctx` is finalized. `media` is that of the turn's facts, which says more than a context does.
/// The store supplies the time and the history.
pub(super) fn entry(
    ctx: &FinalizedMsgContext,
    media: Option<&Vec<InboundMediaFacts>>,
) -> TranscriptEntry {
    let text = ctx.body_for_agent.as_deref().unwrap_or_default();
    let mut entry = TranscriptEntry::new(TranscriptRole::User, text, 0);
    let mut names = [&ctx.sender_name, &ctx.sender_username, &ctx.sender_id].into_iter();
    entry.sender = names.find_map(|name| non_blank(name.as_deref())).map(str::to_owned);
    entry.message_id.clone_from(&ctx.message_sid);
    entry.media = Some(media.cloned().unwrap_or_else(|| media_of(ctx))).filter(|it| !it.is_empty());
    entry
}

/// A finalized context has a type for each attachment.
fn media_of(ctx: &FinalizedMsgContext) -> Vec<InboundMediaFacts> {
    let types = ctx.media_types.iter().flatten().enumerate();
    let media = types.map(|(place, content_type)| {
        let pick = |all: &Option<Vec<String>>, first: &Option<String>| {
            let listed = all.as_ref().and_then(|all| all.get(place));
            listed.or(first.as_ref().filter(|_| place == 0)).filter(|it| !it.is_empty()).cloned()
        };
        let mut item = InboundMediaFacts::default().with_content_type(content_type.as_str());
        item.path = pick(&ctx.media_paths, &ctx.media_path);
        item.url = pick(&ctx.media_urls, &ctx.media_url);
        item
    });
    media.collect()
}
