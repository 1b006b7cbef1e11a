//! Judges what an adapter did. Both SDKs play the events themselves, and bring the record here.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::draft_rules::{DraftPasses, PostedMessage};
use crate::types::{
    AdmissionKind, ConformanceExpectation, ConformanceFinding, ConformanceRule as Rule, GateReason,
    StageLog,
};

/// A shorter text, such as `ok`, turns up in logs by chance.
const MIN_TEXT_CHARS: usize = 8;

/// So much of a longer text counts as a leak. Less would match the bot's name in a mention.
const EXCERPT_CHARS: usize = 20;

/// The record of one check.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckRecord {
    pub(super) cases: Vec<Case>,
    pub(super) first: Pass,
    /// With a new adapter and runtime, in reverse order, and with bots allowed.
    pub(super) second: Pass,
    pub(super) drafts: DraftPasses,
    pub(super) allow_preview: bool,
}

#[derive(Clone, Deserialize)]
pub(super) struct Case {
    pub expected: ConformanceExpectation,
    /// The event's text, by the adapter's own `ingest`.
    pub text: Option<String>,
    /// What the agent answers, which tells this event's sends from the others.
    pub reply: String,
    /// What it says before that, in the passes with drafts.
    pub draft: String,
}

#[derive(Default, Deserialize)]
pub(super) struct Pass {
    /// The log events of each case's turn.
    pub turns: Vec<Vec<StageLog>>,
    /// The place and the text of each send.
    pub sends: Vec<(String, String)>,
    /// What `post` was given, as it stands at the end.
    pub messages: Vec<PostedMessage>,
    /// What the adapter logged itself.
    pub lines: Vec<String>,
}

/// Every mistake that the record shows.
pub fn judge(record: &CheckRecord) -> Vec<ConformanceFinding> {
    let mut findings = Vec::from_iter(gaps(&record.cases));
    let mut owners = HashMap::new();
    let turns = record.first.turns.iter().zip(&record.second.turns);
    for (index, (case, (first, second))) in record.cases.iter().zip(turns).enumerate() {
        let failure = failure(first).or_else(|| failure(second));
        let mistakes = match failure {
            // A turn that failed says nothing about where its reply would have gone.
            Some(_) => [failure, None, None, record.leak(case)],
            None => [
                unstable_id(first, second),
                reused_id(&mut owners, index, first),
                match case.expected.from_self {
                    Some(true) => answers_itself(first, second),
                    _ => misdelivery(case, first, &record.first.sends),
                },
                record.leak(case),
            ],
        };
        let locate =
            |(rule, message)| ConformanceFinding::new(rule, message).with_event(index as u64);
        findings
            .extend(mistakes.into_iter().chain(record.drafts.mistakes(case)).flatten().map(locate));
    }
    findings
}

pub(super) type Mistake = Option<(Rule, String)>;

/// What the events lack, for each rule to be able to fail.
fn gaps(cases: &[Case]) -> impl Iterator<Item = ConformanceFinding> {
    let places: HashSet<_> = cases.iter().filter_map(|it| it.expected.reply_to.as_ref()).collect();
    let has_own = cases.iter().any(|it| it.expected.from_self == Some(true));
    let has_text =
        cases.iter().filter_map(|it| it.text.as_deref()).any(|it| !excerpts(it).is_empty());
    [
        (places.len() >= 2, "add events that are answered in two different conversations"),
        (has_own, "add one of the bot's own messages, as the platform would echo it"),
        (has_text, "add an event that `ingest` gives a text of 8 characters or more"),
    ]
    .into_iter()
    .filter(|(is_covered, _)| !is_covered)
    .map(|(_, advice)| ConformanceFinding::new(Rule::TooFewEvents, advice))
}

fn failure(turn: &[StageLog]) -> Mistake {
    let (stage, error) = turn.iter().find_map(|it| Some((it.stage, it.error.as_ref()?)))?;
    Some((
        Rule::TurnFailed,
        format!("the {stage} stage failed: {}", error.lines().next().unwrap_or("")),
    ))
}

fn id(turn: &[StageLog]) -> Option<&str> {
    turn.last()?.message_id.as_deref()
}

fn unstable_id(first: &[StageLog], second: &[StageLog]) -> Mistake {
    let (before, after) = (id(first)?, id(second)?);
    let advice = "take the id from the event, not from a clock, a counter or chance";
    (before != after).then(|| {
        (
            Rule::UnstableId,
            format!("its id was {before:?}, and {after:?} after a restart; {advice}"),
        )
    })
}

