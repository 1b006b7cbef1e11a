//! Judges what became of an adapter's drafts.

use serde::Deserialize;

use super::rules::{Case, Mistake, Pass};
use crate::types::ConformanceRule as Rule;

/// The passes in which the agent shows a draft first. They are empty if they were not played.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct DraftPasses {
    pub answered: Pass,
    pub silent: Pass,
}

#[derive(Deserialize)]
pub(super) struct PostedMessage {
    pub id: String,
    pub to: String,
    /// Absent once it is removed.
    pub text: Option<String>,
}

impl DraftPasses {
    pub(super) fn mistakes(&self, case: &Case) -> [Mistake; 2] {
        let advice = "`remove` must pass its id to the check's `remove`; if the platform cannot \
                      delete, say that with `cannotRemove`";
        let stays = showing(&self.silent, &case.draft).next();
        let left =
            stays.map(|_| (Rule::DraftLeft, format!("its draft stayed after silence; {advice}")));
        [self.wrong_edit(case), left]
    }

    fn wrong_edit(&self, case: &Case) -> Mistake {
        let Pass { sends, .. } = &self.answered;
        let (place, _) = sends.iter().find(|(_, text)| text.contains(&case.draft))?;
        let answers = Vec::from_iter(showing(&self.answered, &case.reply).map(|it| &it.to));
        let is_sent_anew = sends.iter().any(|(_, text)| text.contains(&case.reply));
        let problem = if is_sent_anew {
            "its answer was sent anew, because `deliver` did not return the draft's id or `edit` failed"
        } else if answers != [place] {
            "its answer did not replace its draft; `edit` must pass its id and text to the check's `edit`"
        } else {
            return None;
        };
        Some((Rule::WrongEdit, problem.to_owned()))
    }
}

fn showing<'a>(pass: &'a Pass, word: &'a str) -> impl Iterator<Item = &'a PostedMessage> {
    pass.messages.iter().filter(move |it| it.text.as_ref().is_some_and(|text| text.contains(word)))
}
