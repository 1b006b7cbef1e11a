//! Messages that answer nobody: what `send` and `cancel` take, and the pieces that such a message becomes.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    body::{StoredReply, TranscriptNote},
    finals::conversation,
};
use crate::{
    account::{check_key, check_size},
    durable::settings::{check_account, check_name, queue_name},
    error::{Error, Result},
    limits::check_text,
    reply::{CONTENT_KEYS, Reply},
    store::{
        StoreHandle,
        queue::{DueMessage, MAX_BODY_BYTES, NewScheduled, NewSend, QueueKind, Scheduled},
        random_id, to_json,
    },
    text::non_blank,
    types::{CancelSendParams, ChunkOptions, DeliveryTarget, ReplyPayload, SendParams, SendResult},
};

/// The start of the year 10000. A later time is most likely in microseconds.
const LATEST_MS: f64 = 253_402_300_800_000.0;

/// A message as it waits to be due.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    /// Whole, with the keys that only its sender knows.
    payload: Map<String, Value>,
    target: DeliveryTarget,
    session_key: Option<String>,
}

/// Checks a message, and gives it as the store takes it. A binding's `whole_payload` may have keys
/// that the one in `params` lacks.
pub(crate) fn new_message(
    params: &SendParams,
    whole_payload: Option<Value>,
) -> Result<NewScheduled> {
    let SendParams { channel, account_id, target, payload, key, at, session_key, .. } = params;
    check_account(channel, account_id.as_deref())?;
    key.as_deref().map_or(Ok(()), |key| check_key("key", key))?;
    check_payload(payload)?;
    for (path, name) in [("target.to", Some(&target.to)), ("sessionKey", session_key.as_ref())] {
        if let Some(name) = name {
            check_key(path, non_blank(Some(name)).map_or("", |_| name))?;
        }
    }
    let at = at.as_ref().and_then(serde_json::Number::as_f64).unwrap_or(0.0);
    if at >= LATEST_MS {
        return Err(Error::invalid("at", "is past the year 9999; give it in milliseconds"));
    }

    let mut stored = DeliveryTarget::new(&*target.to);
    stored.thread_id.clone_from(&target.thread_id);
    stored.reply_to_id = target.reply_to_id.clone().or_else(|| payload.reply_to_id.clone());
    let lane = conversation(&stored)?;
    check_name("target", &lane)?;
    let Value::Object(payload) = whole_payload.unwrap_or_else(|| serde_json::json!(payload)) else {
        return Err(Error::invalid("payload", "expected an object"));
    };
    let body = to_json(&Message { payload, target: stored, session_key: session_key.clone() })?;
    check_size("payload", body.len(), "bytes", MAX_BODY_BYTES)?;
    // What cannot be read back must be refused now, and not when it is due.
    read(&body).ok_or_else(|| Error::invalid("payload", "is nested too deep, or is no reply"))?;
    Ok(NewScheduled {
        outbox: queue_name(QueueKind::Outbox, channel, account_id.as_deref()),
        key: key.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
        lane,
        parent: -random_id(),
        at: at.ceil().max(0.0) as i64,
        body,
    })
}

fn check_payload(payload: &ReplyPayload) -> Result<()> {
    check_text("payload.text", payload.text.as_deref())?;
    if payload.sensitive_media == Some(true) {
        return Err(Error::invalid("payload.sensitiveMedia", "such a payload may not be stored"));
    }
    if Reply::from(payload.clone()).is_empty() {
        return Err(Error::invalid("payload", "has nothing to show"));
    }
    Ok(())
}

impl From<Scheduled> for SendResult {
    fn from(scheduled: Scheduled) -> Self {
        if scheduled.is_duplicate { Self::Duplicate } else { Self::Accepted }
    }
}

pub(crate) async fn cancel_message(store: &StoreHandle, params: &CancelSendParams) -> Result<bool> {
    let account_id = params.account_id.as_deref();
    check_account(&params.channel, account_id)?;
    check_key("key", &params.key)?;
    let outbox = queue_name(QueueKind::Outbox, &params.channel, account_id);
    store.cancel_scheduled(outbox, &params.key).await
}

fn read(body: &str) -> Option<(Message, ReplyPayload)> {
    let message: Message = serde_json::from_str(body).ok()?;
    let payload = ReplyPayload::deserialize(&message.payload).ok()?;
    Some((message, payload))
}

/// The sends that a message becomes, in order.
pub(super) fn pieces(due: DueMessage, chunk: Option<&ChunkOptions>) -> Vec<NewSend> {
    // A body that was damaged in the store goes on as an empty one, which is left to the operator.
    let bodies = bodies(&due.body, chunk).unwrap_or_else(|| vec!["{}".to_owned()]);
    let send = |body| NewSend {
        id: uuid::Uuid::new_v4().to_string(),
        lane: due.lane.clone(),
        wait_ms: 0,
        body,
    };
    bodies.into_iter().map(send).collect()
}

fn bodies(body: &str, chunk: Option<&ChunkOptions>) -> Option<Vec<String>> {
    let (Message { payload: mut whole, target, session_key }, payload) = read(body)?;
    let mut note =
        session_key.map(|session_key| TranscriptNote { session_key, payload: payload.clone() });
    let reply = Reply::from(payload);
    let pieces = match chunk {
        Some(options) => reply.split(options).ok()?,
        None => vec![reply],
    };
    whole.remove("text");
    let mut text_only = whole.clone();
    text_only.retain(|key, _| !CONTENT_KEYS.contains(&key.as_str()));
    let last = pieces.len() - 1;
    let bodies = pieces.into_iter().enumerate().map(|(index, piece)| {
        let mut payload = if piece.text_only { text_only.clone() } else { whole.clone() };
        payload.extend(piece.payload.text.map(|text| ("text".to_owned(), text.into())));
        let transcript = note.take_if(|_| index == last);
        to_json(&StoredReply {
            transcript,
            ..StoredReply::plain(payload.into(), target.clone(), piece.piece)
        })
        .ok()
    });
    bodies.collect()
}
