//! Small values that a plugin keeps across restarts.

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    account::{Account, check_key},
    error::{Error, Result},
    limits::{check_json, lifetime_ms},
    store::sweeper::SweptStore,
    types::{OpenStateParams, SetStateOptions},
};

/// The values of one account, such as a sync cursor. Every replica sees the same ones.
///
/// ```
/// use turnkit::{Runtime, types::OpenStateParams};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> turnkit::Result<()> {
/// let runtime = Runtime::builder().store(":memory:").build();
/// let state = runtime.open_state(&OpenStateParams::new("matrix"))?;
/// state.set("cursor", &"s72594").await?;
/// assert_eq!(state.get::<String>("cursor").await?.as_deref(), Some("s72594"));
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct PluginState {
    store: SweptStore,
    account: Account,
}

impl PluginState {
    pub(crate) fn new(store: SweptStore, params: &OpenStateParams) -> Result<Self> {
        Ok(Self { store, account: Account::new(&params.channel, params.account_id.as_deref())? })
    }

    /// Reads a value, unless there is none or it has expired.
    ///
    /// # Errors
    /// `invalid-input` if the value is no `T`.
    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(json) = self.get_json(key).await? else { return Ok(None) };
        // serde's message may quote the value.
        serde_json::from_str(&json).map(Some).map_err(|_| {
            let wanted = std::any::type_name::<T>();
            Error::invalid("key", format_args!("its value cannot be read as `{wanted}`"))
        })
    }

    /// Stores a value for good, and resolves once it is committed.
    ///
    /// # Errors
    /// `limit-exceeded` if the key is past 1,024 bytes, or the value's JSON past 1 MiB or 100
    /// levels of nesting.
    pub async fn set(&self, key: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.set_with(key, value, &SetStateOptions::default()).await
    }

    /// As [`Self::set`], for a value that expires.
    pub async fn set_with(
        &self,
        key: &str,
        value: &(impl Serialize + ?Sized),
        options: &SetStateOptions,
    ) -> Result<()> {
        let json = serde_json::to_string(value)
            .map_err(|_| Error::invalid("value", "cannot be stored as JSON"))?;
        self.set_json(key, json, options).await
    }

    /// Erases a value, if there is one, and resolves once that is committed.
    pub async fn delete(&self, key: &str) -> Result<()> {
        check_key("key", key)?;
        self.store.get().delete_state(&self.account, key).await
    }

    #[doc(hidden)]
    pub async fn get_json(&self, key: &str) -> Result<Option<String>> {
        check_key("key", key)?;
        self.store.get().read_state(&self.account, key).await
    }

    #[doc(hidden)]
    pub async fn set_json(&self, key: &str, json: String, options: &SetStateOptions) -> Result<()> {
        check_key("key", key)?;
        check_json("value", &json)?;
        let ttl_ms = options.ttl_ms.map(|ms| lifetime_ms("ttlMs", ms)).transpose()?;
        self.store.get().write_state(&self.account, key, json, ttl_ms).await?;
        if ttl_ms.is_some() {
            self.store.note_expiry();
        }
        Ok(())
    }
}
