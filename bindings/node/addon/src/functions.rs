//! The kernel's pure functions and constants.

use napi_derive::napi;
use serde_json::{Map, Value, json};
use turnkit::{
    host::{self, CONTENT_KEYS, RECORDED_KEYS, REPLY_BUFFER, SANITIZED_KEYS},
    types::{FinalizedMsgContext, ResponsePrefixContext},
};

use crate::{
    bridge::BRIEF_MESSAGES,
    decode::{decode, encode, export},
};

/// The kernel's constants that JavaScript needs.
#[napi]
pub fn constants() -> String {
    json!({
        "briefMessages": BRIEF_MESSAGES,
        "contentKeys": CONTENT_KEYS,
        "recordedKeys": RECORDED_KEYS,
        "sanitizedKeys": SANITIZED_KEYS,
        "replyBuffer": REPLY_BUFFER,
        "maxTextBytes": host::MAX_TEXT_BYTES,
        "defaultEventClass": host::default_event_class(),
    })
    .to_string()
}

/// Finalizes a context, and gives only the keys that changed.
#[napi]
pub fn finalize_context(ctx: String) -> napi::Result<String, String> {
    export(|| {
        let before: FinalizedMsgContext = decode("ctx", &ctx)?;
        before.check_limits()?;
        let mut after = before.clone();
        turnkit::finalize_inbound_context(&mut after);
        let mut changed = Map::new();
        if after != before
            && let (Value::Object(all), before) = (json!(after), json!(before))
        {
            changed.extend(all.into_iter().filter(|(key, value)| before.get(key) != Some(value)));
        }
        encode(&changed)
    })
}

/// Refuses a text that is past the limit.
#[napi]
pub fn check_text(path: String, text: String) -> napi::Result<(), String> {
    export(|| host::check_text(path, Some(&text)))
}

/// Picks the agent and session.
#[napi]
pub fn resolve_agent_route(cfg: String, params: String) -> napi::Result<String, String> {
    export(|| encode(&turnkit::resolve_agent_route(&decode("cfg", &cfg)?, &decode("", &params)?)))
}

/// Splits a text.
#[napi]
pub fn chunk_text(text: String, options: String) -> napi::Result<Vec<String>, String> {
    export(|| turnkit::chunk_text(&text, &decode("options", &options)?))
}

/// Gives the header of a direct message. A time that is not known is NaN.
#[napi]
pub fn envelope_header(channel: String, from: String, timestamp: f64, previous: f64) -> String {
    host::envelope_header(&channel, &from, timestamp, previous)
}

/// Gives the response prefix's context after the agent chose a model.
#[napi]
pub fn select_model(context: String, selection: String) -> napi::Result<String, String> {
    export(|| {
        let mut context: ResponsePrefixContext = decode("responsePrefixContext", &context)?;
        host::select_model(&mut context, &decode("onModelSelected", &selection)?);
        encode(&context)
    })
}

/// Gives the findings of a conformance check's record.
#[napi]
pub fn judge_conformance(trial: String) -> napi::Result<String, String> {
    export(|| encode(&turnkit::testing::judge(&decode("", &trial)?)))
}
