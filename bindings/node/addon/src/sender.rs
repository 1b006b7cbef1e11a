//! A sender written in JavaScript. It is told of a request, takes it, and answers it.

use std::{
    collections::HashMap,
    sync::{
        LazyLock, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, Ordering},
    },
};

use napi::{
    Status,
    threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode},
};
use napi_derive::napi;
use serde_json::Value;
use tokio::sync::oneshot;
use turnkit::{
    HookResult, Reconciled, SendError,
    host::{JsonSender, SenderCall},
    types::{MessageReceipt, SendInfo},
};

use crate::{
    decode::{decode, encode, export},
    operation::enter_tokio,
    protocol::{
        EditMessage, ReconcileSend, RemoveMessage, SendPiece, SenderAnswer, SenderRequest, Threw,
        ThrownValue, WasSent,
    },
    runtime::Kernel,
    thrown::refusal,
};

/// Each request's JSON until it is taken, and who waits for its answer.
type Requests = HashMap<u32, (Option<String>, oneshot::Sender<String>)>;

static REQUESTS: LazyLock<Mutex<Requests>> = LazyLock::new(Mutex::default);
static LAST_ID: AtomicU32 = AtomicU32::new(0);

fn requests() -> MutexGuard<'static, Requests> {
    REQUESTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Withdraws a request when the outbox stops waiting, so that a late send is never started.
struct Open(u32);

impl Drop for Open {
    fn drop(&mut self) {
        requests().remove(&self.0);
    }
}

/// Weak: JavaScript decides when the process is kept alive.
type OnRequest = ThreadsafeFunction<u32, (), u32, Status, false, true>;

struct JsSender(OnRequest);

impl JsSender {
    async fn ask(&self, request: SenderRequest) -> HookResult<Reconciled> {
        let (reply, answer) = oneshot::channel();
        let open = Open(LAST_ID.fetch_add(1, Ordering::Relaxed));
        requests().insert(open.0, (Some(encode(&request)?), reply));
        if self.0.call(open.0, ThreadsafeFunctionCallMode::NonBlocking) != Status::Ok {
            return Err(SendError::new("the sender's thread has ended").into());
        }
        match decode("", &answer.await?)? {
            // The reply is out, whatever stands for its receipt.
            SenderAnswer::WasSent(WasSent { receipt }) => {
                let receipt = serde_json::from_value(receipt);
                Ok(Reconciled::Sent(receipt.unwrap_or_else(|_| MessageReceipt::new(Vec::new()))))
            }
            SenderAnswer::NotSent(_) => Ok(Reconciled::NotSent),
            SenderAnswer::CannotTell(_) => Ok(Reconciled::Unknown),
            SenderAnswer::Threw(Threw { thrown: ThrownValue { message, send_error, .. } }) => {
                Err(match send_error {
                    Some(options) => refusal(message, &options).into(),
                    None => message.into(),
                })
            }
        }
    }
}

impl JsonSender for JsSender {
    fn send(&self, payload: Value, info: SendInfo) -> SenderCall<'_, MessageReceipt> {
        Box::pin(async move {
            match self.ask(SendPiece { payload, info }.into()).await? {
                Reconciled::Sent(receipt) => Ok(receipt),
                _ => Err("`send` gave no answer".into()),
            }
        })
    }

    fn reconcile(&self, info: SendInfo) -> SenderCall<'_, Reconciled> {
        Box::pin(self.ask(ReconcileSend { info }.into()))
    }

    fn edit(&self, message_id: String, payload: Value, info: SendInfo) -> SenderCall<'_, ()> {
        Box::pin(async {
            self.ask(EditMessage { message_id, payload, info }.into()).await.map(drop)
        })
    }

    fn remove(&self, message_id: String, info: SendInfo) -> SenderCall<'_, ()> {
        Box::pin(async { self.ask(RemoveMessage { message_id, info }.into()).await.map(drop) })
    }
}

#[napi]
impl Kernel {
    /// Registers a sender by its `SenderOptions`. `on_request` is called with each request's id.
    #[napi]
    pub fn register_sender(
        &self,
        options: String,
        on_request: OnRequest,
    ) -> napi::Result<(), String> {
        export(|| {
            let _in_tokio = enter_tokio()?;
            self.runtime
                .register_json_sender(&decode("", &options)?, Box::new(JsSender(on_request)))
        })
    }

    /// A request, unless it has been withdrawn.
    #[napi]
    pub fn take_send(&self, id: u32) -> Option<String> {
        requests().get_mut(&id)?.0.take()
    }

    /// Answers a request. The answer to one that has been withdrawn is discarded.
    #[napi]
    pub fn answer_send(&self, id: u32, answer: String) {
        if let Some((_, reply)) = requests().remove(&id) {
            let _ = reply.send(answer);
        }
    }
}
