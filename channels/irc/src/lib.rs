#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod adapter;
mod connection;
mod incoming;
mod lines;
mod login;
mod markdown;
mod names;
mod pacer;
mod plugin;
mod sender;
mod settings;
mod wrap;

pub use plugin::Irc;
pub use turnkit_channel::{Access, Strangers};
