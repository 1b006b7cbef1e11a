//! The crate's integration tests, in one binary.

mod load;
mod sample;
