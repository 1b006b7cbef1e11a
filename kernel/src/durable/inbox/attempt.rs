//! What a turn under an inbox tells it, and asks of it, on the way through the pipeline.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{mpsc::UnboundedSender, oneshot};
use tokio_util::sync::CancellationToken;

use super::event::{Answer, Failure, Input, TurnSummary};
use crate::{
    durable::{settings::InboxSettings, worker::Slot},
    error::Error,
    store::{
        queue::{Claim, DraftMessage, Item, ItemKind, NewSends, StoredDraft},
        system_time,
        transcripts::TurnWrite,
    },
    transcript::AnswerNotes,
    turn::Outcome,
    types::{ChannelTurnAdmission, NormalizedTurnInput},
};

/// An input for the event's driver.
pub(super) struct Message {
    pub input: Input,
    pub attached: Attachments,
}

#[derive(Default)]
pub(super) struct Attachments {
    pub sends: Option<NewSends>,
    /// Goes with the next write of the event.
    pub turn: Option<TurnWrite>,
    pub answer_to: Option<oneshot::Sender<Answer>>,
}

impl Message {
    /// The copy has nobody to answer.
    pub(super) fn copy_if_draft_change(input: &Input, attached: &Attachments) -> Option<Self> {
        let &Input::DraftChanged { became_final } = input else { return None };
        let draft = attached.sends.as_ref()?.draft.as_ref()?.draft.clone();
        let attached =
            Attachments { sends: Some(NewSends::of_draft(draft)), ..Attachments::default() };
        Some(Self { input: Input::DraftChanged { became_final }, attached })
    }
}

impl From<Input> for Message {
    fn from(input: Input) -> Self {
        Self { input, attached: Attachments::default() }
    }
}

/// One attempt at one event. Clones share it.
///
/// What the inbox does not allow never returns: the turn is being aborted, which drops the call.
#[derive(Clone)]
pub struct Attempt(Arc<Shared>);

struct Shared {
    claim: Claim,
    key: String,
    kind: ItemKind,
    number: u32,
    is_repeat: bool,
    settings: Arc<InboxSettings>,
    abort: CancellationToken,
    slot: Arc<Slot>,
    driver: UnboundedSender<Message>,
    notes: Mutex<Notes>,
}

/// What one step of the turn leaves for a later one.
#[derive(Default)]
struct Notes {
    /// Tells when the admission, and the question if that is kept, are in the store.
    admission_saved: Option<oneshot::Receiver<Answer>>,
    /// The stored history that the turn has read: its key, and the newest id.
    history: Option<(String, i64)>,
    /// Present if the turn goes into a transcript.
    answer: Option<AnswerNotes>,
    delivery_failure: Option<Failure>,
    is_giving_up: bool,
    /// As the store holds it.
    draft: StoredDraft,
}

/// What a turn is to do before `finalize`, because its event will not run again.
#[derive(Default)]
pub(crate) struct LastSteps {
    pub remove_draft: bool,
    pub failure_reply: Option<String>,
}

/// Is held during a direct delivery, until that has been counted.
pub(crate) struct Delivering<'a>(&'a Attempt);

impl Drop for Delivering<'_> {
    fn drop(&mut self) {
        self.0.tell(Input::DeliveryEnded);
    }
}

impl Attempt {
    pub(super) fn new(
        item: &Item,
        settings: &Arc<InboxSettings>,
        slot: Arc<Slot>,
        driver: UnboundedSender<Message>,
    ) -> Self {
        Self(Arc::new(Shared {
            claim: item.claim.clone(),
            key: item.key.clone(),
            kind: item.kind,
            number: item.past.attempts + 1,
            is_repeat: item.past.attempts > 0 || item.past.error.is_some(),
            settings: Arc::clone(settings),
            abort: CancellationToken::new(),
            slot,
            driver,
            notes: Mutex::new(Notes { draft: item.draft.clone(), ..Notes::default() }),
        }))
    }

    /// The event's key. Of debounced events, the first one's.
    pub fn key(&self) -> &str {
        &self.0.key
    }

    /// Counts from 1.
    pub fn number(&self) -> u32 {
        self.0.number
    }

    /// Is cancelled by an interrupt, a timeout, the end of a grace or the loss of the claim.
    pub fn abort(&self) -> &CancellationToken {
        &self.0.abort
    }

    /// Whether an earlier attempt failed or crashed.
    pub(crate) fn is_repeat(&self) -> bool {
        self.0.is_repeat
    }

    pub(crate) fn is_stale(&self, input: &NormalizedTurnInput) -> bool {
        let sent_at = input.timestamp.as_ref().and_then(serde_json::Number::as_f64);
        let ages = sent_at.zip(self.0.settings.max_age_ms);
        ages.is_some_and(|(sent_at, max_age_ms)| system_time() as f64 - sent_at > max_age_ms as f64)
    }

    /// An answered event never comes back to clear its history, so the answer has to.
    pub(crate) fn read_history(&self, key: &str, through_id: i64) {
        self.notes().history = Some((key.to_owned(), through_id));
    }

    /// An ordinary turn goes on while this is stored, as far as [`Self::before_dispatch`].
    pub(crate) async fn admitted(&self, admission: &ChannelTurnAdmission) {
        let saved = self.ask(Input::Admitted(admission.clone()), None);
        if self.0.kind == ItemKind::Ordinary {
            self.notes().admission_saved = Some(saved);
        } else {
            allowed(saved).await;
        }
    }

