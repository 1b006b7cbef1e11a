//! The messages from the operation that is being polled to its JavaScript loop, and the answers back.
//!
//! Operations are polled one at a time on their own thread, so a call needs no handle and no lock.

use std::{
    cell::RefCell,
    marker::PhantomData,
    pin::Pin,
    task::{Context, Poll},
};

use serde::{Serialize, de::DeserializeOwned};
use turnkit::{BoxError, Result};

use crate::{
    decode::decode,
    protocol::{Cancel, Resolve},
    thrown::Thrown,
};

/// The call id of a message that wants no answer.
pub const NO_CALL: u32 = 0;

/// Most frames fit, and are then written without growing their buffer.
const FRAME_BYTES: usize = 256;

/// A hook's return value as JSON, or what it threw.
pub type Answer = std::result::Result<Option<String>, Thrown>;

/// A JSON array of frames. A frame is `[call id, message]`.
pub type Frames = String;

/// What an operation keeps of its calls between polls.
#[derive(Default)]
pub struct Calls {
    last: u32,
    answers: Vec<(u32, Answer)>,
}

#[derive(Default)]
struct Exchange {
    calls: Calls,
    /// The answer that caused this poll. It joins `calls` only if the poll does not take it.
    answer: Option<(u32, Answer)>,
    json: Vec<u8>,
}

thread_local! {
    static EXCHANGE: RefCell<Exchange> = RefCell::default();
}

impl Exchange {
    fn next_call(&mut self) -> u32 {
        self.calls.last = self.calls.last % u32::MAX + 1;
        self.calls.last
    }

    fn write(&mut self, frame: &impl Serialize) {
        self.json.reserve(FRAME_BYTES);
        self.json.push(if self.json.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut self.json, frame)
            .expect("kernel types have only string keys, and a Vec takes any write");
    }

    fn take_answer(&mut self, call: u32) -> Option<Answer> {
        let answered = self.answer.take_if(|(id, _)| *id == call).or_else(|| {
            let at = self.calls.answers.iter().position(|(id, _)| *id == call)?;
            Some(self.calls.answers.swap_remove(at))
        });
        answered.map(|(_, answer)| answer)
    }

    fn take_frames(&mut self) -> Option<Frames> {
        if self.json.is_empty() {
            return None;
        }
        self.json.push(b']');
        String::from_utf8(std::mem::take(&mut self.json)).ok()
    }
}

/// Runs `work` on behalf of the operation that has made `calls`, and gives its messages too.
pub fn exchange<T>(
    calls: &mut Calls,
    answer: Option<(u32, Answer)>,
    work: impl FnOnce() -> T,
) -> (T, Option<Frames>) {
    EXCHANGE.with(|exchange| {
        let mut open = exchange.borrow_mut();
        (open.calls, open.answer) = (std::mem::take(calls), answer);
        drop(open);
        let output = work();
        let mut open = exchange.borrow_mut();
        *calls = std::mem::take(&mut open.calls);
        calls.answers.extend(open.answer.take());
        (output, open.take_frames())
    })
}

/// Sends a message, and waits for its answer. `root` is the name of the answer in errors.
pub fn call<T>(root: &'static str, message: impl Serialize) -> Pending<T> {
    EXCHANGE.with_borrow_mut(|exchange| {
        let id = exchange.next_call();
        exchange.write(&(id, message));
        Pending { id: Some(id), root, output: PhantomData }
    })
}

/// Sends a message that wants no answer.
pub fn notify(message: impl Serialize) {
    EXCHANGE.with_borrow_mut(|exchange| exchange.write(&(NO_CALL, message)));
}

/// Ends the operation with a value, whose type only the operation's caller knows.
pub fn resolve(value: impl Serialize) {
    EXCHANGE.with_borrow_mut(|exchange| exchange.write(&(NO_CALL, Resolve {}, value)));
}

/// A call that JavaScript has not answered yet.
///
/// It keeps no waker, because the loop polls after every answer. An operation whose waker is held
/// is therefore waiting for something else: the store, a timer or an inbox.
pub struct Pending<T> {
    /// Absent once answered.
    id: Option<u32>,
    root: &'static str,
    output: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<T>> {
        let answer = self.id.and_then(|id| EXCHANGE.with_borrow_mut(|it| it.take_answer(id)));
        let Some(answer) = answer else { return Poll::Pending };
        self.id = None;
        Poll::Ready(match answer {
            Ok(json) => decode(self.root, json.as_deref().unwrap_or("null")),
            Err(thrown) => Err(BoxError::from(thrown).into()),
        })
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        // A thread that is ending drops its operations, and has nobody left to tell.
        let _ = EXCHANGE.try_with(|exchange| {
            let mut exchange = exchange.borrow_mut();
            exchange.take_answer(id);
            exchange.write(&(NO_CALL, Cancel { call: id.into() }));
        });
    }
}
