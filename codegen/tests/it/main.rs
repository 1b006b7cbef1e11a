//! The crate's integration tests, in one binary.

mod compat;
mod generate;
mod help;
mod load;
mod project;
mod sample;
mod yaml;
