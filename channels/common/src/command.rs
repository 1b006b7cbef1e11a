//! The commands that every channel understands.

use turnkit::{AgentTurn, PluginRuntime, Turn, types::*};

const NEW_REPLY: &str = "Started a new conversation.";

/// A message that controls the conversation, and that the agent never sees.
///
/// It passes the same gates as any other message, so a stranger's command does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// `/stop` aborts the answer that is being written.
    Stop,
    /// `/new` erases the conversation's transcript.
    New,
}

impl Command {
    /// The command that is all of `text`. Many clients keep `/` to themselves, so `!` works too.
    pub fn parse(text: &str) -> Option<Self> {
        let name = text.trim().strip_prefix(['/', '!'])?;
        let known = [("stop", Self::Stop), ("new", Self::New)];
        known.into_iter().find_map(|(it, command)| name.eq_ignore_ascii_case(it).then_some(command))
    }

    /// How the inbox is to take a message that may be a command.
    pub fn accept_params(command: Option<Self>, key: &str, lane: &str) -> AcceptParams {
        let params = AcceptParams::new(key, lane);
        match command {
            Some(Self::Stop) => params.with_interrupt(InterruptMode::Stop),
            _ => params,
        }
    }

    /// Makes the turn of a message carry out its command, if it is one.
    pub fn apply(command: Option<Self>, turn: Turn, runtime: &PluginRuntime) -> Turn {
        if command != Some(Self::New) {
            return turn;
        }
        let runtime = runtime.clone();
        turn.with_reply_resolver(move |turn: AgentTurn| {
            let runtime = runtime.clone();
            async move {
                let key = turn.ctx().session_key.as_deref().ok_or("the turn has no session")?;
                runtime.reset_session(&ResetSessionParams::new(key)).await?;
                Ok(NEW_REPLY)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_message_is_a_command() {
        assert_eq!(Command::parse(" /STOP\n"), Some(Command::Stop));
        assert_eq!(Command::parse("!new"), Some(Command::New));
        for text in ["stop", "/stop it", "/newer", "say /new", "/", ""] {
            assert_eq!(Command::parse(text), None, "{text}");
        }
    }
}
