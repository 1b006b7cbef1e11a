//! The plugin: it keeps a connection up, and puts each message into the inbox.

use std::time::Duration;

use tokio::{
    sync::mpsc,
    task::JoinHandle,
    time::{Instant, sleep},
};
use turnkit::{CancellationToken, HookResult, Inbox, Plugin, PluginRuntime, types::*};
use turnkit_channel::{Access, Account, Command, inbox_options};

use crate::{
    adapter::IrcAdapter,
    connection::Connection,
    incoming::Incoming,
    sender::{Failure, LineSender, Request},
    settings::{Sasl, Settings},
};

const ID: &str = "irc";
const FEATURES: [&str; 6] = ["inbox", "outbox", "pairing", "send", "state", "transcript"];
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// How many messages wait in memory for a slow store, and how many lines for the connection.
const QUEUE_LENGTH: usize = 1024;
/// A long reply takes long at IRC's pace. Each of its lines has a deadline of its own.
const SEND_TIMEOUT_MS: u64 = 60 * 60 * 1000;

/// An IRC bot. Start it with [`Runtime::start`](turnkit::Runtime::start), which reports a bad setting.
#[must_use]
pub struct Irc {
    settings: Settings,
    access: Access,
    inbox: InboxOptions,
    bad_variable: Option<String>,
    running: Option<Running>,
}

struct Running {
    inbox: Inbox<Incoming>,
    disconnect: CancellationToken,
    task: JoinHandle<()>,
}

impl Irc {
    /// A bot that connects to `host` with TLS, on port 6697.
    pub fn new(host: impl Into<String>, nick: impl Into<String>) -> Self {
        Self {
            settings: Settings::new(host.into(), nick.into()),
            access: Access::default(),
            inbox: inbox_options(ID),
            bad_variable: None,
            running: None,
        }
    }

    /// The bot that `IRC_HOST`, `IRC_NICK` and the [other variables](crate#settings) describe.
    pub fn from_env() -> Self {
        let mut irc = Self::new("", "");
        match irc.settings.read_env().and_then(|()| Access::from_env("IRC")) {
            Ok(access) => irc.access = access,
            Err(problem) => irc.bad_variable = Some(problem),
        }
        irc
    }

    /// Sets the port. Default: 6697, or 6667 without TLS.
    pub fn with_port(mut self, port: u16) -> Self {
        self.settings.port = Some(port);
        self
    }

    /// Switches TLS on or off. Without it, passwords cross the network as plain text.
    pub fn with_tls(mut self, uses_tls: bool) -> Self {
        self.settings.uses_tls = uses_tls;
        self
    }

    /// Sets the channels to join, each as `#name` or `#name key`.
    pub fn with_channels(mut self, channels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.channels = channels.into_iter().map(Into::into).collect();
        self
    }

    /// Logs in to an account with SASL PLAIN. The bot never goes on without the login.
    pub fn with_sasl(mut self, account: impl Into<String>, password: impl Into<String>) -> Self {
        self.settings.sasl = Some(Sasl { account: account.into(), password: password.into() });
        self
    }

    /// Sets the password of the server or bouncer itself.
    pub fn with_server_password(mut self, password: impl Into<String>) -> Self {
        self.settings.server_password = Some(password.into());
        self
    }

    /// Sets the time between lines after a burst of three. Default: 2 seconds.
    pub fn with_line_interval(mut self, interval: Duration) -> Self {
        self.settings.line_interval = interval;
        self
    }

    /// Sets who may use the bot. Default: those who have paired.
    pub fn with_access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    /// Changes the inbox's options. Give each bot of one store an `account_id` of its own here.
    pub fn with_inbox_options(self, change: impl FnOnce(InboxOptions) -> InboxOptions) -> Self {
        Self { inbox: change(self.inbox), ..self }
    }
}

impl Plugin for Irc {
    fn manifest(&self) -> PluginManifest {
        PluginManifest::new(ID, 2).with_features(FEATURES.map(str::to_owned))
    }

