//! Kernel futures that the JavaScript thread polls, one step at a time.

use std::{
    cell::RefCell,
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Wake, Waker},
};

use napi::{
    Status,
    threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode},
};
use napi_derive::napi;
use serde::Serialize;
use turnkit::{CancellationToken, Error, Result, types::ErrorCode};

use crate::{
    bridge::{Answer, Bridge, Thrown, WireError},
    decode::{export, panicked},
};

/// Runs what the store and the inbox do in the background.
static TOKIO: LazyLock<std::io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(2).thread_name("turnkit").enable_all().build()
});

/// Weak: JavaScript decides when the process is kept alive.
pub(crate) type WakeUp = ThreadsafeFunction<u32, (), u32, Status, false, true>;

/// The operations of one JavaScript thread.
#[derive(Default)]
struct Operations {
    running: HashMap<u32, Operation>,
    last_id: u32,
    wake_up: Option<Arc<WakeUp>>,
}

thread_local! {
    static OPERATIONS: RefCell<Operations> = RefCell::default();
}

struct Operation {
    work: Pin<Box<dyn Future<Output = ()>>>,
    bridge: Bridge,
    signal: Arc<Signal>,
    abort: Option<CancellationToken>,
}

struct Signal {
    id: u32,
    wake_up: Arc<WakeUp>,
    is_on_its_way: AtomicBool,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        if !self.is_on_its_way.swap(true, Ordering::SeqCst) {
            self.wake_up.call(self.id, ThreadsafeFunctionCallMode::NonBlocking);
        }
    }
}

/// Registers `work` and gives its id. It first runs when JavaScript calls [`step`].
pub(crate) fn start<T: Serialize>(
    bridge: Bridge,
    abort: Option<CancellationToken>,
    work: impl Future<Output = Result<T>> + 'static,
) -> napi::Result<u32, String> {
    let ends = bridge.clone();
    let work = Box::pin(async move {
        match work.await {
            Ok(value) => ends.notify("return", value),
            Err(error) => ends.notify("throw", WireError::from(&error)),
        }
    });
    export(|| {
        OPERATIONS.with_borrow_mut(|operations| {
            let wake_up = operations.wake_up.clone();
            let wake_up = wake_up.ok_or_else(|| internal("the addon was not initialised"))?;
            let mut id = operations.last_id.wrapping_add(1);
            while operations.running.contains_key(&id) {
                id = id.wrapping_add(1);
            }
            operations.last_id = id;
            let signal = Arc::new(Signal { id, wake_up, is_on_its_way: AtomicBool::new(false) });
            operations.running.insert(id, Operation { work, bridge, signal, abort });
            Ok(id)
        })
    })
}

/// Lets this thread start background tasks and timers, until the guard is dropped.
pub(crate) fn enter_tokio() -> Result<tokio::runtime::EnterGuard<'static>> {
    Ok(TOKIO.as_ref().map_err(internal)?.enter())
}

fn internal(problem: impl ToString) -> Error {
    Error::new(ErrorCode::Internal, problem.to_string())
}

impl Operation {
    /// Whether it has ended.
    fn poll(&mut self) -> Result<bool> {
        let _in_tokio = enter_tokio()?;
        self.signal.is_on_its_way.store(false, Ordering::SeqCst);
        let waker = Waker::from(self.signal.clone());
        let poll = || self.work.as_mut().poll(&mut Context::from_waker(&waker));
        let ended = catch_unwind(AssertUnwindSafe(poll)).map_err(|_| panicked())?.is_ready();
        drop(waker);
        // In this order: a waker sets the flag before it is dropped.
        let is_held = Arc::strong_count(&self.signal) > 1;
        std::sync::atomic::fence(Ordering::Acquire);
        if !ended && (is_held || self.signal.is_on_its_way.load(Ordering::SeqCst)) {
            self.bridge.notify("park", ());
        }
        Ok(ended)
    }
}

fn advance(id: u32, answer: Option<(u32, Answer)>) -> Option<String> {
    OPERATIONS.with_borrow_mut(|operations| {
        let operation = operations.running.get_mut(&id)?;
        if let Some((call, answer)) = answer {
            operation.bridge.answer(call, answer);
        }
        let ended = operation.poll().unwrap_or_else(|error| {
            operation.bridge.notify("throw", WireError::from(&error));
            true
        });
        let messages = operation.bridge.take_messages();
        if ended {
            operations.running.remove(&id);
        }
        messages
    })
}

/// Sets the function that is called with the id of a parked operation that can go on.
#[napi]
pub fn on_wake(wake_up: WakeUp) {
    OPERATIONS.with_borrow_mut(|operations| operations.wake_up = Some(Arc::new(wake_up)));
}

/// Answers `call`, unless it is 0, and polls. Gives the operation's new messages, if any.
#[napi]
pub fn step(id: u32, call: u32, json: Option<String>) -> Option<String> {
    advance(id, (call != 0).then_some((call, Ok(json))))
}

/// As [`step`], for a hook that threw the value behind `handle`.
#[napi]
pub fn step_thrown(id: u32, call: u32, handle: u32, message: String) -> Option<String> {
    advance(id, Some((call, Err(Thrown { handle, message }))))
}

/// Aborts an operation that was started as abortable.
#[napi]
pub fn abort(id: u32) {
    let token = OPERATIONS.with_borrow(|operations| operations.running.get(&id)?.abort.clone());
    token.inspect(CancellationToken::cancel);
}

/// Frees an operation that nothing can answer any more.
#[napi]
pub fn discard(id: u32) {
    drop(OPERATIONS.with_borrow_mut(|operations| operations.running.remove(&id)));
}
