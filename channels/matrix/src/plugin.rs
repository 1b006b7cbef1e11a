//! The plugin: its settings, and how it starts and stops.

use std::time::Duration;

use tokio::task::JoinHandle;
use turnkit::{HookResult, Inbox, Plugin, PluginRuntime, types::*};
use turnkit_channel::{Access, Account, env, inbox_options};

use crate::{
    adapter::{Bot, MatrixAdapter},
    client::Client,
    content::chunk_options,
    event_handler::EventHandler,
    incoming::Incoming,
    listener::Listener,
    sender::Sender,
};

const ID: &str = "matrix";
const FEATURES: [&str; 8] =
    ["inbox", "outbox", "pairing", "retract", "send", "state", "streaming", "transcript"];
/// Each edit is an event, which every member's client loads and the rate limit counts.
const DEFAULT_DRAFT_INTERVAL: Duration = Duration::from_secs(2);

/// A Matrix bot. Start it with [`Runtime::start`](turnkit::Runtime::start), which reports a bad setting.
#[must_use]
pub struct Matrix {
    homeserver: String,
    token: String,
    access: Access,
    inbox: InboxOptions,
    draft_interval: Option<Duration>,
    bad_variable: Option<String>,
    running: Option<(Inbox<Incoming>, JoinHandle<()>)>,
}

impl Matrix {
    /// The bot whose user has `access_token` on a homeserver such as `https://matrix.example.org`.
    pub fn new(homeserver: impl Into<String>, access_token: impl Into<String>) -> Self {
        Self {
            homeserver: homeserver.into(),
            token: access_token.into(),
            access: Access::default(),
            inbox: inbox_options(ID),
            draft_interval: Some(DEFAULT_DRAFT_INTERVAL),
            bad_variable: None,
            running: None,
        }
    }

    /// The bot that `MATRIX_HOMESERVER`, `MATRIX_ACCESS_TOKEN` and the
    /// [other variables](crate#settings) describe.
    pub fn from_env() -> Self {
        let text = |name| env::text(name).unwrap_or_default();
        let mut matrix = Self::new(text("MATRIX_HOMESERVER"), text("MATRIX_ACCESS_TOKEN"));
        matrix.bad_variable = matrix.read_env().err();
        matrix
    }

    fn read_env(&mut self) -> Result<(), String> {
        self.access = Access::from_env("MATRIX")?;
        if let Some(ms) = env::parsed("MATRIX_DRAFT_INTERVAL_MS", "a number of milliseconds")? {
            self.draft_interval = (ms > 0).then(|| Duration::from_millis(ms));
        }
        Ok(())
    }

    /// Sets who may use the bot. Default: those who have paired.
    pub fn with_access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    /// Sets how often an answer that is being written is updated. With `None`, only the whole
    /// answer is shown. Default: 2 seconds.
    pub fn with_draft_interval(self, draft_interval: Option<Duration>) -> Self {
        Self { draft_interval, ..self }
    }

    /// Changes the inbox's options. Give each bot of one store an `account_id` of its own here.
    pub fn with_inbox_options(self, change: impl FnOnce(InboxOptions) -> InboxOptions) -> Self {
        Self { inbox: change(self.inbox), ..self }
    }
}

impl Plugin for Matrix {
    fn manifest(&self) -> PluginManifest {
        PluginManifest::new(ID, 2).with_features(FEATURES.map(str::to_owned))
    }

    async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
        self.bad_variable.clone().map_or(Ok(()), Err)?;
        let client = Client::new(&self.homeserver, &self.token)?;
        let id = client.own_id().await.map_err(|error| {
            format!("cannot log in with MATRIX_HOMESERVER and MATRIX_ACCESS_TOKEN: {error}")
        })?;
        let account = Account::new(runtime.clone(), &self.inbox, self.access.clone());
        let sending = account
            .sender_options()
            .with_idempotent(true)
            .with_can_edit(true)
            .with_can_remove(true)
            .with_chunk(chunk_options());
        runtime.register_sender(&sending, Sender(client.clone()))?;

        let bot = Bot { id, client, state: account.state()?, account };
        let stream = self.draft_interval.map(|interval| {
            let ms = u64::try_from(interval.as_millis()).unwrap_or(u64::MAX);
            StreamOptions::default().with_min_interval_ms(ms)
        });
        let adapter = MatrixAdapter { bot: bot.clone(), stream };
        let inbox = runtime.open_inbox(self.inbox.clone(), adapter).await?;
        match Listener::open(bot.clone(), EventHandler::new(bot, inbox.clone())).await {
            Ok(listener) => self.running = Some((inbox, tokio::spawn(listener.run()))),
            Err(error) => {
                inbox.close(InboxCloseOptions::default()).await;
                return Err(error);
            }
        }
        Ok(())
    }

    async fn stop(&mut self) -> HookResult {
        let Some((inbox, listener)) = self.running.take() else { return Ok(()) };
        // Whatever it has read but not stored is read again at the next start.
        listener.abort();
        let ended = listener.await;
        inbox.close(InboxCloseOptions::default()).await;
        match ended {
            Err(error) if error.is_panic() => Err(error.into()),
            _ => Ok(()),
        }
    }
}
