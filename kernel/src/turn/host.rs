//! What the pipeline asks of the language that a plugin is written in.

use std::sync::Arc;

use super::{MapAccess, Outcome};
use crate::{
    error::{Error, Result},
    reply::{ReplyHost, ReplySetup},
    types::{
        BuildContextParams, ChannelEventClass, ChannelTurnAdmission, DispatchResult,
        FinalizedMsgContext, GatewayConfig, HistoryEntry, NormalizedTurnInput, PreflightFacts,
        ReadSessionParams, RecordSessionParams, StageLog, TurnParams,
    },
};

/// A call into a plugin.
pub trait Hook<T>: Future<Output = Result<T>> + Send {}
impl<T, F: Future<Output = Result<T>> + Send> Hook<T> for F {}

/// What the adapter has said about an event so far.
pub struct Ingested {
    /// What `ingest` returned.
    pub input: NormalizedTurnInput,
    /// What `classify` returned, or the default.
    pub class: ChannelEventClass,
    /// What `preflight` returned, or nothing.
    pub preflight: PreflightFacts,
}

/// The data of a turn. Its context and callbacks stay with the host.
pub struct Resolved {
    /// The turn's data parameters.
    pub params: Box<TurnParams>,
    /// The facts that its context was built from, if the host knows them and `params` has none.
    pub built_from: Option<Arc<BuildContextParams>>,
    /// Present if the turn brought a context.
    pub context: Option<ContextHead>,
    /// Absent if the turn brought neither a delivery nor a dispatch.
    pub form: Option<Form>,
}

/// Who dispatches a turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A dispatcher runs the agent and calls the turn's delivery.
    Assembled,
    /// The channel's own `runDispatch`.
    Prepared,
}

/// All that the pipeline reads from a context.
pub struct ContextHead {
    /// The context's `SessionKey`.
    pub session_key: Option<String>,
    /// The context has an `InboundHistory` of its own.
    pub has_history: bool,
}

/// Calls the hooks of one turn and holds its values. It decides nothing.
pub trait Host: Send {
    /// The hooks of the turn's dispatcher and delivery.
    type Replies: ReplyHost;

    /// Whether anyone listens to [`Host::log`].
    fn wants_log(&self) -> bool;
    /// Hands on a log event, with the error behind an `error` event.
    fn log(&mut self, event: StageLog, error: Option<&Error>);

    /// Calls `ingest`.
    fn ingest(&mut self) -> impl Hook<Option<NormalizedTurnInput>>;
    /// Calls `classify`, if there is one.
    fn classify(&mut self, event: &Ingested) -> impl Hook<Option<ChannelEventClass>>;
    /// Calls `preflight`, if there is one.
    fn preflight(&mut self, event: &Ingested) -> impl Hook<Option<PreflightFacts>>;
    /// Calls `resolveTurn`. Without an event, gives the turn that the caller brought.
    fn resolve(&mut self, event: Option<&Ingested>) -> impl Hook<Resolved>;
    /// Calls `onAdmitted`, if there is one.
    fn on_admitted(&mut self, admission: &ChannelTurnAdmission, event: &Ingested) -> impl Hook<()>;
    /// Calls `onFinalize`, if there is one.
    fn finalize(&mut self, outcome: &Outcome) -> impl Hook<()>;

    /// The turn's configuration, else the runtime's.
    fn config(&mut self) -> impl Hook<Arc<GatewayConfig>>;
    /// Builds the turn's context from its completed facts, and keeps it.
    fn build_context(&mut self, facts: &BuildContextParams) -> impl Hook<ContextHead>;
    /// Sets the context's `InboundHistory`.
    fn add_history(&mut self, entries: Vec<HistoryEntry>) -> impl Hook<()>;
    /// Whether pending history lives in a map of the plugin's.
    fn has_history_map(&self) -> bool;
    /// Reads or changes that map. Only a read returns entries.
    fn history_map(&mut self, key: &str, access: MapAccess) -> impl Hook<Vec<HistoryEntry>>;

    /// Gives the turn's context, or at least its [`QUESTION_KEYS`](crate::host::QUESTION_KEYS). It is
    /// called only if transcripts are on. `session` is the one whose transcript the agent reads. A host
    /// that keeps the turn's `storePath` to itself adds it there.
    fn question(&mut self, session: &mut ReadSessionParams) -> impl Hook<FinalizedMsgContext>;
    /// Calls the turn's `recordInboundSession`, else the runtime's.
    fn record(&mut self, params: RecordSessionParams) -> impl Hook<()>;
    /// Calls `onPreDispatchFailure`, if there is one.
    fn on_pre_dispatch_failure(&mut self, error: &Error) -> impl Hook<()>;
    /// Calls `runDispatch`. Gives its result if that has the usual shape.
    fn run_dispatch(&mut self) -> impl Hook<Option<DispatchResult>>;
    /// Finalizes the context again, and opens the dispatch of an assembled turn.
    fn replies(&mut self) -> impl Hook<(Self::Replies, ReplySetup)>;
}
