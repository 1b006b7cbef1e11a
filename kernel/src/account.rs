//! The names under which plugin state and pairing are stored.

use crate::{
    error::{Error, Result},
    routing::{account_key, fold},
    types::ErrorCode,
};

/// With a key, a channel and an account must fit one entry of a PostgreSQL index.
const MAX_ACCOUNT_BYTES: usize = 256;
const MAX_KEY_BYTES: usize = 1024;

/// One bot account of a channel, in canonical form.
#[derive(Clone, Debug)]
pub(crate) struct Account {
    pub channel: String,
    pub id: String,
}

impl Account {
    pub(crate) fn new(channel: &str, account_id: Option<&str>) -> Result<Self> {
        let (channel, id) = (fold(channel).unwrap_or_default(), account_key(account_id));
        check("channel", &channel, MAX_ACCOUNT_BYTES)?;
        check("accountId", &id, MAX_ACCOUNT_BYTES)?;
        Ok(Self { channel, id })
    }
}

/// Refuses a key or an id that not every store can index.
pub(crate) fn check_key(path: &str, key: &str) -> Result<()> {
    check(path, key, MAX_KEY_BYTES)
}

fn check(path: &str, name: &str, max_bytes: usize) -> Result<()> {
    if name.is_empty() {
        return Err(Error::invalid(path, "is empty"));
    }
    check_size(path, name.len(), "bytes", max_bytes)?;
    if name.contains('\0') {
        return Err(Error::invalid(path, "holds a NUL character"));
    }
    Ok(())
}

pub(crate) fn check_size(path: &str, size: usize, unit: &str, limit: usize) -> Result<()> {
    if size > limit {
        let problem = format!("{path}: {size} {unit} is past the limit of {limit}");
        return Err(Error::new(ErrorCode::LimitExceeded, problem));
    }
    Ok(())
}
