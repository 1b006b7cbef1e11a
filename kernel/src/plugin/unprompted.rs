//! Sending without being asked.

use serde_json::Value;

use crate::{
    PluginRuntime,
    durable::{cancel_message, new_message},
    error::Result,
    types::{CancelSendParams, SendParams, SendResult},
};

impl PluginRuntime {
    /// Sends a message that answers nobody, now or at a set time. It resolves once the message is
    /// stored. Any replica that has the account's [sender](Self::register_sender) then sends it.
    ///
    /// ```
    /// use turnkit::{Runtime, types::*};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> turnkit::Result<()> {
    /// let runtime = Runtime::builder().store(":memory:").build();
    /// let reminder = SendParams::new("irc", SendTarget::new("#ops"), "Stand-up in 5")
    ///     .with_key("standup")
    ///     .with_at(4_102_444_800_000_u64);
    /// assert_eq!(runtime.send(&reminder).await?, SendResult::Accepted);
    /// assert!(runtime.cancel_send(&CancelSendParams::new("irc", "standup")).await?);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// If the payload shows nothing, may not be stored or is past a limit, if the target is blank,
    /// or if the store fails. After a failure of the store, repeat the call with the same key.
    pub async fn send(&self, params: &SendParams) -> Result<SendResult> {
        self.durability().send(new_message(params, None)?).await
    }

    /// As [`Self::send`], with the payload as its sender is to get it. For language bindings.
    #[doc(hidden)]
    pub async fn send_json(&self, params: &SendParams, payload: Value) -> Result<SendResult> {
        self.durability().send(new_message(params, Some(payload))?).await
    }

    /// Withdraws the message that [`Self::send`] was given under a key, and frees that key. Gives
    /// `false` if there is none, or if it has begun to go out.
    pub async fn cancel_send(&self, params: &CancelSendParams) -> Result<bool> {
        cancel_message(self.store(), params).await
    }
}
