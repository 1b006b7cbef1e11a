//! A whole turn: `cargo run --example echo` answers one message.

use turnkit::{Adapter, Delivery, Event, HookResult, Runtime, Turn, TurnInfo, types::*};

struct Terminal;

impl Adapter for Terminal {
    type Raw = &'static str;

    async fn ingest(&self, line: &&str, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new("m1", *line)))
    }

    async fn resolve_turn(&self, _: Event<'_, Self::Raw>) -> HookResult<Turn> {
        let sender = SenderFacts::default().with_id("me");
        let conversation = ConversationFacts::new(ConversationKind::Direct, "me");
        let delivery = Delivery::new(|reply, _| async move {
            println!("{}", reply.text.unwrap_or_default());
            Ok(())
        });
        Ok(Turn::new(TurnFacts::new(sender, conversation), delivery))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> turnkit::Result<()> {
    let runtime = Runtime::builder()
        .store(":memory:")
        .agent(|turn| async move { Ok(format!("You said: {}", turn.text())) })
        .build();
    runtime.run("terminal", &Terminal, "hello").await.map(drop)
}
