//! Collects a turn's blocks and finals into one answer.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::{
    limits::{MAX_MEDIA_ITEMS, MAX_TEXT_BYTES},
    text::non_blank,
    types::{InboundMediaFacts, ReplyPayload, TranscriptEntry, TranscriptRole},
};

/// The answer so far. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct AnswerNotes(Arc<Mutex<Notes>>);

#[derive(Default)]
struct Notes {
    has_reply: bool,
    text: String,
    media_urls: Vec<String>,
    data: Option<Value>,
}

impl AnswerNotes {
    /// An agent may send blocks without end, so what is past the limits of one turn is left out.
    pub(crate) fn add(&self, reply: &ReplyPayload) {
        let notes = &mut *self.notes();
        notes.has_reply = true;
        if let Some(text) = reply.text.as_deref().filter(|text| non_blank(Some(text)).is_some()) {
            let gap = if notes.text.is_empty() { "" } else { "\n\n" };
            let room = MAX_TEXT_BYTES.saturating_sub(notes.text.len() + gap.len());
            let end = (0..=room.min(text.len())).rfind(|&end| text.is_char_boundary(end));
            if let Some(end @ 1..) = end {
                notes.text.extend([gap, &text[..end]]);
            }
        }
        if reply.sensitive_media == Some(true) {
            return;
        }
        let urls = reply.media_url.iter().chain(reply.media_urls.iter().flatten());
        for url in urls.filter_map(|url| non_blank(Some(url))) {
            if notes.media_urls.len() < MAX_MEDIA_ITEMS
                && !notes.media_urls.iter().any(|it| it == url)
            {
                notes.media_urls.push(url.to_owned());
            }
        }
    }

    pub(crate) fn set_data(&self, data: Option<Value>) {
        self.notes().data = data;
    }

    /// Gives `None` if the agent has said nothing. The store supplies the time.
    pub(super) fn entry(&self) -> Option<TranscriptEntry> {
        let notes = Some(self.notes()).filter(|notes| notes.has_reply)?;
        let mut entry = TranscriptEntry::new(TranscriptRole::Assistant, notes.text.as_str(), 0);
        let media =
            notes.media_urls.iter().map(|url| InboundMediaFacts::default().with_url(url.as_str()));
        entry.media = Some(Vec::from_iter(media)).filter(|media| !media.is_empty());
        entry.data.clone_from(&notes.data);
        Some(entry)
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
