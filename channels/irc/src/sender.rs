//! The way out for replies, whichever connection is current.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use turnkit::{BoxError, HookResult, OutboundSender, PluginState, SendError, types::*};
use turnkit_channel::reply_markdown;

use crate::{connection::Refusal, markdown, settings::is_name, wrap::wrap};

/// What is left of a line's 512 bytes after `:nick!user@host PRIVMSG  :` and CRLF, with a user of 12
/// bytes and a host of 64, and before the nick and the target are counted.
const TEXT_AND_NAMES_BYTES: usize = 512 - 92;
/// A server may rename the bot, to a nick of about this length.
const USUAL_NICK_BYTES: usize = 30;
const RETRY_AFTER: Duration = Duration::from_secs(2);
const PROGRESS_TTL_MS: u64 = 7 * 24 * 60 * 60 * 1000;

pub(crate) enum Request {
    Say { to: String, text: String, outcome: oneshot::Sender<Result<(), Failure>> },
    Typing { to: String },
}

/// Why a line did not arrive. A request whose `outcome` is dropped may or may not have.
pub(crate) enum Failure {
    NotConnected,
    Refused(Refusal),
}

#[derive(Clone)]
pub(crate) struct LineSender {
    pub requests: mpsc::Sender<Request>,
    pub state: PluginState,
    pub nick_bytes: usize,
}

impl LineSender {
    /// Sends a reply that is not stored, such as a block.
    pub async fn deliver(&self, to: &str, reply: &ReplyPayload) -> HookResult {
        for (index, line) in self.lines(to, reply)?.into_iter().enumerate() {
            match self.say(to, line).await {
                // A `SendError` would have the reply tried again from its first line.
                Err(error) if index > 0 => return Err(error.to_string().into()),
                said => said?,
            }
        }
        Ok(())
    }

    pub fn show_typing(&self, to: &str) {
        if is_name(to) {
            _ = self.requests.try_send(Request::Typing { to: to.to_owned() });
        }
    }

    /// The same reply always gives the same lines, so that a send can resume.
    fn lines(&self, to: &str, reply: &ReplyPayload) -> Result<Vec<String>, SendError> {
        if !is_name(to) {
            return Err(SendError::permanent(format!("{to:?} is no nick or channel")));
        }
        let limit = TEXT_AND_NAMES_BYTES - self.nick_bytes.max(USUAL_NICK_BYTES) - to.len();
        Ok(wrap(&markdown::render(&reply_markdown(reply)), limit))
    }

    async fn say(&self, to: &str, text: String) -> Result<(), BoxError> {
        let (outcome, heard) = oneshot::channel();
        let sent = self.requests.send(Request::Say { to: to.to_owned(), text, outcome }).await;
        let outcome = if sent.is_ok() { heard.await } else { Ok(Err(Failure::NotConnected)) };
        let error = match outcome.map_err(|_| "the connection was lost while a line was sent")? {
            Ok(()) => return Ok(()),
            Err(Failure::NotConnected) => {
                SendError::new("not connected to the IRC server").with_retry_after(RETRY_AFTER)
            }
            Err(Failure::Refused(it)) if it.may_pass() => SendError::new(it.to_string()),
            Err(Failure::Refused(it)) => SendError::permanent(it.to_string()),
        };
        Err(error.into())
    }
}

impl OutboundSender for LineSender {
    /// Counts the confirmed lines in the store, and so goes on where an earlier attempt ended.
    async fn send(&self, reply: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        let (to, key) = (&info.target.to, format!("sent {}", info.id));
        let expiry = SetStateOptions::default().with_ttl_ms(PROGRESS_TTL_MS);
        let confirmed: usize = self.state.get(&key).await?.unwrap_or(0);
        for (index, line) in self.lines(to, &reply)?.into_iter().enumerate().skip(confirmed) {
            self.say(to, line).await?;
            self.state.set_with(&key, &(index + 1), &expiry).await?;
        }
        Ok(MessageReceipt::new(Vec::new()))
    }
}
