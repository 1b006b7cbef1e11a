//! What `turnkit/openclaw` needs beside the kernel's public API.

use std::{sync::mpsc, time::Duration};

use napi_derive::napi;
use turnkit::{
    Error, host,
    types::{ErrorCode, ReadSessionParams},
};

use crate::{
    decode::{decode, encode, export},
    operation::enter_tokio,
    runtime::Kernel,
};

/// The longest that the JavaScript thread stands still for the store.
const BLOCKING_READ_LIMIT: Duration = Duration::from_secs(1);

#[napi]
impl Kernel {
    /// Reads a session and blocks until it has it, because OpenClaw's function is synchronous.
    #[napi]
    pub fn read_session_now(&self, params: String) -> napi::Result<String, String> {
        export(|| {
            let params: ReadSessionParams = decode("", &params)?;
            let (runtime, (reply, answer)) = (self.runtime.clone(), mpsc::channel());
            let _in_tokio = enter_tokio()?;
            tokio::spawn(async move { reply.send(runtime.sessions().read(&params).await).is_ok() });
            let late = |_| Error::new(ErrorCode::StoreFailed, "the store did not answer in time");
            encode(&answer.recv_timeout(BLOCKING_READ_LIMIT).map_err(late)??)
        })
    }

    /// Gives the configured response prefix, as text.
    #[napi]
    pub fn response_prefix(
        cfg: String,
        agent_id: String,
        channel: String,
        account_id: Option<String>,
    ) -> napi::Result<Option<String>, String> {
        export(|| {
            let cfg = decode("cfg", &cfg)?;
            Ok(host::response_prefix(&cfg, &agent_id, &channel, account_id.as_deref()))
        })
    }

    /// Gives a text as its tables and what lies around them.
    #[napi]
    pub fn split_at_tables(text: String) -> napi::Result<String, String> {
        export(|| encode(&host::split_at_tables(&text)?))
    }
}
