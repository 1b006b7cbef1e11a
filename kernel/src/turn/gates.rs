//! The gates of the authorize stage, as pure functions of the facts.

use crate::types::{
    AccessFacts, BuildContextParams, ChannelEventKind, CommandAccessFacts, ConversationKind,
    DmDecision, GateReason, GroupPolicy,
};

/// What the gates read beside the facts.
#[derive(Clone, Copy)]
pub(super) struct GateInputs {
    pub event: ChannelEventKind,
    pub is_echo: bool,
    pub allow_bots: bool,
    pub bots_are_looping: bool,
}

/// The first gate that refuses, if any does.
pub(super) fn refusal(facts: &BuildContextParams, given: GateInputs) -> Option<GateReason> {
    let is_bot = facts.sender.is_bot == Some(true);
    let is_direct = facts.conversation.kind == ConversationKind::Direct;
    let is_command = given.event == ChannelEventKind::Command;

    first([
        (facts.sender.is_self == Some(true), GateReason::Self_),
        (given.is_echo, GateReason::OutboundEcho),
        (is_bot && !given.allow_bots, GateReason::Bot),
        (is_bot && given.bots_are_looping, GateReason::BotLoop),
    ])
    .or_else(|| {
        let access = facts.access.as_ref()?;
        let dm = access.dm.as_ref().filter(|_| is_direct).map(|dm| dm.decision);
        let group = access.group.as_ref().filter(|_| !is_direct);
        first([
            (dm == Some(DmDecision::Deny), GateReason::DmDenied),
            (dm == Some(DmDecision::Pairing), GateReason::DmPairing),
            (group.is_some_and(|it| it.policy == GroupPolicy::Disabled), GateReason::GroupDisabled),
            (group.is_some_and(|it| !it.route_allowed), GateReason::RouteDenied),
            (group.is_some_and(|it| !it.sender_allowed), GateReason::SenderDenied),
            (access.event.as_ref().is_some_and(|it| !it.authorized), GateReason::EventUnauthorized),
            (blocks_command(access, is_command), GateReason::CommandUnauthorized),
            (!is_direct && lacks_mention(access, is_command), GateReason::MentionRequired),
        ])
    })
}

fn first<const N: usize>(gates: [(bool, GateReason); N]) -> Option<GateReason> {
    gates.into_iter().find_map(|(refuses, reason)| refuses.then_some(reason))
}

pub(crate) fn commands_authorized(commands: &CommandAccessFacts) -> bool {
    commands.authorized.unwrap_or_else(|| {
        commands.authorizers.iter().flatten().any(|source| source.configured && source.allowed)
    })
}

/// Whether the event is an authorized text command; `None` if it is no text command.
fn text_command(access: &AccessFacts, is_command: bool) -> Option<bool> {
    let commands = access.commands.as_ref()?;
    (is_command && commands.allow_text_commands == Some(true))
        .then(|| commands_authorized(commands))
}

fn blocks_command(access: &AccessFacts, is_command: bool) -> bool {
    let verdict = access.commands.as_ref().and_then(|it| it.should_block_control_command);
    verdict.unwrap_or_else(|| text_command(access, is_command) == Some(false))
}

fn lacks_mention(access: &AccessFacts, is_command: bool) -> bool {
    let Some(mentions) = &access.mentions else { return false };
    let required = mentions.require_mention.or_else(|| access.group.as_ref()?.require_mention);
    let present = mentions.effective_was_mentioned.unwrap_or_else(|| {
        mentions.was_mentioned
            || mentions.implicit_mention_kinds.as_ref().is_some_and(|kinds| !kinds.is_empty())
            || (text_command(access, is_command) == Some(true)
                && mentions.has_any_mention != Some(true))
    });
    mentions
        .should_skip
        .unwrap_or(required == Some(true) && mentions.can_detect_mention && !present)
}
