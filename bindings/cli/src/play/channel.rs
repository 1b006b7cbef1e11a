//! The channel plugin behind `chat` and `replay`.

use turnkit::{Adapter, Delivery, Event, HookResult, Turn, TurnInfo, TurnResult, types::*};

use super::{GrowingLine, Message, SharedReport};

pub struct Terminal {
    pub(super) report: SharedReport,
    /// Present if the answer is to be shown as it grows.
    pub(super) line: Option<GrowingLine>,
}

impl Adapter for Terminal {
    type Raw = Message;

    async fn ingest(&self, raw: &Message, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        let id = self.report.edit(|report| report.id.clone());
        Ok(Some(NormalizedTurnInput::new(id, &*raw.text)))
    }

    async fn resolve_turn(&self, event: Event<'_, Message>) -> HookResult<Turn> {
        let shared = self.report.clone();
        let delivery = self.line.as_ref().map_or_else(Delivery::noop, GrowingLine::delivery);
        let delivery = delivery.on_delivered(move |reply, _, _| {
            shared.edit(|report| report.replies.extend(reply.text.clone()));
        });
        Ok(Turn::new(facts(event.raw), delivery))
    }

    async fn on_finalize(&self, result: &TurnResult, _: &Message, _: &TurnInfo) -> HookResult {
        self.report.edit(|report| report.finish(result));
        Ok(())
    }
}

fn facts(message: &Message) -> TurnFacts {
    let sender = SenderFacts::default()
        .with_id(&*message.sender)
        .with_is_bot(message.bot)
        .with_is_self(message.own);
    let mut conversation = match &message.room {
        Some(room) => ConversationFacts::new(ConversationKind::Group, &**room),
        None => ConversationFacts::new(ConversationKind::Direct, &*message.sender),
    };
    conversation.thread_id = message.thread.clone().map(Into::into);
    let decision = if message.denied { DmDecision::Deny } else { DmDecision::Allow };
    let access = AccessFacts::default()
        .with_dm(DmAccessFacts::new(decision))
        .with_group(GroupAccessFacts::allowlist(!message.denied))
        .with_mentions(MentionFacts::required(message.mentions_bot()));
    TurnFacts::new(sender, conversation).with_access(access)
}
