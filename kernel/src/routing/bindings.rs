//! Matching a conversation against `cfg.bindings`.

use super::ids::{account_slug, fold};
use crate::{
    text::{non_blank, trim},
    types::{
        AgentBinding, BindingMatch, BindingPeer, ConversationKind, GatewayConfig,
        ResolveAgentRouteParams, RouteMatch, RoutePeer,
    },
};

const MOST_SPECIFIC_FIRST: [RouteMatch; 8] = [
    RouteMatch::BindingPeer,
    RouteMatch::BindingPeerParent,
    RouteMatch::BindingPeerWildcard,
    RouteMatch::BindingGuildRoles,
    RouteMatch::BindingGuild,
    RouteMatch::BindingTeam,
    RouteMatch::BindingAccount,
    RouteMatch::BindingChannel,
];

/// The most specific binding that matches, and the first of equals.
pub(super) fn most_specific<'a>(
    cfg: &'a GatewayConfig,
    channel: &str,
    account: &str,
    params: &ResolveAgentRouteParams,
) -> Option<(&'a AgentBinding, RouteMatch)> {
    (cfg.bindings.iter().flatten())
        .filter(|binding| binding.type_.as_deref() != Some("acp"))
        .filter(|binding| fold(&binding.match_.channel).is_some_and(|it| it == channel))
        .filter_map(|binding| Some((binding, matched_by(&binding.match_, account, params)?)))
        .min_by_key(|(_, how)| MOST_SPECIFIC_FIRST.iter().position(|tier| tier == how))
}

/// The rule's most specific condition, if all its conditions hold.
fn matched_by(
    rule: &BindingMatch,
    account: &str,
    params: &ResolveAgentRouteParams,
) -> Option<RouteMatch> {
    let any_account = non_blank(rule.account_id.as_deref()) == Some("*");
    let guild = non_blank(rule.guild_id.as_deref());
    let team = non_blank(rule.team_id.as_deref());
    let roles = rule.roles.as_deref().unwrap_or_default();
    let has_role = |role| params.member_role_ids.iter().flatten().any(|held| held == role);

    let holds = (any_account || account_slug(rule.account_id.as_deref()) == account)
        && (guild.is_none() || guild == non_blank(params.guild_id.as_deref()))
        && (team.is_none() || team == non_blank(params.team_id.as_deref()))
        && (roles.is_empty() || roles.iter().any(has_role));
    if !holds {
        return None;
    }
    Some(match &rule.peer {
        Some(peer) => peer_matched_by(peer, params)?,
        None if guild.is_some() && !roles.is_empty() => RouteMatch::BindingGuildRoles,
        None if guild.is_some() => RouteMatch::BindingGuild,
        None if team.is_some() => RouteMatch::BindingTeam,
        None if any_account => RouteMatch::BindingChannel,
        None => RouteMatch::BindingAccount,
    })
}

fn peer_matched_by(rule: &BindingPeer, params: &ResolveAgentRouteParams) -> Option<RouteMatch> {
    let wants_direct = match fold(&rule.kind)?.as_str() {
        "direct" | "dm" => true,
        "group" | "channel" => false,
        _ => return None,
    };
    let id = non_blank(Some(&rule.id))?;
    let is_of_kind = |peer: &RoutePeer| (peer.kind == ConversationKind::Direct) == wants_direct;
    let is_named = |peer: &RoutePeer| is_of_kind(peer) && trim(&peer.id) == id;

    if id == "*" {
        params.peer.as_ref().is_some_and(is_of_kind).then_some(RouteMatch::BindingPeerWildcard)
    } else if params.peer.as_ref().is_some_and(is_named) {
        Some(RouteMatch::BindingPeer)
    } else {
        params.parent_peer.as_ref().is_some_and(is_named).then_some(RouteMatch::BindingPeerParent)
    }
}
