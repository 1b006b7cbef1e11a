//! Kernel futures that the JavaScript thread polls, one step at a time.

use std::{
    cell::RefCell,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use napi_derive::napi;
use rustc_hash::FxHashMap;
use serde::Serialize;
use turnkit::{CancellationToken, Error, Result, types::ErrorCode};

use crate::{
    bridge::{self, Answer, Calls, Frames, NO_CALL},
    decode::{decode, panicked},
    js_thread::{JsThread, NO_OPERATION},
    protocol::{Park, Reject, ThrownValue},
    thrown::Thrown,
};

/// Runs what the store and the inbox do in the background.
static TOKIO: LazyLock<std::io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(2).thread_name("turnkit").enable_all().build()
});

/// The operations of one JavaScript thread.
#[derive(Default)]
struct Operations {
    running: FxHashMap<u32, Operation>,
    last_id: u32,
}

thread_local! {
    static OPERATIONS: RefCell<Operations> = RefCell::default();
}

struct Operation {
    /// Absent once it has ended.
    work: Option<Pin<Box<dyn Future<Output = Result<()>>>>>,
    calls: Calls,
    signal: Arc<Signal>,
    waker: Waker,
    abort: Option<CancellationToken>,
}

struct Signal {
    id: u32,
    thread: JsThread,
    is_on_its_way: AtomicBool,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        if !self.is_on_its_way.swap(true, Ordering::SeqCst) {
            let (thread, id) = (self.thread.clone(), self.id);
            // A poll that still counted this waker would park, and nothing would wake it again.
            drop(self);
            thread.wake(id);
        }
    }
}

/// Starts operations for one JavaScript loop. They first run when it calls [`step`].
#[derive(Clone)]
pub(crate) struct Starter(pub JsThread);

impl Starter {
    /// Registers `work`, whose value goes to JavaScript, and gives its id.
    pub fn fetch<T: Serialize>(&self, work: impl Future<Output = Result<T>> + 'static) -> u32 {
        self.fetch_abortable(None, work)
    }

    /// As [`Self::fetch`], for work that watches `abort`.
    pub fn fetch_abortable<T: Serialize>(
        &self,
        abort: Option<CancellationToken>,
        work: impl Future<Output = Result<T>> + 'static,
    ) -> u32 {
        // Boxed first, since an `async` block would hold the large future twice.
        let work = Box::pin(work);
        let work = Box::pin(async { work.await.map(bridge::resolve) });
        OPERATIONS.with_borrow_mut(|Operations { running, last_id }| {
            let mut id = last_id.wrapping_add(1);
            while id == NO_OPERATION || running.contains_key(&id) {
                id = id.wrapping_add(1);
            }
            *last_id = id;
            let (thread, is_on_its_way) = (self.0.clone(), AtomicBool::new(false));
            let signal = Arc::new(Signal { id, thread, is_on_its_way });
            let (waker, calls) = (Waker::from(signal.clone()), Calls::default());
            running.insert(id, Operation { work: Some(work), calls, signal, waker, abort });
            id
        })
    }
}

/// Lets this thread start background tasks and timers, until the guard is dropped.
pub(crate) fn enter_tokio() -> Result<tokio::runtime::EnterGuard<'static>> {
    let tokio = TOKIO.as_ref().map_err(|cause| Error::new(ErrorCode::Internal, cause.to_string()));
    Ok(tokio?.enter())
}

impl Operation {
    fn advance(&mut self, answer: Option<(u32, Answer)>) -> Option<Frames> {
        let Self { work, calls, signal, waker, .. } = self;
        let poll = || {
            let Some(running) = work else { return };
            let Poll::Ready(ended) = poll(running.as_mut(), signal, waker) else { return };
            *work = None;
            if let Err(error) = ended {
                bridge::notify(Reject { error: (&error).into() });
            }
        };
        bridge::exchange(calls, answer, poll).1
    }
}

fn poll(
    work: Pin<&mut dyn Future<Output = Result<()>>>,
    signal: &Arc<Signal>,
    waker: &Waker,
) -> Poll<Result<()>> {
    let _in_tokio = enter_tokio()?;
    if signal.is_on_its_way.load(Ordering::SeqCst) {
        signal.is_on_its_way.store(false, Ordering::SeqCst);
    }
    let poll = AssertUnwindSafe(|| work.poll(&mut Context::from_waker(waker)));
    let polled = catch_unwind(poll).map_err(|_| panicked())?;
    // The operation itself holds two. In this order: a waker sets the flag before it is dropped.
    let is_held = Arc::strong_count(signal) > 2;
    std::sync::atomic::fence(Ordering::Acquire);
    if polled.is_pending() && (is_held || signal.is_on_its_way.load(Ordering::SeqCst)) {
        bridge::notify(Park {});
    }
    polled
}

fn advance(id: u32, answer: Option<(u32, Answer)>) -> Option<Frames> {
    OPERATIONS.with_borrow_mut(|operations| {
        let operation = operations.running.get_mut(&id)?;
        let messages = operation.advance(answer);
        if operation.work.is_none() {
            operations.running.remove(&id);
        }
        messages
    })
}

/// Answers `call`, unless it is 0, and polls. Gives the operation's new messages, if any.
#[napi]
pub fn step(id: u32, call: u32, json: Option<String>) -> Option<Frames> {
    advance(id, (call != NO_CALL).then_some((call, Ok(json))))
}

/// As [`step`], for a hook that threw the value behind `handle`, which is this `ThrownValue`.
#[napi]
pub fn step_thrown(id: u32, call: u32, handle: u32, thrown: String) -> Option<Frames> {
    let value = decode("", &thrown).unwrap_or_else(|error| ThrownValue::new(error.to_string()));
    advance(id, Some((call, Err(Thrown::new(handle, value)))))
}

/// Aborts an operation that was started as abortable. It notices at its next [`step`].
#[napi]
pub fn abort(id: u32) {
    let token = OPERATIONS.with_borrow(|operations| operations.running.get(&id)?.abort.clone());
    token.inspect(CancellationToken::cancel);
}

/// Frees an operation that nothing can answer any more.
#[napi]
pub fn discard(id: u32) {
    let operation = OPERATIONS.with_borrow_mut(|operations| operations.running.remove(&id));
    // The calls that it cancels must not reach the next operation's loop.
    bridge::exchange(&mut Calls::default(), None, || drop(operation));
}
