//! The JSON that a send is stored with.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::send::ChangeKind;
use crate::{
    store::queue::{DraftMessage, REMOVAL_PREFIX},
    types::{DeliveryTarget, ReplyPayload, ReplyPiece},
};

/// The body of a send that is a reply.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredReply {
    pub payload: Value,
    pub target: DeliveryTarget,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub piece: Option<ReplyPiece>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Replaced>,
    /// What was left of a wait that the platform had asked of the draft.
    #[serde(skip)]
    pub wait_ms: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<TranscriptNote>,
}

impl StoredReply {
    /// One that replaces no draft.
    pub(super) fn plain(payload: Value, target: DeliveryTarget, piece: Option<ReplyPiece>) -> Self {
        Self { payload, target, piece, replaces: None, wait_ms: 0, transcript: None }
    }
}

/// What the last piece of an unprompted message adds to a transcript once it is sent.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TranscriptNote {
    pub session_key: String,
    /// The whole message.
    pub payload: ReplyPayload,
}

/// The message of a draft that a reply is to be edited into.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Replaced {
    pub message: DraftMessage,
    /// It shows this very payload already.
    pub is_shown: bool,
    /// The id of the send that replaces the message above it.
    pub follows: Option<String>,
}

/// A reply or a removal, as its driver needs it.
pub(super) struct Body {
    pub payload: Value,
    pub target: DeliveryTarget,
    pub piece: Option<ReplyPiece>,
    pub draft: Option<DraftMessage>,
    /// What is to become of `draft`.
    pub change: ChangeKind,
    pub follows: Option<String>,
    pub transcript: Option<TranscriptNote>,
}

impl Body {
    pub(super) fn read(key: &str, json: String) -> Option<Self> {
        if !key.starts_with(REMOVAL_PREFIX) {
            return serde_json::from_str(&json).ok().map(Self::of_reply);
        }
        let message: DraftMessage = serde_json::from_str(&json).ok()?;
        // A draft's text is not stored. This stands in for it if its post has to be repeated.
        let (payload, target) = (json!({ "text": "…" }), message.target.clone()?);
        let post = StoredReply::plain(payload, target, None);
        Some(Self { draft: Some(message), change: ChangeKind::Remove, ..Self::of_reply(post) })
    }

    fn of_reply(reply: StoredReply) -> Self {
        let StoredReply { payload, target, piece, replaces, transcript, .. } = reply;
        let is_shown = replaces.as_ref().is_some_and(|it| it.is_shown);
        let change = if is_shown { ChangeKind::Keep } else { ChangeKind::Edit };
        let (draft, follows) = replaces.map(|it| (it.message, it.follows)).unzip();
        Self { payload, target, piece, draft, change, follows: follows.flatten(), transcript }
    }
}
