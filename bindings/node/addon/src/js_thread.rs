//! Calls the JavaScript thread from the kernel's. All calls take one way, so they keep their order.

use std::sync::Arc;

use napi::{
    Either, Status,
    threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode::NonBlocking},
};
use tokio::sync::oneshot;
use turnkit::{host::describe_problem, types::Problem};

use crate::protocol::ProblemReport;

/// The id of a parked operation that can go on, or the JSON of a `ProblemReport`.
type Message = Either<u32, String>;

/// No operation has this id.
pub const NO_OPERATION: u32 = 0;

/// Weak: JavaScript decides when the process is kept alive.
pub type OnMessage = ThreadsafeFunction<Message, (), Message, Status, false, true>;

#[derive(Clone)]
pub struct JsThread(Arc<OnMessage>);

impl JsThread {
    pub fn new(on_message: OnMessage) -> Self {
        Self(Arc::new(on_message))
    }

    pub fn wake(&self, operation: u32) {
        self.0.call(Either::A(operation), NonBlocking);
    }

    pub fn report(&self, problem: &Problem) {
        let report = ProblemReport { problem: problem.clone(), line: describe_problem(problem) };
        self.0.call(Either::B(serde_json::json!(report).to_string()), NonBlocking);
    }

    /// Resolves when the event loop has had a turn, and never once its thread has ended.
    pub fn ping(&self) -> impl Future<Output = ()> + Send + use<> {
        let (answer, answered) = oneshot::channel();
        self.0.call_with_return_value(Either::A(NO_OPERATION), NonBlocking, |_, _| {
            let _ = answer.send(());
            Ok(())
        });
        async {
            if answered.await.is_err() {
                std::future::pending().await
            }
        }
    }
}
