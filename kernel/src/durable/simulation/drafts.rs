//! The messages that are posted as drafts, and the promises about them.

use std::collections::BTreeMap;

use super::plan::Platform;

/// What a draft's text holds, and a final reply's does not.
pub const DRAFT_MARK: char = '…';

#[derive(Default)]
pub struct Drafts {
    /// By the id of its post, which is the message's too. A removed one has no text.
    messages: BTreeMap<String, Option<String>>,
    /// The final replies that went out as new messages.
    sent: Vec<String>,
    /// How many were posted again under the same id, on a platform that took that for a new message.
    doubled: usize,
}

impl Drafts {
    pub fn post(&mut self, id: &str, text: &str, platform: Platform) {
        self.doubled += usize::from(platform != Platform::Idempotent && self.has(id));
        self.messages.entry(id.to_owned()).or_insert(Some(text.to_owned()));
    }

    pub fn has(&self, id: &str) -> bool {
        self.messages.contains_key(id)
    }

    /// Without `text` it is removed. The edit of a removed message shows nothing.
    pub fn change(&mut self, id: &str, text: Option<&str>) {
        if let Some(shown @ Some(_)) = self.messages.get_mut(id) {
            *shown = text.map(str::to_owned);
        }
    }

    pub fn sent_anew(&mut self, text: &str) {
        self.sent.push(text.to_owned());
    }

    /// The first promise that is broken once all has ended. `finals` have been shown at some time.
    pub fn broken<'a>(
        &self,
        platform: Platform,
        mut finals: impl Iterator<Item = &'a String>,
    ) -> Option<String> {
        let visible = || self.messages.values().flatten().chain(&self.sent);
        let count = |text: &String| visible().filter(|it| *it == text).count();
        let left = visible().find(|it| it.contains(DRAFT_MARK) && platform != Platform::CannotTell);
        let doubled = (self.doubled > 0).then(|| "a draft was posted twice".to_owned());
        doubled.or(left.map(|text| format!("the draft {text:?} was left behind"))).or_else(|| {
            let text = finals.find(|text| count(text) != 1)?;
            Some(format!("{text:?} is visible {} times in the end", count(text)))
        })
    }
}
