//! Storing a plugin's closures, and calling its code without letting a panic through.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use futures_util::{FutureExt, future::BoxFuture};

use crate::{
    error::{Error, HookResult, Result},
    types::ErrorCode,
};

/// An asynchronous closure of the plugin's.
pub(super) struct Callback<In, Out>(Arc<Erased<In, Out>>);

type Erased<In, Out> = dyn Fn(In) -> BoxFuture<'static, HookResult<Out>> + Send + Sync;

impl<In, Out> Clone for Callback<In, Out> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<In, Out: 'static> Callback<In, Out> {
    pub fn new<F, R>(callback: impl Fn(In) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = HookResult<R>> + Send + 'static,
        R: Into<Out>,
    {
        Self(Arc::new(move |input| {
            let call = callback(input);
            Box::pin(async move { call.await.map(Into::into) })
        }))
    }

    pub async fn call(&self, name: &str, input: In) -> Result<Out> {
        guarded(name, async { (self.0)(input).await }).await
    }
}

/// Awaits a hook. Its panic becomes an error, so that the turn is still finalized.
pub(super) fn guarded<T>(
    name: &str,
    hook: impl Future<Output = HookResult<T>>,
) -> impl Future<Output = Result<T>> {
    // An `async fn` would hold `hook` twice.
    AssertUnwindSafe(hook).catch_unwind().map(|ended| Ok(ended.map_err(|_| panicked(name))??))
}

pub(super) fn guarded_sync(name: &str, hook: impl FnOnce()) -> Result<()> {
    catch_unwind(AssertUnwindSafe(hook)).map_err(|_| panicked(name))
}

/// The panic's own message is left to the panic hook: it may quote message text.
fn panicked(name: &str) -> Error {
    Error::new(ErrorCode::HookPanicked, format!("`{name}` panicked"))
}
