//! What a database has to provide: transactions, and locks that die with their process.

use std::panic::AssertUnwindSafe;

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::sql::{Pending, Tx};
use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

pub(super) trait Store: Send + Sync {
    /// Runs `job` in a transaction, opening the store first if need be.
    fn submit(&self, job: Box<dyn Job>);

    /// This process's lease, or a new one if that was lost.
    fn lease(&self) -> Pending<'_, Lease>;

    /// Keeps others from working on an inbox, where the database has room for only one.
    /// Gives `None` if somebody already does.
    fn lock_inbox(&self, queue: i64) -> Pending<'_, Option<InboxLock>>;

    /// Finishes the jobs that were submitted, then lets go of the database.
    fn close(&self) -> BoxFuture<'_, ()>;
}

/// Proof that a process is alive. Its claims count for as long as it holds this.
#[derive(Clone)]
pub(crate) struct Lease {
    pub id: i64,
    pub lost: CancellationToken,
}

pub(crate) type InboxLock = Box<dyn Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// Is not run if the store does not exist yet.
    Read,
    Write,
}

/// The work of one transaction. It is run again if the transaction has to be repeated.
pub(super) trait Job: Send {
    fn access(&self) -> Access;

    fn run<'a>(&'a mut self, tx: &'a mut Tx<'_>) -> Pending<'a, ()>;

    /// Reports that the last run was committed, or why not.
    fn finish(self: Box<Self>, committed: Result<()>);
}

/// A job made of a function and its arguments.
pub(super) struct Call<A, T, F> {
    pub access: Access,
    pub args: A,
    pub work: F,
    pub output: Option<T>,
    pub reply: oneshot::Sender<Result<Option<T>>>,
}

impl<A: Send, T: Send, F> Job for Call<A, T, F>
where
    F: for<'a> Fn(&'a mut Tx<'_>, &'a mut A) -> Pending<'a, T> + Send,
{
    fn access(&self) -> Access {
        self.access
    }

    fn run<'a>(&'a mut self, tx: &'a mut Tx<'_>) -> Pending<'a, ()> {
        let work = AssertUnwindSafe((self.work)(tx, &mut self.args)).catch_unwind();
        let output = &mut self.output;
        Box::pin(async move {
            let panicked = |_| Error::new(ErrorCode::Internal, "a transaction panicked");
            *output = Some(work.await.map_err(panicked)??);
            Ok(())
        })
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        let Self { output, reply, .. } = *self;
        // The caller may have stopped waiting.
        let _ = reply.send(committed.map(|()| output));
    }
}
