//! The choice of an agent and a session for a conversation.

mod bindings;
mod ids;
#[cfg(test)]
mod tests;

use self::ids::{DEFAULT_ACCOUNT, IdCase};
pub(crate) use self::ids::{account_key, account_slug, agent_slug, fold, slug};
use crate::{
    text::non_blank,
    types::{
        AgentConfig, ConversationFacts, ConversationKind, DmScope, GatewayConfig, LastRoutePolicy,
        ResolveAgentRouteParams, ResolvedAgentRoute, RouteFacts, RouteMatch, RoutePeer,
        SenderFacts, ThreadId,
    },
};

/// Picks the agent and the session key for a conversation, as OpenClaw does.
///
/// The most specific of `cfg.bindings` names the agent; without one, the default agent takes it.
/// Direct conversations share the agent's main session unless `cfg.session.dmScope` parts them.
pub fn resolve_agent_route(
    cfg: &GatewayConfig,
    params: &ResolveAgentRouteParams,
) -> ResolvedAgentRoute {
    let choice = Choice::new(cfg, params);
    let session_key = choice.session_key(params.peer.as_ref(), IdCase::Ignored);
    let main_session_key = choice.main_session_key();
    let policy = if session_key == main_session_key {
        LastRoutePolicy::Main
    } else {
        LastRoutePolicy::Session
    };
    ResolvedAgentRoute::new(
        choice.agent,
        choice.channel,
        choice.account,
        session_key,
        main_session_key,
        policy,
        choice.matched_by,
    )
}

/// The route of a turn whose facts name none: a session for each account, conversation and thread.
pub(crate) fn default_route(
    cfg: &GatewayConfig,
    channel: &str,
    account_id: Option<&str>,
    conversation: &ConversationFacts,
    sender: &SenderFacts,
) -> RouteFacts {
    let peer = (conversation.route_peer.clone())
        .unwrap_or_else(|| RoutePeer::new(conversation.kind, &conversation.id));
    let mut params = ResolveAgentRouteParams::new(channel).with_peer(peer.clone());
    params.account_id = account_id.map(str::to_owned);
    params.parent_peer = conversation.parent_id.as_ref().map(|id| RoutePeer::new(peer.kind, id));
    params.guild_id.clone_from(&conversation.space_id);
    params.team_id.clone_from(&conversation.space_id);
    params.member_role_ids.clone_from(&sender.roles);
    let choice = Choice::new(cfg, &params);
    let case =
        if conversation.case_sensitive == Some(true) { IdCase::Kept } else { IdCase::Ignored };

    if peer.kind == ConversationKind::Direct && choice.dm_scope.is_some() {
        return RouteFacts::new(&choice.agent, choice.session_key(Some(&peer), case));
    }
    // A slug keeps only ASCII, which would merge accounts that are named in another script.
    let account = account_key(account_id);
    let mut key = format!("agent:{}:{}", choice.agent, or_unknown(fold(&choice.channel)));
    if account != DEFAULT_ACCOUNT {
        key.extend([":", &account]);
    }
    key += &format!(":{}:{}", peer.kind, or_unknown(case.key(&peer.id)));
    if let Some(thread) = conversation.thread_id.as_ref().and_then(|id| thread_key(id, case)) {
        key.extend([":thread:", &thread]);
    }
    RouteFacts::new(choice.agent, key)
}

/// What the configuration says about one conversation.
struct Choice<'a> {
    cfg: &'a GatewayConfig,
    agent: String,
    channel: String,
    account: String,
    dm_scope: Option<DmScope>,
    matched_by: RouteMatch,
}

impl<'a> Choice<'a> {
    fn new(cfg: &'a GatewayConfig, params: &ResolveAgentRouteParams) -> Self {
        let channel = fold(&params.channel).unwrap_or_default();
        let account = account_slug(params.account_id.as_deref());
        let (binding, matched_by) =
            bindings::most_specific(cfg, &channel, &account, params).unzip();
        Self {
            cfg,
            agent: existing_agent(cfg, binding.map(|binding| binding.agent_id.as_str())),
            channel,
            account,
            dm_scope: binding
                .and_then(|binding| binding.session.as_ref()?.dm_scope)
                .or_else(|| cfg.session.as_ref()?.dm_scope),
            matched_by: matched_by.unwrap_or(RouteMatch::Default),
        }
    }

    fn main_session_key(&self) -> String {
        format!("agent:{}:main", self.agent)
    }

    fn session_key(&self, peer: Option<&RoutePeer>, case: IdCase) -> String {
        let Some(peer) = peer else { return self.main_session_key() };
        let Self { agent, account, .. } = self;
        let (channel, id) = (or_unknown(fold(&self.channel)), or_unknown(case.key(&peer.id)));
        if peer.kind != ConversationKind::Direct {
            return format!("agent:{agent}:{channel}:{}:{id}", peer.kind);
        }
        let scope = match self.dm_scope {
            None | Some(DmScope::Main) => return self.main_session_key(),
            Some(DmScope::PerPeer) => String::new(),
            Some(DmScope::PerChannelPeer) => format!("{channel}:"),
            Some(DmScope::PerAccountChannelPeer) => format!("{channel}:{account}:"),
        };
        let person = self.linked_name(&channel, &id, case).unwrap_or(id);
        format!("agent:{agent}:{scope}direct:{person}")
    }

    /// The name under which `session.identityLinks` lists this person.
    fn linked_name(&self, channel: &str, id: &str, case: IdCase) -> Option<String> {
        let links = self.cfg.session.as_ref()?.identity_links.as_ref()?;
        let qualifier = format!("{channel}:");
        let is_person = |link: &String| {
            case.key(link).is_some_and(|it| it == id || it.strip_prefix(&qualifier) == Some(id))
        };
        links.iter().filter(|(_, ids)| ids.iter().any(is_person)).find_map(|(name, _)| fold(name))
    }
}

pub(crate) fn agents(cfg: &GatewayConfig) -> &[AgentConfig] {
    cfg.agents.as_ref().and_then(|agents| agents.list.as_deref()).unwrap_or_default()
}

/// The wanted agent, unless the configuration lists agents and it is none of them.
fn existing_agent(cfg: &GatewayConfig, wanted: Option<&str>) -> String {
    let agents = agents(cfg);
    let exists = |id: &String| agents.is_empty() || agents.iter().any(|a| agent_slug(&a.id) == *id);
    non_blank(wanted).map(agent_slug).filter(exists).unwrap_or_else(|| {
        let default = agents.iter().find(|agent| agent.default == Some(true)).or(agents.first());
        agent_slug(default.map_or("", |agent| &agent.id))
    })
}

fn or_unknown(id: Option<String>) -> String {
    id.unwrap_or_else(|| "unknown".to_owned())
}

fn thread_key(thread: &ThreadId, case: IdCase) -> Option<String> {
    match thread {
        ThreadId::String(id) => case.key(id),
        ThreadId::Number(id) => Some(id.to_string()),
    }
}
