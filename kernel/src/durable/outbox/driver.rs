//! Feeds a send's transition function, and carries out its effects. It decides nothing.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, PoisonError},
};

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

use super::{
    send::{Effect, Input, Refusal, Send, transition},
    sender::{JsonSender, Reconciled, SendError, SenderCall},
};
use crate::{
    durable::{
        Services,
        backoff::millis,
        settings::{SenderSettings, duration},
        worker::ClaimHandle,
    },
    error::{BoxError, HookResult},
    store::queue::{Item, Update},
    types::{DeliveryTarget, MessageReceipt, ProblemKind, ReplyPiece, SendErrorScope, SendInfo},
};

/// The body of a send.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredReply<P = serde_json::Value, T = DeliveryTarget> {
    pub payload: P,
    pub target: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub piece: Option<ReplyPiece>,
}

/// A sender, with its settings.
pub(super) struct Registration {
    pub sender: Box<dyn JsonSender>,
    pub settings: SenderSettings,
}

/// Until when an account's sends wait. The store knows too, but only a round trip later.
#[derive(Default)]
pub(super) struct AccountPause(Mutex<Option<Instant>>);

impl AccountPause {
    fn extend(&self, ms: i64) {
        let mut until = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *until = (*until).max(Some(Instant::now() + duration(ms.unsigned_abs())));
    }

    fn left_ms(&self) -> i64 {
        let until = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        until.map_or(0, |until| millis(until.saturating_duration_since(Instant::now())))
    }
}

pub(super) struct Driver {
    pub services: Arc<Services>,
    pub registration: Arc<Registration>,
    pub pause: Arc<AccountPause>,
    pub item: Item,
    pub handle: ClaimHandle,
}

impl Driver {
    /// Gives `None` if the claim is lost.
    pub(super) async fn run(mut self) -> Option<()> {
        let (claimed_at, mut send) = (Instant::now(), Send::claimed(self.item.past.clone()));
        let body = self.handle.take_body(&mut self.item).await?;
        let (mut input, reply) = match serde_json::from_str::<StoredReply>(&body) {
            Ok(reply) => (Input::Start, Some(reply)),
            Err(_) => (Input::Unreadable, None),
        };
        drop(body);
        loop {
            let effect;
            let rules = &self.registration.settings;
            (send, effect) = transition(send, input, rules, millis(claimed_at.elapsed()));
            if let Effect::Release(update) = effect {
                return self.release(update).await;
            }
            input = tokio::select! {
                biased;
                () = self.handle.lost().cancelled() => return None,
                () = self.handle.controls.halt.cancelled() => Input::Closing,
                input = self.carry_out(effect, reply.as_ref()?) => input?,
            };
        }
    }

    async fn carry_out(&self, effect: Effect, reply: &StoredReply) -> Option<Input> {
        let sender = &self.registration.sender;
        let info = || {
            let account = &*self.handle.queue.name.account;
            let mut info = SendInfo::new(&*self.item.key, account, reply.target.clone());
            info.piece.clone_from(&reply.piece);
            info
        };
        let answer = match effect {
            Effect::Release(_) => return None,
            Effect::CheckAccount => {
                self.handle.confirm().await?;
                return Some(Input::AccountWaits { ms: self.pause.left_ms() });
            }
            Effect::Reconcile => self.call(sender.reconcile(info())).await,
            Effect::Send => {
                self.call(sender.send(reply.payload.clone(), info())).await.map(Reconciled::Sent)
            }
        };
        Some(match answer {
            Ok(Reconciled::Sent(receipt)) => Input::Arrived { receipt: without_text(receipt) },
            Ok(Reconciled::NotSent) => Input::NotSent,
            Ok(Reconciled::Unknown) => Input::CannotTell,
            Err(error) => match error.downcast_ref::<SendError>() {
                None => Input::Threw(error.to_string()),
                Some(refusal) => Input::Refused(Refusal {
                    error: refusal.to_string(),
                    is_permanent: refusal.is_permanent,
                    retry_after_ms: refusal.retry_after.map(millis),
                    is_for_account: refusal.scope == SendErrorScope::Account,
                }),
            },
        })
    }

    async fn call<T>(&self, hook: SenderCall<'_, T>) -> HookResult<T> {
        let answer =
            timeout(self.registration.settings.timeout, AssertUnwindSafe(hook).catch_unwind());
        let answer = answer.await.map_err(|_| "the sender did not answer in time")?;
        answer.map_err(|_| BoxError::from("the sender panicked"))?
    }

    async fn release(&mut self, update: Update) -> Option<()> {
        let (end, error) = (update.end?, update.error.clone().or(self.item.past.error.take()));
        end.pause_ms.inspect(|&ms| self.pause.extend(ms));
        let error = match self.handle.save(update, None).await {
            Some(()) => end.next.needs_operator().then_some(error)?,
            None => Some(self.handle.fail_if_unwritable().await?),
        };
        self.services.report(
            ProblemKind::SendStuck,
            &self.handle.queue.name,
            Some(&self.item.key),
            error,
        );
        Some(())
    }
}

/// The platform's own answer usually repeats the text, which must not outlive the send.
fn without_text(mut receipt: MessageReceipt) -> Option<String> {
    receipt.raw = None;
    receipt.parts.iter_mut().flatten().for_each(|part| part.raw = None);
    serde_json::to_string(&receipt).ok()
}
