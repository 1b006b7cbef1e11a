use tokio::task::JoinHandle;
use turnkit::{HookResult, Plugin, PluginRuntime, types::*};

use crate::{adapter::Channel, terminal::Terminal};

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
        PluginManifest::new(CHANNEL, 1)
    }

    async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
        self.reader = Some(tokio::spawn(read(self.client.clone(), runtime)));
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

async fn read(client: Terminal, runtime: PluginRuntime) -> HookResult {
    let mut messages = client.listen();
    let adapter = Channel(client);
    while let Some(message) = messages.next().await? {
        match runtime.run(CHANNEL, &adapter, message).await {
            Ok(turn) if turn.dispatched() => {}
            Ok(turn) => println!("(no reply: {})", turn.admission.reason().unwrap_or("")),
            Err(error) => eprintln!("a turn failed: {error}"),
        }
    }
    Ok(())
}
