//! Reads what store format 2 added, as `write-conversations.mjs` left it, and finishes its work.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use turnkit::{Runtime, types::*};

use super::plugin_0_2_0::{Chat, agent, message};

/// What the release itself read back.
#[derive(Deserialize)]
pub struct Conversations {
    transcript: Vec<Value>,
    requests: Vec<Value>,
}

pub async fn resume(store: &str, written: &Conversations) -> Result<()> {
    let runtime =
        Runtime::builder().store(store).agent(agent).transcript(TranscriptOptions::new()).build();
    holds_every_row(&runtime, written).await?;

    let chat = runtime.start(Chat::default()).await?;
    for key in ["question", "regretted", "never-seen"] {
        assert_eq!(chat.receive(message(key, "ada", "again")).await?, AcceptResult::Duplicate);
    }
    let again = SendParams::new("chat", SendTarget::new("#tea"), "Tea in 5").with_key("sent");
    assert_eq!(runtime.send(&again).await?, SendResult::Duplicate);
    assert!(runtime.cancel_send(&CancelSendParams::new("chat", "far-off")).await?);
    chat.inbox().drain().await?;
    let mut sent = chat.network.take();
    sent.sort();
    assert_eq!(sent, ["edit draft1: streaming", "to di: outage", "to ed: due"]);

    chat.inbox().retract("aside").await?;
    let transcript = runtime.read_transcript(&tea_room()).await?;
    assert!(transcript[0].history.iter().flatten().next().is_none(), "history forgot its event");
    chat.stop().await?;
    runtime.close().await;
    Ok(())
}

fn tea_room() -> ReadTranscriptParams {
    ReadTranscriptParams::new("agent:main:chat:group:#tea")
}

async fn holds_every_row(runtime: &Runtime, written: &Conversations) -> Result<()> {
    let transcript = runtime.read_transcript(&tea_room()).await?;
    assert_eq!((json!(transcript), transcript.len()), (json!(written.transcript), 3));

    let pairing = runtime.pairing();
    let requests = pairing.list_requests(&ListPairingRequestsParams::new("chat")).await?;
    assert_eq!((json!(requests), requests.len()), (json!(written.requests), 1));
    let approved = pairing.read_allow_from_store(&ReadAllowFromParams::new("chat")).await?;
    assert_eq!(approved, ["ada", "ada2"]);

    let state = runtime.open_state(&OpenStateParams::new("chat"))?;
    assert_eq!(state.get("cursor").await?, Some(json!({"next": "s\u{0}1"})));
    assert_eq!(state.get("followed").await?, Some(json!([1])));
    Ok(())
}
