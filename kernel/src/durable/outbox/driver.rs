//! Feeds a send's transition function, and carries out its effects. It decides nothing.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, PoisonError},
};

use futures_util::FutureExt;
use tokio::time::{Instant, timeout};

use super::{
    body::Body,
    send::{ChangeKind, DraftChange, Effect, Input, Refusal, Send, transition},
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
    store::queue::{DraftMessage, Item, NewSends, Next, Update},
    types::{MessageReceipt, ProblemKind, SendErrorScope, SendInfo},
};

/// A sender, with its settings.
pub(super) struct Registration {
    pub sender: Box<dyn JsonSender>,
    pub settings: SenderSettings,
}

impl Registration {
    pub(super) async fn call<T>(&self, hook: SenderCall<'_, T>) -> HookResult<T> {
        let answer = timeout(self.settings.timeout, without_panic(hook)).await;
        answer.map_err(|_| "the sender did not answer in time")?
    }
}

pub(super) async fn without_panic<T>(hook: SenderCall<'_, T>) -> HookResult<T> {
    AssertUnwindSafe(hook)
        .catch_unwind()
        .await
        .map_err(|_| BoxError::from("the sender panicked"))?
}

/// Until when an account's sends wait. The store knows too, but only a round trip later.
#[derive(Default)]
pub(super) struct AccountPause(Mutex<Option<Instant>>);

impl AccountPause {
    pub(super) fn extend(&self, ms: i64) {
        let mut until = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *until = (*until).max(Some(Instant::now() + duration(ms.unsigned_abs())));
    }

    pub(super) fn left_ms(&self) -> i64 {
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
        let claimed_at = Instant::now();
        let json = self.handle.take_body(&mut self.item).await?;
        let mut body = Body::read(&self.item.key, json);
        let change = match &body {
            Some(body) => self.draft_change(body).await?,
            None => None,
        };
        let mut send = Send::claimed(self.item.past.clone(), change);
        let mut input = if body.is_some() { Input::Start } else { Input::Unreadable };
        loop {
            let effect;
            let rules = &self.registration.settings;
            (send, effect) = transition(send, input, rules, millis(claimed_at.elapsed()));
            input = match effect {
                Effect::Release(mut update) => {
                    let is_sent = update.end.is_some_and(|it| matches!(it.next, Next::Done { .. }));
                    if let Some(note) = body.and_then(|body| body.transcript).filter(|_| is_sent) {
                        let (transcripts, send) =
                            (&self.services.transcripts, self.item.claim.item);
                        update.turn =
                            transcripts.unprompted(send, &note.session_key, &note.payload);
                    }
                    return self.release(update, None).await;
                }
                Effect::ReleaseAsEdited(mut update) => {
                    update.result = without_text(MessageReceipt::new(body?.draft?.ids));
                    return self.release(update, None).await;
                }
                Effect::ReleaseAndRemoveDraft(update) => {
                    let parent = self.item.claim.parent?;
                    let mut removal = NewSends { parent, ..NewSends::default() };
                    removal.add_removals(body?.draft);
                    return self.release(update, Some(removal)).await;
                }
                effect => tokio::select! {
                    biased;
                    () = self.handle.lost().cancelled() => return None,
                    () = self.handle.controls.halt.cancelled() => Input::Closing,
                    input = self.carry_out(effect, body.as_mut()?) => input?,
                },
            };
        }
    }

    /// Gives `None` if the claim is lost.
    async fn draft_change(&self, body: &Body) -> Option<Option<DraftChange>> {
        let Some(message) = &body.draft else { return Some(None) };
        let mut kind = body.change;
        if let Some(earlier) = &body.follows {
            let (queue, ids) = (&self.handle.queue, std::slice::from_ref(earlier));
            let found = self.handle.persist(|| queue.store.sends(queue.id, ids)).await?;
            if found.into_iter().flatten().any(|send| send.is_sent_anew) {
                kind = ChangeKind::SendAnew;
            }
        }
        Some(Some(DraftChange { kind, ids: message.ids.len() }))
    }

