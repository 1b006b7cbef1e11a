//! What a database has to provide: transactions, and locks that die with their process.

use std::panic::AssertUnwindSafe;

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::oneshot;

use super::{
    lease::Lease,
    sql::{Pending, Tx},
};
use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

pub(super) trait Store: Send + Sync {
    /// Runs `job` in a transaction, opening the store first if need be.
    fn submit(&self, job: Box<dyn Job>);

    /// This process's lease. Once taken, it is taken again whenever it lapses.
    fn lease(&self) -> Pending<'_, Lease>;

    /// Keeps others from working on an inbox, where the database has room for only one.
    /// Gives `None` if somebody already does.
    fn lock_inbox(&self, queue: i64) -> Pending<'_, Option<InboxLock>>;

    /// Whether the database is a server, which replicas share across a network.
    fn is_remote(&self) -> bool;

    /// Finishes the jobs that are submitted until `submitted` resolves, then lets go of the database.
    fn close<'a>(&'a self, submitted: BoxFuture<'a, ()>) -> BoxFuture<'a, ()>;
}

pub(crate) type InboxLock = Box<dyn Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

pub(super) async fn catching_panics<T>(work: Pending<'_, T>) -> Result<T> {
    let panicked = |_| Error::new(ErrorCode::Internal, "a transaction panicked");
    AssertUnwindSafe(work).catch_unwind().await.map_err(panicked)?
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
        let work = catching_panics((self.work)(tx, &mut self.args));
        let output = &mut self.output;
        Box::pin(async move {
            *output = Some(work.await?);
            Ok(())
        })
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        let Self { output, reply, .. } = *self;
        // The caller may have stopped waiting.
        let _ = reply.send(committed.map(|()| output));
    }
}
