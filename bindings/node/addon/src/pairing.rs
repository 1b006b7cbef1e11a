//! Pairing. Each method takes the parameters of the kernel's own.

use napi_derive::napi;

use crate::{
    decode::{decode, export},
    runtime::Kernel,
};

#[napi]
impl Kernel {
    /// Gives the text that tells a stranger their code.
    #[napi]
    pub fn pairing_reply(&self, params: String) -> napi::Result<String, String> {
        export(|| Ok(self.runtime.pairing().build_pairing_reply(&decode("", &params)?)))
    }

    /// Starts to make or repeat a request.
    #[napi]
    pub fn start_pairing_upsert(&self, params: String) -> u32 {
        let pairing = self.runtime.pairing();
        self.starter
            .fetch(async move { pairing.upsert_pairing_request(&decode("", &params)?).await })
    }

    /// Starts to read the approved ids.
    #[napi]
    pub fn start_pairing_read(&self, params: String) -> u32 {
        let pairing = self.runtime.pairing();
        self.starter
            .fetch(async move { pairing.read_allow_from_store(&decode("", &params)?).await })
    }

    /// Starts to revoke a person.
    #[napi]
    pub fn start_pairing_remove(&self, params: String) -> u32 {
        let pairing = self.runtime.pairing();
        self.starter.fetch(async move {
            pairing.remove_allow_from_store_entry(&decode("", &params)?).await
        })
    }

    /// Starts to list the pending requests.
    #[napi]
    pub fn start_pairing_list(&self, params: String) -> u32 {
        let pairing = self.runtime.pairing();
        self.starter.fetch(async move { pairing.list_requests(&decode("", &params)?).await })
    }

    /// Starts to approve a request.
    #[napi]
    pub fn start_pairing_approve(&self, params: String) -> u32 {
        let pairing = self.runtime.pairing();
        self.starter.fetch(async move { pairing.approve(&decode("", &params)?).await })
    }
}
