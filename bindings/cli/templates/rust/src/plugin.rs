use tokio::task::JoinHandle;
use turnkit::{HookResult, Inbox, InboxSetup, Plugin, PluginRuntime, types::*};

use crate::adapter::{Channel, Message};
use crate::terminal::Terminal;

const CHANNEL: &str = "my-plugin";

pub struct ChatPlugin {
    client: Terminal,
    reader: Option<JoinHandle<HookResult>>,
}

impl ChatPlugin {
    pub fn new(client: Terminal) -> Self {
        let reader = None;
        Self { client, reader }
    }
}

impl Plugin for ChatPlugin {
    fn manifest(&self) -> PluginManifest {
        let features = vec!["inbox".to_owned(), "problems".to_owned()];
        PluginManifest::new(CHANNEL, 1).with_features(features)
    }

    async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
        let options = InboxOptions::new(CHANNEL)
            .with_max_pending_per_lane(100)
            .with_failure_reply("Sorry, something went wrong.");
        let setup = InboxSetup::new(options).with_log(|log| {
            if let (StageEvent::Drop, Some(reason)) = (log.event, &log.reason) {
                println!("(no reply: {reason})");
            }
        });
        let adapter = Channel(self.client.clone());
        let inbox = runtime.open_inbox(setup, adapter).await?;
        self.reader = Some(tokio::spawn(read(self.client.clone(), inbox)));
        Ok(())
    }

    async fn stop(&mut self) -> HookResult {
        self.client.close();
        self.reader
            .take()
            .ok_or("the plugin has not started")?
            .await?
    }
}

async fn read(client: Terminal, inbox: Inbox<Message>) -> HookResult {
    let mut messages = client.listen();
    while let Some(message) = messages.next().await? {
        // The messages of one lane are answered one at a time, in order.
        let lane = message.room.as_ref().unwrap_or(&message.from);
        let params = AcceptParams::new(&message.id, lane);
        if inbox.accept(params, &message).await? == AcceptResult::Full {
            println!("(too many messages wait; send that again later)");
        }
    }
    // A terminal's last lines deserve their answers. With a real platform, `close` alone will do.
    inbox.drain().await?;
    inbox.close(InboxCloseOptions::default()).await;
    Ok(())
}
