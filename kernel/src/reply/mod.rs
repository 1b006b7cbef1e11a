//! Replies on their way from the agent to the platform.

mod prefix;
mod silence;
