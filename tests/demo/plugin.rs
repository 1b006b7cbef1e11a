//! The demo's Rust plugin.

use std::{path::Path, sync::mpsc};

use serde::Deserialize;
use turnkit::{
    Adapter, AgentTurn, Delivery, Event, HookResult, RunOptions, Runtime, Turn, TurnInfo, types::*,
};

#[derive(Clone, Deserialize)]
pub struct Message {
    pub from: String,
    pub room: Option<String>,
    pub text: String,
}

/// What became of a message.
#[derive(Debug, Deserialize, PartialEq)]
pub struct Played {
    pub stages: Vec<String>,
    pub admission: ChannelTurnAdmission,
    pub replies: Vec<String>,
}

struct Chat {
    id: String,
    replies: mpsc::Sender<String>,
}

impl Adapter for Chat {
    type Raw = Message;

    async fn ingest(&self, raw: &Message, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(&self.id, &raw.text)))
    }

    async fn resolve_turn(&self, event: Event<'_, Message>) -> HookResult<Turn> {
        let Message { from, room, text } = event.raw;
        let conversation = match room {
            Some(room) => ConversationFacts::new(ConversationKind::Group, room),
            None => ConversationFacts::new(ConversationKind::Direct, from),
        };
        let access = AccessFacts::default()
            .with_group(GroupAccessFacts::allowlist(from != "spammer"))
            .with_mentions(MentionFacts::required(text.contains("@bot")));
        let facts = TurnFacts::new(SenderFacts::default().with_id(from), conversation);
        let replies = self.replies.clone();
        let delivery = Delivery::new(move |reply, _| {
            let sent = replies.send(reply.text.unwrap_or_default());
            async { Ok(sent?) }
        });
        Ok(Turn::new(facts.with_access(access), delivery))
    }
}

async fn agent(turn: AgentTurn) -> HookResult<String> {
    let history = turn.ctx().inbound_history.iter().flatten();
    let missed: Vec<_> = history.map(|it| format!("{} said: {}", it.sender, it.body)).collect();
    Ok(if missed.is_empty() { format!("You said: {}", turn.text()) } else { missed.join("; ") })
}

#[tokio::main(flavor = "current_thread")]
pub async fn play(conversation: &[Message], store: &Path) -> turnkit::Result<Vec<Played>> {
    let runtime = Runtime::builder().store(store.to_string_lossy()).agent(agent).build();
    let mut played = Vec::new();
    for (index, message) in conversation.iter().enumerate() {
        let ((log, logged), (replies, replied)) = (mpsc::channel(), mpsc::channel());
        let options = RunOptions::new("demo").with_log(move |it| drop(log.send(it.clone())));
        let chat = Chat { id: format!("m{index}"), replies };
        let admission = runtime.run(options, &chat, message.clone()).await?.admission;
        let stages = logged.try_iter().filter_map(|StageLog { stage, event, .. }| match event {
            StageEvent::Start => None,
            StageEvent::Done => Some(stage.to_string()),
            _ => Some(format!("[{stage}]")),
        });
        let (stages, replies) = (stages.collect(), replied.try_iter().collect());
        played.push(Played { stages, admission, replies });
    }
    runtime.close().await;
    Ok(played)
}
