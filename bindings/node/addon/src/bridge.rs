//! The messages from the operation that is being polled to its JavaScript loop, and the answers back.
//!
//! Operations are polled one at a time on their own thread, so a call needs no handle and no lock.

use std::{
    cell::RefCell,
    marker::PhantomData,
    pin::Pin,
    task::{Context, Poll},
};

use napi::Either;
use serde::{Serialize, de::DeserializeOwned};
use turnkit::{BoxError, Result};

use crate::{decode::decode, thrown::Thrown};

/// The messages of a plain turn. Without an argument each crosses as one integer, not as JSON:
/// its place here, plus its call id times the length of this list.
pub const BRIEF_MESSAGES: [&str; 9] = [
    "ingest",
    "classify",
    "preflight",
    "resolve",
    "record",
    "runDispatch",
    "finalize",
    "return",
    "park",
];

/// Call ids wrap here, so that a brief message stays one of V8's small integers.
const MAX_CALL: u32 = 1 << 26;

/// A hook's return value as JSON, or what it threw.
pub type Answer = std::result::Result<Option<String>, Thrown>;

/// One brief message, or a JSON array of those and of `[call id, name, argument]`.
/// Call id 0 wants no answer.
pub type Messages = Either<u32, String>;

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
    /// The only message so far, if that is brief.
    brief: Option<u32>,
    json: Vec<u8>,
}

thread_local! {
    static EXCHANGE: RefCell<Exchange> = RefCell::default();
}

impl Exchange {
    fn next_call(&mut self) -> u32 {
        self.calls.last = self.calls.last % MAX_CALL + 1;
        self.calls.last
    }

    fn write(&mut self, message: &impl Serialize) {
        if let Some(brief) = self.brief.take() {
            self.write(&brief);
        }
        self.json.push(if self.json.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut self.json, message)
            .expect("kernel types have only string keys, and a Vec takes any write");
    }

    fn write_brief(&mut self, call: u32, name: &str, place: Option<usize>) {
        match place.map(|place| call * BRIEF_MESSAGES.len() as u32 + place as u32) {
            Some(brief) if self.brief.is_none() && self.json.is_empty() => self.brief = Some(brief),
            Some(brief) => self.write(&brief),
            None => self.write(&(call, name)),
        }
    }

    fn take_answer(&mut self, call: u32) -> Option<Answer> {
        let answered = self.answer.take_if(|(id, _)| *id == call).or_else(|| {
            let at = self.calls.answers.iter().position(|(id, _)| *id == call)?;
            Some(self.calls.answers.swap_remove(at))
        });
        answered.map(|(_, answer)| answer)
    }

    fn take_messages(&mut self) -> Option<Messages> {
        if self.json.is_empty() {
            return self.brief.take().map(Either::A);
        }
        self.json.push(b']');
        String::from_utf8(std::mem::take(&mut self.json)).ok().map(Either::B)
    }
}

/// Runs `work` on behalf of the operation that has made `calls`, and gives its messages too.
pub fn exchange<T>(
    calls: &mut Calls,
    answer: Option<(u32, Answer)>,
    work: impl FnOnce() -> T,
) -> (T, Option<Messages>) {
    EXCHANGE.with(|exchange| {
        let mut open = exchange.borrow_mut();
        (open.calls, open.answer) = (std::mem::take(calls), answer);
        drop(open);
        let output = work();
        let mut open = exchange.borrow_mut();
        *calls = std::mem::take(&mut open.calls);
        calls.answers.extend(open.answer.take());
        (output, open.take_messages())
    })
}

#[inline]
fn place(name: &str) -> Option<usize> {
    BRIEF_MESSAGES.iter().position(|brief| *brief == name)
}

/// Calls a hook. `root` is the name of its return value in errors.
pub fn call<T>(hook: &str, root: &'static str, argument: impl Serialize) -> Pending<T> {
    EXCHANGE.with_borrow_mut(|exchange| {
        let id = exchange.next_call();
        exchange.write(&(id, hook, argument));
        Pending { id: Some(id), root, output: PhantomData }
    })
}

/// As [`call`], without an argument.
#[inline]
pub fn ask<T>(hook: &str, root: &'static str) -> Pending<T> {
    let place = place(hook);
    EXCHANGE.with_borrow_mut(|exchange| {
        let id = exchange.next_call();
        exchange.write_brief(id, hook, place);
        Pending { id: Some(id), root, output: PhantomData }
    })
}

/// Sends a message that wants no answer.
pub fn notify(name: &str, argument: impl Serialize) {
    EXCHANGE.with_borrow_mut(|exchange| exchange.write(&(0, name, argument)));
}

/// As [`notify`], without an argument.
#[inline]
pub fn signal(name: &str) {
    let place = place(name);
    EXCHANGE.with_borrow_mut(|exchange| exchange.write_brief(0, name, place));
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
            exchange.write(&(0, "cancel", id));
        });
    }
}
