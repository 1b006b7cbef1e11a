//! The turn kernel of a chat-agent gateway: from a channel's message to the agent's delivered reply.
//!
//! A channel plugin implements [`Adapter`]: it says what a platform's event means, and how to send a
//! reply. [`PluginRuntime::run`] does the rest, in nine stages.
//!
//! ```
#![doc = include_str!("../examples/echo.rs")]
//! ```

#![forbid(unsafe_code)]

mod abort;
mod account;
pub mod admin;
mod chunk;
mod context;
mod conveniences;
mod durable;
mod envelope;
mod error;
#[rustfmt::skip]
mod generated;
mod limits;
mod openclaw;
mod pairing;
mod plugin;
mod problems;
mod reply;
mod routing;
mod runtime;
mod session;
mod state;
mod store;
#[cfg(any(feature = "testing", all(test, feature = "sqlite")))]
pub mod testing;
mod text;
mod transcript;
mod turn;
mod watched;

pub use chunk::chunk_text;
pub use context::finalize_inbound_context;
pub use durable::{OutboundSender, Reconciled, RetryLater, SendError};
pub use error::{BoxError, Error, HookResult, Result};
pub use pairing::Pairing;
pub use plugin::{
    Adapter, AgentTurn, Assembled, CONTRACT_VERSION, Delivery, Event, HistoryMap, Inbox,
    InboxSetup, Plugin, Prepared, Replies, RunOptions, RunningPlugin, Turn, TurnInfo, TurnResult,
    Typing,
};
pub use routing::resolve_agent_route;
pub use runtime::{PluginRuntime, Runtime, RuntimeBuilder};
pub use state::PluginState;
pub use tokio_util::sync::CancellationToken;

/// The data that plugins and the kernel exchange, generated from `schema/`.
pub mod types {
    pub use crate::generated::*;
}

/// What a language binding needs to run the kernel. It is outside the stability promise.
#[doc(hidden)]
pub mod host {
    pub use crate::{
        abort::Abort,
        context::{clean, flatten},
        durable::{
            Attempt, ClaimedEvent, ContextRoute, DurableReply, HostPing, InboxCore, JsonSender,
            Runner, SenderCall,
        },
        envelope::envelope_header,
        limits::{MAX_TEXT_BYTES, check_text},
        openclaw::{response_prefix, split_at_tables},
        problems::describe_problem,
        reply::{
            CONTENT_KEYS, Deliveries, Partial, Prefix, Reply, ReplyHost, ReplySetup, Rewrite,
            dispatch_standalone, no_agent, select_model, stream_too_long,
        },
        session::{RECORDED_KEYS, Recorded, Sessions},
        transcript::{QUESTION_KEYS, Transcripts},
        turn::{
            Call, ContextHead, Entry, Form, Hook, Host, Ingested, MapAccess, MapLimit, MapSize,
            Outcome, Resolved, default_event_class, run,
        },
    };
}
