//! A kernel runtime, and the operations that JavaScript starts on it.

use napi_derive::napi;
use turnkit::{
    CancellationToken, Runtime, RuntimeBuilder, finalize_inbound_context,
    host::{self, Call, Entry, Prefix},
    types::{RunParams, RuntimeOptions},
};

use crate::{
    bridge::Bridge,
    decode::{decode, encode, export},
    operation::start,
    reply_host::{JsReplies, decode_setup},
    turn_host::{JsHost, TurnHooks},
};

/// Each `start_*` method gives the id of an operation.
#[napi]
pub struct Kernel {
    pub(crate) runtime: Runtime,
}

#[napi]
impl Kernel {
    /// Creates a runtime from its `RuntimeOptions`.
    #[napi(constructor)]
    pub fn new(options: String) -> napi::Result<Self, String> {
        export(|| {
            let options: RuntimeOptions = decode("", &options)?;
            Ok(Self { runtime: RuntimeBuilder::from(options).build() })
        })
    }

    /// Refuses a plugin, given its `PluginManifest`, that this kernel cannot run.
    #[napi]
    pub fn check_plugin(&self, manifest: String) -> napi::Result<(), String> {
        export(|| self.runtime.check_plugin(&decode("", &manifest)?))
    }

    /// Builds a context. Unless `finalize` is set, it is left open for `extra` to overwrite.
    #[napi]
    pub fn build_context(&self, facts: String, finalize: bool) -> napi::Result<String, String> {
        export(|| {
            let mut ctx = host::flatten(&decode("", &facts)?, self.runtime.context_visibility())?;
            if finalize {
                finalize_inbound_context(&mut ctx);
            }
            encode(&ctx)
        })
    }

    /// Starts a turn: all nine stages, or if `standalone` the last three.
    #[napi]
    pub fn start_turn(
        &self,
        params: String,
        hooks: u32,
        standalone: bool,
        abortable: bool,
    ) -> napi::Result<u32, String> {
        let (runtime, bridge) = (self.runtime.clone(), Bridge::default());
        let mut js = JsHost::new(bridge.clone(), TurnHooks(hooks), runtime.context_visibility());
        let params = decode("", &params).unwrap_or_else(|error| {
            js.bad_params = Some(error);
            RunParams::new("")
        });
        let abort = abortable.then(CancellationToken::new);
        let call = Call { params, abort: abort.clone(), ticket: None };
        start(bridge, abort, async move {
            let entry = if standalone { Entry::Standalone } else { Entry::Adapter };
            let outcome = host::run(&runtime, &mut js, call, entry).await;
            outcome.error.map_or(Ok(()), Err)
        })
    }

    /// Starts a dispatch outside a turn.
    #[napi]
    pub fn start_dispatch(&self, setup: String, hooks: String) -> napi::Result<u32, String> {
        let bridge = Bridge::default();
        start(bridge.clone(), None, async move {
            let replies = JsReplies::new(bridge, decode("", &hooks)?);
            host::dispatch_standalone(&replies, &decode_setup(&setup)?, Prefix::default()).await
        })
    }

    /// Starts to record a session. It returns whether the owner pin skipped the last route.
    #[napi]
    pub fn start_record(&self, params: String, ctx: String) -> napi::Result<u32, String> {
        let runtime = self.runtime.clone();
        start(Bridge::default(), None, async move {
            let (params, ctx) = (decode("", &params)?, decode("ctx", &ctx)?);
            Ok(runtime.sessions().record(&params, &ctx).await?.owner_pin_skipped)
        })
    }

    /// Starts to read a session.
    #[napi]
    pub fn start_read(&self, params: String) -> napi::Result<u32, String> {
        let runtime = self.runtime.clone();
        start(Bridge::default(), None, async move {
            runtime.sessions().read(&decode("", &params)?).await
        })
    }

    /// Starts to close the runtime.
    #[napi]
    pub fn start_close(&self) -> napi::Result<u32, String> {
        let runtime = self.runtime.clone();
        start(Bridge::default(), None, async move {
            runtime.close().await;
            Ok(())
        })
    }
}