/// Many platforms count messages by conversation, so only there must ids differ.
fn reused_id<'a>(
    owners: &mut HashMap<(&'a str, &'a str), usize>,
    index: usize,
    turn: &'a [StageLog],
) -> Mistake {
    let (session, id) = (turn.last()?.session_key.as_deref()?, id(turn)?);
    let owner = *owners.entry((session, id)).or_insert(index);
    (owner != index).then(|| {
        (Rule::ReusedId, format!("event {owner} of the same conversation has the id {id:?} too"))
    })
}

fn answers_itself(first: &[StageLog], second: &[StageLog]) -> Mistake {
    let is_dispatched = |turn: &[StageLog]| {
        turn.last().is_some_and(|it| it.admission == Some(AdmissionKind::Dispatch))
    };
    // That is the last gate, so nothing else stood in the way.
    let lacks_mention =
        |it: &StageLog| it.reason.as_deref() == Some(GateReason::MentionRequired.as_str());
    let when = if is_dispatched(first) {
        ""
    } else if is_dispatched(second) {
        " once bots are allowed"
    } else {
        second.iter().any(lacks_mention).then_some(" if that mentions it")?
    };
    Some((
        Rule::AnswersItself,
        format!("the bot answers its own message{when}; set `sender.isSelf`"),
    ))
}

fn misdelivery(case: &Case, turn: &[StageLog], sends: &[(String, String)]) -> Mistake {
    let mut places =
        sends.iter().filter(|(_, text)| text.contains(&case.reply)).map(|(to, _)| to).peekable();
    let Some(expected) = &case.expected.reply_to else {
        let place = places.next()?;
        return Some((
            Rule::UnexpectedReply,
            format!("it should get no reply, and one went to {place:?}"),
        ));
    };
    if places.peek().is_none() {
        let end = turn.last()?;
        let cause = match (end.admission, &end.reason) {
            (Some(kind), Some(reason)) if kind != AdmissionKind::Dispatch => {
                format!("its admission was {kind} ({reason})")
            }
            _ => "it was dispatched, so `deliver` must pass the reply to the check's `send` before it returns".to_owned(),
        };
        return Some((Rule::MissingReply, format!("no reply went to {expected:?}: {cause}")));
    }
    let place = places.find(|place| *place != expected)?;
    let advice = "send to `info.target`, and keep no conversation in state that turns share";
    Some((
        Rule::WrongConversation,
        format!("its reply went to {place:?}, not {expected:?}; {advice}"),
    ))
}

impl CheckRecord {
    fn leak(&self, case: &Case) -> Mistake {
        let message = case.text.as_deref().map(excerpts).unwrap_or_default();
        let quotes = |line: &str| {
            let is_message = message.iter().any(|excerpt| line.contains(excerpt));
            let is_reply = line.contains(&case.reply) || line.contains(&case.draft);
            if is_message { Some("text") } else { is_reply.then_some("reply") }
        };
        let (place, what) = self.logged().find_map(|(place, line)| Some((place, quotes(line)?)))?;
        Some((Rule::TextInLogs, format!("its {what} appears in {place}; log ids, never text")))
    }

    /// Each logged string that is the adapter's doing, after the name of its place.
    fn logged(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let passes = [&self.first, &self.second, &self.drafts.answered, &self.drafts.silent];
        let own =
            passes.into_iter().flat_map(|it| &it.lines).map(|it| ("the plugin's own log", &**it));
        let events =
            passes.into_iter().flat_map(|it| it.turns.iter().flatten()).flat_map(|event| {
                [
                    ("a log event's message id", event.message_id.as_deref()),
                    ("a log event's `reason`", event.reason.as_deref()),
                    ("a log event's `error`", event.error.as_deref()),
                    (
                        "a log event's `preview`",
                        event.preview.as_deref().filter(|_| !self.allow_preview),
                    ),
                ]
            });
        own.chain(events.filter_map(|(place, text)| Some((place, text?))))
    }
}

/// The pieces of `text` that give it away: each line if it is short, else every stretch of it.
///
/// Lines count apart because loggers escape line breaks.
fn excerpts(text: &str) -> Vec<&str> {
    let mut excerpts = Vec::new();
    for line in text.lines().map(str::trim) {
        let bounds: Vec<_> = line.char_indices().map(|(at, _)| at).chain([line.len()]).collect();
        let length = EXCERPT_CHARS.min(bounds.len() - 1);
        if length >= MIN_TEXT_CHARS {
            excerpts.extend(bounds.windows(length + 1).map(|it| &line[it[0]..it[length]]));
        }
    }
    excerpts
}
