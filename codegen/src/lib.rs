//! Generates Rust and TypeScript types from JSON Schema and OpenAPI, and checks schema changes for compatibility.

pub mod compat;
mod config;
mod direction;
mod error;
mod generate;
mod lang;
mod load;
mod model;
mod rule;
mod sample;
mod solve;
mod stack;
mod waiver;

pub use config::{Config, Imports, Target, UnknownKeys};
pub use error::{Error, Place, Result, Warning};
pub use generate::{Generated, GeneratedFile, GeneratedType, generate};
pub use load::Schemas;
pub use sample::{Sampling, sample};

#[cfg(doctest)]
#[doc = include_str!("../../docs/codegen.md")]
struct Manual;