    /// Stores the turn's question. The turn goes on meanwhile, as far as [`Self::before_dispatch`].
    pub(crate) fn question_known(&self, question: TurnWrite, answer: AnswerNotes) {
        let (answer_to, saved) = oneshot::channel();
        let attached = Attachments {
            turn: Some(question),
            answer_to: Some(answer_to),
            ..Attachments::default()
        };
        let mut notes = self.notes();
        (notes.admission_saved, notes.answer) = (Some(saved), Some(answer));
        let _ = self.0.driver.send(Message { input: Input::QuestionKnown, attached });
    }

    pub(super) fn answer_notes(&self) -> Option<AnswerNotes> {
        self.notes().answer.clone()
    }

    pub(crate) fn claim(&self) -> &Claim {
        &self.0.claim
    }

    /// Lets an admitted interrupt end what is before it. Gives its admission if it ends too.
    pub(crate) async fn interrupt_others(&self) -> Option<ChannelTurnAdmission> {
        if self.0.kind == ItemKind::Ordinary {
            return None;
        }
        let answer = allowed(self.ask(Input::ReadyToInterrupt, None)).await;
        (answer == Answer::Stop).then(|| ChannelTurnAdmission::handled("stop"))
    }

    pub(crate) async fn before_dispatch(&self) {
        let saved = self.notes().admission_saved.take();
        if let Some(saved) = saved {
            allowed(saved).await;
        }
    }

    pub(crate) async fn begin_own_dispatch(&self) {
        allowed(self.ask(Input::OwnDispatchBegins, None)).await;
    }

    pub(crate) async fn begin_delivery(&self) -> Delivering<'_> {
        allowed(self.ask(Input::DeliveryBegins, None)).await;
        Delivering(self)
    }

    /// As [`Self::begin_delivery`], for one that is safe to repeat.
    pub(crate) async fn begin_last_edit(&self) -> Delivering<'_> {
        allowed(self.ask(Input::LastEditBegins, None)).await;
        Delivering(self)
    }

    pub(crate) fn draft(&self) -> StoredDraft {
        self.notes().draft.clone()
    }

    /// An interrupt's turn removes the drafts of the waiting events that it has ended.
    pub(super) fn inherit_drafts(&self, messages: Vec<DraftMessage>) {
        self.notes().draft.obsolete.extend(messages);
    }

    pub(super) fn draft_saved(&self, draft: Option<StoredDraft>) {
        if let Some(draft) = draft {
            self.notes().draft = draft;
        }
    }

    /// Also waits for the writes that the turn has asked for so far.
    pub(crate) async fn before_draft_request(&self) {
        allowed(self.ask(Input::DraftRequestBegins, None)).await;
    }

    pub(crate) async fn save_draft(&self, draft: &StoredDraft, became_final: bool) {
        if became_final || self.notes().draft != *draft {
            let write = NewSends::of_draft(draft.clone());
            allowed(self.ask(Input::DraftChanged { became_final }, Some(write))).await;
        }
    }

    pub(crate) fn delivery_failed(&self, error: &Error) {
        self.notes().delivery_failure = Some(Failure::of(error));
    }

    /// The `parent` of the replies that this turn stores. A failure reply is no part of its answer.
    pub(in crate::durable) fn parent_of_sends(&self) -> i64 {
        if self.notes().is_giving_up { -self.0.claim.item } else { self.0.claim.item }
    }

    /// Stores finals, in one transaction with what they mean for the event.
    pub(in crate::durable) async fn store_finals(&self, mut sends: NewSends, are_last: bool) {
        sends.history = self.notes().history.clone().filter(|_| are_last && sends.parent > 0);
        allowed(self.ask(Input::Finals { are_last }, Some(sends))).await;
    }

    /// While it waits for a stored reply, the turn holds its lane but no slot.
    pub(in crate::durable) async fn wait_for_send<T>(&self, waiting: impl Future<Output = T>) -> T {
        self.0.slot.idle_during(waiting).await
    }

    /// Reports how the stages before `finalize` ended.
    pub(crate) async fn stages_ended(
        &self,
        outcome: &Outcome,
        lacked_store: bool,
        can_reply: bool,
    ) -> LastSteps {
        let last_delivery_failure = self.notes().delivery_failure.take();
        let has_failed = outcome.error.is_some() || last_delivery_failure.is_some();
        let summary = TurnSummary::of(outcome, lacked_store);
        let has_draft = !outcome.dispatched && !self.notes().draft.is_empty();
        let summary = TurnSummary { last_delivery_failure, can_reply, has_draft, ..summary };
        let answer = self.ask(Input::StagesEnded(summary), None);
        // Only then is the answer worth waiting for.
        if !(has_draft || has_failed && self.0.settings.failure_reply.is_some()) {
            return LastSteps::default();
        }
        match answer.await {
            Ok(Answer::SendFailureReply(text)) => {
                self.notes().is_giving_up = true;
                LastSteps { remove_draft: has_draft, failure_reply: Some(text) }
            }
            Ok(Answer::RemoveDraft) => LastSteps { remove_draft: true, failure_reply: None },
            _ => LastSteps::default(),
        }
    }

    pub(super) fn tell(&self, input: Input) {
        // The driver may have given up on the turn.
        let _ = self.0.driver.send(input.into());
    }

    fn ask(&self, input: Input, sends: Option<NewSends>) -> oneshot::Receiver<Answer> {
        let (answer_to, answer) = oneshot::channel();
        let attached = Attachments { sends, turn: None, answer_to: Some(answer_to) };
        let _ = self.0.driver.send(Message { input, attached });
        answer
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn allowed(answer: oneshot::Receiver<Answer>) -> Answer {
    match answer.await {
        Ok(answer) => answer,
        Err(_) => std::future::pending().await,
    }
}
