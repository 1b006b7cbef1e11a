//! A draft: the messages that show an answer so far, until its final replies take their place.
//!
//! Every method may be cut off by an abort. What that would lose, a request in flight, is kept in
//! the draft and not in the method.

mod platform;
mod removal;
mod replacement;
mod updates;

use std::{collections::HashMap, time::Duration};

use futures_util::future::BoxFuture;
use sync_wrapper::SyncFuture;
use tokio::time::Instant;

use self::platform::{Call, Platform, message_ids};
pub(super) use self::{
    platform::{Piece, draft_info},
    updates::Updated,
};
use super::{
    ReplyHost, ReplySetup, TurnParts,
    patience::{RETRY_WINDOW, SHORTEST_WAIT},
};
use crate::{
    durable::{SendError, Ticket},
    error::{Error, Result, log_secondary},
    store::queue::{DraftMessage, StoredDraft},
    types::{ChannelDeliveryResult, DeliveryTarget},
};

/// How long the rest of a turn waits for one request about its draft.
const REQUEST_LIMIT: Duration = Duration::from_secs(10);

pub(crate) struct Draft<'a, H> {
    platform: Platform<'a, H>,
    messages: StoredDraft,
    /// What each message is known to show, by its `send_id`.
    shown: HashMap<String, Piece>,
    /// What the platform said to each post of this attempt, by its `send_id`.
    posts: HashMap<String, ChannelDeliveryResult>,
    /// The request in flight, and the message that it is for.
    request: Option<(DraftMessage, SyncFuture<Call<'a>>)>,
    /// No update starts before this has ended.
    pause: Option<SyncFuture<BoxFuture<'a, Result<()>>>>,
    /// When `pause` ends, if the platform asked for it.
    refused_until: Option<Instant>,
    /// Nothing more is shown before the final replies.
    is_stopped: bool,
}

impl<'a, H: ReplyHost> Draft<'a, H> {
    /// It starts with the messages that earlier attempts at the event have left.
    pub(super) fn new(
        host: &'a H,
        setup: &'a ReplySetup,
        TurnParts { ticket, outbox, conversation, .. }: TurnParts<'a>,
    ) -> Self {
        Self {
            platform: Platform { host, setup, ticket, outbox, conversation },
            messages: ticket.map(Ticket::draft).unwrap_or_default(),
            shown: HashMap::new(),
            posts: HashMap::new(),
            request: None,
            pause: None,
            refused_until: None,
            is_stopped: false,
        }
    }

    /// Lets the messages from place `first` on wait for their removal.
    pub(super) fn retire_from(&mut self, first: usize) {
        let StoredDraft { current, obsolete } = &mut self.messages;
        obsolete.extend(current.drain(first.min(current.len())..));
    }

    async fn save(&self) {
        if let Some(ticket) = self.platform.ticket {
            ticket.save_draft(&self.messages, false).await;
        }
    }

    /// Waits for the request in flight, and notes the ids that it gave. After `limit` it gives
    /// `None`, and the request stays in flight.
    async fn answer(&mut self, limit: Duration) -> Option<Result<ChannelDeliveryResult>> {
        let (_, call) = self.request.as_mut()?;
        let answer = tokio::select! {
            biased;
            answer = call => answer,
            _ = self.platform.host.sleep(limit) => return None,
        };
        let (mut message, _) = self.request.take()?;
        if let Ok(result) = &answer
            && message.ids.is_empty()
        {
            message.ids = message_ids(result);
            self.posts.insert(message.send_id.clone(), result.clone());
            self.put_in_place_of(
                &message.send_id,
                Some(message.clone()).filter(|it| !it.ids.is_empty()),
            );
        }
        Some(answer)
    }

    /// Without a message that has `send_id`, `successor` goes below the others.
    fn put_in_place_of(&mut self, send_id: &str, successor: Option<DraftMessage>) {
        let StoredDraft { current, obsolete } = &mut self.messages;
        let is_it = |message: &DraftMessage| message.send_id == send_id;
        let list = if obsolete.iter().any(is_it) { obsolete } else { current };
        let found = list.iter().position(is_it).map_or(list.len()..list.len(), |at| at..at + 1);
        list.splice(found, successor);
    }

    /// Obeys a wait that `error` asks for, and says whether it did. Any other goes to `onError`.
    async fn failed(&mut self, error: &Error, target: Option<DeliveryTarget>) -> bool {
        let host = self.platform.host;
        let Some(wait) = H::refusal(error).and_then(SendError::asked_wait) else {
            log_secondary("onError", host.on_error(error, &draft_info(target)).await);
            return false;
        };
        self.pause = None;
        self.pause_for(wait.max(self.interval()).max(SHORTEST_WAIT));
        self.refused_until = Instant::now().checked_add(wait.max(SHORTEST_WAIT));
        true
    }

    /// What is left of a wait that the platform asked for.
    pub(super) fn refusal_left(&self) -> Option<Duration> {
        self.refused_until?.checked_duration_since(Instant::now()).filter(|it| !it.is_zero())
    }

    /// Sits out a wait that the platform asked for, unless that is longer than a reply is tried.
    pub(super) async fn obey_refusal(&mut self) {
        if self.refusal_left().is_some_and(|left| left <= RETRY_WINDOW) {
            self.pause_ended().await;
        }
    }

    /// Does nothing during another pause.
    fn pause_for(&mut self, wait: Duration) {
        self.pause.get_or_insert_with(|| SyncFuture::new(Box::pin(self.platform.host.sleep(wait))));
    }

    async fn pause_ended(&mut self) {
        if let Some(pause) = &mut self.pause {
            log_secondary("a timer", pause.await);
        }
        (self.pause, self.refused_until) = (None, None);
    }
}
