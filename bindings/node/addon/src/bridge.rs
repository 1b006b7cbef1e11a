//! The messages from one operation to its JavaScript loop, and the answers back.

use std::{
    fmt,
    marker::PhantomData,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
};

use serde::{Serialize, de::DeserializeOwned};
use turnkit::{BoxError, Error, Result};

use crate::decode::decode;

/// A value that a JavaScript hook threw, by its handle.
#[derive(Debug)]
pub struct Thrown {
    pub handle: u32,
    /// Its message, for a store that keeps the error.
    pub message: String,
}

impl fmt::Display for Thrown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Thrown {}

/// An error as JavaScript needs it: the handle of its own value, or what to make one from.
#[derive(Serialize)]
#[serde(untagged)]
pub enum WireError {
    Thrown { thrown: u32 },
    Kernel { code: String, message: String },
}

impl From<&Error> for WireError {
    fn from(error: &Error) -> Self {
        match error.downcast_ref::<Thrown>() {
            Some(thrown) => Self::Thrown { thrown: thrown.handle },
            None => Self::Kernel { code: error.code().to_string(), message: error.to_string() },
        }
    }
}

/// A hook's return value as JSON, or what it threw.
pub type Answer = std::result::Result<Option<String>, Thrown>;

#[derive(Clone, Default)]
pub struct Bridge(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The start of a JSON array of `[call id, name, argument]`. Id 0 wants no answer.
    messages: Vec<u8>,
    last_call: u32,
    outstanding: Vec<(u32, Option<Answer>)>,
}

impl State {
    fn push(&mut self, id: u32, name: &str, argument: &impl Serialize) {
        self.messages.push(if self.messages.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut self.messages, &(id, name, argument))
            .expect("kernel types have only string keys, and a Vec takes any write");
    }
}

impl Bridge {
    /// Calls a hook. `root` is the name of its return value in errors.
    pub fn call<T>(&self, hook: &str, root: &'static str, argument: impl Serialize) -> Pending<T> {
        let mut state = self.lock();
        state.last_call += 1;
        let id = state.last_call;
        state.push(id, hook, &argument);
        state.outstanding.push((id, None));
        Pending { bridge: Some(self.clone()), id, root, output: PhantomData }
    }

    pub fn notify(&self, name: &str, argument: impl Serialize) {
        self.lock().push(0, name, &argument);
    }

    /// An answer to a call that was given up is discarded.
    pub fn answer(&self, call: u32, answer: Answer) {
        if let Some((_, slot)) = self.lock().outstanding.iter_mut().find(|(id, _)| *id == call) {
            *slot = Some(answer);
        }
    }

    pub fn take_messages(&self) -> Option<String> {
        let mut messages = std::mem::take(&mut self.lock().messages);
        if messages.is_empty() {
            return None;
        }
        messages.push(b']');
        String::from_utf8(messages).ok()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A call that JavaScript has not answered yet.
///
/// It keeps no waker, because the loop polls after every answer. An operation whose waker is held
/// is therefore waiting for something else: the store, a timer or an abort.
pub struct Pending<T> {
    bridge: Option<Bridge>,
    id: u32,
    root: &'static str,
    output: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<T>> {
        let Some(bridge) = &self.bridge else { return Poll::Pending };
        let mut state = bridge.lock();
        let answered = state.outstanding.iter().position(|(id, it)| *id == self.id && it.is_some());
        let Some(answer) = answered.and_then(|at| state.outstanding.swap_remove(at).1) else {
            return Poll::Pending;
        };
        drop(state);
        self.bridge = None;
        Poll::Ready(match answer {
            Ok(json) => decode(self.root, json.as_deref().unwrap_or("null")),
            Err(thrown) => Err(BoxError::from(thrown).into()),
        })
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if let Some(bridge) = &self.bridge {
            let mut state = bridge.lock();
            state.outstanding.retain(|(id, _)| *id != self.id);
            state.push(0, "cancel", &self.id);
        }
    }
}
