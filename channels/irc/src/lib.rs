#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod adapter;
mod connection;
mod incoming;
mod login;
mod markdown;
mod names;
mod outlet;
mod pacer;
mod plugin;
mod settings;
mod wire;
mod wrap;

pub use plugin::Irc;
pub use turnkit_channel::{Access, Strangers};
