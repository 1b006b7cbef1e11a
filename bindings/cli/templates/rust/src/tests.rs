use turnkit::{
    HookResult,
    testing::{Conformance, ConformancePlatform, ScriptedAgent, test_runtime},
};

use crate::adapter::{Channel, Client, Message};

const CHANNEL: &str = "my-plugin";

impl Client for ConformancePlatform {
    async fn deliver(self, to: String, text: String) -> HookResult {
        self.send(to, text);
        Ok(())
    }
}

pub fn message(id: &str, from: &str, room: Option<&str>, text: &str) -> Message {
    Message {
        id: id.to_owned(),
        from: from.to_owned(),
        room: room.map(str::to_owned),
        text: text.to_owned(),
    }
}

#[tokio::test]
async fn the_adapter_conforms() {
    Conformance::new(CHANNEL, Channel)
        .answers(message("1", "ada", None, "Good morning"), "ada")
        .ignores(message("2", "bob", Some("#ops"), "We deploy today"))
        .answers(message("3", "ada", Some("#ops"), "@bot when?"), "#ops")
        .own_message(message("4", "bot", Some("#ops"), "Write @bot to ask me"))
        .assert()
        .await;
}

#[tokio::test]
async fn a_mention_brings_the_rooms_earlier_messages() -> turnkit::Result<()> {
    let agent = ScriptedAgent::new().reply("At noon.");
    let runtime = test_runtime().agent(agent.agent()).build();
    let adapter = Channel(ConformancePlatform::default());

    let chatter = message("1", "bob", Some("#ops"), "We deploy today");
    let mention = message("2", "ada", Some("#ops"), "@bot when?");
    assert!(!runtime.run(CHANNEL, &adapter, chatter).await?.dispatched());
    assert!(runtime.run(CHANNEL, &adapter, mention).await?.dispatched());

    let history = agent.calls()[0].inbound_history.clone().unwrap();
    assert_eq!(history[0].body, "We deploy today");
    Ok(())
}
