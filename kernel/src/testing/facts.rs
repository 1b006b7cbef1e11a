//! Facts for tests, and an adapter that brings them.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{
    Adapter, Delivery, Event, HookResult, Turn, TurnInfo,
    types::{
        AccessFacts, ConversationFacts, ConversationKind, MentionFacts, NormalizedTurnInput,
        SenderFacts, TurnFacts,
    },
};

/// The facts of a direct message from `sender`.
pub fn direct_facts(sender: &str) -> TurnFacts {
    let conversation = ConversationFacts::new(ConversationKind::Direct, sender);
    TurnFacts::new(SenderFacts::default().with_id(sender), conversation)
}

/// The facts of a message in a group that requires a mention.
pub fn group_facts(room: &str, sender: &str, mentioned: bool) -> TurnFacts {
    let conversation = ConversationFacts::new(ConversationKind::Group, room);
    let mentions = MentionFacts::required(mentioned);
    TurnFacts::new(SenderFacts::default().with_id(sender), conversation)
        .with_access(AccessFacts::default().with_mentions(mentions))
}

/// An adapter whose events are bare texts, all with the same facts. Each gets a new id.
#[derive(Clone)]
pub struct TextAdapter {
    facts: TurnFacts,
    delivery: Delivery,
}

impl TextAdapter {
    /// An adapter that resolves every text to `facts` and `delivery`.
    pub fn new(facts: TurnFacts, delivery: Delivery) -> Self {
        Self { facts, delivery }
    }
}

impl Adapter for TextAdapter {
    type Raw = String;

    async fn ingest(&self, text: &String, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Ok(Some(NormalizedTurnInput::new(format!("m{id}"), text.as_str())))
    }

    async fn resolve_turn(&self, _: Event<'_, String>) -> HookResult<Turn> {
        Ok(Turn::new(self.facts.clone(), self.delivery.clone()))
    }
}
