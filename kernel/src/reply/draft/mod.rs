//! A draft: the messages that show an answer so far, until its final replies take their place.
//!
//! Every method may be cut off, by an abort or by a reply. What that would lose, a request in flight, is kept in
//! the draft and not in the method.

mod platform;
mod removal;
mod replacement;
mod request;
mod updates;

use std::{collections::HashMap, time::Duration};

use futures_util::future::BoxFuture;
use sync_wrapper::SyncFuture;
use tokio::time::Instant;

use self::{platform::Platform, request::Request};
pub(super) use self::{
    platform::{Piece, draft_info},
    removal::HASTE,
    updates::Updated,
};
use super::{
    ReplyHost, ReplySetup, TurnParts,
    retry_window::{RETRY_WINDOW, SHORTEST_WAIT},
};
use crate::{
    durable::{Attempt, SendError},
    error::{Error, Result, log_secondary},
    store::queue::StoredDraft,
    types::{ChannelDeliveryResult, DeliveryTarget, ThreadId},
};

pub(crate) struct Draft<'a, H> {
    platform: Platform<'a, H>,
    messages: StoredDraft,
    /// What each message is known to show, by its `send_id`.
    shown: HashMap<String, Piece>,
    /// What the platform said to each post of this attempt, by its `send_id`.
    posts: HashMap<String, ChannelDeliveryResult>,
    request: Option<Request<'a>>,
    /// A reply has gone out without waiting any longer for `request`.
    is_overdue: bool,
    /// The `send_id` of a message that is in `messages`, and whose post has yet to begin.
    unposted: Option<String>,
    /// The length of the newest text.
    bytes: usize,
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
        target: Option<&DeliveryTarget>,
        TurnParts { attempt, outbox, conversation, .. }: TurnParts<'a>,
    ) -> Self {
        let mut messages = attempt.map(Attempt::draft).unwrap_or_default();
        // Those that an interrupt has inherited may be in another chat, which its `remove` may not know.
        let is_here = |it: &DeliveryTarget| target.is_none_or(|target| target.to == it.to);
        messages
            .obsolete
            .retain(|it| it.outbox.is_some() || it.target.as_ref().is_none_or(is_here));
        Self {
            platform: Platform { host, setup, attempt, outbox, conversation },
            messages,
            shown: HashMap::new(),
            posts: HashMap::new(),
            request: None,
            is_overdue: false,
            unposted: None,
            bytes: 0,
            pause: None,
            refused_until: None,
            is_stopped: false,
        }
    }

    /// Lets the messages from place `first` on wait for their removal.
    pub(super) fn retire_from(&mut self, first: usize) {
        let StoredDraft { current, obsolete, .. } = &mut self.messages;
        obsolete.extend(current.drain(first.min(current.len())..));
    }

    async fn save(&self) {
        if let Some(attempt) = self.platform.attempt {
            attempt.save_draft(&self.messages, false).await;
        }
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
    pub(super) async fn wait_as_asked(&mut self) {
        match self.refusal_left() {
            Some(left) if left <= RETRY_WINDOW => self.pause_ended().await,
            Some(_) => (self.pause, self.refused_until) = (None, None),
            None => {}
        }
    }

    /// The thread that the post of a draft has opened.
    pub(super) fn thread_id(&self) -> Option<&ThreadId> {
        self.messages.thread_id.as_ref()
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
