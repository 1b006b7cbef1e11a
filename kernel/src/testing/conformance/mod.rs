//! Plays a platform's events through an adapter, and records what it does.

mod draft_rules;
mod listener;
mod rules;
#[cfg(test)]
mod tests;

use std::{
    fmt::Display,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{FutureExt, future::join_all};
use tokio_util::sync::CancellationToken;
use tracing::{Dispatch, instrument::WithSubscriber, subscriber::NoSubscriber};

pub use self::rules::{CheckRecord, judge};
use self::{
    draft_rules::{DraftPasses, PostedMessage},
    listener::Listener,
    rules::{Case, Pass},
};
use super::{lock, test_runtime};
use crate::{
    Adapter, AgentTurn, RunOptions, TurnInfo,
    types::{ConformanceExpectation, ConformanceFinding},
};

/// How long the agent waits for the other turns, in case the adapter runs them one at a time.
const WAIT_LIMIT: Duration = Duration::from_secs(1);

tokio::task_local! {
    /// The current event's case, and the sign that its turn has got as far as it can alone.
    static TURN: (Case, CancellationToken);
}

/// What the agent does in one pass.
#[derive(Clone, Copy, PartialEq)]
enum Script {
    Answer,
    AnswerAfterRestart,
    DraftThenAnswer,
    DraftThenSilence,
}

/// Stands in for the platform's client during a check. Clones share what it has seen.
#[derive(Clone, Default)]
pub struct ConformancePlatform(Arc<Mutex<Pass>>);

impl ConformancePlatform {
    /// Call this where the plugin would send `text` to the conversation `to`.
    pub fn send(&self, to: impl Display, text: impl Display) {
        let send = (to.to_string(), text.to_string());
        lock(&self.0).sends.push(send);
    }

    /// As [`Self::send`], for a plugin that streams. Gives the message's id, which `deliver` returns.
    pub fn post(&self, to: impl Display, text: impl Display) -> String {
        self.send(&to, &text);
        let (to, text, messages) = (to.to_string(), text.to_string(), &mut lock(&self.0).messages);
        let id = format!("turnkit{}message", messages.len());
        messages.push(PostedMessage { id: id.clone(), to, text: Some(text) });
        id
    }

    /// Call this where the plugin would make the message with `id` show `text`.
    pub fn edit(&self, id: impl Display, text: impl Display) {
        self.change(&id.to_string(), Some(text.to_string()));
    }

    /// Call this where the plugin would delete the message with `id`.
    pub fn remove(&self, id: impl Display) {
        self.change(&id.to_string(), None);
    }

    fn change(&self, id: &str, text: Option<String>) {
        let messages = &mut lock(&self.0).messages;
        if let Some(message) = messages.iter_mut().find(|it| it.id == id && it.text.is_some()) {
            message.text = text;
        }
    }

    async fn has_been_sent(&self, word: &str) {
        while !lock(&self.0).sends.iter().any(|(_, text)| text.contains(word)) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Call this from the plugin's logger, unless it is `tracing`, which the check hears itself.
    pub fn log(&self, line: impl Display) {
        let line = line.to_string();
        lock(&self.0).lines.push(line);
    }
}

/// Checks an adapter for the usual mistakes, with a few of its platform's events.
///
/// It finds unstable and reused ids, a bot that answers itself, replies that are missing or go to
/// the wrong conversation, and message text in logs. The events run at the same time on a
/// throw-away runtime, and then again with a new adapter, as after a restart. If the adapter
/// uses [`ConformancePlatform::post`], its drafts are checked too.
///
/// ```
/// # use turnkit::{Adapter, testing::{Conformance, ConformancePlatform}};
/// # async fn test<A: Adapter<Raw: Clone> + 'static>(adapter: fn(ConformancePlatform) -> A, [direct, mention, chatter, echo]: [A::Raw; 4]) {
/// Conformance::new("pager", adapter)
///     .answers(direct, "ada")
///     .answers(mention, "#ops")
///     .ignores(chatter)
///     .own_message(echo)
///     .assert()
///     .await;
/// # }
/// ```
#[must_use]
pub struct Conformance<A: Adapter> {
    channel: String,
    adapter: Box<dyn Fn(ConformancePlatform) -> A + Send + Sync>,
    events: Vec<(A::Raw, ConformanceExpectation)>,
    allow_preview: bool,
    cannot_remove: bool,
}

impl<A: Adapter<Raw: Clone>> Conformance<A> {
    /// A check of the adapters that `adapter` makes. Each must be new, and send to its [`ConformancePlatform`].
    pub fn new(
        channel: impl Into<String>,
        adapter: impl Fn(ConformancePlatform) -> A + Send + Sync + 'static,
    ) -> Self {
        Self {
            channel: channel.into(),
            adapter: Box::new(adapter),
            events: Vec::new(),
            allow_preview: false,
            cannot_remove: false,
        }
    }

    /// Adds an event whose reply must go to `to`. Give two conversations at least.
    pub fn answers(self, raw: A::Raw, to: impl Into<String>) -> Self {
        self.with(raw, ConformanceExpectation::default().with_reply_to(to))
    }

    /// Adds an event that must get no reply.
    pub fn ignores(self, raw: A::Raw) -> Self {
        self.with(raw, ConformanceExpectation::default())
    }

    /// Adds a message of the bot's own, as the platform echoes it. Give one at least.
    pub fn own_message(self, raw: A::Raw) -> Self {
        self.with(raw, ConformanceExpectation::default().with_from_self(true))
    }

    /// Lets message text appear in `preview`, for a plugin that logs it on purpose.
    pub fn allow_preview(self) -> Self {
        Self { allow_preview: true, ..self }
    }

    /// Lets a draft stay after silence, on a platform where a bot cannot delete its messages.
    pub fn cannot_remove(self) -> Self {
        Self { cannot_remove: true, ..self }
    }

    /// Runs the check, and gives its findings.
    pub async fn check(&self) -> Vec<ConformanceFinding> {
        // While just one subscriber exists, another thread that reaches a callsite first switches
        // it off for everyone.
        let _second_subscriber = Dispatch::new(NoSubscriber::new());
        let cases = self.cases().await;
        let first = self.play(&cases, Script::Answer).await;
        // An id that is read from a clock must get the chance to change.
        std::thread::sleep(Duration::from_millis(2));
        let second = self.play(&cases, Script::AnswerAfterRestart).await;
        let mut drafts = DraftPasses::default();
        if !first.messages.is_empty() {
            drafts.answered = self.play(&cases, Script::DraftThenAnswer).await;
        }
        if !first.messages.is_empty() && !self.cannot_remove {
            drafts.silent = self.play(&cases, Script::DraftThenSilence).await;
        }
        judge(&CheckRecord { cases, first, second, drafts, allow_preview: self.allow_preview })
    }

    /// Runs the check.
    ///
    /// # Panics
    /// With a list of the findings, if there are any.
    pub async fn assert(&self) {
        let findings = self.check().await;
        let lines = findings.iter().map(|ConformanceFinding { rule, event, message }| {
            let event = event.map(|index| format!(" at event {index}")).unwrap_or_default();
            format!("\n  {rule}{event}: {message}")
        });
        assert!(findings.is_empty(), "the adapter does not conform:{}", String::from_iter(lines));
    }

    fn with(mut self, raw: A::Raw, expected: ConformanceExpectation) -> Self {
        self.events.push((raw, expected));
        self
    }

    async fn cases(&self) -> Vec<Case> {
        let (adapter, info) = ((self.adapter)(ConformancePlatform::default()), TurnInfo::default());
        let mut cases = Vec::new();
        for (index, (raw, expected)) in self.events.iter().enumerate() {
            // A failure here shows again in the event's turn, and is reported there.
            let input =
                AssertUnwindSafe(async { adapter.ingest(raw, &info).await }).catch_unwind().await;
            let text = input.ok().and_then(|it| Some(it.ok()??.raw_text));
            cases.push(Case {
                expected: expected.clone(),
                text,
                reply: format!("turnkit{index}reply"),
                draft: format!("turnkit{index}draft"),
            });
        }
        cases
    }

    /// No reply leaves before every turn is resolved, so that state which they share shows.
    async fn play(&self, cases: &[Case], script: Script) -> Pass {
        let restarted = script == Script::AnswerAfterRestart;
        let platform = ConformancePlatform::default();
        lock(&platform.0).turns.resize(cases.len(), Vec::new());
        let adapter = (self.adapter)(platform.clone());
        let arrivals: Arc<[_]> = cases.iter().map(|_| CancellationToken::new()).collect();
        let (awaited, seen) = (arrivals.clone(), platform.clone());
        let agent = move |turn: AgentTurn| {
            let (awaited, seen) = (awaited.clone(), seen.clone());
            async move {
                let (Case { reply, draft, .. }, arrival) = TURN.get();
                arrival.cancel();
                let everyone = join_all(awaited.iter().map(CancellationToken::cancelled));
                let _ = tokio::time::timeout(WAIT_LIMIT, everyone).await;
                if matches!(script, Script::DraftThenAnswer | Script::DraftThenSilence) {
                    turn.on_partial_reply(&*draft);
                    let _ = tokio::time::timeout(WAIT_LIMIT, seen.has_been_sent(&draft)).await;
                }
                Ok(Some(reply).filter(|_| script != Script::DraftThenSilence))
            }
        };
        let runtime = test_runtime().allow_bots(restarted).agent(agent).build();

        let mut turns = Vec::new();
        for (index, ((raw, _), case)) in self.events.iter().zip(cases).enumerate() {
            let (seen, arrival) = (platform.clone(), arrivals[index].clone());
            let options = RunOptions::new(&*self.channel)
                .with_log(move |event| lock(&seen.0).turns[index].push(event.clone()));
            let turn = runtime.run(options, &adapter, raw.clone());
            let turn = TURN.scope((case.clone(), arrival.clone()), turn);
            turns.push(turn.map(move |_logged| arrival.cancel()));
        }
        if restarted {
            turns.reverse();
        }
        join_all(turns).with_subscriber(Listener(platform.clone())).await;
        runtime.close().await;
        std::mem::take(&mut *lock(&platform.0))
    }
}
