//! An inbox whose turns JavaScript drives. Claims wait in a channel until its loop takes them.

use std::{collections::HashMap, sync::Arc};

use napi_derive::napi;
use serde_json::value::RawValue;
use tokio::sync::{Mutex, mpsc, oneshot};
use turnkit::{
    Error, Runtime,
    host::{self, Abort, Attempt, Call, ClaimedEvent, Entry, InboxCore, Outcome, Runner},
    types::{ErrorCode, InboxOptions, RunParams},
};

use crate::{
    bridge::{call, notify},
    decode::{decode, export},
    operation::{Starter, enter_tokio},
    protocol::{self, AbortTurn, KeepRaw, WriteRaw},
    runtime::Kernel,
    turn_host::JsHost,
};

type Claim = (ClaimedEvent, oneshot::Sender<Outcome>);

/// Each `start_*` method gives the id of an operation.
#[napi]
pub struct KernelInbox {
    runtime: Runtime,
    starter: Starter,
    params: RunParams,
    core: InboxCore,
    claims: Arc<Mutex<mpsc::UnboundedReceiver<Claim>>>,
    handed_out: Arc<std::sync::Mutex<HandedOut>>,
}

/// The claims that JavaScript has been told of, and has not started yet.
#[derive(Default)]
struct HandedOut {
    by_id: HashMap<u32, (Attempt, oneshot::Sender<Outcome>)>,
    last_id: u32,
}

impl HandedOut {
    fn add(
        &mut self,
        (ClaimedEvent { attempt, body, is_joined }, ended): Claim,
    ) -> protocol::Claim {
        self.last_id = self.last_id.wrapping_add(1);
        let (id, key, number) = (self.last_id, attempt.key().to_owned(), attempt.number());
        self.by_id.insert(id, (attempt, ended));
        protocol::Claim { id: id.into(), key, attempt: number.into(), body, is_joined }
    }
}

fn abandoned() -> Error {
    Error::new(ErrorCode::Aborted, "JavaScript abandoned the turn")
}

#[napi]
impl KernelInbox {
    /// Opens an inbox from its `InboxOptions` and its `DebounceOptions` or `null`.
    #[napi(constructor)]
    pub fn new(kernel: &Kernel, options: String, debounce: String) -> napi::Result<Self, String> {
        export(|| {
            let options: InboxOptions = decode("", &options)?;
            let debounce: Option<_> = decode("debounce", &debounce)?;
            let (hand_over, claims) = mpsc::unbounded_channel();
            let runner: Runner = Box::new(move |event| {
                let (ended, outcome) = oneshot::channel();
                // If JavaScript is gone, `ended` is dropped, and that is reported below.
                let _ = hand_over.send((event, ended));
                Box::pin(async { outcome.await.map_err(|_| abandoned()) })
            });
            let _in_tokio = enter_tokio()?;
            let core = kernel.runtime.open_inbox_core(&options, debounce.as_ref(), runner)?;
            let mut params = RunParams::new(options.channel);
            params.account_id = options.account_id;
            let (runtime, claims) = (kernel.runtime.clone(), Arc::new(Mutex::new(claims)));
            let starter = kernel.starter.clone();
            Ok(Self { runtime, starter, params, core, claims, handed_out: Arc::default() })
        })
    }

    /// Starts to wait for claims. It returns none once the inbox has ended.
    #[napi]
    pub fn start_next(&self) -> u32 {
        let (claims, handed_out) = (self.claims.clone(), self.handed_out.clone());
        self.starter.fetch(async move {
            let mut batch = Vec::new();
            claims.lock().await.recv_many(&mut batch, 64).await;
            let mut handed_out = handed_out.lock().map_err(|_| abandoned())?;
            Ok(batch.into_iter().map(|claim| handed_out.add(claim)).collect::<Vec<_>>())
        })
    }

    /// Starts the turn of a claim. Its failure goes to the inbox, not to JavaScript.
    #[napi]
    pub fn start_turn(&self, claim: u32, hooks: String) -> u32 {
        let claim = self.handed_out.lock().ok().and_then(|mut it| it.by_id.remove(&claim));
        let (runtime, params) = (self.runtime.clone(), self.params.clone());
        let mut js = JsHost::new(&hooks, runtime.context_visibility());
        self.starter.fetch(async move {
            let (attempt, ended) = claim.ok_or_else(abandoned)?;
            let abort = attempt.abort().clone();
            let call =
                Call { params, abort: Some(Abort::Waking(abort.clone())), attempt: Some(attempt) };
            let mut turn = std::pin::pin!(host::run(&runtime, &mut js, call, Entry::Adapter));
            let early = tokio::select! {
                biased;
                () = abort.cancelled() => None,
                outcome = &mut turn => Some(outcome),
            };
            if abort.is_cancelled() {
                notify(AbortTurn {});
            }
            let outcome = match early {
                Some(outcome) => outcome,
                None => turn.await,
            };
            // The inbox may have stopped waiting.
            let _ = ended.send(outcome);
            Ok(())
        })
    }

    /// Starts to wait until the store has let this process in.
    #[napi]
    pub fn start_ready(&self) -> u32 {
        let core = self.core.clone();
        self.starter.fetch(async move { core.ready().await })
    }

    /// Starts to accept an event.
    #[napi]
    pub fn start_accept(&self, params: String, raw: String, debounce_by: Option<String>) -> u32 {
        let core = self.core.clone();
        self.starter.fetch(async move {
            let write_later = || {
                notify(KeepRaw {});
                async {
                    call::<Box<RawValue>>("raw", WriteRaw {})
                        .await
                        .map(|raw| Box::<str>::from(raw).into())
                }
            };
            core.accept(decode("", &params)?, raw, debounce_by, write_later).await
        })
    }

    /// Starts to read the outcome of the event whose key is the text `key`.
    #[napi]
    pub fn start_outcome(&self, key: String) -> u32 {
        let core = self.core.clone();
        self.starter.fetch(async move { core.outcome(&key).await })
    }

    /// Starts to retract the event whose key is the text `key`.
    #[napi]
    pub fn start_retract(&self, key: String) -> u32 {
        let core = self.core.clone();
        self.starter.fetch(async move { core.retract(&key).await })
    }

    /// Starts to wait until nothing is pending.
    #[napi]
    pub fn start_drain(&self) -> u32 {
        let core = self.core.clone();
        self.starter.fetch(async move { core.drain().await })
    }

    /// Starts to close the inbox.
    #[napi]
    pub fn start_close(&self, options: String) -> u32 {
        let core = self.core.clone();
        self.starter.fetch(async move {
            core.close(&decode("", &options)?).await;
            Ok(())
        })
    }
}
