//! An agent for any OpenAI-compatible server. Give it to a runtime with
//! `.agent(move |turn| agent.clone().answer(turn))`.

mod blocks;
mod conversations;
mod model;
mod prompt;

use std::sync::Arc;

use turnkit::{AgentTurn, HookResult};

use model::Model;

/// A model, or an echo. Its clones share their conversations.
#[derive(Clone)]
pub struct Agent {
    model: Option<Arc<Model>>,
}

impl Agent {
    /// Says each message back.
    pub fn echo() -> Self {
        Self { model: None }
    }

    /// Streams a model's answer in blocks, and keeps a conversation for each session key.
    /// The base URL, such as `http://127.0.0.1:8080/v1`, has no default: messages go only where you say.
    pub fn model(base_url: &str, model: &str, api_key: Option<&str>) -> HookResult<Self> {
        Ok(Self { model: Some(Arc::new(Model::new(base_url, model, api_key)?)) })
    }

    /// The model that `OPENAI_BASE_URL`, `OPENAI_MODEL` and `OPENAI_API_KEY` name, or without a
    /// base URL the echo.
    pub fn from_env() -> HookResult<Self> {
        Self::from_settings(|name| std::env::var(name).ok())
    }

    /// As [`Self::from_env`], with the three values from elsewhere.
    pub fn from_settings(lookup: impl Fn(&str) -> Option<String>) -> HookResult<Self> {
        let setting = |name| Some(lookup(name)?.trim().to_owned()).filter(|it| !it.is_empty());
        let Some(base_url) = setting("OPENAI_BASE_URL") else { return Ok(Self::echo()) };
        let model = setting("OPENAI_MODEL")
            .ok_or("OPENAI_BASE_URL is set, so OPENAI_MODEL must name a model of that server")?;
        Self::model(&base_url, &model, setting("OPENAI_API_KEY").as_deref())
    }

    /// Answers one turn. An abort drops this future, which hangs up on the server.
    pub async fn answer(self, turn: AgentTurn) -> HookResult<Option<String>> {
        match self.model {
            Some(model) => model.answer(&turn).await,
            None => Ok(Some(format!("You said: {}", turn.text()))),
        }
    }
}
