//! The messages and hooks of side-by-side.mjs.

use std::sync::Arc;

use turnkit::{
    Adapter, Event, HookResult, RunOptions, Runtime, Turn, TurnInfo, TurnResult, types::*,
};

pub fn session_key(room: usize) -> String {
    format!("agent:main:telegram:group:-100{room}")
}

pub fn group_facts(room: usize, n: usize) -> BuildContextParams {
    let id = format!("-100{room}");
    let text = format!(
        "@bot can you summarise yesterday's deploy thread and list what is still open? ({n})"
    );
    let sender = SenderFacts::default()
        .with_id("48151623")
        .with_name("Ada Lovelace")
        .with_username("ada")
        .with_roles(["ops".into(), "dev".into()])
        .with_is_bot(false);
    let conversation = ConversationFacts::new(ConversationKind::Group, &id)
        .with_label(format!("Release room {room}"))
        .with_route_peer(RoutePeer::new(ConversationKind::Group, &id));
    let route = RouteFacts::new("main", session_key(room))
        .with_account_id("work")
        .with_main_session_key("agent:main:main");
    let reply = ReplyPlanFacts::new(format!("telegram:{id}"))
        .with_originating_to(format!("telegram:{id}"))
        .with_reply_to_id("9000");
    let message = MessageFacts::new(&text)
        .with_body(format!("[Telegram Release room] Ada Lovelace: {text}"))
        .with_body_for_agent(&text)
        .with_command_body(&text)
        .with_envelope_from("Ada Lovelace");
    let commands = CommandAccessFacts::default()
        .with_use_access_groups(true)
        .with_allow_text_commands(true)
        .with_authorizers([CommandAuthorizer::new(true, true)]);
    let access =
        AccessFacts::default().with_commands(commands).with_mentions(MentionFacts::new(true, true));
    let quote = QuoteFacts::default()
        .with_id("9000")
        .with_body("Deploy 412 is out.")
        .with_sender("Grace")
        .with_sender_allowed(true);
    let from = format!("telegram:group:{id}");
    BuildContextParams::new("telegram", from, sender, conversation, route, reply, message)
        .with_account_id("work")
        .with_message_id(format!("m{n}"))
        .with_timestamp(1_700_000_000_000 + n as u64)
        .with_access(access)
        .with_supplemental(SupplementalContextFacts::default().with_quote(quote))
}

/// The thread is new on every turn, so each turn has something to persist.
fn last_route(room: usize, n: usize) -> LastRouteUpdate {
    LastRouteUpdate::new(session_key(room))
        .with_channel("telegram")
        .with_to(format!("telegram:-100{room}"))
        .with_account_id("work")
        .with_thread_id(ThreadId::String(format!("t{n}")))
}

/// Runs turns through seven hooks.
pub struct Plugin {
    pub runtime: Runtime,
    /// With it, turns neither build a context nor record.
    pub fixed_context: Option<Arc<FinalizedMsgContext>>,
}

impl Plugin {
    pub async fn run(&self, room: usize, n: usize) {
        let options = RunOptions::new("telegram").with_account_id("work");
        let result = self.runtime.run(options, self, (room, n)).await;
        assert!(result.expect("the turn failed").dispatched());
    }
}

impl Adapter for Plugin {
    type Raw = (usize, usize);

    async fn ingest(
        &self,
        (_, n): &Self::Raw,
        _: &TurnInfo,
    ) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(format!("m{n}"), "hello")))
    }

    async fn classify(&self, _: Event<'_, Self::Raw>) -> HookResult<ChannelEventClass> {
        Ok(ChannelEventClass::new(ChannelEventKind::Message, true))
    }

    async fn preflight(&self, _: Event<'_, Self::Raw>) -> HookResult<PreflightFacts> {
        Ok(PreflightFacts::default())
    }

    async fn resolve_turn(&self, event: Event<'_, Self::Raw>) -> HookResult<Turn> {
        let &(room, n) = event.raw;
        let ctx = match &self.fixed_context {
            Some(ctx) => ctx.clone(),
            None => Arc::new(self.runtime.build_context(&group_facts(room, n))?),
        };
        let dispatch =
            |_| async { Ok(DispatchResult::new(true, ReplyCounts::new(0u64, 0u64, 1u64))) };
        let mut turn = Turn::prepared(ctx, dispatch)
            .with_route_session_key(session_key(room))
            .with_record(RecordOptions::default().with_update_last_route(last_route(room, n)));
        if self.fixed_context.is_some() {
            turn = turn.with_record_inbound_session(|_, _| async { Ok(()) });
        }
        Ok(turn.into())
    }

    async fn on_finalize(&self, _: &TurnResult, _: &Self::Raw, _: &TurnInfo) -> HookResult {
        Ok(())
    }
}
