//! Runs the built command as a user would.

mod help;
mod play;
mod support;
