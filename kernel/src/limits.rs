//! The size limits of a turn.

use crate::{
    error::{Error, Result},
    types::{BuildContextParams, ErrorCode, NormalizedTurnInput},
};

/// The most that one text may hold, in UTF-8 bytes.
pub const MAX_TEXT_BYTES: usize = 4 * 1024 * 1024;

const MAX_MEDIA_ITEMS: usize = 1000;

/// Refuses a text past [`MAX_TEXT_BYTES`], naming it by `path`.
pub fn check_text(path: impl std::fmt::Display, text: Option<&str>) -> Result<()> {
    match text.map_or(0, str::len) {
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

pub(crate) fn check_facts(facts: &BuildContextParams) -> Result<()> {
    let media = facts.media.as_ref().map_or(0, Vec::len);
    if media > MAX_MEDIA_ITEMS {
        let problem = format!("media: {media} items is past the limit of 1,000 for one turn");
        return Err(Error::new(ErrorCode::LimitExceeded, problem));
    }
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
