//! What goes into the pipeline, and what comes out.

use crate::{
    abort::Abort,
    durable::Attempt,
    error::Error,
    reply::Deliveries,
    types::{ChannelEventClass, ChannelEventKind, ChannelTurnAdmission, DispatchResult, RunParams},
};

/// One call of an entry point.
pub struct Call {
    /// The channel and account.
    pub params: RunParams,
    /// Ends the turn early, with the error `aborted`.
    pub abort: Option<Abort>,
    /// Present under an inbox.
    pub attempt: Option<Attempt>,
}

/// How a turn ended.
pub struct Outcome {
    /// The admission. It is `drop`, with the reason `error`, if the turn failed before the gates.
    pub admission: ChannelTurnAdmission,
    /// The dispatch stage passed.
    pub dispatched: bool,
    /// The channel's own `runDispatch` was called.
    pub is_prepared: bool,
    /// The routed session, once known.
    pub route_session_key: Option<String>,
    /// What the dispatch returned, if that has the usual shape.
    pub dispatch_result: Option<DispatchResult>,
    /// What went out through the turn's delivery, even if the turn failed afterwards.
    pub deliveries: Deliveries,
    /// The first failure.
    pub error: Option<Error>,
}

/// The class of an event whose adapter does not classify.
pub fn default_event_class() -> ChannelEventClass {
    ChannelEventClass::new(ChannelEventKind::Message, true)
}

/// Where a turn joins the pipeline.
pub enum Entry {
    /// At `ingest`, for all nine stages.
    Adapter,
    /// At `record`, resolved by its caller.
    Standalone,
}
