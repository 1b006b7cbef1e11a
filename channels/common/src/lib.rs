#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod access;
mod account;
mod command;
pub mod env;
mod reply;

pub use access::{Access, Permission, Strangers};
pub use account::{Account, Author, inbox_options};
pub use command::Command;
pub use reply::reply_markdown;
