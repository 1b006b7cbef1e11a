//! The `extra` keys of the facts, which overwrite the built context.

use serde_json::{Map, Value};

use super::clean;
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
        if value.is_null() {
            fields.remove(key);
        } else {
            fields.insert(key.clone(), value.clone());
        }
    }
    clean(&mut fields);
    serde_json::from_value(Value::Object(fields))
        .map_err(|cause| Error::undecodable("extra", &cause))
}
