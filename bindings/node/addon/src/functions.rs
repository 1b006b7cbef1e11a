//! The kernel's pure functions and constants.

use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use turnkit::{
    Error,
    host::{self, CONTENT_KEYS, RECORDED_KEYS},
    types::{FinalizedMsgContext, ResponsePrefixContext},
};

use crate::{
    decode::{decode, encode, export},
    protocol::{Constants, ContextChanges},
};

const AUTHORIZED: &str = "CommandAuthorized";

/// Gives the `Constants`.
#[napi]
pub fn constants() -> napi::Result<String, String> {
    export(|| {
        encode(&Constants {
            content_keys: CONTENT_KEYS.map(String::from).into(),
            question_keys: host::QUESTION_KEYS.map(String::from).into(),
            recorded_keys: RECORDED_KEYS.map(String::from).into(),
            max_text_bytes: host::MAX_TEXT_BYTES as u64,
            default_event_class: host::default_event_class(),
        })
    })
}

/// Gives the `ContextChanges` that finalize a context. In `ctx`, `null` is a value of the wrong type.
#[napi]
pub fn finalize_context(ctx: String) -> napi::Result<String, String> {
    export(|| {
        let mut fields: Map<String, Value> = decode("ctx", &ctx)?;
        let authorization = fields.get(AUTHORIZED).cloned();
        let remove = host::clean(&mut fields).into_iter().map(String::from).collect();
        let before = FinalizedMsgContext::deserialize(&fields)
            .map_err(|cause| Error::undecodable("ctx", &cause))?;
        before.check_limits()?;
        let mut after = before.clone();
        turnkit::finalize_inbound_context(&mut after);
        let mut set = Map::new();
        if after != before
            && let Value::Object(all) = json!(after)
        {
            set.extend(all.into_iter().filter(|(key, value)| fields.get(key) != Some(value)));
        }
        if fields.get(AUTHORIZED) != authorization.as_ref() {
            set.extend(fields.remove_entry(AUTHORIZED));
        }
        encode(&ContextChanges { set, remove })
    })
}

/// Refuses a text that is past the limit.
#[napi]
pub fn check_text(path: String, text: String) -> napi::Result<(), String> {
    export(|| host::check_text(path, Some(&text)))
}

/// Throws the error of a stream that is past the limit.
#[napi]
pub fn refuse_long_stream() -> napi::Result<(), String> {
    export(|| Err(host::stream_too_long()))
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
pub fn judge_conformance(record: String) -> napi::Result<String, String> {
    export(|| encode(&turnkit::testing::judge(&decode("", &record)?)))
}
