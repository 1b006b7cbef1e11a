//! The calls of the client-server API that the channel makes.

use std::{collections::BTreeMap, fmt, time::Duration};

use reqwest::{
    Method, RequestBuilder, Response, StatusCode, Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER},
};
use ruma_common::{EventId, MxcUri, OwnedEventId, OwnedUserId, RoomId, UserId};
use ruma_events::room::message::{OriginalSyncRoomMessageEvent, RoomMessageEventContent};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json, value::RawValue};
use turnkit::HookResult;

use crate::events::{EVENT_TYPES, Page, RoomEvent, SyncBatch};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// A first sync, or one after a long absence, is slow.
const SYNC_TIMEOUT: Duration = Duration::from_secs(180);
const MAX_RESPONSE_BYTES: usize = 256 * 1024 * 1024;
const EVENTS_PER_PAGE: u32 = 100;

/// The people in a room, with their display names.
pub(crate) type Members = BTreeMap<String, Option<String>>;

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    homeserver: Url,
}

impl Client {
    pub fn new(homeserver: &str, token: &str) -> HookResult<Self> {
        let homeserver = Url::parse(homeserver).ok();
        let homeserver = homeserver.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(
            "the homeserver must look like https://matrix.example.org: \
             set MATRIX_HOMESERVER, or pass it to `Matrix::new`",
        )?;
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .ok()
            .filter(|_| !token.trim().is_empty())
            .ok_or(
                "no usable access token: set MATRIX_ACCESS_TOKEN, or pass it to `Matrix::new`",
            )?;
        bearer.set_sensitive(true);
        // This fails only if the program has chosen a provider already.
        #[allow(deprecated, reason = "the other provider is a large C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT);
        Ok(Self { http: http.build()?, homeserver })
    }

    pub async fn own_id(&self) -> Result<OwnedUserId, ApiError> {
        #[derive(Deserialize)]
        struct Answer {
            user_id: OwnedUserId,
        }
        let answer: Answer = call(self.get(&["account", "whoami"], &[])).await?;
        Ok(answer.user_id)
    }

    /// What has happened after `since`. The server may wait up to `wait` for something to happen.
    pub async fn sync(&self, since: Option<&str>, wait: Duration) -> Result<SyncBatch, ApiError> {
        let (nothing, limit) = (json!({ "types": [] }), since.map_or(1, |_| EVENTS_PER_PAGE));
        let room = json!({
            "timeline": { "types": EVENT_TYPES, "limit": limit },
            "state": { "types": ["m.room.encryption"], "lazy_load_members": true },
            "ephemeral": nothing,
            "account_data": nothing,
        });
        let filter = json!({ "room": room, "presence": nothing, "account_data": nothing });
        let (filter, wait) = (filter.to_string(), wait.as_millis().to_string());
        let query = [("since", since), ("filter", Some(&filter)), ("timeout", Some(&wait))];
        call(self.get(&["sync"], &query).timeout(SYNC_TIMEOUT)).await
    }

    /// Events before the position `from` and after the position `to`, newest first.
    pub async fn earlier_events(
        &self,
        room: &RoomId,
        from: &str,
        to: Option<&str>,
    ) -> Result<Page, ApiError> {
        let (filter, limit) =
            (json!({ "types": EVENT_TYPES }).to_string(), EVENTS_PER_PAGE.to_string());
        let query = [
            ("dir", Some("b")),
            ("from", Some(from)),
            ("to", to),
            ("filter", Some(&filter)),
            ("limit", Some(&limit)),
        ];
        call(self.get(&["rooms", room.as_str(), "messages"], &query)).await
    }

    /// `None` if the event is deleted, is no message, or is not the bot's to see.
    pub async fn message(
        &self,
        room: &RoomId,
        id: &EventId,
    ) -> Result<Option<Box<OriginalSyncRoomMessageEvent>>, ApiError> {
        let request = self.get(&["rooms", room.as_str(), "event", id.as_str()], &[]);
        match call::<Box<RawValue>>(request).await.map(|event| RoomEvent::parse(&event)) {
            Ok(Some(RoomEvent::Message(message))) => Ok(Some(message)),
            Err(error) if error.may_pass() => Err(error),
            _ => Ok(None),
        }
    }

    pub async fn members(&self, room: &RoomId) -> Result<Members, ApiError> {
        #[derive(Deserialize)]
        struct Answer {
            joined: BTreeMap<String, Value>,
        }
        let answer: Answer =
            call(self.get(&["rooms", room.as_str(), "joined_members"], &[])).await?;
        let name = |profile: Value| profile["display_name"].as_str().map(str::to_owned);
        Ok(answer.joined.into_iter().map(|(id, profile)| (id, name(profile))).collect())
    }

    pub async fn join(&self, room: &RoomId) -> Result<(), ApiError> {
        self.write(Method::POST, &["join", room.as_str()], json!({})).await.map(|IgnoredAny| ())
    }

