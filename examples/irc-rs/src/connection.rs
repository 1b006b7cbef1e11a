//! The connection to the server, and the way out for replies.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::StreamExt;
use irc::client::{ClientStream, prelude::*};
use tokio::time::{sleep, timeout};
use turnkit::{
    HookResult, SendError,
    types::{MessageReceipt, ReplyPayload, SendInfo},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Servers disconnect a client that floods them.
const PAUSE_PER_LINE: Duration = Duration::from_millis(200);

pub struct Connection {
    pub client: Client,
    pub messages: ClientStream,
}

impl Connection {
    /// Connects, registers the nick and asks to join the channels.
    pub async fn open(config: &Config) -> HookResult<Self> {
        let failure = match timeout(CONNECT_TIMEOUT, Self::register(config)).await {
            Ok(Ok(Some(connection))) => return Ok(connection),
            Ok(Ok(None)) => "the server hung up".to_owned(),
            Ok(Err(irc::error::Error::Io(cause))) => cause.to_string(),
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        Err(format!("cannot connect to {}:{}: {failure}", config.server()?, config.port()).into())
    }

    async fn register(config: &Config) -> irc::error::Result<Option<Self>> {
        let mut client = Client::from_config(config.clone()).await?;
        client.identify()?;
        let mut messages = client.stream()?;
        while let Some(message) = messages.next().await.transpose()? {
            use Response::{ERR_NOMOTD, RPL_ENDOFMOTD};
            if let Command::Response(RPL_ENDOFMOTD | ERR_NOMOTD, _) = message.command {
                return Ok(Some(Self { client, messages }));
            }
        }
        Ok(None)
    }

    /// Says goodbye, and waits until the server has read everything before that.
    pub async fn close(self) {
        if self.client.send(Command::QUIT(None)).is_ok() {
            let _hung_up = timeout(Duration::from_secs(5), self.messages.collect()).await;
        }
    }
}

/// Sends on whichever connection is current.
#[derive(Clone, Default)]
pub struct Outlet(Arc<Mutex<Option<Sender>>>);

impl Outlet {
    pub fn attach(&self, sender: Option<Sender>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = sender;
    }

    pub async fn say(&self, to: &str, reply: ReplyPayload) -> HookResult {
        let lines = lines(&reply.text.unwrap_or_default());
        sleep(PAUSE_PER_LINE * u32::try_from(lines.len())?).await;
        let sender = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        // Nothing has gone out, so the outbox may try again.
        let sender = sender.ok_or_else(|| SendError::new("not connected to the IRC server"))?;
        for line in lines {
            sender.send(Command::PRIVMSG(to.to_owned(), line))?;
        }
        Ok(())
    }
}

impl turnkit::OutboundSender for Outlet {
    async fn send(&self, reply: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        self.say(&info.target.to, reply).await?;
        Ok(MessageReceipt::new(Vec::new()))
    }
}

/// Keeps text as text: CR and LF would end the command, NUL the line, and `\x01` starts a CTCP request.
fn lines(text: &str) -> Vec<String> {
    let text = text.replace(['\0', '\x01'], "");
    text.split(['\r', '\n']).filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
}
