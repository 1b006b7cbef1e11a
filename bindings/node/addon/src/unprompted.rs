//! Messages that answer nobody.

use napi_derive::napi;
use turnkit::types::SendParams;

use crate::{decode::decode, runtime::Kernel};

#[napi]
impl Kernel {
    /// Starts to store a message. `payload` takes the place of the one in its `SendParams`.
    #[napi]
    pub fn start_send(&self, params: String, payload: String) -> u32 {
        let runtime = self.runtime.clone();
        self.starter.fetch(async move {
            let mut params: SendParams = decode("", &params)?;
            params.payload = decode("payload", &payload)?;
            runtime.send_json(&params, decode("payload", &payload)?).await
        })
    }

    /// Starts to cancel a message by its `CancelSendParams`.
    #[napi]
    pub fn start_cancel_send(&self, params: String) -> u32 {
        let runtime = self.runtime.clone();
        self.starter.fetch(async move { runtime.cancel_send(&decode("", &params)?).await })
    }
}
