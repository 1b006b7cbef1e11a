//! The turn kernel of a chat-agent gateway: from a channel's message to the agent's delivered reply.

#[rustfmt::skip]
mod generated;

/// The data that plugins and the kernel exchange, generated from `schema/`.
pub mod types {
    pub use crate::generated::*;
}
