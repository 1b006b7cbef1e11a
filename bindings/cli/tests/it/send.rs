use std::time::Duration;

use serde_json::json;
use tokio::{sync::mpsc, time::timeout};
use turnkit::{HookResult, OutboundSender, Runtime, admin::Admin, types::*};

use crate::support::Folder;

struct Room(mpsc::UnboundedSender<serde_json::Value>);

impl OutboundSender for Room {
    async fn send(&self, payload: ReplyPayload, info: SendInfo) -> HookResult<MessageReceipt> {
        self.0.send(json!([info.account_id, info.target, payload.text]))?;
        Ok(MessageReceipt::new(Vec::new()))
    }
}

#[tokio::test]
async fn a_gateway_sends_what_the_operator_has_stored() {
    let folder = Folder::new();
    assert_eq!(folder.run("send irc ada hello").code, 2, "a store is not made by mistake");
    let store = folder.path(".turnkit/store.db").display().to_string();
    Admin::open_or_create(Some(store.clone())).await.unwrap().close().await;

    folder.run("send irc ada later --at 90m --key k --account work").ok();
    let again = folder.run("send irc ada again --key k --account work --json");
    assert_eq!(again.lines(), [json!({ "result": "duplicate" })]);
    assert!(folder.run("status --check").ok().contains("1 scheduled for later"));
    folder.run_with_input("send irc -7 - --thread 3 --account work", "one\ntwo\n").ok();
    assert_eq!(folder.run("status --check").code, 1, "a message is due, and nobody sends it");

    let (runtime, (room, mut posts)) =
        (Runtime::builder().store(store).build(), mpsc::unbounded_channel());
    runtime.register_sender(&SenderOptions::new("irc"), Room(room)).unwrap();
    let mut next = async || timeout(Duration::from_secs(60), posts.recv()).await.unwrap().unwrap();
    assert_eq!(next().await, json!(["work", { "to": "-7", "threadId": "3" }, "one\ntwo"]));
    folder.run("send irc ada soon --at 1s --account work").ok();
    assert_eq!(next().await[2], "soon");

    assert_eq!(folder.run("send irc --cancel k").code, 1, "another account has that key");
    assert_eq!(folder.run("send irc --cancel k --account work").ok(), "Cancelled.\n");
    for bad in
        ["send irc ada", "send irc ada hi --at noon", "send irc ada -", "send irc ada --cancel k"]
    {
        assert_eq!(folder.run(bad).code, 2, "{bad}");
    }
    runtime.close().await;
}
