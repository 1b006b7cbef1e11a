//! A turn's side of the outbox: it stores its finals together, then follows them.

use std::{collections::VecDeque, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use super::{Outbox, attempt::StoredReply};
use crate::{
    durable::{Ticket, settings::check_name, worker::TICK},
    error::{Error, Result},
    store::{
        Listener, StoreHandle,
        queue::{NewSend, NewSends, QueueName, SendProgress},
        to_json,
    },
    text::non_blank,
    types::{
        DeliveryTarget, DurableOptions, ErrorCode, EventState, FinalizedMsgContext, MessageReceipt,
        ThreadId,
    },
};

const READ_AT_ONCE: usize = 16;

/// A final reply that its plugin wants stored.
#[derive(Deserialize)]
pub struct DurableReply {
    /// What the delivery's `durable` said.
    pub options: DurableOptions,
    /// The whole payload, as the sender will get it.
    pub payload: Value,
    /// Where the turn's context says that replies go.
    pub context: ContextRoute,
}

/// The fields of a context that stand in for a target when the facts are unknown.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
#[expect(missing_docs, reason = "each is the context's field of that name")]
pub struct ContextRoute {
    pub originating_to: Option<String>,
    pub to: Option<String>,
    pub reply_to_id_full: Option<String>,
    pub reply_to_id: Option<String>,
    pub message_thread_id: Option<ThreadId>,
}

impl ContextRoute {
    pub(crate) fn of(ctx: &FinalizedMsgContext) -> Self {
        Self {
            originating_to: ctx.originating_to.clone(),
            to: ctx.to.clone(),
            reply_to_id_full: ctx.reply_to_id_full.clone(),
            reply_to_id: ctx.reply_to_id.clone(),
            message_thread_id: ctx.message_thread_id.clone(),
        }
    }
}

impl DurableReply {
    /// Where it goes. Without a recipient it cannot be stored.
    pub(crate) fn target(&self, of_turn: Option<&DeliveryTarget>) -> Option<DeliveryTarget> {
        let Self { options, payload, context } = self;
        let recipients =
            [&options.to, &of_turn.map(|it| it.to.clone()), &context.originating_to, &context.to];
        let to = recipients.into_iter().find(|to| non_blank(to.as_deref()).is_some())?.clone()?;
        let mut target = of_turn.cloned().unwrap_or_else(|| {
            let mut target = DeliveryTarget::new("");
            target.reply_to_id = context.reply_to_id_full.clone().or(context.reply_to_id.clone());
            target.thread_id = context.message_thread_id.clone();
            target
        });
        let of_payload = payload.get("replyToId").and_then(Value::as_str).map(str::to_owned);
        target.to = to;
        target.reply_to_id = options.reply_to_id.clone().or(of_payload).or(target.reply_to_id);
        target.thread_id = options.thread_id.clone().or(target.thread_id);
        Some(target)
    }
}

/// The outbox of an account that has a sender.
pub(crate) struct OutboxRoute<'a> {
    pub(super) outbox: &'a Arc<Outbox>,
    pub(super) name: QueueName,
}

impl OutboxRoute<'_> {
    pub(in crate::durable) fn into_name(self) -> QueueName {
        self.name
    }

    /// Stores all of `replies`, or none. Each goes out behind the earlier replies to its
    /// conversation. With `is_last`, the turn has no more to say.
    pub(crate) async fn store(
        &self,
        replies: &[(Value, DeliveryTarget)],
        ticket: Option<&Ticket>,
        is_last: bool,
    ) -> Result<StoredSends> {
        let mut sends = Vec::with_capacity(replies.len());
        for (payload, target) in replies {
            let (id, lane) = (uuid::Uuid::new_v4().to_string(), conversation(target)?);
            check_name("durable.to", &lane)?;
            sends.push(NewSend { id, lane, body: to_json(&StoredReply { payload, target })? });
        }
        let batch = NewSends { outbox: self.name.clone(), sends, event: None };
        let store = self.outbox.store.clone();
        self.outbox.start_worker(&self.name);
        let (parent, first) = match ticket {
            Some(ticket) => ticket.answer(batch, is_last).await?,
            None => store.push_sends(Arc::new(batch)).await?.unwrap_or_default(),
        };
        let changes = store.listen_for_sends(parent);
        Ok(StoredSends { store, parent, changes, ended: VecDeque::new(), read_through: first - 1 })
    }
}

fn conversation(target: &DeliveryTarget) -> Result<String> {
    let Some(thread) = &target.thread_id else { return Ok(target.to.clone()) };
    // A thread is the same whether its id came as a number or as text.
    Ok(format!("{} thread {}", target.to, to_json(thread)?.trim_matches('"')))
}

/// The stored finals of one turn. They are sent whether or not anybody follows them.
pub(crate) struct StoredSends {
    store: StoreHandle,
    parent: i64,
    changes: Listener,
    ended: VecDeque<SendProgress>,
    read_through: i64,
}

impl StoredSends {
    /// Waits until the next one has been sent, or left for the operator.
    pub(crate) async fn next(&mut self) -> Result<Option<MessageReceipt>> {
        let send = loop {
            if let Some(send) = self.ended.pop_front() {
                break send;
            }
            match self.store.sends(self.parent, self.read_through, READ_AT_ONCE).await {
                Ok(sends) => self.ended.extend(sends.into_iter().take_while(|it| it.has_ended())),
                Err(error) if *error.code() == ErrorCode::StoreFailed => {}
                Err(error) => return Err(error),
            }
            match self.ended.back() {
                Some(last) => self.read_through = last.id,
                None => drop(timeout(TICK, self.changes.raised()).await),
            }
        };
        let cause = send.error.unwrap_or_default();
        match send.state {
            EventState::Done => Ok(send.receipt),
            EventState::Failed => Err(Error::new(ErrorCode::SendFailed, cause)),
            _ => Err(Error::new(ErrorCode::SendUnknown, cause)),
        }
    }
}
