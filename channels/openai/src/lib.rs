#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod agent;
mod completion;
mod events;
mod prompt;

pub use agent::OpenAi;
