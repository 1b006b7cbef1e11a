use std::{collections::BTreeMap, fs};

use serde_json::{Map, Value, from_value, json};
use turnkit::{Runtime, types::ErrorCode};

type File = BTreeMap<String, Option<Map<String, Value>>>;

/// A `sessions.json` is refused by name or imported whole, and recording keeps an entry's own fields.
pub fn sessions(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sessions.json");
    fs::write(&path, input).unwrap();
    let runtime = Runtime::builder().store(":memory:").build();
    let place = |key: &str| json!({ "storePath": path, "sessionKey": key });
    let read = async |key: &str| runtime.read_session(&from_value(place(key)).unwrap()).await;

    let check = async {
        let file = serde_json::from_slice::<File>(input);
        if let Err(error) = read("any").await {
            assert_eq!(*error.code(), ErrorCode::ImportFailed);
            assert!(error.to_string().contains("sessions.json") && file.is_err(), "{error}");
        }
        let file = file.unwrap_or_default();
        let named = |key: &&String| key.contains(|c: char| c.is_alphanumeric());
        for key in file.keys().filter(named).filter(|key| file[*key].is_some()) {
            let before = json!(read(key).await.unwrap().expect("the session is imported"));
            // Of keys that differ only in case, either may stay.
            assert!(file.values().any(|entry| json!(entry) == before), "{key}: {before}");
        }
        let Some(key) = file.keys().find(named) else { return };
        let before = json!(read(key).await.unwrap());
        let mut params = place(key);
        params["updateLastRoute"] = json!({ "sessionKey": key, "channel": "irc", "to": "#ops" });
        let ctx = json!({ "From": "irc:group:#ops", "CommandAuthorized": false });
        let (params, ctx) = (from_value(params).unwrap(), from_value(ctx).unwrap());
        runtime.record_inbound_session(&params, &ctx).await.unwrap();
        let after = read(key).await.unwrap().unwrap();
        assert_eq!(after.last_to.as_deref(), Some("#ops"));
        assert_eq!(json!(after)["totalTokens"], before["totalTokens"]);
    };
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        check.await;
        runtime.close().await;
    });
}
