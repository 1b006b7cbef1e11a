//! The Node.js addon of the `turnkit` package. It moves values and calls hooks, and decides nothing.
//!
//! Data crosses as JSON text. A plugin's own objects stay in JavaScript, behind integer handles.
//! The messages are declared in `schema/binding`.

mod bridge;
mod built_facts;
mod decode;
pub mod functions;
#[rustfmt::skip]
#[allow(dead_code)]
#[path = "generated/mod.rs"]
mod protocol;
pub mod inbox;
mod js_thread;
mod openclaw;
pub mod operation;
mod pairing;
mod reply_host;
pub mod runtime;
pub mod sender;
mod state;
mod thrown;
mod transcript;
mod turn_host;
mod unprompted;
