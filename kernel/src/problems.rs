//! Tells the host of trouble that no caller hears of.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use crate::types::{Problem, ProblemKind};

/// The host's `onProblem`. Without one, each problem is a `WARN` event.
#[derive(Clone, Default)]
pub(crate) struct Problems(Option<Arc<OnProblem>>);

type OnProblem = dyn Fn(&Problem) + Send + Sync;

impl Problems {
    pub(crate) fn new(on_problem: impl Fn(&Problem) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(on_problem)))
    }

    pub(crate) fn warn_of_store(&self, warning: impl Into<String>) {
        self.report(&Problem::new(ProblemKind::StoreWarning).with_error(warning));
    }

    pub(crate) fn report(&self, problem: &Problem) {
        let told = self.0.as_ref().map(|tell| catch_unwind(AssertUnwindSafe(|| tell(problem))));
        if !matches!(told, Some(Ok(()))) {
            tracing::warn!(kind = problem.kind.as_str(), "{}", describe_problem(problem));
        }
    }
}

/// A problem as one line for a log. It leaves out a hook's error, which may quote a message.
pub fn describe_problem(problem: &Problem) -> String {
    let Problem { kind, channel, account_id, key, error } = problem;
    let [channel, account, key, error] =
        [channel, account_id, key, error].map(|text| text.as_deref().unwrap_or_default());
    let place = format!("channel {channel:?}, account {account:?}");
    match kind {
        ProblemKind::DeadLetter => {
            format!("event {key:?} of {place} is a dead letter: see `turnkit dead-letters list`")
        }
        ProblemKind::RetryLater => format!("event {key:?} of {place} waits for an outage to end"),
        ProblemKind::SendStuck => {
            format!("reply {key:?} of {place} failed or is in doubt: see `turnkit sends list`")
        }
        ProblemKind::StoreDown => format!("the store is down: {error}"),
        ProblemKind::StoreWarning => error.to_owned(),
        ProblemKind::StoreUp => "the store is up again".to_owned(),
        ProblemKind::NoSender => {
            format!("{place} has no registered sender, so its `durable` replies are not stored")
        }
        ProblemKind::Other(kind) => kind.clone(),
    }
}
