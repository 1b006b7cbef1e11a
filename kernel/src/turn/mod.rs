//! The turn: nine stages from a raw event to delivered replies.

mod bot_loop;
mod call;
mod facts;
mod gates;
mod history;
mod host;
mod pipeline;
mod plan;
mod progress;

pub(crate) use bot_loop::BotLoops;
pub use call::{Call, Entry, Outcome, default_event_class};
pub(crate) use gates::commands_authorized;
pub use history::{MapAccess, MapLimit, MapSize};
pub use host::{ContextHead, Form, Hook, Host, Ingested, Resolved};
pub use pipeline::run;
