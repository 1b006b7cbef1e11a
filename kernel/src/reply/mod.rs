//! From what the agent says to what the platform is sent.

mod courier;
mod dispatcher;
mod echo;
mod host;
mod payload;
mod prefix;
mod silence;
mod stored;
mod typing;

pub(crate) use courier::Courier;
pub use courier::Deliveries;
pub use dispatcher::{Prefix, dispatch_standalone, no_agent};
pub(crate) use dispatcher::{dispatch, nothing_dispatched};
pub(crate) use echo::{Conversation, Echoes, RememberingSender};
pub use host::{ReplyHost, ReplySetup, Rewrite};
pub use payload::{CONTENT_KEYS, Reply};
pub use prefix::select_model;
