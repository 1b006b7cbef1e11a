//! The pipeline's part in a transcript. Under an inbox, the event's life decides how the turn ends.

use futures_util::future::OptionFuture;

use super::{AnswerNotes, Transcripts, TurnFate, json, name, question};
use crate::{
    context::finalize_inbound_context,
    durable::Attempt,
    error::{Error, Result},
    store::{
        random_id,
        transcripts::{NewTurn, TurnWrite},
    },
    turn::Outcome,
    types::{BuildContextParams, ErrorCode, FinalizedMsgContext, HistoryEntry, ReadSessionParams},
};

/// Entries of pending history, each with its id if it is in the store.
type ReadHistory = Vec<(Option<i64>, HistoryEntry)>;

/// What one turn has for its transcript. It stays empty while transcripts are off.
#[derive(Default)]
pub(crate) struct TurnTranscript {
    /// The pending history that the kernel gave the turn.
    history: Option<ReadHistory>,
    pub answer: Option<AnswerNotes>,
    /// Present outside an inbox.
    pub open: Option<OpenTurn>,
}

impl TurnTranscript {
    /// Of the entries that were `read`, the turn was `given` these.
    pub(crate) fn note_history(&mut self, read: Option<ReadHistory>, given: &[HistoryEntry]) {
        let mut given = given.iter().peekable();
        self.history = read.map(|mut read| {
            read.retain(|(_, entry)| given.next_if_eq(&entry).is_some());
            read
        });
    }

    /// Sends the question to the store at once. Outside an inbox, the future tells when it is there.
    pub(crate) fn begin(
        &mut self,
        transcripts: &Transcripts,
        session: &ReadSessionParams,
        mut ctx: FinalizedMsgContext,
        facts: Option<&BuildContextParams>,
        attempt: Option<&Attempt>,
    ) -> Result<impl Future<Output = Result<()>> + Send + use<>> {
        let mut stored = None;
        if let Some(limits) = transcripts.limits.clone().transpose()? {
            ctx.check_limits()?;
            finalize_inbound_context(&mut ctx);
            let own_history = ctx.inbound_history.take().into_iter().flatten().map(|it| (None, it));
            let history = self.history.take().unwrap_or_else(|| own_history.collect());
            let transcript = name(session.store_path.as_deref(), &session.session_key);
            let turn = NewTurn {
                transcript: transcript
                    .ok_or_else(|| Error::invalid("sessionKey", "must not be blank"))?,
                question: Some(json(&question::entry(
                    &ctx,
                    facts.and_then(|it| it.media.as_ref()),
                ))),
                history: history.into_iter().map(|(id, entry)| (id, json(&entry))).collect(),
            };
            let source = attempt.map_or_else(|| -random_id(), |attempt| attempt.claim().item);
            let write = TurnWrite::new(source, limits).begin(turn);
            let answer = self.answer.insert(AnswerNotes::default()).clone();
            // This also starts the sweeper, which outlasts an inbox.
            let store = transcripts.store.get();
            match attempt {
                Some(attempt) => attempt.question_known(write, answer),
                None => {
                    stored = Some(store.write_turn(write));
                    let transcripts = transcripts.clone();
                    self.open = Some(OpenTurn { transcripts, source, answer, has_ended: false });
                }
            }
        }
        Ok(async { OptionFuture::from(stored).await.unwrap_or(Ok(())) })
    }
}

/// A turn outside an inbox whose question has been stored.
pub(crate) struct OpenTurn {
    transcripts: Transcripts,
    source: i64,
    answer: AnswerNotes,
    has_ended: bool,
}

impl OpenTurn {
    /// The write that keeps the turn with its answer so far.
    pub(crate) fn answered(&self) -> Option<TurnWrite> {
        self.transcripts.end(self.source, TurnFate::Answered, Some(&self.answer))
    }

    /// It changes nothing if the turn was kept as its finals were stored.
    pub(crate) fn end(
        mut self,
        outcome: &Outcome,
    ) -> impl Future<Output = Result<()>> + Send + use<> {
        let deliveries = &outcome.deliveries;
        let written = self.write(match outcome.error.as_ref().map(Error::code) {
            Some(ErrorCode::Aborted) => TurnFate::Aborted,
            Some(_) => TurnFate::Dropped,
            None if deliveries.sent == 0 && deliveries.failed > 0 => TurnFate::Dropped,
            None => TurnFate::Answered,
        });
        async move {
            OptionFuture::from(written).await.transpose()?;
            self.transcripts.store.note_expiry();
            Ok(())
        }
    }

    fn write(&mut self, fate: TurnFate) -> Option<impl Future<Output = Result<()>> + Send + use<>> {
        self.has_ended = true;
        let write = self.transcripts.end(self.source, fate, Some(&self.answer))?;
        Some(self.transcripts.store.get().write_turn(write))
    }
}

/// To drop a turn's future is to abort it. The write is made though nobody waits for it.
impl Drop for OpenTurn {
    fn drop(&mut self) {
        if !self.has_ended && tokio::runtime::Handle::try_current().is_ok() {
            drop(self.write(TurnFate::Aborted));
        }
    }
}
