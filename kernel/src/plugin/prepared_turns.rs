//! Lets a dispatch find the prepared turn that it runs for, and so that turn's abort signal.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::TurnInfo;
use crate::types::FinalizedMsgContext;

tokio::task_local! {
    /// For a dispatch that was given a copy of the context.
    static CURRENT: TurnInfo;
}

/// The prepared turns whose own dispatch is running, by the address of their context. That is for
/// a dispatch that was spawned as a task of its own.
#[derive(Default)]
pub(crate) struct PreparedTurns(Mutex<HashMap<usize, TurnInfo>>);

impl PreparedTurns {
    pub(super) async fn during<T>(
        &self,
        ctx: &Arc<FinalizedMsgContext>,
        info: &TurnInfo,
        dispatch: impl Future<Output = T>,
    ) -> T {
        struct Listed<'a>(&'a PreparedTurns, usize);
        impl Drop for Listed<'_> {
            fn drop(&mut self) {
                self.0.lock().remove(&self.1);
            }
        }
        let listed = Listed(self, Arc::as_ptr(ctx).addr());
        self.lock().insert(listed.1, info.clone());
        CURRENT.scope(info.clone(), dispatch).await
    }

    pub(super) fn find(&self, ctx: &Arc<FinalizedMsgContext>) -> Option<TurnInfo> {
        let current = CURRENT.try_with(TurnInfo::clone).ok();
        current.or_else(|| self.lock().get(&Arc::as_ptr(ctx).addr()).cloned())
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<usize, TurnInfo>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
