//! The turn kernel of a chat-agent gateway: from a channel's message to the agent's delivered reply.

mod chunk;
mod error;
#[rustfmt::skip]
mod generated;
mod reply;
mod routing;
mod session;
mod store;
mod text;

pub use chunk::chunk_text;
pub use error::{BoxError, Error, HookResult, Result};
pub use routing::resolve_agent_route;
pub use session::Recorded;

/// The data that plugins and the kernel exchange, generated from `schema/`.
pub mod types {
    pub use crate::generated::*;
}
