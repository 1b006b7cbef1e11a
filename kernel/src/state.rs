//! Small values that a plugin keeps across restarts.

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    account::{Account, check_key, check_size},
    error::{Error, Result},
    store::sweeper::SweptStore,
    types::{OpenStateParams, SetStateOptions},
};

const MAX_VALUE_BYTES: usize = 1024 * 1024;

/// Below the depth at which `serde_json` stops reading, so that whatever is set can be got.
const MAX_DEPTH: usize = 100;

/// A hundred years. A longer life would overflow the store's clock.
const LONGEST_TTL_MS: u64 = 100 * 365 * 24 * 60 * 60 * 1000;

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
        check_size("value", json.len(), "bytes of JSON", MAX_VALUE_BYTES)?;
        check_size("value", depth(&json), "levels of nesting", MAX_DEPTH)?;
        if options.ttl_ms == Some(0) {
            return Err(Error::invalid("ttlMs", "must be at least 1"));
        }
        let ttl_ms = options.ttl_ms.map(|ms| ms.min(LONGEST_TTL_MS).cast_signed());
        self.store.get().write_state(&self.account, key, json, ttl_ms).await?;
        if ttl_ms.is_some() {
            self.store.note_expiry();
        }
        Ok(())
    }
}

/// How deeply the arrays and objects of valid JSON are nested.
fn depth(json: &str) -> usize {
    let (mut bytes, mut in_string, mut open, mut deepest) = (json.bytes(), false, 0_usize, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => open += 1,
            b']' | b'}' if !in_string => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}
