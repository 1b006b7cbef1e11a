//! The inbox and the outbox, from Rust.

use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};

use super::{Adapter, HistoryMap, RunOptions, turn_host::RustHost};
use crate::{
    PluginRuntime,
    durable::{ClaimedEvent, InboxCore, JsonSender, OutboundSender, Runner},
    error::{Error, Result},
    reply::RememberingSender,
    turn::{self, Entry, Outcome},
    types::{
        AcceptParams, AcceptResult, DebounceOptions, EventOutcome, EventState, InboxCloseOptions,
        InboxOptions, SenderOptions, StageLog,
    },
};

type DebounceBy<Raw> = Arc<dyn Fn(&Raw) -> Option<String> + Send + Sync>;
type Merge<Raw> = Box<dyn Fn(Vec<Raw>) -> Raw + Send + Sync>;

/// An inbox's [`InboxOptions`], with its callbacks. The options, or a channel's id, convert into this.
#[must_use]
pub struct InboxSetup<Raw> {
    options: InboxOptions,
    run: RunOptions,
    debounce: Option<(DebounceOptions, DebounceBy<Raw>, Merge<Raw>)>,
}

impl<Raw> InboxSetup<Raw> {
    /// A setup with no callbacks.
    pub fn new(options: InboxOptions) -> Self {
        let mut run = RunOptions::new(&*options.channel);
        run.params.account_id.clone_from(&options.account_id);
        Self { options, run, debounce: None }
    }

    /// As [`RunOptions::with_log`], for every turn.
    pub fn with_log(self, log: impl Fn(&StageLog) + Send + Sync + 'static) -> Self {
        Self { run: self.run.with_log(log), ..self }
    }

    /// As [`RunOptions::with_history_map`], for every turn.
    pub fn with_history_map(self, map: HistoryMap) -> Self {
        Self { run: self.run.with_history_map(map), ..self }
    }

    /// Joins consecutive events of a lane into one turn with one outcome.
    ///
    /// `by` names an event's sender, so that a denied sender's text is never merged into an allowed
    /// one's; `None` keeps an event to itself. `merge` gets two or more events, oldest first.
    pub fn with_debounce(
        self,
        options: DebounceOptions,
        by: impl Fn(&Raw) -> Option<String> + Send + Sync + 'static,
        merge: impl Fn(Vec<Raw>) -> Raw + Send + Sync + 'static,
    ) -> Self {
        Self { debounce: Some((options, Arc::new(by), Box::new(merge))), ..self }
    }
}

impl<Raw> From<InboxOptions> for InboxSetup<Raw> {
    fn from(options: InboxOptions) -> Self {
        Self::new(options)
    }
}

impl<Raw> From<&str> for InboxSetup<Raw> {
    fn from(channel: &str) -> Self {
        Self::new(InboxOptions::new(channel))
    }
}

/// A durable queue in front of [`PluginRuntime::run`]. Clones share it.
///
/// It runs until it or its runtime is closed, even if every clone is dropped.
pub struct Inbox<Raw> {
    core: InboxCore,
    debounce_by: Option<DebounceBy<Raw>>,
}

impl<Raw> Clone for Inbox<Raw> {
    fn clone(&self) -> Self {
        Self { core: self.core.clone(), debounce_by: self.debounce_by.clone() }
    }
}

impl<Raw: Serialize> Inbox<Raw> {
    /// Stores an event. Acknowledge the platform once this says `accepted` or `duplicate`.
    ///
    /// # Errors
    /// If the store fails, the inbox is closed, the key or the lane is empty or past 1,024 bytes,
    /// or `raw` is past 32 MiB of JSON.
    pub async fn accept(&self, params: AcceptParams, raw: &Raw) -> Result<AcceptResult> {
        let write = || serde_json::to_string(raw).map_err(|error| Error::invalid("raw", error));
        let by = self.debounce_by.as_ref().and_then(|by| by(raw));
        self.core.accept(params, write()?, by, || async { write() }).await
    }

    /// What became of the event with `key`, unless it is unknown or past its retention.
    pub async fn outcome(&self, key: &str) -> Result<Option<EventOutcome>> {
        self.core.outcome(key).await
    }

