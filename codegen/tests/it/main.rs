//! The crate's integration tests, in one binary.

mod compat;
mod load;
mod sample;
