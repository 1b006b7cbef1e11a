//! Parts for testing a plugin or an agent against the real kernel, with no account or server.
//!
//! ```
//! use turnkit::testing::{RecordingDelivery, ScriptedAgent, TextAdapter, group_facts, test_runtime};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> turnkit::Result<()> {
//! let (agent, replies) = (ScriptedAgent::new().reply("At noon."), RecordingDelivery::new());
//! let runtime = test_runtime().agent(agent.agent()).build();
//!
//! let chatter = TextAdapter::new(group_facts("#ops", "bob", false), replies.delivery());
//! let mention = TextAdapter::new(group_facts("#ops", "ada", true), replies.delivery());
//! runtime.run("test", &chatter, "We deploy today".into()).await?;
//! runtime.run("test", &mention, "When?".into()).await?;
//!
//! assert_eq!(replies.texts(), ["At noon."]);
//! assert_eq!(agent.calls()[0].inbound_history.as_ref().unwrap()[0].body, "We deploy today");
//! # Ok(())
//! # }
//! ```
//!
//! [`Conformance`] checks an adapter for the usual mistakes.

mod agent;
mod conformance;
mod delivery;
mod facts;
mod platform;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use agent::ScriptedAgent;
#[doc(hidden)]
pub use conformance::{CheckRecord, judge};
pub use conformance::{Conformance, ConformancePlatform};
pub use delivery::RecordingDelivery;
pub use facts::{TextAdapter, direct_facts, group_facts};
pub use platform::EditablePlatform;

use crate::{Runtime, RuntimeBuilder};

/// Describes a throw-away runtime: its store is in memory, and its agent answers `You said: …`.
pub fn test_runtime() -> RuntimeBuilder {
    Runtime::builder()
        .store(":memory:")
        .agent(|turn| async move { Ok(format!("You said: {}", turn.text())) })
}

/// A test that has panicked already should not panic again over a lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::ReplyKind;

    #[tokio::test]
    async fn the_agent_follows_its_script_and_then_fails() {
        let agent = ScriptedAgent::new().stream(["one", "two"]).fail("overloaded").reply("done");
        let (runtime, replies) =
            (test_runtime().agent(agent.agent()).build(), RecordingDelivery::new());
        let ada = TextAdapter::new(direct_facts("ada"), replies.delivery());
        let mut errors = Vec::new();
        for text in ["a", "b", "c", "d"] {
            errors.extend(
                runtime.run("test", &ada, text.into()).await.err().map(|it| it.to_string()),
            );
        }
        assert_eq!(errors, ["overloaded", "the scripted agent has no step for call 4"]);
        assert_eq!(replies.texts(), ["one", "two", "done"]);
        let kinds = Vec::from_iter(replies.sent().iter().map(|(_, info)| info.kind));
        assert_eq!(kinds, [ReplyKind::Block, ReplyKind::Block, ReplyKind::Final]);
        assert_ne!(agent.calls()[0].message_sid, agent.calls()[1].message_sid);
    }

    #[tokio::test]
    async fn a_delivery_that_is_told_to_fail_does_so_once() {
        let (runtime, replies) = (test_runtime().build(), RecordingDelivery::new());
        let ada = TextAdapter::new(direct_facts("ada"), replies.delivery());
        replies.fail_next("offline");
        let lost = runtime.run("test", &ada, "a".into()).await.unwrap();
        let sent = runtime.run("test", &ada, "b".into()).await.unwrap();
        assert_eq!(lost.dispatch_result.unwrap().failed_counts.unwrap().final_, 1);
        assert_eq!(sent.message_ids, ["sent-1"]);
        assert_eq!(replies.texts(), ["You said: b"]);
        assert_eq!(replies.sent()[0].1.target.as_ref().unwrap().to, "ada");
    }
}
