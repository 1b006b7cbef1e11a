//! From typed facts to the flat context that agents read.

mod extra;
mod finalize;
mod flatten;
mod label;
mod sanitize;

pub use finalize::{clean, finalize_inbound_context};
pub use flatten::flatten;
pub(crate) use label::{conversation_kind, conversation_label};
pub(crate) use sanitize::{sanitize, unsanitized_len};

use crate::{
    error::Result,
    types::{BuildContextParams, ContextVisibility, FinalizedMsgContext},
};

pub(crate) fn build_context(
    facts: &BuildContextParams,
    default_visibility: ContextVisibility,
) -> Result<FinalizedMsgContext> {
    let mut ctx = flatten(facts, default_visibility)?;
    if let Some(extra) = facts.extra.as_ref().filter(|extra| !extra.is_empty()) {
        ctx = extra::overwrite(&ctx, extra)?;
        ctx.check_limits()?;
    }
    finalize_inbound_context(&mut ctx);
    Ok(ctx)
}
