//! The options of one call of a turn entry point.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::HistoryMap;
use crate::types::{RunParams, StageLog};

pub(super) type Log = Arc<dyn Fn(&StageLog) + Send + Sync>;

/// Which channel a turn is for, and who watches it. A channel's id alone converts into this.
#[derive(Clone)]
#[must_use]
pub struct RunOptions {
    pub(crate) params: RunParams,
    pub(crate) abort: Option<CancellationToken>,
    pub(super) log: Option<Log>,
    pub(super) history_map: Option<HistoryMap>,
}

impl RunOptions {
    /// Options for the channel with this id, such as `irc`.
    pub fn new(channel: impl Into<String>) -> Self {
        RunParams::new(channel).into()
    }

    /// Names the bot account that received the event.
    pub fn with_account_id(mut self, account_id: impl Into<String>) -> Self {
        self.params.account_id = Some(account_id.into());
        self
    }

    /// Gets two events for each stage that is reached. A `log` that panics does not affect the turn.
    pub fn with_log(mut self, log: impl Fn(&StageLog) + Send + Sync + 'static) -> Self {
        self.log = Some(Arc::new(log));
        self
    }

    /// Ends the turn, finalized and with the error `aborted`, when `abort` is cancelled.
    pub fn with_abort_signal(mut self, abort: CancellationToken) -> Self {
        self.abort = Some(abort);
        self
    }

    /// Keeps pending history in `map` instead of in the store.
    pub fn with_history_map(mut self, map: HistoryMap) -> Self {
        self.history_map = Some(map);
        self
    }
}

impl From<RunParams> for RunOptions {
    fn from(params: RunParams) -> Self {
        Self { params, abort: None, log: None, history_map: None }
    }
}

impl From<&str> for RunOptions {
    fn from(channel: &str) -> Self {
        Self::new(channel)
    }
}
