//! Generates Rust and TypeScript types from JSON Schema, and checks schema changes for compatibility.

mod config;
mod error;
mod load;

pub use config::{Config, Target, UnknownKeys};
pub use error::{Error, Place, Result};
pub use load::Schemas;
