//! A turn's side of the outbox: it stores its finals together, then follows them.

use std::{collections::VecDeque, sync::Arc};

use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{Outbox, StoredReply};
use crate::{
    durable::{
        Attempt,
        monitor::TICK,
        settings::{check_name, queue_name},
    },
    error::{Error, Result},
    store::{
        Listener,
        queue::{NewSend, NewSends, Queue, QueueKind, QueueName, SendProgress, StoredDraft},
        random_id, to_json,
    },
    text::non_blank,
    transcript::OpenTurn,
    types::{
        DeliveryTarget, DurableOptions, ErrorCode, EventState, FinalizedMsgContext, MessageReceipt,
        ProblemKind, ThreadId,
    },
};

const READ_AT_ONCE: usize = 16;

/// A final reply that its plugin wants stored.
pub struct DurableReply {
    /// What the delivery's `durable` said.
    pub options: DurableOptions,
    /// The whole payload, as the sender will get it.
    pub payload: Value,
    /// Where the turn's context says that replies go.
    pub context: ContextRoute,
}

/// The fields of a context that stand in for a target when the facts are unknown.
pub struct ContextRoute {
    originating_to: Option<String>,
    to: Option<String>,
    reply_to_id_full: Option<String>,
    reply_to_id: Option<String>,
    message_thread_id: Option<ThreadId>,
}

impl ContextRoute {
    /// Reads them from a context.
    pub fn of(ctx: &FinalizedMsgContext) -> Self {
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

/// The outbox of one account.
pub(crate) struct OutboxRoute<'a> {
    pub(super) outbox: &'a Arc<Outbox>,
    pub(super) channel: &'a str,
    pub(super) account_id: Option<&'a str>,
    /// A turn without an event, which joins its transcript as its last replies are stored.
    pub turn: Option<&'a OpenTurn>,
}

impl OutboxRoute<'_> {
    pub(in crate::durable) fn name(&self) -> QueueName {
        queue_name(QueueKind::Outbox, self.channel, self.account_id)
    }

    pub(crate) fn has_sender(&self) -> bool {
        self.outbox.sender(&self.name()).is_some()
    }

    /// Whether the host has been told that the account's durable replies have no sender.
    pub(crate) fn is_known_to_lack_sender(&self) -> bool {
        self.outbox.state().lacking_sender.contains(&self.name())
    }

    pub(crate) fn report_no_sender(&self) {
        let name = self.name();
        if self.outbox.state().lacking_sender.insert(name.clone()) {
            self.outbox.services.report(ProblemKind::NoSender, &name, None, None);
        }
    }

    /// Stores all of `replies`, or none. Each goes out behind the earlier replies to its
    /// conversation. With `are_last`, the turn has no more to say. `draft` is what they leave of its
    /// draft, if it has one; the obsolete messages of that are removed behind them.
    pub(crate) async fn store(
        &self,
        replies: Vec<StoredReply>,
        draft: Option<&mut StoredDraft>,
        attempt: Option<&Attempt>,
        are_last: bool,
    ) -> Result<StoredSends> {
        let mut sends = Vec::<NewSend>::with_capacity(replies.len());
        for mut reply in replies {
            let (id, lane) = (uuid::Uuid::new_v4().to_string(), conversation(&reply.target)?);
            check_name("durable.to", &lane)?;
            if let Some(replaced) = &mut reply.replaces {
                replaced.follows = sends.last().map(|send| send.id.clone());
            }
            sends.push(NewSend { id, lane, wait_ms: reply.wait_ms, body: to_json(&reply)? });
        }
        let queue = self.queue(attempt.is_some()).await?;
        // No item has a negative id.
        let parent = attempt.map_or_else(|| -random_id(), Attempt::parent_of_sends);
        let stored = StoredSends {
            changes: queue.store.listen_for_sends(parent),
            unread: sends.iter().map(|send| send.id.clone()).collect(),
            ended: VecDeque::new(),
            must_wait: true,
            parent,
            attempt: attempt.cloned(),
            queue: Arc::clone(&queue),
        };
        let turn = self.turn.filter(|_| are_last).and_then(OpenTurn::answered);
        let mut batch = NewSends { outbox: queue.id, parent, sends, turn, ..NewSends::default() };
        if let Some(draft) = draft {
            batch.add_removals(draft.obsolete.extract_if(.., |message| message.is_senders));
            batch.draft = attempt.map(|_| draft.clone().into());
        }
        match attempt {
            Some(attempt) => attempt.store_finals(batch, are_last).await,
            None => queue.add_sends(batch).await?,
        }
        Ok(stored)
    }

    /// A turn under an inbox outlasts an outage of the store.
    async fn queue(&self, is_patient: bool) -> Result<Arc<Queue>> {
        loop {
            match self.outbox.working_queue(&self.name()).await {
                Err(error) if is_patient && *error.code() == ErrorCode::StoreFailed => {
                    sleep(TICK).await
                }
                queue => return queue,
            }
        }
    }
}

pub(super) fn conversation(target: &DeliveryTarget) -> Result<String> {
    let Some(thread) = &target.thread_id else { return Ok(target.to.clone()) };
    // A thread is the same whether its id came as a number or as text.
    Ok(format!("{} thread {}", target.to, to_json(thread)?.trim_matches('"')))
}

/// The stored finals of one turn. They are sent whether or not anybody follows them.
pub(crate) struct StoredSends {
    queue: Arc<Queue>,
    parent: i64,
    attempt: Option<Attempt>,
    changes: Listener,
    /// The ids of those that are not known to have ended.
    unread: VecDeque<String>,
    ended: VecDeque<Option<SendProgress>>,
    /// The first unread one had not ended when it was last looked at.
    must_wait: bool,
}

impl StoredSends {
    /// Waits until the next one has been sent, or left for the operator.
    pub(crate) async fn next(&mut self) -> Result<Option<MessageReceipt>> {
        match self.attempt.clone() {
            Some(attempt) if self.ended.is_empty() => attempt.wait_for_send(self.read()).await?,
            _ => self.read().await?,
        }
        let Some(send) = self.ended.pop_front().flatten() else { return Ok(None) };
        let cause = send.error.unwrap_or_default();
        match send.state {
            EventState::Done => Ok(send.receipt),
            EventState::Failed => Err(Error::new(ErrorCode::SendFailed, cause)),
            _ => Err(Error::new(ErrorCode::SendUnknown, cause)),
        }
    }

    /// Waits for the removals that came with them. An event does that by itself.
    pub(crate) async fn removals_ended(&mut self) {
        let store = &self.queue.store;
        while self.attempt.is_none()
            && store.count_sends(self.parent).await.is_ok_and(|it| it.open > 0)
        {
            let _ = timeout(TICK, self.changes.raised()).await;
        }
    }

    async fn read(&mut self) -> Result<()> {
        while self.ended.is_empty() && !self.unread.is_empty() {
            if self.must_wait {
                let _ = timeout(TICK, self.changes.raised()).await;
            }
            let ids = Vec::from_iter(self.unread.iter().take(READ_AT_ONCE).cloned());
            let sends = match self.queue.store.sends(self.queue.id, &ids).await {
                Err(error) if *error.code() == ErrorCode::StoreFailed => Vec::new(),
                sends => sends?,
            };
            let is_open =
                |it: &SendProgress| matches!(it.state, EventState::Waiting | EventState::Running);
            self.ended
                .extend(sends.into_iter().take_while(|send| !send.as_ref().is_some_and(is_open)));
            self.unread.drain(..self.ended.len());
            self.must_wait = self.ended.len() < ids.len();
        }
        Ok(())
    }
}
