//! The size limits of a turn, and of what it may keep in the store.

use crate::{
    account::check_size,
    context::unsanitized_len,
    error::{Error, Result},
    types::{BuildContextParams, ErrorCode, FinalizedMsgContext, NormalizedTurnInput},
};

/// The most that one text may hold, in UTF-8 bytes.
pub const MAX_TEXT_BYTES: usize = 4 * 1024 * 1024;

pub(crate) const MAX_MEDIA_ITEMS: usize = 1000;

const MAX_VALUE_BYTES: usize = 1024 * 1024;

/// Below the depth at which `serde_json` stops reading, so that whatever is kept can be read.
const MAX_DEPTH: usize = 100;

/// A hundred years. A longer life would overflow the store's clock.
const LONGEST_LIFE_MS: u64 = 100 * 365 * 24 * 60 * 60 * 1000;

/// Refuses a text past [`MAX_TEXT_BYTES`], naming it by `path`.
pub fn check_text(path: impl std::fmt::Display, text: Option<&str>) -> Result<()> {
    check_length(path, text.map_or(0, str::len))
}

fn check_length(path: impl std::fmt::Display, length: usize) -> Result<()> {
    match length {
        length if length > MAX_TEXT_BYTES => Err(Error::new(
            ErrorCode::LimitExceeded,
            format!("{path}: {length} bytes is past the limit of 4 MiB for one text"),
        )),
        _ => Ok(()),
    }
}

pub(crate) fn check_input(input: &NormalizedTurnInput) -> Result<()> {
    check_text("input.rawText", Some(&input.raw_text))?;
    check_text("input.textForAgent", input.text_for_agent.as_deref())?;
    check_text("input.textForCommands", input.text_for_commands.as_deref())
}

fn check_media(path: &str, items: usize) -> Result<()> {
    if items > MAX_MEDIA_ITEMS {
        let problem = format!("{path}: {items} items is past the limit of 1,000 for one turn");
        return Err(Error::new(ErrorCode::LimitExceeded, problem));
    }
    Ok(())
}

impl FinalizedMsgContext {
    /// Holds a hand-made or edited context to the limits of facts. For language bindings.
    #[doc(hidden)]
    pub fn check_limits(&self) -> Result<()> {
        // Sanitising lengthens a text, and must not take one that passed as a fact past the limit.
        let check = |path: std::fmt::Arguments<'_>, text: &str| match text.len() {
            ..=MAX_TEXT_BYTES => Ok(()),
            _ => check_length(path, unsanitized_len(text)),
        };
        for (key, text) in [
            ("Body", &self.body),
            ("BodyForAgent", &self.body_for_agent),
            ("BodyForCommands", &self.body_for_commands),
            ("RawBody", &self.raw_body),
            ("CommandBody", &self.command_body),
            ("Transcript", &self.transcript),
            ("ReplyToBody", &self.reply_to_body),
            ("ThreadStarterBody", &self.thread_starter_body),
            ("ThreadHistoryBody", &self.thread_history_body),
            ("GroupSystemPrompt", &self.group_system_prompt),
        ] {
            check(format_args!("ctx.{key}"), text.as_deref().unwrap_or_default())?;
        }
        for (index, entry) in self.inbound_history.iter().flatten().enumerate() {
            check(format_args!("ctx.InboundHistory[{index}].body"), &entry.body)?;
        }
        for (index, text) in self.untrusted_context.iter().flatten().enumerate() {
            check(format_args!("ctx.UntrustedContext[{index}]"), text)?;
        }
        check_media("ctx.MediaPaths", self.media_paths.as_ref().map_or(0, Vec::len))?;
        check_media("ctx.MediaUrls", self.media_urls.as_ref().map_or(0, Vec::len))?;
        check_media("ctx.MediaTypes", self.media_types.as_ref().map_or(0, Vec::len))
    }
}

pub(crate) fn check_facts(facts: &BuildContextParams) -> Result<()> {
    check_media("media", facts.media.as_ref().map_or(0, Vec::len))?;
    let message = &facts.message;
    check_text("message.rawBody", Some(&message.raw_body))?;
    check_text("message.body", message.body.as_deref())?;
    check_text("message.bodyForAgent", message.body_for_agent.as_deref())?;
    check_text("message.commandBody", message.command_body.as_deref())?;
    check_text("message.preview", message.preview.as_deref())?;
    for (index, entry) in message.inbound_history.iter().flatten().enumerate() {
        check_text(format_args!("message.inboundHistory[{index}].body"), Some(&entry.body))?;
    }
    for (key, value) in facts.extra.iter().flatten() {
        check_text(format_args!("extra.{key}"), value.as_str())?;
    }
    let Some(supplemental) = &facts.supplemental else { return Ok(()) };
    if let Some(quote) = &supplemental.quote {
        check_text("supplemental.quote.body", quote.body.as_deref())?;
    }
    if let Some(thread) = &supplemental.thread {
        check_text("supplemental.thread.starterBody", thread.starter_body.as_deref())?;
        check_text("supplemental.thread.historyBody", thread.history_body.as_deref())?;
    }
    check_text("supplemental.groupSystemPrompt", supplemental.group_system_prompt.as_deref())
}

/// How long something is kept in the store.
pub(crate) fn lifetime_ms(path: &str, ms: u64) -> Result<i64> {
    match ms {
        0 => Err(Error::invalid(path, "must be at least 1")),
        _ => Ok(ms.min(LONGEST_LIFE_MS).cast_signed()),
    }
}

/// Refuses a plugin's or an agent's own JSON if it is too large to keep.
pub(crate) fn check_json(path: &str, json: &str) -> Result<()> {
    check_size(path, json.len(), "bytes of JSON", MAX_VALUE_BYTES)?;
    check_size(path, depth(json), "levels of nesting", MAX_DEPTH)
}

/// How deeply the arrays and objects of valid JSON are nested.
fn depth(json: &str) -> usize {
    let (mut bytes, mut in_string, mut open, mut deepest) = (json.bytes(), false, 0_usize, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => open += 1,
            b']' | b'}' if !in_string => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}
