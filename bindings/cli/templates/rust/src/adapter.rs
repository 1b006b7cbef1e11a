use serde::{Deserialize, Serialize};
use turnkit::{Adapter, Delivery, Event, HookResult, Turn, TurnInfo, types::*};

/// A message, as the platform gives it. Without a room it is direct.
#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    pub from: String,
    pub room: Option<String>,
    pub text: String,
}

/// The part of the platform's client that replies need.
pub trait Client: Clone + Send + Sync + 'static {
    fn deliver(self, to: String, text: String) -> impl Future<Output = HookResult> + Send;
}

/// Says what a message means. The kernel decides from these facts whether the agent runs.
pub struct Channel<C>(pub C);

impl<C: Client> Adapter for Channel<C> {
    type Raw = Message;

    async fn ingest(&self, raw: &Message, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(&raw.id, &raw.text)))
    }

    async fn resolve_turn(&self, Event { raw, .. }: Event<'_, Message>) -> HookResult<Turn> {
        let sender = SenderFacts::default()
            .with_id(&raw.from)
            .with_is_self(raw.from == "bot");
        let conversation = match &raw.room {
            Some(room) => ConversationFacts::new(ConversationKind::Group, room),
            None => ConversationFacts::new(ConversationKind::Direct, &raw.from),
        };
        let mentioned = raw.text.split(' ').any(|word| word == "@bot");
        let mentions = MentionFacts::required(mentioned);
        let access = AccessFacts::default().with_mentions(mentions);

        let (client, to) = (self.0.clone(), conversation.id.clone());
        let delivery = Delivery::new(move |reply, _| {
            let text = reply.text.unwrap_or_default();
            client.clone().deliver(to.clone(), text)
        });
        let facts = TurnFacts::new(sender, conversation).with_access(access);
        Ok(Turn::new(facts, delivery))
    }
}