    /// The server ignores a second call with the same `transaction`.
    pub async fn send(
        &self,
        room: &RoomId,
        transaction: &str,
        content: &RoomMessageEventContent,
    ) -> Result<OwnedEventId, ApiError> {
        #[derive(Deserialize)]
        struct Answer {
            event_id: OwnedEventId,
        }
        let path = ["rooms", room.as_str(), "send", "m.room.message", transaction];
        let answer: Answer = self.write(Method::PUT, &path, json!(content)).await?;
        Ok(answer.event_id)
    }

    pub async fn redact(
        &self,
        room: &RoomId,
        transaction: &str,
        id: &EventId,
    ) -> Result<(), ApiError> {
        let path = ["rooms", room.as_str(), "redact", id.as_str(), transaction];
        self.write(Method::PUT, &path, json!({})).await.map(|IgnoredAny| ())
    }

    /// Shows `user` as typing for `lasts`, or with `None` no longer.
    pub async fn set_typing(
        &self,
        room: &RoomId,
        user: &UserId,
        lasts: Option<Duration>,
    ) -> Result<(), ApiError> {
        let body = match lasts {
            Some(lasts) => json!({ "typing": true, "timeout": lasts.as_millis() }),
            None => json!({ "typing": false }),
        };
        let path = ["rooms", room.as_str(), "typing", user.as_str()];
        self.write(Method::PUT, &path, body).await.map(|IgnoredAny| ())
    }

    /// Where an attachment can be fetched, with an access token.
    pub fn download_url(&self, uri: &MxcUri) -> Option<Url> {
        let (server, id) = uri.parts().ok()?;
        Some(self.url("v1", &["media", "download", server.as_str(), id]))
    }

    fn get(&self, path: &[&str], query: &[(&str, Option<&str>)]) -> RequestBuilder {
        let mut url = self.url("v3", path);
        for (name, value) in query.iter().filter_map(|(name, value)| Some((name, (*value)?))) {
            url.query_pairs_mut().append_pair(name, value);
        }
        self.http.get(url)
    }

    async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Value,
    ) -> Result<T, ApiError> {
        let request = self.http.request(method, self.url("v3", path));
        call(request.header(CONTENT_TYPE, "application/json").body(body.to_string())).await
    }

    fn url(&self, version: &str, path: &[&str]) -> Url {
        let mut url = self.homeserver.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["_matrix", "client", version]).extend(path);
        }
        url
    }
}

async fn call<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ApiError> {
    let mut response = request.send().await?;
    let body = read_body(&mut response).await?;
    let status = response.status();
    if status.is_success() {
        // serde's message may quote a message.
        return serde_json::from_slice(&body).map_err(|_| ApiError::NotMatrix);
    }
    let details: Value = serde_json::from_slice(&body).unwrap_or_default();
    let header = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let retry_after = details["retry_after_ms"].as_u64().map(Duration::from_millis);
    Err(ApiError::Refused {
        status,
        code: details["errcode"].as_str().unwrap_or_default().to_owned(),
        retry_after: retry_after.or(header.map(Duration::from_secs)),
    })
}

async fn read_body(response: &mut Response) -> Result<Vec<u8>, ApiError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_RESPONSE_BYTES {
            return Err(ApiError::NoAnswer("the answer is past 256 MiB".to_owned()));
        }
        body.extend(chunk);
    }
    Ok(body)
}

/// Why a call failed. It never quotes the server's own words, which may quote a message.
#[derive(Debug)]
pub(crate) enum ApiError {
    /// Nothing was sent.
    Unreachable(String),
    /// The request may have been carried out.
    NoAnswer(String),
    NotMatrix,
    Refused {
        status: StatusCode,
        code: String,
        retry_after: Option<Duration>,
    },
}

impl ApiError {
    pub fn status(&self) -> Option<StatusCode> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { None }
    }

    /// A refused token counts, since work that waits goes on once the bot has a new one.
    pub fn may_pass(&self) -> bool {
        self.status().is_none_or(|it| matches!(it.as_u16(), 401 | 408 | 429 | 500..))
    }
}

impl From<reqwest::Error> for ApiError {
    fn from(error: reqwest::Error) -> Self {
        let kind = if error.is_connect() { Self::Unreachable } else { Self::NoAnswer };
        let error = error.without_url();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
        kind(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(cause) => write!(f, "the homeserver cannot be reached: {cause}"),
            Self::NoAnswer(cause) => write!(f, "the homeserver did not answer: {cause}"),
            Self::NotMatrix => f.write_str("the server's answer is not that of a Matrix homeserver"),
            Self::Refused { status: StatusCode::UNAUTHORIZED, .. } => f.write_str(
                "the homeserver refuses the access token; log the bot in again, and set the new one",
            ),
            Self::Refused { status, code, .. } => {
                write!(f, "the homeserver answered {} {}", status.as_u16(), code.escape_debug())
            }
        }
    }
}

impl std::error::Error for ApiError {}
