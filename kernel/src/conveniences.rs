//! Shorthands on the generated types.

use crate::types::{
    AdmissionKind, ChannelDeliveryResult, ChannelTurnAdmission, DispatchAdmission, DropAdmission,
    GroupAccessFacts, GroupPolicy, HandledAdmission, MentionFacts, ObserveOnlyAdmission,
    PreflightFacts, ReplyPayload,
};

impl ChannelTurnAdmission {
    /// The agent runs and its replies are delivered.
    pub fn dispatch() -> Self {
        DispatchAdmission::default().into()
    }

    /// The agent runs, but nothing visible goes out.
    pub fn observe_only(reason: impl Into<String>) -> Self {
        ObserveOnlyAdmission::new(reason).into()
    }

    /// The plugin consumed the event.
    pub fn handled(reason: impl Into<String>) -> Self {
        HandledAdmission::new(reason).into()
    }

    /// The event is skipped. To keep it as pending history, build a [`DropAdmission`].
    pub fn drop(reason: impl Into<String>) -> Self {
        DropAdmission::new(reason).into()
    }

    /// Which of the four admissions this is.
    pub fn kind(&self) -> AdmissionKind {
        match self {
            Self::Dispatch(_) => AdmissionKind::Dispatch,
            Self::ObserveOnly(_) => AdmissionKind::ObserveOnly,
            Self::Handled(_) => AdmissionKind::Handled,
            Self::Drop(_) => AdmissionKind::Drop,
        }
    }

    /// Why it was given. Only `dispatch` may have no reason.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Dispatch(it) => it.reason.as_deref(),
            Self::ObserveOnly(it) => Some(&it.reason),
            Self::Handled(it) => Some(&it.reason),
            Self::Drop(it) => Some(&it.reason),
        }
    }

    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Handled(_) | Self::Drop(_))
    }

    pub(crate) fn records_history(&self) -> bool {
        matches!(self, Self::Drop(it) if it.record_history == Some(true))
    }
}

impl MentionFacts {
    /// The facts of a conversation where mentions can be detected, and the bot answers only those.
    pub fn required(was_mentioned: bool) -> Self {
        Self::new(true, was_mentioned).with_require_mention(true)
    }
}

impl GroupAccessFacts {
    /// The facts of a group that the bot serves, where the plugin has checked the sender.
    pub fn allowlist(sender_allowed: bool) -> Self {
        Self::new(GroupPolicy::Allowlist, true, sender_allowed)
    }
}

impl From<ChannelTurnAdmission> for PreflightFacts {
    fn from(admission: ChannelTurnAdmission) -> Self {
        Self::default().with_admission(admission)
    }
}

impl From<String> for ReplyPayload {
    fn from(text: String) -> Self {
        Self::default().with_text(text)
    }
}

impl From<&str> for ReplyPayload {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Lets a `deliver` callback that has nothing to report return `Ok(())`.
impl From<()> for ChannelDeliveryResult {
    fn from((): ()) -> Self {
        Self::default()
    }
}
