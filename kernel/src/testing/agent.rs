//! An agent that does what a test wrote down.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Arc, Mutex},
};

use super::lock;
use crate::{
    AgentTurn, BoxError, HookResult, Replies,
    types::{FinalizedMsgContext, ReplyPayload},
};

/// An agent that takes one step of its script for each turn, and fails when there is none left.
///
/// Clones share the script and the calls.
#[derive(Clone, Default)]
pub struct ScriptedAgent(Arc<Mutex<Script>>);

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    calls: Vec<FinalizedMsgContext>,
}

struct Step {
    blocks: Vec<ReplyPayload>,
    finals: HookResult<Replies>,
}

type Answer = Pin<Box<dyn Future<Output = HookResult<Replies>> + Send>>;

impl ScriptedAgent {
    /// An agent with an empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step that returns final replies: a text, payloads or `()`.
    #[must_use]
    pub fn reply(self, finals: impl Into<Replies>) -> Self {
        self.then(Vec::new(), Ok(finals.into()))
    }

    /// Adds a step that sends blocks, and returns no final reply.
    #[must_use]
    pub fn stream(self, blocks: impl IntoIterator<Item: Into<ReplyPayload>>) -> Self {
        self.then(blocks.into_iter().map(Into::into).collect(), Ok(Replies::default()))
    }

    /// Adds a step that fails.
    #[must_use]
    pub fn fail(self, error: impl Into<BoxError>) -> Self {
        self.then(Vec::new(), Err(error.into()))
    }

    /// What to give to [`RuntimeBuilder::agent`](crate::RuntimeBuilder::agent).
    pub fn agent(&self) -> impl Fn(AgentTurn) -> Answer + Send + Sync + use<> {
        let agent = self.clone();
        move |turn| Box::pin(agent.clone().answer(turn))
    }

    /// The context of each call so far.
    pub fn calls(&self) -> Vec<FinalizedMsgContext> {
        lock(&self.0).calls.clone()
    }

    fn then(self, blocks: Vec<ReplyPayload>, finals: HookResult<Replies>) -> Self {
        lock(&self.0).steps.push_back(Step { blocks, finals });
        self
    }

    async fn answer(self, turn: AgentTurn) -> HookResult<Replies> {
        let step = {
            let mut script = lock(&self.0);
            script.calls.push(turn.ctx().clone());
            let call = script.calls.len();
            script
                .steps
                .pop_front()
                .ok_or_else(|| format!("the scripted agent has no step for call {call}"))?
        };
        turn.on_reply_start().await;
        for block in step.blocks {
            turn.on_block_reply(block).await;
        }
        step.finals
    }
}
