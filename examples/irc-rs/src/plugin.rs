//! The plugin: it keeps a connection up, and puts each message into the inbox.

use std::time::Duration;

use futures_util::StreamExt;
use irc::client::data::Config;
use tokio::{task::JoinHandle, time::sleep};
use turnkit::{CancellationToken, HookResult, Inbox, Plugin, PluginRuntime, types::*};

use crate::{
    adapter::{IrcAdapter, Line},
    connection::{Connection, Outlet},
};

const ID: &str = "irc";
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

pub struct Irc {
    config: Config,
    denied_nicks: Vec<String>,
    running: Option<Running>,
}

struct Running {
    inbox: Inbox<Line>,
    disconnect: CancellationToken,
    task: JoinHandle<()>,
}

impl Irc {
    pub fn new(config: Config, denied_nicks: Vec<String>) -> Self {
        Self { config, denied_nicks, running: None }
    }
}

impl Plugin for Irc {
    fn manifest(&self) -> PluginManifest {
        PluginManifest::new(ID, 1).with_features(vec!["inbox".to_owned(), "outbox".to_owned()])
    }

    async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
        // The connection comes first: the outbox and the inbox resume their stored work at once.
        let connection = Connection::open(&self.config).await?;
        let outlet = Outlet::default();
        outlet.attach(Some(connection.client.sender()));
        runtime.register_sender(&SenderOptions::new(ID).with_max_attempts(10), outlet.clone())?;
        let adapter =
            IrcAdapter { outlet: outlet.clone(), denied_nicks: self.denied_nicks.clone() };
        let inbox = runtime.open_inbox(ID, adapter).await?;

        let listener = Listener { config: self.config.clone(), inbox: inbox.clone(), outlet };
        let disconnect = CancellationToken::new();
        let task = tokio::spawn(listener.run(connection, disconnect.clone()));
        self.running = Some(Running { inbox, disconnect, task });
        Ok(())
    }

    async fn stop(&mut self) -> HookResult {
        let Some(Running { inbox, disconnect, task }) = self.running.take() else { return Ok(()) };
        // The running turns need the connection for their replies.
        inbox.close(InboxCloseOptions::default()).await;
        disconnect.cancel();
        Ok(task.await?)
    }
}

struct Listener {
    config: Config,
    inbox: Inbox<Line>,
    outlet: Outlet,
}

impl Listener {
    async fn run(self, mut connection: Connection, disconnect: CancellationToken) {
        let stay_connected = async {
            loop {
                self.listen(&mut connection).await;
                self.outlet.attach(None);
                eprintln!("lost the connection");
                connection = self.reconnect().await;
                self.outlet.attach(Some(connection.client.sender()));
            }
        };
        disconnect.run_until_cancelled(stay_connected).await;
        self.outlet.attach(None);
        connection.close().await;
    }

    async fn listen(&self, connection: &mut Connection) {
        while let Some(Ok(message)) = connection.messages.next().await {
            let Some(line) = Line::new(&message, connection.client.current_nickname()) else {
                continue;
            };
            let params = AcceptParams::new(&line.id, line.conversation().to_lowercase());
            // IRC has no acknowledgement to withhold, so a message that is not taken is lost.
            match self.inbox.accept(params, &line).await {
                Ok(AcceptResult::Full) => eprintln!("lost a message: the inbox is full"),
                Err(error) => eprintln!("lost a message: {error}"),
                Ok(_) => {}
            }
        }
    }

    async fn reconnect(&self) -> Connection {
        let mut wait = FIRST_RETRY;
        loop {
            sleep(wait).await;
            match Connection::open(&self.config).await {
                Ok(connection) => return connection,
                Err(error) => eprintln!("{error}"),
            }
            wait = LONGEST_RETRY.min(wait * 2);
        }
    }
}
