//! Joins the calls of one kind into one transaction: those that come while a batch is under way go
//! into the next. They are run in the order of the calls.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::{sync::oneshot, time::Instant};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    StoreHandle,
    backend::{Access, Job, catching_panics},
    closed,
    failure::FailureKind,
    sql::{Pending, Tx},
};
use crate::error::{Error, Result};

/// These keep a transaction short. A call that is larger goes alone.
const MOST_CALLS: usize = 256;
const MOST_BYTES: usize = 2 << 20;

/// A kind of call.
pub(super) trait Batch: Sized + Send + Sync + 'static {
    type Input: Send + 'static;
    type Output: Send + 'static;
    const ACCESS: Access;

    /// Gives an output for each of `inputs`. It is called again if the transaction is repeated.
    fn run<'a>(
        &'a self,
        tx: &'a mut Tx<'_>,
        inputs: &'a mut [Self::Input],
    ) -> Pending<'a, Vec<Self::Output>>;

    /// Roughly how many bytes the call writes.
    fn bytes(_input: &Self::Input) -> usize {
        0
    }
}

struct Waiting<B: Batch> {
    input: B::Input,
    caller: Caller<B::Output>,
}

struct Caller<T> {
    /// Gets `None` from a read of a store that does not exist yet.
    reply: oneshot::Sender<Result<Option<T>>>,
    /// Keeps the store from closing.
    _pending: TaskTrackerToken,
}

pub(super) struct Batcher<B: Batch>(Arc<Shared<B>>);

struct Shared<B: Batch> {
    batch: B,
    queue: Mutex<Queue<B>>,
}

struct Queue<B: Batch> {
    waiting: VecDeque<Waiting<B>>,
    is_busy: bool,
    /// So many of the first calls go alone, to find the one that failed their batch.
    suspects: usize,
}

impl<B: Batch> Batcher<B> {
    pub(super) fn new(batch: B) -> Self {
        let queue = Queue { waiting: VecDeque::new(), is_busy: false, suspects: 0 };
        Self(Arc::new(Shared { batch, queue: Mutex::new(queue) }))
    }

    /// Queues the call at once. It is run even if the future is dropped.
    pub(super) fn call(
        &self,
        store: &StoreHandle,
        input: B::Input,
    ) -> impl Future<Output = Result<B::Output>> + Send + use<B>
    where
        B::Output: Default,
    {
        let (store, began) = (store.clone(), Instant::now());
        let _pending = store.0.batched_calls.token();
        let answer = store.backend().map(drop).map(|()| {
            let (reply, answer) = oneshot::channel();
            let mut queue = self.0.queue();
            queue.waiting.push_back(Waiting { input, caller: Caller { reply, _pending } });
            let was_busy = std::mem::replace(&mut queue.is_busy, true);
            drop(queue);
            if !was_busy {
                submit(&self.0, &store);
            }
            answer
        });
        async move {
            let result = answer?.await.map_err(|_| closed())?;
            Ok(store.note_result(B::ACCESS, began, result)?.unwrap_or_default())
        }
    }
}

impl<B: Batch> Shared<B> {
    fn queue(&self) -> MutexGuard<'_, Queue<B>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn submit<B: Batch>(shared: &Arc<Shared<B>>, store: &StoreHandle) {
    let job = BatchJob {
        shared: Arc::clone(shared),
        store: store.clone(),
        inputs: Vec::new(),
        callers: Vec::new(),
        outputs: Vec::new(),
        has_finished: false,
    };
    if let Ok(backend) = &store.0.backend {
        backend.store.submit(Box::new(job));
    }
}

/// It takes its calls only when it runs, so that as many as possible are there.
struct BatchJob<B: Batch> {
    shared: Arc<Shared<B>>,
    store: StoreHandle,
    inputs: Vec<B::Input>,
    callers: Vec<Caller<B::Output>>,
    outputs: Vec<B::Output>,
    has_finished: bool,
}

impl<B: Batch> BatchJob<B> {
    fn take_calls(&mut self) {
        let mut queue = self.shared.queue();
        let (most, mut bytes) = (if queue.suspects > 0 { 1 } else { MOST_CALLS }, 0);
        queue.suspects = queue.suspects.saturating_sub(1);
        let fitting = queue.waiting.iter().take(most).enumerate().take_while(|(place, call)| {
            bytes += B::bytes(&call.input);
            bytes <= MOST_BYTES || *place == 0
        });
        let count = fitting.count();
        let calls = queue.waiting.drain(..count);
        (self.inputs, self.callers) = calls.map(|it| (it.input, it.caller)).unzip();
    }

    fn may_be_one_calls_fault(&self, error: &Error) -> bool {
        self.inputs.len() > 1
            && matches!(FailureKind::of(error), None | Some(FailureKind::BadValue))
    }
}

impl<B: Batch> Job for BatchJob<B> {
    fn access(&self) -> Access {
        B::ACCESS
    }

    fn run<'a>(&'a mut self, tx: &'a mut Tx<'_>) -> Pending<'a, ()> {
        if self.inputs.is_empty() {
            self.take_calls();
        }
        Box::pin(async move {
            self.outputs = catching_panics(self.shared.batch.run(tx, &mut self.inputs)).await?;
            Ok(())
        })
    }

    fn finish(mut self: Box<Self>, committed: Result<()>) {
        self.has_finished = true;
        let (shared, mut callers) = (Arc::clone(&self.shared), std::mem::take(&mut self.callers));
        let mut queue = shared.queue();
        let failure = committed.as_ref().err().and_then(FailureKind::of);
        if callers.is_empty() || failure == Some(FailureKind::Contended) {
            // It never ran, or never got its locks, and the others would fare no better.
            callers.extend(queue.waiting.drain(..).map(|call| call.caller));
            queue.suspects = 0;
        } else if committed.as_ref().is_err_and(|error| self.may_be_one_calls_fault(error)) {
            queue.suspects = callers.len();
            for (input, caller) in self.inputs.drain(..).zip(callers.drain(..)).rev() {
                queue.waiting.push_front(Waiting { input, caller });
            }
        }
        let has_more = !queue.waiting.is_empty();
        queue.is_busy = has_more;
        drop(queue);
        let mut outputs = self.outputs.drain(..);
        for caller in callers {
            // The caller may have stopped waiting.
            let _ = caller.reply.send(committed.clone().map(|()| outputs.next()));
        }
        if has_more {
            submit(&shared, &self.store);
        }
    }
}

/// A store that is shutting down drops its jobs, and the callers hear that it is closed.
impl<B: Batch> Drop for BatchJob<B> {
    fn drop(&mut self) {
        if !self.has_finished {
            let mut queue = self.shared.queue();
            (queue.is_busy, queue.suspects) = (false, 0);
            queue.waiting.clear();
        }
    }
}
