//! Runs the built command as a user would.

#[cfg(unix)]
mod docs;
mod help;
mod new;
mod pairing;
mod play;
mod send;
mod sessions;
mod store;
mod support;
mod transcripts;