    async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
        self.bad_variable.clone().map_or_else(|| self.settings.check(), Err)?;
        let (incoming, heard) = mpsc::channel(QUEUE_LENGTH);
        let mut connection = Connection::open(&self.settings, incoming.clone()).await?;
        if let Some(refusal) = connection.join(&self.settings.channels).await?.pop() {
            return Err(refusal.into());
        }

        let (requests, requested) = mpsc::channel(QUEUE_LENGTH);
        let account = Account::new(runtime.clone(), &self.inbox, self.access.clone());
        let nick_bytes = self.settings.nick.len();
        let sender = LineSender { requests, state: account.state()?, nick_bytes };
        // A send in doubt is safe to repeat, since it goes on after its last confirmed line.
        let sending =
            account.sender_options().with_idempotent(true).with_send_timeout_ms(SEND_TIMEOUT_MS);
        runtime.register_sender(&sending, sender.clone())?;
        let inbox = runtime.open_inbox(self.inbox.clone(), IrcAdapter { account, sender }).await?;

        let link = Link { settings: self.settings.clone(), incoming, requested };
        let disconnect = CancellationToken::new();
        let (link, store) = (link.run(connection, disconnect.clone()), store(heard, inbox.clone()));
        let task = tokio::spawn(async { _ = tokio::join!(link, store) });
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

/// IRC cannot be asked to repeat a message, so one that the inbox does not take is lost.
async fn store(mut heard: mpsc::Receiver<Incoming>, inbox: Inbox<Incoming>) {
    while let Some(message) = heard.recv().await {
        let params = Command::accept_params(message.command(), &message.id, &message.lane());
        loop {
            match inbox.accept(params.clone(), &message).await {
                Err(error) if *error.code() == ErrorCode::StoreFailed => {
                    sleep(FIRST_RETRY).await;
                    continue;
                }
                Err(error) => tracing::warn!("lost a message: {error}"),
                Ok(AcceptResult::Full) => tracing::warn!("lost a message: the inbox is full"),
                Ok(_) => {}
            }
            break;
        }
    }
}

/// What outlives one connection.
struct Link {
    settings: Settings,
    incoming: mpsc::Sender<Incoming>,
    requested: mpsc::Receiver<Request>,
}

impl Link {
    async fn run(mut self, mut connection: Connection, disconnect: CancellationToken) {
        let mut wait = FIRST_RETRY;
        loop {
            let since = Instant::now();
            match disconnect.run_until_cancelled(connection.serve(&mut self.requested)).await {
                Some(Err(error)) => tracing::warn!("lost the connection: {error}"),
                _ => return connection.close().await,
            }
            // The server must see it end, or the nick stays taken.
            drop(connection);
            // A server that drops the bot at once is not asked again at once.
            if since.elapsed() > LONGEST_RETRY {
                wait = FIRST_RETRY;
            }
            connection = tokio::select! {
                connection = reconnect(&self.settings, &self.incoming, &mut wait) => connection,
                () = refuse(&mut self.requested) => return,
                () = disconnect.cancelled() => return,
            };
        }
    }
}

async fn reconnect(
    settings: &Settings,
    incoming: &mpsc::Sender<Incoming>,
    wait: &mut Duration,
) -> Connection {
    loop {
        sleep(*wait).await;
        *wait = LONGEST_RETRY.min(*wait * 2);
        let attempt = async {
            let mut connection = Connection::open(settings, incoming.clone()).await?;
            for refusal in connection.join(&settings.channels).await? {
                tracing::warn!("{refusal}");
            }
            HookResult::Ok(connection)
        };
        match attempt.await {
            Ok(connection) => return connection,
            Err(error) => tracing::warn!("{error}"),
        }
    }
}

async fn refuse(requested: &mut mpsc::Receiver<Request>) {
    while let Some(request) = requested.recv().await {
        if let Request::Say { outcome, .. } = request {
            _ = outcome.send(Err(Failure::NotConnected));
        }
    }
}
