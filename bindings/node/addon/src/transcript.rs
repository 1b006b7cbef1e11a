//! Transcripts.

use napi_derive::napi;
use turnkit::host::Transcripts;

use crate::{
    decode::{decode, export},
    runtime::Kernel,
};

#[napi]
impl Kernel {
    /// Starts to read a transcript.
    #[napi]
    pub fn start_read_transcript(&self, params: String) -> u32 {
        let runtime = self.runtime.clone();
        self.starter.fetch(async move { runtime.read_transcript(&decode("", &params)?).await })
    }

    /// Starts to reset a session.
    #[napi]
    pub fn start_reset(&self, params: String) -> u32 {
        let runtime = self.runtime.clone();
        self.starter.fetch(async move { runtime.reset_session(&decode("", &params)?).await })
    }

    /// Whether there is any use in what an agent gives to `remember`.
    #[napi]
    pub fn keeps_transcripts(&self) -> bool {
        self.runtime.transcripts().are_on()
    }

    /// Refuses what is too large for `remember`.
    #[napi]
    pub fn check_remembered(&self, json: String) -> napi::Result<(), String> {
        export(|| Transcripts::parse_data(&json).map(drop))
    }
}
