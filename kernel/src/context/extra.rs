//! The `extra` keys of the facts, which overwrite the built context.

use serde_json::{Map, Value};

use super::SANITIZED_KEYS;
use crate::{
    error::{Error, Result},
    types::{ErrorCode, FinalizedMsgContext},
};

pub(super) fn overwrite(
    ctx: &FinalizedMsgContext,
    extra: &Map<String, Value>,
) -> Result<FinalizedMsgContext> {
    let mut fields: Map<String, Value> = serde_json::to_value(ctx)
        .and_then(serde_json::from_value)
        .map_err(|cause| Error::new(ErrorCode::Internal, cause))?;
    for (key, value) in extra {
        let no_text = SANITIZED_KEYS.contains(&key.as_str()) && !value.is_string();
        if key == "CommandAuthorized" {
            fields.insert(key.clone(), Value::Bool(*value == true));
        } else if value.is_null() || no_text {
            fields.remove(key);
        } else {
            fields.insert(key.clone(), value.clone());
        }
    }
    serde_json::from_value(Value::Object(fields))
        .map_err(|cause| Error::undecodable("extra", &cause))
}