    /// Takes back a message that its sender deleted, and gives the state that its event was in.
    ///
    /// An event that waits or runs, on any replica, ends as `handled` with the reason `retracted`.
    /// Its text leaves the store, pending history and the transcript, but replies that are stored
    /// already still go out. An unknown key is remembered, so that a late `accept` is a `duplicate`.
    ///
    /// # Errors
    /// If the store fails, or the key is empty or past 1,024 bytes.
    pub async fn retract(&self, key: &str) -> Result<Option<EventState>> {
        self.core.retract(key).await
    }

    /// Resolves when nothing is waiting, running or being sent, on any replica.
    pub async fn drain(&self) -> Result<()> {
        self.core.drain().await
    }

    /// Takes no more events. Turns that outlast the grace are aborted, and wait for the next start.
    pub async fn close(&self, options: InboxCloseOptions) {
        self.core.close(&options).await;
    }
}

impl PluginRuntime {
    /// Opens the inbox of a channel and account, and resumes the events that it holds.
    ///
    /// # Errors
    /// If an option is out of range, the store cannot be opened, or the inbox is already open on a
    /// SQLite store.
    pub async fn open_inbox<A>(
        &self,
        setup: impl Into<InboxSetup<A::Raw>>,
        adapter: A,
    ) -> Result<Inbox<A::Raw>>
    where
        A: Adapter<Raw: Serialize + DeserializeOwned> + 'static,
    {
        let InboxSetup { options, run, debounce } = setup.into();
        let (debounce, debounce_by, merge) = match debounce {
            Some((options, by, merge)) => (Some(options), Some(by), Some(merge)),
            None => (None, None, None),
        };
        let turns = Arc::new(Turns { runtime: self.clone(), adapter, options: run, merge });
        let runner: Runner = Box::new(move |event| Box::pin(Arc::clone(&turns).run(event)));
        let core = self.open_inbox_core(&options, debounce.as_ref(), runner)?;
        if let Err(error) = core.ready().await {
            core.close(&InboxCloseOptions::default()).await;
            return Err(error);
        }
        Ok(Inbox { core, debounce_by })
    }

    /// Registers who sends a channel's durable replies, and resumes those that are stored.
    ///
    /// Register before opening the inbox: a turn that finds no sender delivers directly.
    ///
    /// # Errors
    /// If an option is out of range, the runtime is closed, or no tokio runtime is current.
    pub fn register_sender(
        &self,
        options: &SenderOptions,
        sender: impl OutboundSender,
    ) -> Result<()> {
        self.register_json_sender(options, Box::new(sender))
    }

    #[doc(hidden)]
    pub fn register_json_sender(
        &self,
        options: &SenderOptions,
        sender: Box<dyn JsonSender>,
    ) -> Result<()> {
        let (channel, echoes) = (options.channel.clone(), Arc::clone(self.echoes()));
        self.durability().register(options, Box::new(RememberingSender { sender, channel, echoes }))
    }

    #[doc(hidden)]
    pub fn open_inbox_core(
        &self,
        options: &InboxOptions,
        debounce: Option<&DebounceOptions>,
        runner: Runner,
    ) -> Result<InboxCore> {
        self.durability().open_inbox(options, debounce, runner)
    }
}

/// What every turn of one inbox is run with.
struct Turns<A: Adapter> {
    runtime: PluginRuntime,
    adapter: A,
    options: RunOptions,
    merge: Option<Merge<A::Raw>>,
}

impl<A: Adapter<Raw: DeserializeOwned>> Turns<A> {
    async fn run(self: Arc<Self>, event: ClaimedEvent) -> Result<Outcome> {
        let ClaimedEvent { attempt, body, is_joined } = event;
        let raw = match &self.merge {
            Some(merge) if is_joined => merge(decode(body)?),
            _ => decode(body)?,
        };
        let options = self.options.clone().with_abort_signal(attempt.abort().clone());
        let (mut host, mut call) = RustHost::new(&self.runtime, options, &self.adapter, &raw);
        (host.info.key, host.info.attempt) = (Some(attempt.key().to_owned()), attempt.number());
        call.attempt = Some(attempt);
        Ok(turn::run(&self.runtime, &mut host, call, Entry::Adapter).await)
    }
}

fn decode<T: DeserializeOwned>(body: String) -> Result<T> {
    // serde's own message may quote the message's text.
    serde_json::from_str(&body).map_err(|error| {
        let column = error.column();
        Error::invalid(
            "raw",
            format_args!("the stored JSON does not fit its type at column {column}"),
        )
    })
}
