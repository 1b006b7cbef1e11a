//! The runtime that a host creates once and hands to its plugins.

use std::{
    ops::Deref,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use crate::{
    context,
    durable::{Durability, HostPing},
    error::{Error, HookResult, Result},
    pairing::Pairing,
    plugin::{Agent, AgentTurn, PreparedTurns, Replies},
    problems::Problems,
    reply::Echoes,
    session::Sessions,
    state::PluginState,
    store::{StoreHandle, sweeper::SweptStore},
    transcript::Transcripts,
    turn::BotLoops,
    types::{
        BuildContextParams, ContextVisibility, ErrorCode, FinalizedMsgContext, GatewayConfig,
        Health, OpenStateParams, Problem, ReadSessionParams, RecordSessionParams, RuntimeOptions,
        SessionEntry, TranscriptOptions,
    },
};

/// A runtime, as the host that created it holds it. Clones are cheap and share it.
///
/// It starts plugins and closes, and dereferences to the [`PluginRuntime`] that runs turns.
#[derive(Clone)]
pub struct Runtime(PluginRuntime);

/// What a host hands to its plugins: the kernel, with its agent and its store. Clones share both.
///
/// ```compile_fail,E0599
/// async fn only_the_host_closes(runtime: turnkit::PluginRuntime) {
///     runtime.close().await;
/// }
/// ```
#[derive(Clone)]
pub struct PluginRuntime(Arc<Shared>);

struct Shared {
    options: RuntimeOptions,
    agent: Option<Agent>,
    cfg: Arc<GatewayConfig>,
    store: StoreHandle,
    swept_store: SweptStore,
    sessions: Sessions,
    transcripts: Transcripts,
    durability: Durability,
    bot_loops: Mutex<BotLoops>,
    echoes: Arc<Echoes>,
    prepared_turns: PreparedTurns,
    closed: AtomicBool,
}

/// Collects the settings of a [`Runtime`]. Any may be left out.
#[derive(Default)]
#[must_use]
pub struct RuntimeBuilder {
    options: RuntimeOptions,
    agent: Option<Agent>,
    cfg: GatewayConfig,
    problems: Problems,
    host_ping: Option<HostPing>,
}

impl From<RuntimeOptions> for RuntimeBuilder {
    fn from(options: RuntimeOptions) -> Self {
        Self { options, ..Self::default() }
    }
}

impl RuntimeBuilder {
    /// Sets the agent, which returns a turn's final replies: a text, payloads or `()`.
    pub fn agent<F, R>(mut self, agent: impl Fn(AgentTurn) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = HookResult<R>> + Send + 'static,
        R: Into<Replies>,
    {
        self.agent = Some(Agent::new(agent));
        self
    }

    /// Sets the store: a SQLite path, `:memory:` or a `postgres://` URL.
    ///
    /// The default is `TURNKIT_STORE`, else `.turnkit/store.db`. It is opened on first use.
    pub fn store(mut self, location: impl Into<String>) -> Self {
        self.options.store = Some(location.into());
        self
    }

    /// Sets the configuration of turns that bring none.
    pub fn cfg(mut self, cfg: GatewayConfig) -> Self {
        self.cfg = cfg;
        self
    }

    /// Sets which supplemental context reaches the agent when the facts do not say. Default: all.
    pub fn context_visibility(mut self, visibility: ContextVisibility) -> Self {
        self.options.context_visibility = Some(visibility);
        self
    }

    /// Admits senders that are bots, unless a turn says otherwise. Default: false.
    pub fn allow_bots(mut self, allow: bool) -> Self {
        self.options.allow_bots = Some(allow);
        self
    }

    /// Keeps a transcript of each session, which the agent can read. Default: off.
    ///
    /// If an option is 0, turns and reads fail with the code `invalid-input`.
    pub fn transcript(mut self, options: TranscriptOptions) -> Self {
        self.options.transcript = Some(options);
        self
    }

    /// Sets who is told of dead letters, outages and other trouble that no caller hears of.
    ///
    /// It must not block. Without it, each problem is a `WARN` event of `tracing`.
    pub fn on_problem(mut self, on_problem: impl Fn(&Problem) + Send + Sync + 'static) -> Self {
        self.problems = Problems::new(on_problem);
        self
    }

    #[doc(hidden)]
    pub fn host_ping(mut self, ping: HostPing) -> Self {
        self.host_ping = Some(ping);
        self
    }

    /// Creates the runtime. It does no I/O, and needs no tokio runtime yet.
    pub fn build(self) -> Runtime {
        let store = StoreHandle::reporting_to(self.options.store.clone(), self.problems.clone());
        self.build_on(store)
    }

    pub(crate) fn build_on(self, store: StoreHandle) -> Runtime {
        let swept_store = SweptStore::new(store.clone());
        let transcripts = Transcripts::new(swept_store.clone(), self.options.transcript.as_ref());
        let shared = Shared {
            options: self.options,
            agent: self.agent,
            cfg: Arc::new(self.cfg),
            sessions: Sessions::new(store.clone()),
            durability: Durability::new(
                store.clone(),
                transcripts.clone(),
                self.problems,
                self.host_ping,
            ),
            transcripts,
            swept_store,
            store,
            bot_loops: Mutex::default(),
            echoes: Arc::default(),
            prepared_turns: PreparedTurns::default(),
            closed: AtomicBool::new(false),
        };
        Runtime(PluginRuntime(Arc::new(shared)))
    }
}

impl Runtime {
    /// Starts to describe a runtime.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    /// Tells whether the store works, and what waits in each open inbox. It answers within two
    /// seconds, whatever the store does.
    pub async fn health(&self) -> Health {
        self.durability().health().await
    }

    /// Closes the open inboxes, commits what is queued and closes the store. Later turns fail with
    /// the code `closed`.
    pub async fn close(&self) {
        let PluginRuntime(shared) = &self.0;
        shared.durability.close().await;
        shared.closed.store(true, Ordering::Relaxed);
        shared.store.close().await;
    }
}

impl Deref for Runtime {
    type Target = PluginRuntime;

    fn deref(&self) -> &PluginRuntime {
        &self.0
    }
}

impl PluginRuntime {
    /// Turns facts into the context that the agent reads.
    ///
    /// # Errors
    /// If a text is past 4 MiB, there are over 1,000 media items, or an `extra` value has the
    /// wrong type for its context key.
    pub fn build_context(&self, facts: &BuildContextParams) -> Result<FinalizedMsgContext> {
        context::build_context(facts, self.context_visibility())
    }

    /// Stores a session's metadata and last route, and resolves once they are committed.
    pub async fn record_inbound_session(
        &self,
        params: &RecordSessionParams,
        ctx: &FinalizedMsgContext,
    ) -> Result<()> {
        self.sessions().record(params, ctx).await.map(drop)
    }

    /// Reads a session, if it exists.
    pub async fn read_session(&self, params: &ReadSessionParams) -> Result<Option<SessionEntry>> {
        Ok(self.sessions().read(params).await?.map(crate::session::to_entry))
    }

    /// Opens the values that a plugin keeps for one account. It does no I/O.
    ///
    /// # Errors
    /// If the channel is blank, or it or the account is past 256 bytes.
    pub fn open_state(&self, params: &OpenStateParams) -> Result<PluginState> {
        PluginState::new(self.0.swept_store.clone(), params)
    }

    /// The strangers who wait for the operator, and the ids that were approved.
    pub fn pairing(&self) -> Pairing {
        Pairing(self.0.swept_store.clone())
    }

    #[doc(hidden)]
    pub fn context_visibility(&self) -> ContextVisibility {
        self.0.options.context_visibility.unwrap_or(ContextVisibility::All)
    }

    #[doc(hidden)]
    pub fn sessions(&self) -> &Sessions {
        &self.0.sessions
    }

    #[doc(hidden)]
    pub fn transcripts(&self) -> &Transcripts {
        &self.0.transcripts
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.0.closed.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorCode::Closed, "the runtime is closed"));
        }
        Ok(())
    }

    pub(crate) fn allow_bots(&self) -> bool {
        self.0.options.allow_bots == Some(true)
    }

    pub(crate) fn agent(&self) -> Option<&Agent> {
        self.0.agent.as_ref()
    }

    pub(crate) fn cfg(&self) -> &Arc<GatewayConfig> {
        &self.0.cfg
    }

    pub(crate) fn durability(&self) -> &Durability {
        &self.0.durability
    }

    pub(crate) fn store(&self) -> &StoreHandle {
        &self.0.store
    }

    pub(crate) fn prepared_turns(&self) -> &PreparedTurns {
        &self.0.prepared_turns
    }

    pub(crate) fn echoes(&self) -> &Arc<Echoes> {
        &self.0.echoes
    }

    pub(crate) fn bot_loops(&self) -> MutexGuard<'_, BotLoops> {
        self.0.bot_loops.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
