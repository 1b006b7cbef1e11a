//! Plugin state. `owner` is an `OpenStateParams`, and `key` is text.

use napi_derive::napi;
use turnkit::{PluginState, Result};

use crate::{
    decode::{decode, export},
    runtime::Kernel,
};

#[napi]
impl Kernel {
    /// Refuses an owner whose state cannot be opened.
    #[napi]
    pub fn check_state(&self, owner: String) -> napi::Result<(), String> {
        export(|| self.state(&owner).map(drop))
    }

    /// Starts to read a value. It returns the value's JSON as a string.
    #[napi]
    pub fn start_state_get(&self, owner: String, key: String) -> u32 {
        let state = self.state(&owner);
        self.starter.fetch(async move { state?.get_json(&key).await })
    }

    /// Starts to store a value.
    #[napi]
    pub fn start_state_set(
        &self,
        owner: String,
        key: String,
        json: String,
        options: String,
    ) -> u32 {
        let state = self.state(&owner);
        self.starter.fetch(async move { state?.set_json(&key, json, &decode("", &options)?).await })
    }

    /// Starts to erase a value.
    #[napi]
    pub fn start_state_delete(&self, owner: String, key: String) -> u32 {
        let state = self.state(&owner);
        self.starter.fetch(async move { state?.delete(&key).await })
    }

    fn state(&self, owner: &str) -> Result<PluginState> {
        self.runtime.open_state(&decode("", owner)?)
    }
}
