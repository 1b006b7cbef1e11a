//! A delivery that keeps what it is given.

use std::{
    collections::VecDeque,
    future::ready,
    sync::{Arc, Mutex},
};

use super::lock;
use crate::{
    BoxError, Delivery, HookResult,
    types::{ChannelDeliveryInfo, ChannelDeliveryResult, ReplyPayload},
};

/// Records replies in place of a platform, and gives them the ids `sent-1`, `sent-2` and so on.
///
/// Clones share the record.
#[derive(Clone, Default)]
pub struct RecordingDelivery(Arc<Mutex<Record>>);

#[derive(Default)]
struct Record {
    sent: Vec<(ReplyPayload, ChannelDeliveryInfo)>,
    failures: VecDeque<BoxError>,
}

impl RecordingDelivery {
    /// An empty record.
    pub fn new() -> Self {
        Self::default()
    }

    /// What to give to a turn.
    pub fn delivery(&self) -> Delivery {
        let recorder = self.clone();
        Delivery::new(move |reply, info| ready(recorder.take(reply, info)))
    }

    /// Makes one more delivery fail. It is not recorded.
    pub fn fail_next(&self, error: impl Into<BoxError>) {
        lock(&self.0).failures.push_back(error.into());
    }

    /// Each reply so far, with its kind and target.
    pub fn sent(&self) -> Vec<(ReplyPayload, ChannelDeliveryInfo)> {
        lock(&self.0).sent.clone()
    }

    /// The text of each reply that has one.
    pub fn texts(&self) -> Vec<String> {
        lock(&self.0).sent.iter().filter_map(|(reply, _)| reply.text.clone()).collect()
    }

    fn take(
        &self,
        reply: ReplyPayload,
        info: ChannelDeliveryInfo,
    ) -> HookResult<ChannelDeliveryResult> {
        let mut record = lock(&self.0);
        if let Some(failure) = record.failures.pop_front() {
            return Err(failure);
        }
        record.sent.push((reply, info));
        let id = format!("sent-{}", record.sent.len());
        Ok(ChannelDeliveryResult::default().with_message_ids(vec![id]))
    }
}
