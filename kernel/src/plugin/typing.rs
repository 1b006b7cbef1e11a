//! How a Rust plugin shows that an answer is coming.

use super::callback::Callback;
use crate::{error::HookResult, types::TypingOptions};

/// A platform's typing indicator. Its failures never fail a turn.
#[derive(Clone)]
#[must_use]
pub struct Typing {
    pub(super) start: Callback<(), ()>,
    pub(super) stop: Option<Callback<(), ()>>,
    pub(super) options: TypingOptions,
}

impl Typing {
    /// An indicator that `start` switches on. It is called again every 3 seconds, for a minute at most.
    pub fn new<F>(start: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = HookResult> + Send + 'static,
    {
        Self { start: Callback::new(move |()| start()), stop: None, options: Default::default() }
    }

    /// Sets what switches it off. It is called once, even if the turn panics or is dropped.
    pub fn with_stop<F>(mut self, stop: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = HookResult> + Send + 'static,
    {
        self.stop = Some(Callback::new(move |()| stop()));
        self
    }

    /// Changes how it is kept alive.
    pub fn with_options(mut self, options: TypingOptions) -> Self {
        self.options = options;
        self
    }
}
