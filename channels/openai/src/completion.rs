//! Reads one streamed chat completion. No error quotes the server, which may quote the prompt or the key.

use std::time::Duration;

use reqwest::{RequestBuilder, Response, header::HeaderMap};
use serde_json::Value;
use turnkit::{BoxError, HookResult, RetryLater};

use crate::events::Events;

/// Ends a model that never stops.
const MAX_ANSWER_BYTES: usize = 256 * 1024;
/// Ends a server that never stops. Each token comes with some hundred bytes around it.
const MAX_STREAM_BYTES: usize = 128 * 1024 * 1024;
const NOT_A_STREAM: &str = "the model's server sent no stream of chat completions; check its URL";

/// Why the model stopped.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Complete,
    TooLong,
    Filtered,
    Refused,
    Failed,
}

impl Ending {
    /// What the user must know of an answer that is not whole.
    pub fn notice(self) -> Option<&'static str> {
        match self {
            Self::Complete => None,
            Self::TooLong => Some("(The answer was cut off at the model's length limit.)"),
            Self::Filtered => Some("(The answer was cut off by the model's content filter.)"),
            Self::Refused => Some("(The model refused to answer.)"),
            Self::Failed => Some("(The answer was cut off by an error of the model.)"),
        }
    }
}

#[derive(Default)]
struct Answer {
    text: String,
    is_refusal: bool,
    has_begun: bool,
}

/// Gives the answer and its ending, and calls `on_text` with the answer so far.
pub(crate) async fn complete(
    request: RequestBuilder,
    on_text: impl Fn(&str),
) -> HookResult<(String, Ending)> {
    let mut response = check_status(request.send().await.map_err(outage)?)?;
    let (mut events, mut answer, mut received) = (Events::default(), Answer::default(), 0);
    loop {
        let chunk = response.chunk().await.map_err(outage)?;
        // The last event need not be followed by its blank line.
        let bytes = chunk.as_deref().unwrap_or(b"\n\n");
        let known = answer.text.len();
        received += bytes.len();
        for event in events.push(bytes) {
            match answer.add(&event) {
                Ok(Some(ending)) => return Ok((answer.text, ending)),
                // An event that the end of the stream has cut is no JSON.
                Err(error) if chunk.is_some() => return Err(error),
                _ => {}
            }
        }
        if received > MAX_STREAM_BYTES {
            return Ok((answer.text, Ending::TooLong));
        }
        match chunk {
            None if answer.has_begun => return Err(RetryLater::new("the answer broke off").into()),
            None => return Err(NOT_A_STREAM.into()),
            Some(_) if answer.text.len() > known => on_text(&answer.text),
            Some(_) => {}
        }
    }
}

impl Answer {
    /// Takes one event, and gives the ending if it is the last.
    fn add(&mut self, event: &str) -> HookResult<Option<Ending>> {
        let stop = |it: &Self| if it.is_refusal { Ending::Refused } else { Ending::Complete };
        if event == "[DONE]" {
            return Ok(Some(stop(self)));
        }
        let chunk: Value = serde_json::from_str(event).map_err(|_| NOT_A_STREAM)?;
        self.has_begun = true;
        let choice = &chunk["choices"][0];
        let part = |name| choice["delta"][name].as_str().unwrap_or_default();
        self.is_refusal |= !part("refusal").is_empty();
        self.text.extend([part("content"), part("refusal")]);
        if self.text.len() > MAX_ANSWER_BYTES {
            return Ok(Some(Ending::TooLong));
        }
        Ok(match choice["finish_reason"].as_str().unwrap_or_default() {
            "length" => Some(Ending::TooLong),
            "content_filter" => Some(Ending::Filtered),
            "refusal" => Some(Ending::Refused),
            "error" | "abort" | "insufficient_system_resource" => Some(Ending::Failed),
            "" if chunk["error"].is_null() => None,
            // The server had answered 200 before it met the error.
            "" => return Err(refusal(status_of(&chunk["error"]), None)),
            _ => Some(stop(self)),
        })
    }
}

/// The status that an error within a stream stands for. One that does not blame the request is an outage.
fn status_of(error: &Value) -> u64 {
    let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
    let is_invalid =
        error["type"] == "invalid_request_error" || error["code"] == "context_length_exceeded";
    code.unwrap_or(if is_invalid { 400 } else { 500 })
}

fn check_status(response: Response) -> HookResult<Response> {
    match response.status().as_u16() {
        200..300 => Ok(response),
        status => Err(refusal(status.into(), retry_after(response.headers()))),
    }
}

fn refusal(status: u64, wait: Option<Duration>) -> BoxError {
    let said = format!("the model's server answered {status}");
    match status {
        401 | 403 => format!("{said}; check OPENAI_API_KEY").into(),
        404 => format!("{said}; check OPENAI_BASE_URL and OPENAI_MODEL").into(),
        408 | 429 | 500 | 502.. => {
            wait.into_iter().fold(RetryLater::new(said), RetryLater::with_after).into()
        }
        _ => said.into(),
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| headers.get(name)?.to_str().ok()?.parse::<f64>().ok();
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after"));
    Duration::try_from_secs_f64(seconds?).ok().filter(|wait| !wait.is_zero())
}

fn outage(error: reqwest::Error) -> RetryLater {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    RetryLater::new(format!("the model's server did not answer: {cause}"))
}
