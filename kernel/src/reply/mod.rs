//! From what the agent says to what the platform is sent.

mod deliverer;
mod dispatcher;
mod draft;
mod echo;
mod host;
mod payload;
mod prefix;
mod retry_window;
mod silence;
mod stored;
mod typing;

pub use deliverer::Deliveries;
pub(crate) use deliverer::{Deliverer, TurnParts};
pub use dispatcher::{Prefix, dispatch_standalone, no_agent, stream_too_long};
pub(crate) use dispatcher::{dispatch, nothing_dispatched};
pub(crate) use draft::Draft;
pub(crate) use echo::{Conversation, Echoes, RememberingSender};
pub use host::{Partial, ReplyHost, ReplySetup, Rewrite};
pub use payload::{CONTENT_KEYS, Reply};
pub use prefix::select_model;
