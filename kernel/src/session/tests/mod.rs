mod import;
mod record;

use serde_json::{Value, from_value, json};

use super::*;

fn in_memory() -> Sessions {
    Sessions::new(StoreHandle::new(Some(":memory:".into())))
}

async fn try_record(sessions: &Sessions, params: Value, mut ctx: Value) -> Result<Recorded> {
    ctx["CommandAuthorized"] = json!(false);
    sessions.record(&from_value(params).unwrap(), &from_value(ctx).unwrap()).await
}

async fn record(sessions: &Sessions, params: Value, ctx: Value) -> Recorded {
    try_record(sessions, params, ctx).await.unwrap()
}

/// The entry, or null.
async fn read_from(sessions: &Sessions, store_path: Option<&str>, key: &str) -> Value {
    let params = from_value(json!({ "storePath": store_path, "sessionKey": key })).unwrap();
    json!(sessions.read(&params).await.unwrap())
}

async fn read(sessions: &Sessions, key: &str) -> Value {
    read_from(sessions, None, key).await
}
