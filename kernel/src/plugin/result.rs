//! How a turn ended, as a Rust plugin sees it.

use std::sync::Arc;

use crate::{
    error::Error,
    turn::Outcome,
    types::{ChannelTurnAdmission, DispatchResult, FinalizedMsgContext, MessageReceipt},
};

/// How a turn ended. A refusal is a result too.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TurnResult {
    /// The decision. A turn that failed before the gates has `drop`, with the reason `error`.
    pub admission: ChannelTurnAdmission,
    /// What became of the agent's replies. Present exactly if the turn was dispatched.
    pub dispatch_result: Option<DispatchResult>,
    /// The agent's context, once there is one.
    pub ctx_payload: Option<Arc<FinalizedMsgContext>>,
    /// The routed session, once known.
    pub route_session_key: Option<String>,
    /// The message ids that `deliver` returned, in order.
    pub message_ids: Vec<String>,
    /// The receipts that `deliver` returned, in order.
    pub receipts: Vec<MessageReceipt>,
    /// Why the turn failed. Only `on_finalize` sees one here; the caller gets it as `Err`.
    pub error: Option<Error>,
}

impl TurnResult {
    pub(super) fn new(outcome: &Outcome, ctx_payload: Option<Arc<FinalizedMsgContext>>) -> Self {
        Self {
            admission: outcome.admission.clone(),
            dispatch_result: outcome.dispatch_result.clone(),
            ctx_payload,
            route_session_key: outcome.route_session_key.clone(),
            message_ids: outcome.deliveries.message_ids.clone(),
            receipts: outcome.deliveries.receipts.clone(),
            error: outcome.error.clone(),
        }
    }

    /// Whether the turn got through its dispatch stage.
    pub fn dispatched(&self) -> bool {
        self.dispatch_result.is_some()
    }
}
