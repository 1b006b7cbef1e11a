//! A kernel runtime, and the operations that JavaScript starts on it.

use std::sync::Arc;

use napi_derive::napi;
use turnkit::{
    CancellationToken, Runtime, RuntimeBuilder, finalize_inbound_context,
    host::{self, Abort, Call, Entry, Prefix},
    types::{RunParams, RuntimeOptions},
};

use crate::{
    built_facts,
    decode::{decode, encode, export},
    js_thread::{JsThread, OnMessage},
    operation::Starter,
    reply_host::JsReplies,
    turn_host::JsHost,
};

/// Each `start_*` method gives the id of an operation.
#[napi]
pub struct Kernel {
    pub(crate) runtime: Runtime,
    pub(crate) starter: Starter,
}

#[napi]
impl Kernel {
    /// Creates a runtime from its `RuntimeOptions`.
    #[napi(constructor)]
    pub fn new(options: String, on_message: OnMessage) -> napi::Result<Self, String> {
        export(|| {
            let options: RuntimeOptions = decode("", &options)?;
            let thread = JsThread::new(on_message);
            let (to_report, to_ping) = (thread.clone(), thread.clone());
            let builder = RuntimeBuilder::from(options)
                .on_problem(move |problem| to_report.report(problem))
                .host_ping(Arc::new(move || Box::pin(to_ping.ping())));
            let runtime = builder.build();
            runtime.transcripts().check_options()?;
            Ok(Self { runtime, starter: Starter(thread) })
        })
    }

    /// Refuses a plugin, given its `PluginManifest`, that this kernel cannot run.
    #[napi]
    pub fn check_plugin(&self, manifest: String) -> napi::Result<(), String> {
        export(|| self.runtime.check_plugin(&decode("", &manifest)?))
    }

    /// Gives `[context, the serial number of its facts]`. Unless `finalize` is set, the context is
    /// left open for `extra` to overwrite.
    #[napi]
    pub fn build_context(&self, facts: String, finalize: bool) -> napi::Result<String, String> {
        export(|| {
            let facts = decode("", &facts)?;
            let mut ctx = host::flatten(&facts, self.runtime.context_visibility())?;
            if finalize {
                finalize_inbound_context(&mut ctx);
            }
            encode(&(ctx, built_facts::keep(facts)))
        })
    }

    /// Starts a turn: all nine stages, or if `standalone` the last three.
    #[napi]
    pub fn start_turn(
        &self,
        params: String,
        hooks: String,
        standalone: bool,
        abortable: bool,
    ) -> u32 {
        let runtime = self.runtime.clone();
        let mut js = JsHost::new(&hooks, runtime.context_visibility());
        let params = decode("", &params).unwrap_or_else(|error| {
            js.bad_params = Some(error);
            RunParams::new("")
        });
        let abort = abortable.then(CancellationToken::new);
        let call = Call { params, abort: abort.clone().map(Abort::Polled), attempt: None };
        self.starter.fetch_abortable(abort, async move {
            let entry = if standalone { Entry::Standalone } else { Entry::Adapter };
            let outcome = host::run(&runtime, &mut js, call, entry).await;
            outcome.error.map_or(Ok(()), Err)
        })
    }

    /// Starts a dispatch outside a turn, from its `DispatchSetup`.
    #[napi]
    pub fn start_dispatch(&self, setup: String, ctx: String) -> u32 {
        let runtime = self.runtime.clone();
        let token = CancellationToken::new();
        let abort = Abort::Polled(token.clone());
        self.starter.fetch_abortable(Some(token), async move {
            let (replies, setup) = JsReplies::open(decode("", &setup)?);
            let (ctx, prefix) = (decode("ctx", &ctx)?, Prefix::default());
            host::dispatch_standalone(&runtime, &replies, &setup, &ctx, prefix, Some(&abort)).await
        })
    }

    /// Starts to record a session. It returns whether the owner pin skipped the last route.
    #[napi]
    pub fn start_record(&self, params: String, ctx: String) -> u32 {
        let runtime = self.runtime.clone();
        self.starter.fetch(async move {
            let (params, ctx) = (decode("", &params)?, decode("ctx", &ctx)?);
            Ok(runtime.sessions().record(&params, &ctx).await?.owner_pin_skipped)
        })
    }

    /// Starts to read a session.
    #[napi]
    pub fn start_read(&self, params: String) -> u32 {
        let runtime = self.runtime.clone();
        self.starter.fetch(async move { runtime.sessions().read(&decode("", &params)?).await })
    }

    /// Starts a health check.
    #[napi]
    pub fn start_health(&self) -> u32 {
        let runtime = self.runtime.clone();
        self.starter.fetch(async move { Ok(runtime.health().await) })
    }

    /// Starts to close the runtime.
    #[napi]
    pub fn start_close(&self) -> u32 {
        let runtime = self.runtime.clone();
        self.starter.fetch(async move {
            runtime.close().await;
            Ok(())
        })
    }
}
