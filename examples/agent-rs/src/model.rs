//! One streamed chat completion for each turn.

use async_openai::{Client, config::OpenAIConfig, error::OpenAIError};
use futures_util::StreamExt;
use serde_json::{Value, json};
use turnkit::{AgentTurn, HookResult, types::ModelSelection};

use crate::{
    blocks::Blocks,
    conversations::{Conversations, Exchange},
    prompt,
};

/// Ends a model that never stops.
const MAX_ANSWER_BYTES: usize = 256 * 1024;
const BROKE_OFF: &str = "the model's answer broke off, or was not a stream of chat completions";

pub(crate) struct Model {
    client: Client<OpenAIConfig>,
    name: String,
    conversations: Conversations,
}

impl Model {
    pub fn new(base_url: &str, name: &str, api_key: Option<&str>) -> HookResult<Self> {
        if !reqwest::Url::parse(base_url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        {
            return Err("the model's base URL must look like http://127.0.0.1:8080/v1".into());
        }
        // The client panics on a key that cannot be a header.
        let api_key = api_key.unwrap_or("none");
        if !api_key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("the model's API key may hold only visible ASCII characters".into());
        }
        // This fails only if the program has chosen a provider already.
        #[allow(deprecated, reason = "the other provider adds minutes of C to the build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let config =
            OpenAIConfig::new().with_api_base(base_url.trim_end_matches('/')).with_api_key(api_key);
        let client = Client::build(reqwest::Client::builder().build()?, config);
        Ok(Self { client, name: name.to_owned(), conversations: Conversations::default() })
    }

    pub async fn answer(&self, turn: &AgentTurn) -> HookResult<Option<String>> {
        turn.on_model_selected(&ModelSelection::new("openai", &self.name));
        turn.on_reply_start().await;
        let session_key = turn.ctx().session_key.as_deref();
        let question = prompt::user(turn);
        let mut messages = vec![message("system", &prompt::system(turn))];
        for past in self.conversations.recall(session_key) {
            messages.extend([message("user", &past.question), message("assistant", &past.answer)]);
        }
        messages.push(message("user", &question));

        // Untyped, since compatible servers leave out fields that the client's own types require.
        let request = json!({ "model": self.name, "messages": messages, "stream": true });
        let chat = self.client.chat();
        let mut chunks = chat.create_stream_byot::<_, Value>(request).await.map_err(describe)?;
        let (mut blocks, mut answer, mut finished) = (Blocks::default(), String::new(), false);
        while let Some(chunk) = chunks.next().await {
            let choice = &chunk.map_err(describe)?["choices"][0];
            finished |= choice["finish_reason"].is_string();
            let delta = choice["delta"]["content"].as_str().unwrap_or_default();
            answer.push_str(delta);
            if answer.len() > MAX_ANSWER_BYTES {
                return Err("the model's answer passed 256 KiB".into());
            }
            for block in blocks.push(delta) {
                turn.on_block_reply(block).await;
            }
        }
        if !finished {
            return Err(BROKE_OFF.into());
        }
        self.conversations.remember(session_key, Exchange { question, answer });
        Ok(blocks.rest())
    }
}

fn message(role: &str, content: &str) -> Value {
    json!({ "role": role, "content": content })
}

/// Leaves out the server's own words, which can quote the prompt or the key.
fn describe(error: OpenAIError) -> String {
    match error {
        OpenAIError::Reqwest(_) => "the model's server cannot be reached".to_owned(),
        OpenAIError::ApiError(it) => format!("the model's server answered {}", it.status_code),
        _ => BROKE_OFF.to_owned(),
    }
}
