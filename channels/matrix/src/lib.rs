#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod adapter;
mod client;
mod content;
mod event_handler;
mod events;
mod incoming;
mod listener;
#[cfg(test)]
mod mock_homeserver;
mod plugin;
mod sender;
mod timeline;

pub use plugin::Matrix;
pub use turnkit_channel::{Access, Strangers};
