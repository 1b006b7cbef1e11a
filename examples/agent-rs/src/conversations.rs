//! The latest exchanges of the latest sessions, in memory.

use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;

const MAX_SESSIONS: usize = 1000;
/// About 4,000 tokens.
const MAX_SESSION_BYTES: usize = 16_000;

/// One turn, as the model saw it.
#[derive(Clone)]
pub(crate) struct Exchange {
    pub question: String,
    pub answer: String,
}

/// The session that has been quiet longest comes first.
type Sessions = IndexMap<String, Vec<Exchange>>;

#[derive(Default)]
pub(crate) struct Conversations(Mutex<Sessions>);

impl Conversations {
    /// The exchanges of a session, oldest first.
    pub fn recall(&self, session_key: Option<&str>) -> Vec<Exchange> {
        session_key.and_then(|key| self.sessions().get(key).cloned()).unwrap_or_default()
    }

    /// Adds an exchange. Turns without a session key share nothing.
    pub fn remember(&self, session_key: Option<&str>, exchange: Exchange) {
        let Some(key) = session_key else { return };
        let mut sessions = self.sessions();
        let mut exchanges = sessions.shift_remove(key).unwrap_or_default();
        exchanges.push(exchange);
        let mut bytes = 0;
        let last_too_old = exchanges.iter().rposition(|it| {
            bytes += it.question.len() + it.answer.len();
            bytes > MAX_SESSION_BYTES
        });
        exchanges.drain(..last_too_old.map_or(0, |index| index + 1));
        sessions.insert(key.to_owned(), exchanges);
        if sessions.len() > MAX_SESSIONS {
            sessions.shift_remove_index(0);
        }
    }

    fn sessions(&self) -> MutexGuard<'_, Sessions> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_within_a_session_and_across_sessions() {
        let conversations = Conversations::default();
        let remember = |key: &str, answer: &str| {
            let exchange = Exchange { question: "q".repeat(7000), answer: answer.to_owned() };
            conversations.remember(Some(key), exchange);
        };
        let answers = |key| -> String {
            conversations.recall(Some(key)).into_iter().map(|it| it.answer).collect()
        };
        for answer in ["a", "b", "c"] {
            remember("long", answer);
        }
        assert_eq!(answers("long"), "bc");
        (0..MAX_SESSIONS).for_each(|n| remember(&n.to_string(), "a"));
        assert_eq!([answers("long"), answers("0")], ["", "a"]);
    }
}
