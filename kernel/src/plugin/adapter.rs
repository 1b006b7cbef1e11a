//! The trait that a channel plugin implements.

use tokio_util::sync::CancellationToken;

use super::{Turn, TurnResult};
use crate::{
    error::HookResult,
    turn::default_event_class,
    types::{ChannelEventClass, ChannelTurnAdmission, NormalizedTurnInput, PreflightFacts},
};

/// Tells the kernel what a platform's events mean. Implement the methods as `async fn`.
///
/// An error or a panic in any of them ends the turn, which is still finalized.
pub trait Adapter: Send + Sync {
    /// The platform's own event.
    type Raw: Send + Sync;

    /// Reduces an event to its id and text. `None` drops it, with the reason `ingest-null`.
    fn ingest(
        &self,
        raw: &Self::Raw,
        info: &TurnInfo,
    ) -> impl Future<Output = HookResult<Option<NormalizedTurnInput>>> + Send;

    /// Says what sort of event it is. By default, a message that can start a turn.
    fn classify(
        &self,
        _event: Event<'_, Self::Raw>,
    ) -> impl Future<Output = HookResult<ChannelEventClass>> + Send {
        async { Ok(default_event_class()) }
    }

    /// Decides early, or gathers facts that are costly to get. By default, neither.
    fn preflight(
        &self,
        _event: Event<'_, Self::Raw>,
    ) -> impl Future<Output = HookResult<PreflightFacts>> + Send {
        async { Ok(PreflightFacts::default()) }
    }

    /// Gives the turn's facts and its delivery, usually with [`Turn::new`].
    fn resolve_turn(
        &self,
        event: Event<'_, Self::Raw>,
    ) -> impl Future<Output = HookResult<Turn>> + Send;

    /// Runs once the gates are passed: the place for an acknowledging reaction.
    fn on_admitted(
        &self,
        _admission: &ChannelTurnAdmission,
        _event: Event<'_, Self::Raw>,
    ) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }

    /// Runs exactly once for every turn, whether it was dispatched, refused or failed.
    ///
    /// Only a turn whose future is dropped cannot get here. To end one early and still be called,
    /// use [`RunOptions::with_abort_signal`](super::RunOptions::with_abort_signal).
    fn on_finalize(
        &self,
        _result: &TurnResult,
        _raw: &Self::Raw,
        _info: &TurnInfo,
    ) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }
}

/// An ingested event, and what the adapter's earlier hooks said about it.
#[non_exhaustive]
pub struct Event<'a, Raw> {
    /// The platform's own event.
    pub raw: &'a Raw,
    /// What `ingest` returned.
    pub input: &'a NormalizedTurnInput,
    /// What `classify` returned; the default before that.
    pub class: &'a ChannelEventClass,
    /// What `preflight` returned; empty before that.
    pub preflight: &'a PreflightFacts,
    /// Which attempt this is.
    pub info: &'a TurnInfo,
}

impl<Raw> Clone for Event<'_, Raw> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Raw> Copy for Event<'_, Raw> {}

/// What is the same for all the hooks of one turn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TurnInfo {
    /// The event's key, under an inbox.
    pub key: Option<String>,
    /// Counts from 1. Only an inbox tries again.
    pub attempt: u32,
    /// Cancelled when the turn is aborted.
    pub abort_signal: CancellationToken,
    /// Whose transcript the agent reads, once the turn has been recorded with transcripts on.
    pub(crate) session: Option<crate::types::ReadSessionParams>,
}

impl Default for TurnInfo {
    fn default() -> Self {
        Self { key: None, attempt: 1, abort_signal: CancellationToken::new(), session: None }
    }
}
