//! What follows from a resolved turn: its session, its record and its delivery target.

use std::sync::Arc;

use serde_json::json;

use super::{ContextHead, Form, Ingested, facts};
use crate::{
    error::{Error, Result},
    routing::account_key,
    types::{
        BuildContextParams, ConversationKind, DeliveryTarget, GatewayConfig, LastRouteUpdate,
        RecordSessionParams, RunParams, ThreadId, TurnParams,
    },
};

/// A resolved turn whose facts, if it has any, are complete.
pub(super) struct Plan {
    pub params: Box<TurnParams>,
    pub facts: Option<Arc<BuildContextParams>>,
    /// Absent until `assemble` if the turn brought no context.
    pub context: Option<ContextHead>,
    /// The kernel builds the context, and so also looks after history and the last route.
    pub from_facts: bool,
    pub form: Option<Form>,
}

impl Plan {
    /// `cfg` is read only if the facts have no route.
    pub fn complete_facts(
        &mut self,
        call: &RunParams,
        event: Option<&Ingested>,
        cfg: Option<&GatewayConfig>,
    ) -> Result<()> {
        if let Some(mut given) = self.params.facts.take() {
            if event.is_none() && !self.from_facts {
                // The text is in the context already, and there is no input to take it from.
                given.message.get_or_insert_default().raw_body.get_or_insert_default();
            }
            self.facts = Some(Arc::new(facts::make_whole(given, &self.params, call, event, cfg)?));
        }
        let Some(whole) = &mut self.facts else { return Ok(()) };
        facts::fill_gaps(whole, &self.params, call, event)
    }

    /// Checks that an admitted turn has all that the later stages need.
    pub fn check_runnable(&self) -> Result<()> {
        if self.facts.is_none() && self.context.is_none() {
            return Err(Error::invalid(
                "facts",
                "is missing; a turn needs `facts` or `ctxPayload`",
            ));
        }
        if self.form.is_none() {
            let problem = "is missing; a turn needs `delivery` or `runDispatch`";
            return Err(Error::invalid("delivery", problem));
        }
        match self.route_session_key() {
            Some(_) => Ok(()),
            None => Err(Error::invalid("routeSessionKey", "is missing")),
        }
    }

    fn context_session_key(&self) -> Option<&str> {
        self.context.as_ref()?.session_key.as_deref()
    }

    pub fn route_session_key(&self) -> Option<&str> {
        (self.params.route_session_key.as_deref())
            .or_else(|| Some(&self.facts.as_ref()?.route.route_session_key))
            .or_else(|| self.context_session_key())
    }

    /// The session as the agent sees it.
    pub fn session_key(&self) -> Option<&str> {
        self.context_session_key().or_else(|| self.route_session_key())
    }

    pub fn channel<'a>(&'a self, call: &'a RunParams) -> &'a str {
        let own = self.params.channel.as_ref().or_else(|| Some(&self.facts.as_ref()?.channel));
        own.unwrap_or(&call.channel)
    }

    pub fn account_id<'a>(&'a self, call: &'a RunParams) -> Option<&'a str> {
        (self.params.account_id.as_deref())
            .or_else(|| account_id(self.facts.as_ref()?))
            .or(call.account_id.as_deref())
    }

    /// The account as the plugin spelled it, which is how it registered its sender. A route's is a slug.
    pub fn sender_account_id<'a>(&'a self, call: &'a RunParams) -> Option<&'a str> {
        (self.params.account_id.as_deref().or(call.account_id.as_deref()))
            .or_else(|| self.facts.as_ref()?.account_id.as_deref())
            .or_else(|| self.account_id(call))
    }

    pub fn agent_id(&self) -> Option<&str> {
        self.params.agent_id.as_deref().or_else(|| Some(&self.facts.as_ref()?.route.agent_id))
    }

    pub fn target(&self) -> Option<DeliveryTarget> {
        let facts = self.facts.as_ref()?;
        let reply = &facts.reply;
        let to = reply.delivery_target.as_ref().or(reply.reply_target.as_ref());
        let mut target = DeliveryTarget::new(to.unwrap_or(&reply.to).as_str());
        target.thread_id = thread_id(facts).cloned();
        target.reply_to_id = reply.reply_to_id.clone();
        target.mode = reply.source_reply_delivery_mode;
        Some(target)
    }

    pub fn take_record(&mut self) -> RecordSessionParams {
        let options = self.params.record.take().unwrap_or_default();
        let route = self.facts.as_ref().map(|facts| &facts.route);
        let persisted = route.and_then(|route| route.persisted_session_key.as_deref());
        let mut record = RecordSessionParams::new(persisted.or(self.session_key()).unwrap_or(""));
        record.store_path = self.params.store_path.take();
        record.group_resolution = options.group_resolution;
        record.create_if_missing = options.create_if_missing.or_else(|| route?.create_if_missing);
        record.update_last_route = options.update_last_route;

        let wants_default_route = self.from_facts && record.update_last_route.is_none();
        if wants_default_route && let (Some(facts), Some(target)) = (&self.facts, self.target()) {
            let mut last = LastRouteUpdate::new(record.session_key.as_str())
                .with_channel(facts.channel.as_str())
                .with_to(target.to);
            last.account_id = account_id(facts).map(str::to_owned);
            last.thread_id = target.thread_id;
            // No account means the default one here, not that of whoever wrote before.
            record.replace_last_route = last.account_id.is_none().then_some(true);
            record.update_last_route = Some(last);
            if facts.conversation.kind == ConversationKind::Direct {
                record.main_session_key = facts.route.main_session_key.clone();
            }
        }
        record
    }
}

pub(super) fn account_id(facts: &BuildContextParams) -> Option<&str> {
    facts.route.account_id.as_deref().or(facts.account_id.as_deref())
}

fn thread_id(facts: &BuildContextParams) -> Option<&ThreadId> {
    facts.reply.message_thread_id.as_ref().or(facts.conversation.thread_id.as_ref())
}

/// Names a conversation. It is JSON, so that no id can pose as another by holding a separator.
pub(super) fn conversation_key(facts: &BuildContextParams, by_thread: bool) -> String {
    let conversation = &facts.conversation;
    let thread = conversation.thread_id.as_ref().filter(|_| by_thread).map(|id| match id {
        ThreadId::String(id) => id.clone(),
        ThreadId::Number(id) => id.to_string(),
    });
    let account = account_key(account_id(facts));
    json!([facts.channel, account, conversation.kind, conversation.id, thread]).to_string()
}
