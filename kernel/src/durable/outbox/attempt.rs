//! One attempt at a stored reply.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};

use super::sender::{JsonSender, Reconciled, SendError, SenderCall};
use crate::{
    durable::{
        backoff::{Retries, millis},
        worker::Hold,
    },
    error::{BoxError, HookResult},
    store::queue::{DEFAULT_RETENTION_MS, Item, Next, Settlement},
    types::{DeliveryTarget, MessageReceipt, SendInfo},
};

/// The body of a send.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredReply<P = serde_json::Value, T = DeliveryTarget> {
    pub payload: P,
    pub target: T,
}

/// A sender, with its settings.
pub(super) struct Registration {
    pub sender: Box<dyn JsonSender>,
    pub retries: Retries,
    pub timeout: Duration,
}

impl Registration {
    pub(super) async fn attempt(&self, account: &str, item: Item, hold: Hold) {
        // The claim is the note that a send may go out: whoever finds it crashed must ask first.
        let in_doubt = item.exposed || item.crashed;
        let put_back = |exposed| Settlement {
            exposed: Some(exposed),
            ..Settlement::untried(Next::Wait { delay_ms: 0 })
        };
        if hold.halt.is_cancelled() {
            return hold.settle(put_back(in_doubt)).await;
        }
        let settlement = tokio::select! {
            biased;
            () = hold.lost.cancelled() => return,
            settlement = self.send(account, &item, in_doubt) => settlement,
            () = hold.halt.cancelled() => put_back(true),
        };
        hold.settle(settlement).await;
    }

    async fn send(&self, account: &str, item: &Item, in_doubt: bool) -> Settlement {
        let Ok(StoredReply { payload, target }) = serde_json::from_str::<StoredReply>(&item.body)
        else {
            return Settlement::untried(Next::Failed).because("the stored reply is unreadable");
        };
        let info = SendInfo::new(&*item.key, account, target);
        let attempt = item.attempts + 1;
        if in_doubt {
            match self.call(self.sender.reconcile(info.clone())).await {
                Ok(Reconciled::NotSent) => {}
                Ok(Reconciled::Sent(receipt)) => {
                    return Settlement { attempted: false, ..sent(&receipt) };
                }
                Ok(Reconciled::Unknown) if item.crashed => {
                    return unknown().because("the gateway stopped during the send");
                }
                Ok(Reconciled::Unknown) => return unknown(),
                Err(error) => return self.in_doubt(attempt).because(error),
            }
        }
        if item.attempts >= self.retries.max_attempts {
            return Settlement { exposed: Some(false), ..Settlement::untried(Next::Failed) };
        }
        match self.call(self.sender.send(payload, info)).await {
            Ok(receipt) => sent(&receipt),
            Err(error) => match error.downcast_ref::<SendError>() {
                Some(refusal) => self.not_sent(attempt, refusal),
                // It comes back even after the last attempt, to be reconciled.
                None => self.in_doubt(attempt.min(self.retries.max_attempts - 1)),
            }
            .because(error),
        }
    }

    fn in_doubt(&self, attempt: u32) -> Settlement {
        let delay_ms = if attempt == 0 {
            Some(millis(self.retries.first_delay))
        } else {
            self.retries.delay_after(attempt)
        };
        let next = delay_ms.map_or(Next::Interrupted, |delay_ms| Next::Wait { delay_ms });
        Settlement { exposed: Some(true), ..Settlement::tried(next) }
    }

    fn not_sent(&self, attempt: u32, refusal: &SendError) -> Settlement {
        let next = match self.retries.delay_after(attempt) {
            Some(backoff) if !refusal.is_permanent => {
                Next::Wait { delay_ms: refusal.retry_after.map_or(backoff, millis) }
            }
            _ => Next::Failed,
        };
        Settlement { exposed: Some(false), ..Settlement::tried(next) }
    }

    async fn call<T>(&self, hook: SenderCall<'_, T>) -> HookResult<T> {
        let answer = tokio::time::timeout(self.timeout, AssertUnwindSafe(hook).catch_unwind());
        let answer = answer.await.map_err(|_| "the sender did not answer in time")?;
        answer.map_err(|_| BoxError::from("the sender panicked"))?
    }
}

fn sent(receipt: &MessageReceipt) -> Settlement {
    // The platform's own answer usually repeats the text, which must not outlive the send.
    let mut receipt = receipt.clone();
    receipt.raw = None;
    receipt.parts.iter_mut().flatten().for_each(|part| part.raw = None);
    let done = Settlement::tried(Next::Done { retention_ms: DEFAULT_RETENTION_MS });
    Settlement { delivered: 1, result: serde_json::to_string(&receipt).ok(), ..done }
}

fn unknown() -> Settlement {
    Settlement { exposed: Some(true), ..Settlement::untried(Next::Interrupted) }
}
