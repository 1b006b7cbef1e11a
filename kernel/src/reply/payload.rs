//! A reply on its way from the agent to the platform.

use serde_json::Value;

use super::silence::is_invisible;
use crate::{
    chunk::{chunk_text, fits_caption},
    error::Result,
    text::non_blank,
    types::{ChunkOptions, ReplyPayload, ReplyPiece},
};

/// The payload keys, other than `text`, that show something. Of a split reply, the last piece has them.
pub const CONTENT_KEYS: [&str; 7] = [
    "mediaUrl",
    "mediaUrls",
    "presentation",
    "interactive",
    "channelData",
    "audioAsVoice",
    "spokenText",
];

/// A payload, with what a host needs to find the plugin's own object for it.
#[derive(Clone, Default)]
pub struct Reply {
    /// The payload. The kernel changes only its text, and the keys in [`CONTENT_KEYS`].
    pub payload: ReplyPayload,
    /// Means something to the host alone.
    pub handle: u64,
    /// The keys in [`CONTENT_KEYS`] were removed.
    pub text_only: bool,
    /// Present if it is one of several that a reply was split into.
    pub piece: Option<ReplyPiece>,
    /// What a host has kept out of `payload`, in any form that is equal when that is.
    pub other_keys: Option<String>,
    /// What goes into the transcript unless a later hook cancels the reply: it has no prefix yet.
    pub said: Option<Box<ReplyPayload>>,
}

impl From<ReplyPayload> for Reply {
    fn from(payload: ReplyPayload) -> Self {
        Self { payload, ..Self::default() }
    }
}

impl Reply {
    pub(super) fn text(&self) -> &str {
        self.payload.text.as_deref().unwrap_or("")
    }

    pub(super) fn has_same_content(&self, other: &Self) -> bool {
        self.payload == other.payload && self.other_keys == other.other_keys
    }

    pub(super) fn has_attachment(&self) -> bool {
        let payload = &self.payload;
        let mut media = payload.media_url.iter().chain(payload.media_urls.iter().flatten());
        media.any(|url| non_blank(Some(url)).is_some())
    }

    pub(super) fn has_other_content(&self) -> bool {
        let payload = &self.payload;
        self.has_attachment()
            || [&payload.presentation, &payload.interactive]
                .into_iter()
                .flatten()
                .any(shows_something)
            || payload.channel_data.as_ref().is_some_and(|data| !data.is_empty())
    }

    /// It would be an empty bubble.
    pub(crate) fn is_empty(&self) -> bool {
        self.text().chars().all(is_invisible) && !self.has_other_content()
    }

    /// The pieces that a platform takes. All that is not text goes with the last.
    pub(crate) fn split(self, options: &ChunkOptions) -> Result<Vec<Self>> {
        let mut pieces = self.split_text(options)?;
        let count = pieces.len() as u64;
        for (index, reply) in (0u64..).zip(&mut pieces) {
            reply.piece = (count > 1).then(|| ReplyPiece::new(index, count));
        }
        Ok(pieces)
    }

    fn split_text(mut self, options: &ChunkOptions) -> Result<Vec<Self>> {
        let Some(text) = self.payload.text.take() else { return Ok(vec![self]) };
        let mut texts = chunk_text(&text, options)?;
        if !self.has_attachment() || texts.last().is_none_or(|last| fits_caption(last, options)) {
            self.payload.text = Some(texts.pop().unwrap_or_default());
        }
        if texts.is_empty() {
            return Ok(vec![self]);
        }
        let mut bare = Self { text_only: true, ..self.clone() };
        let payload = &mut bare.payload;
        (payload.text, payload.media_url, payload.media_urls) = (None, None, None);
        (payload.presentation, payload.interactive, payload.channel_data) = (None, None, None);
        (payload.audio_as_voice, payload.spoken_text) = (None, None);
        let piece = |text| {
            let mut piece = bare.clone();
            piece.payload.text = Some(text);
            piece
        };
        Ok(texts.into_iter().map(piece).chain([self]).collect())
    }
}

fn shows_something(layout: &Value) -> bool {
    let is_empty_list = |value: &Value| value.as_array().is_some_and(Vec::is_empty);
    layout.as_object().is_some_and(|fields| !fields.values().all(is_empty_list))
}
