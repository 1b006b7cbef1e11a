//! Transcripts, from Rust.

use std::sync::PoisonError;

use serde::Serialize;

use super::AgentTurn;
use crate::{
    PluginRuntime,
    error::{Error, Result},
    transcript::Transcripts,
    types::{ReadTranscriptOptions, ReadTranscriptParams, ResetSessionParams, TranscriptEntry},
};

impl AgentTurn {
    /// The last turns of this turn's session, without the present one, as entries, oldest first.
    /// There are none unless the runtime keeps [transcripts](crate::RuntimeBuilder::transcript).
    ///
    /// ```
    /// use turnkit::{AgentTurn, Runtime, types::TranscriptOptions};
    ///
    /// let runtime = Runtime::builder()
    ///     .transcript(TranscriptOptions::default())
    ///     .agent(async |turn: AgentTurn| {
    ///         let earlier = turn.read_transcript(&Default::default()).await?;
    ///         Ok(format!("{} entries came before this", earlier.len()))
    ///     })
    ///     .build();
    /// ```
    pub async fn read_transcript(
        &self,
        options: &ReadTranscriptOptions,
    ) -> Result<Vec<TranscriptEntry>> {
        let session = self.info.session.as_ref();
        let key = session.map(|it| &it.session_key).or(self.ctx.session_key.as_ref());
        let mut params = ReadTranscriptParams::new(key.map_or("", String::as_str));
        params.store_path = session.and_then(|it| it.store_path.clone());
        params.limit = options.limit;
        self.transcripts.read(&params).await
    }

    /// Attaches JSON, such as tool calls, to this turn's answer as its `data`. A later call replaces
    /// it. It does nothing unless the runtime keeps transcripts.
    ///
    /// # Errors
    /// `limit-exceeded` if the JSON is past 1 MiB or 100 levels of nesting.
    pub fn remember(&self, data: &(impl Serialize + ?Sized)) -> Result<()> {
        if self.transcripts.are_on() {
            let json = serde_json::to_string(data)
                .map_err(|_| Error::invalid("remember", "cannot be stored as JSON"))?;
            let data = Transcripts::parse_data(&json)?;
            *self.remembered.lock().unwrap_or_else(PoisonError::into_inner) = Some(data);
        }
        Ok(())
    }
}

impl PluginRuntime {
    /// The last turns of a session, as entries, oldest first. There are none unless the runtime
    /// keeps [transcripts](crate::RuntimeBuilder::transcript).
    pub async fn read_transcript(
        &self,
        params: &ReadTranscriptParams,
    ) -> Result<Vec<TranscriptEntry>> {
        self.check_open()?;
        self.transcripts().read(params).await
    }

    /// Erases a session's transcript, and gives the session a new id. A turn that is under way in it
    /// will not be written.
    ///
    /// # Errors
    /// If the key is blank, or the store fails.
    pub async fn reset_session(&self, params: &ResetSessionParams) -> Result<()> {
        self.sessions().reset(params).await
    }
}