    async fn carry_out(&self, effect: Effect, body: &mut Body) -> Option<Input> {
        let (registration, sender) = (&self.registration, &self.registration.sender);
        let mut info =
            SendInfo::new(&*self.item.key, &*self.handle.queue.name.account, body.target.clone());
        info.piece.clone_from(&body.piece);
        let (payload, message) = (|| body.payload.clone(), body.draft.as_mut());
        let arrived = |receipt| Input::Arrived { receipt: without_text(receipt) };
        let answer = match effect {
            Effect::Release(_) | Effect::ReleaseAsEdited(_) | Effect::ReleaseAndRemoveDraft(_) => {
                return None;
            }
            Effect::CheckAccount => {
                self.handle.confirm().await?;
                return Some(Input::AccountWaits { ms: self.pause.left_ms() });
            }
            Effect::Send => registration.call(sender.send(payload(), info)).await.map(arrived),
            Effect::Reconcile => {
                registration.call(sender.reconcile(info)).await.map(|it| reconciled(it, arrived))
            }
            Effect::FindDraft => {
                let message = message?;
                let answer = registration.call(sender.reconcile(as_post_of(message, info))).await;
                answer.map(|it| reconciled(it, |receipt| found(message, receipt)))
            }
            Effect::PostDraftAgain => {
                let message = message?;
                let post = sender.send(payload(), as_post_of(message, info));
                registration.call(post).await.map(|receipt| found(message, receipt))
            }
            Effect::EditDraft => {
                // The send's own id is kept for the case that it goes out as a new message.
                info.id.push_str("-edit");
                let edit = sender.edit(message?.editable_id()?.to_owned(), payload(), info);
                registration.call(edit).await.map(|()| Input::DraftChanged)
            }
            Effect::RemoveDraft => self.remove(&message?.ids, &info).await,
        };
        Some(answer.unwrap_or_else(|error| match error.downcast_ref::<SendError>() {
            None => Input::Threw(error.to_string()),
            Some(refusal) => Input::Refused(Refusal {
                error: refusal.to_string(),
                is_permanent: refusal.is_permanent,
                retry_after_ms: refusal.retry_after.map(millis),
                is_for_account: refusal.scope == SendErrorScope::Account,
            }),
        }))
    }

    async fn remove(&self, ids: &[String], info: &SendInfo) -> HookResult<Input> {
        for (place, id) in ids.iter().enumerate() {
            let mut info = info.clone().with_draft(true);
            info.id = format!("{}-{place}", info.id);
            self.registration.call(self.registration.sender.remove(id.clone(), info)).await?;
        }
        Ok(Input::DraftChanged)
    }

    async fn release(&mut self, update: Update, sends: Option<NewSends>) -> Option<()> {
        let (end, error) = (update.end?, update.error.clone().or(self.item.past.error.take()));
        end.pause_ms.inspect(|&ms| self.pause.extend(ms));
        let error = match self.handle.save(update, sends).await {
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

fn reconciled(answer: Reconciled, if_sent: impl FnOnce(MessageReceipt) -> Input) -> Input {
    match answer {
        Reconciled::Sent(receipt) => if_sent(receipt),
        Reconciled::NotSent => Input::NotSent,
        Reconciled::Unknown => Input::CannotTell,
    }
}

fn as_post_of(message: &DraftMessage, mut info: SendInfo) -> SendInfo {
    info.id.clone_from(&message.send_id);
    info.with_draft(true)
}

fn found(message: &mut DraftMessage, receipt: MessageReceipt) -> Input {
    message.ids = receipt.platform_message_ids;
    Input::DraftFound { ids: message.ids.len() }
}

/// The platform's own answer usually repeats the text, which must not outlive the send.
fn without_text(mut receipt: MessageReceipt) -> Option<String> {
    receipt.raw = None;
    receipt.parts.iter_mut().flatten().for_each(|part| part.raw = None);
    serde_json::to_string(&receipt).ok()
}
