//! What was asked and answered in each session.
//!
//! A turn's question is stored before its agent runs, where nobody can read it yet. The turn's end
//! keeps it, with the answer, or drops it. So a reset or a retraction in between has a row to act on.

mod answer;
mod question;
#[cfg(all(test, feature = "sqlite"))]
mod tests;
mod turn;

use serde_json::Value;

pub use self::question::QUESTION_KEYS;
pub(crate) use self::{
    answer::AnswerNotes,
    turn::{OpenTurn, TurnTranscript},
};
use crate::{
    error::{Error, Result},
    limits::{check_json, lifetime_ms},
    routing::fold,
    store::{
        StoreHandle,
        sweeper::SweptStore,
        transcripts::{NewTurn, TranscriptName, TurnLimits, TurnWrite},
    },
    types::{ReadTranscriptParams, ReplyPayload, TranscriptEntry, TranscriptOptions},
};

const DEFAULT_RETENTION_MS: u64 = 30 * 24 * 60 * 60 * 1000;
const DEFAULT_MAX_TURNS: u64 = 1000;
const DEFAULT_READ_TURNS: u64 = 20;

/// What the end of a turn means for its transcript.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TurnFate {
    /// Its question is kept, with its answer if it has one.
    Answered,
    /// Its question is kept alone.
    Aborted,
    Dropped,
}

/// The transcripts of a runtime, which may be off.
#[derive(Clone)]
pub struct Transcripts {
    store: SweptStore,
    /// Absent if they are off. Building a runtime cannot fail, so a bad option waits here.
    limits: Option<Result<TurnLimits>>,
}

impl Transcripts {
    pub(crate) fn new(store: SweptStore, options: Option<&TranscriptOptions>) -> Self {
        let limits = options.map(|options| {
            let retention_ms = options.retention_ms.unwrap_or(DEFAULT_RETENTION_MS);
            let retention_ms = lifetime_ms("transcript.retentionMs", retention_ms)?;
            match options.max_turns.unwrap_or(DEFAULT_MAX_TURNS) {
                0 => Err(Error::invalid("transcript.maxTurns", "must be at least 1")),
                most => Ok(TurnLimits { retention_ms, max_turns: count(most) }),
            }
        });
        Self { store, limits }
    }

    /// Whether the runtime was given the option `transcript`.
    pub fn are_on(&self) -> bool {
        self.limits.is_some()
    }

    /// Refuses options that are out of range.
    pub fn check_options(&self) -> Result<()> {
        self.limits.clone().transpose().map(drop)
    }

    /// Reads what an agent gives to `remember`, and refuses it if it is too large.
    pub fn parse_data(json: &str) -> Result<Value> {
        check_json("remember", json)?;
        serde_json::from_str(json)
            .map_err(|_| Error::invalid("remember", "cannot be stored as JSON"))
    }

    pub(crate) fn limits(&self) -> Option<TurnLimits> {
        self.limits.clone()?.ok()
    }

    pub(crate) async fn read(&self, params: &ReadTranscriptParams) -> Result<Vec<TranscriptEntry>> {
        let Some(limits) = self.limits.clone().transpose()? else { return Ok(Vec::new()) };
        let turns = params.limit.unwrap_or(DEFAULT_READ_TURNS).min(limits.max_turns.unsigned_abs());
        read(self.store.get(), params.store_path.as_deref(), &params.session_key, turns).await
    }

    /// The write that ends the turn of `source`, unless transcripts are off.
    pub(crate) fn end(
        &self,
        source: i64,
        fate: TurnFate,
        answer: Option<&AnswerNotes>,
    ) -> Option<TurnWrite> {
        let write = TurnWrite::new(source, self.limits()?);
        Some(match fate {
            TurnFate::Answered => {
                write.keep(answer.and_then(AnswerNotes::entry).as_ref().map(json))
            }
            TurnFate::Aborted => write.keep_as_aborted(),
            TurnFate::Dropped => write.drop_turn(),
        })
    }

    /// The write that adds a message which answers nobody, unless transcripts are off. `send` is the
    /// id of its item in the outbox.
    pub(crate) fn unprompted(
        &self,
        send: i64,
        session_key: &str,
        payload: &ReplyPayload,
    ) -> Option<TurnWrite> {
        let write = TurnWrite::new(send, self.limits()?);
        let answer = AnswerNotes::default();
        answer.add(payload);
        let entry = answer.entry()?.with_unprompted(true);
        let turn =
            NewTurn { transcript: name(None, session_key)?, question: None, history: Vec::new() };
        Some(write.begin(turn).keep(Some(json(&entry))))
    }
}

/// The entries of a session's last `turns` turns, oldest first.
pub(crate) async fn read(
    store: &StoreHandle,
    store_path: Option<&str>,
    session_key: &str,
    turns: u64,
) -> Result<Vec<TranscriptEntry>> {
    let Some(name) = name(store_path, session_key) else { return Ok(Vec::new()) };
    store.read_transcript(name, count(turns)).await
}

/// A blank key names none.
fn name(store_path: Option<&str>, session_key: &str) -> Option<TranscriptName> {
    Some(TranscriptName::new(store_path.unwrap_or_default(), &fold(session_key)?))
}

/// The databases add a limit to an offset, which must not overflow.
fn count(turns: u64) -> i64 {
    turns.min(u32::MAX.into()).cast_signed()
}

fn json(entry: &impl serde::Serialize) -> String {
    serde_json::json!(entry).to_string()
}
