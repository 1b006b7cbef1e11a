//! How a Rust plugin shows that an answer is coming.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::timeout;

use super::callback::Callback;
use crate::{
    error::{HookResult, Result, log_secondary},
    types::TypingOptions,
};

/// How long a `start` that outlived its turn may still take, and then the `stop` after it.
const LATE_CALL_DEADLINE: Duration = Duration::from_secs(60);

/// A platform's typing indicator. Its failures never fail a turn.
#[derive(Clone)]
#[must_use]
pub struct Typing {
    pub(super) start: Callback<(), ()>,
    /// The plugin's own `start`, which `start` wraps once there is a `stop`.
    given_start: Callback<(), ()>,
    pub(super) stop: Option<Callback<(), ()>>,
    pub(super) options: TypingOptions,
}

impl Typing {
    /// An indicator that `start` switches on. It is called again every 3 seconds, until the turn ends
    /// or the agent has sent nothing for a minute.
    pub fn new<F>(start: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = HookResult> + Send + 'static,
    {
        let start = Callback::new(move |()| start());
        Self { given_start: start.clone(), start, stop: None, options: Default::default() }
    }

    /// Sets what switches it off. It is called once, even if the turn panics or is dropped, and
    /// once more if a slow `start` ends after that.
    pub fn with_stop<F>(mut self, stop: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = HookResult> + Send + 'static,
    {
        let (start, stop) = (self.given_start.clone(), Callback::new(move |()| stop()));
        self.stop = Some(stop.clone());
        self.start = Callback::new(move |()| {
            let start = start.clone();
            let call = Box::pin(async move { start.call("typing.start", ()).await });
            Starting { call: Some(call), stop: stop.clone() }.finish()
        });
        self
    }

    /// Changes how it is kept alive.
    pub fn with_options(mut self, options: TypingOptions) -> Self {
        self.options = options;
        self
    }
}

/// A `start` in flight. Dropping its future would not recall its request, so if the turn stops waiting,
/// a task of its own sees it through and switches the indicator off again.
struct Starting {
    call: Option<BoxFuture<'static, Result<()>>>,
    stop: Callback<(), ()>,
}

impl Starting {
    async fn finish(mut self) -> HookResult {
        let Some(call) = &mut self.call else { return Ok(()) };
        let started = call.await;
        self.call = None;
        Ok(started?)
    }
}

impl Drop for Starting {
    fn drop(&mut self) {
        let Some(call) = self.call.take() else { return };
        let Ok(tokio) = tokio::runtime::Handle::try_current() else { return };
        let stop = self.stop.clone();
        tokio.spawn(async move {
            let Ok(started) = timeout(LATE_CALL_DEADLINE, call).await else { return };
            log_secondary("typing.start", started);
            if let Ok(stopped) = timeout(LATE_CALL_DEADLINE, stop.call("typing.stop", ())).await {
                log_secondary("typing.stop", stopped);
            }
        });
    }
}
