//! A Rust agent's answer so far.

use std::{
    fmt,
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures_util::{StreamExt, stream::BoxStream};
use tokio::{sync::Notify, task::yield_now};

use crate::{
    error::HookResult,
    limits::MAX_TEXT_BYTES,
    reply::{Partial, stream_too_long},
};

const DELTAS_BETWEEN_YIELDS: u64 = 64;

/// The lock is never taken. It keeps `Replies` `Sync` and unwind safe, as it was released.
pub(super) struct Deltas(Mutex<BoxStream<'static, HookResult<String>>>);

impl Deltas {
    pub(super) fn new(stream: BoxStream<'static, HookResult<String>>) -> Self {
        Self(Mutex::new(stream))
    }
}

impl fmt::Debug for Deltas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Deltas")
    }
}

#[derive(Default)]
pub(super) struct AnswerSoFar {
    /// With the number of replies that the agent has sent.
    newest: Mutex<(Partial, u64)>,
    changed: Notify,
}

impl AnswerSoFar {
    pub(super) fn replace(&self, text: String) {
        self.change(|newest| *newest = text);
    }

    pub(super) fn count_reply(&self) {
        self.newest().1 += 1;
    }

    /// Reads `deltas` to their end, and gives their sum.
    pub(super) async fn follow(&self, Deltas(deltas): Deltas) -> HookResult<String> {
        let mut deltas = deltas.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (mut sum, mut length, mut own_version) = (String::new(), 0, None);
        while let Some(delta) = deltas.next().await.transpose()? {
            length += delta.len().max(1);
            if length > MAX_TEXT_BYTES {
                return Err(stream_too_long().into());
            }
            sum.push_str(&delta);
            // The text is the sum before this delta, unless `on_partial_reply` has replaced it.
            let is_own = own_version == Some(self.newest().0.version);
            own_version = Some(self.change(|text| match is_own {
                true => text.push_str(&delta),
                false => text.clone_from(&sum),
            }));
            // A stream that is always ready must not keep out an abort or a draft.
            if own_version.is_some_and(|version| version.is_multiple_of(DELTAS_BETWEEN_YIELDS)) {
                yield_now().await;
            }
        }
        Ok(sum)
    }

    pub(super) async fn newer_than(&self, version: u64) -> Partial {
        loop {
            let changed = self.changed.notified();
            if self.newest().0.version > version {
                return self.newest().0.clone();
            }
            changed.await;
        }
    }

    /// Gives the new version.
    fn change(&self, edit: impl FnOnce(&mut String)) -> u64 {
        let mut newest = self.newest();
        let (partial, replies) = &mut *newest;
        edit(&mut partial.text);
        (partial.version, partial.replies_before) = (partial.version + 1, *replies);
        self.changed.notify_waiters();
        partial.version
    }

    fn newest(&self) -> MutexGuard<'_, (Partial, u64)> {
        self.newest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
