//! The agent and its settings.

use std::{pin::Pin, sync::Arc, time::Duration};

use reqwest::{
    Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde_json::{Map, Value};
use turnkit::{AgentTurn, HookResult, Replies, types::*};

use crate::{completion::complete, prompt};

const DEFAULT_INSTRUCTIONS: &str = "You are a helpful assistant in a chat. Answer briefly.";
/// About 4,000 tokens.
const DEFAULT_TRANSCRIPT_BYTES: usize = 16_000;
const MAX_TRANSCRIPT_TURNS: u64 = 200;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A local model may read a long prompt for minutes before its first word.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);

type Answering = Pin<Box<dyn Future<Output = HookResult<Replies>> + Send>>;

/// A model on a server that has OpenAI's chat completions.
#[derive(Clone)]
#[must_use]
pub struct OpenAi {
    http: reqwest::Client,
    url: Url,
    model: String,
    instructions: String,
    transcript_bytes: usize,
    parameters: Map<String, Value>,
}

impl OpenAi {
    /// The model `model` at a base URL such as `http://127.0.0.1:8080/v1`. It does no network I/O.
    ///
    /// # Errors
    /// If the URL is no web address, or the key could not be a header.
    pub fn new(base_url: &str, model: &str, api_key: Option<&str>) -> HookResult<Self> {
        let url = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or("the model's base URL must look like http://127.0.0.1:8080/v1")?;
        url.set_path(&format!("{}/chat/completions", url.path().trim_end_matches('/')));
        let json = HeaderValue::from_static("application/json");
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, json)]);
        if let Some(key) = api_key {
            let mut bearer = HeaderValue::try_from(format!("Bearer {key}"))
                .map_err(|_| "the model's API key holds a control character")?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        // This fails only if the program has chosen a provider already.
        #[allow(deprecated, reason = "the other provider is a large C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder()
            .default_headers(headers)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT);
        Ok(Self {
            http: http.build()?,
            url,
            model: model.to_owned(),
            instructions: DEFAULT_INSTRUCTIONS.to_owned(),
            transcript_bytes: DEFAULT_TRANSCRIPT_BYTES,
            parameters: Map::new(),
        })
    }

    /// The model that `OPENAI_BASE_URL`, `OPENAI_MODEL` and the optional `OPENAI_API_KEY` name.
    ///
    /// # Errors
    /// As [`Self::new`], or if one of the first two is missing. Messages go only where you say.
    pub fn from_env() -> HookResult<Self> {
        let text =
            |name| Some(std::env::var(name).ok()?.trim().to_owned()).filter(|it| !it.is_empty());
        let base_url = text("OPENAI_BASE_URL")
            .ok_or("set OPENAI_BASE_URL to the model's server, such as http://127.0.0.1:8080/v1")?;
        let model = text("OPENAI_MODEL").ok_or("set OPENAI_MODEL to a model of that server")?;
        Self::new(&base_url, &model, text("OPENAI_API_KEY").as_deref())
    }

    /// Sets what the system message starts with.
    pub fn with_instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into(), ..self }
    }

    /// Sets how much of the transcript the model is given. Default: 16,000 bytes.
    pub fn with_transcript_bytes(self, transcript_bytes: usize) -> Self {
        Self { transcript_bytes, ..self }
    }

    /// Adds a field to each request, such as `temperature` or `max_tokens`.
    pub fn with_parameter(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// The function to give to [`RuntimeBuilder::agent`](turnkit::RuntimeBuilder::agent).
    pub fn into_agent(self) -> impl Fn(AgentTurn) -> Answering + Send + Sync + 'static {
        let model = Arc::new(self);
        move |turn| {
            let model = Arc::clone(&model);
            Box::pin(async move { model.answer(&turn).await })
        }
    }

    /// Answers one turn, for an agent of your own. Dropping the future hangs up on the server.
    ///
    /// # Errors
    /// [`RetryLater`](turnkit::RetryLater) if the server is down or busy, and otherwise a plain error.
    pub async fn answer(&self, turn: &AgentTurn) -> HookResult<Replies> {
        turn.on_model_selected(&ModelSelection::new("openai", &self.model));
        turn.on_reply_start().await;
        let limit = ReadTranscriptOptions::default().with_limit(MAX_TRANSCRIPT_TURNS);
        let transcript = turn.read_transcript(&limit).await?;
        let messages =
            prompt::messages(&self.instructions, &transcript, self.transcript_bytes, turn);
        let mut body = Value::Object(self.parameters.clone());
        (body["model"], body["messages"], body["stream"]) =
            (self.model.as_str().into(), messages, true.into());

        let request = self.http.post(self.url.clone()).body(body.to_string());
        let (text, ending) = complete(request, |text| turn.on_partial_reply(text)).await?;
        let text = Some(text).filter(|it| !it.trim().is_empty()).map(ReplyPayload::from);
        // A reply of its own, since the text may end inside a code fence.
        let notice = ending.notice().map(|it| ReplyPayload::from(it).with_is_error(true));
        if text.is_none() && notice.is_none() {
            return Err("the model's answer was empty".into());
        }
        Ok(Vec::from_iter(text.into_iter().chain(notice)).into())
    }
}
