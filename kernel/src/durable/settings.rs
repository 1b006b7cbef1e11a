//! Checks the options of an inbox or a sender, and fills in their defaults.

use std::time::Duration;

use super::backoff::{Retries, millis};
use crate::{
    error::{Error, Result},
    store::queue::{DEFAULT_RETENTION_MS, QueueKind, QueueName},
    text::non_blank,
    types::{DebounceOptions, ErrorCode, InboxOptions},
};

/// Keys and lanes are indexed, and PostgreSQL bounds the size of an index entry.
const MAX_NAME_BYTES: usize = 1024;

/// A century. Longer waits mean "never", and would overflow a timer.
const LONGEST_MS: u64 = 100 * 365 * 24 * 60 * 60 * 1000;

pub(super) struct InboxSettings {
    pub name: QueueName,
    pub concurrency: usize,
    pub max_pending: i64,
    pub retries: Retries,
    pub turn_timeout: Duration,
    pub retention_ms: i64,
    pub max_age: Option<Duration>,
    pub debounce_ms: Option<i64>,
    pub rerun_interrupted: bool,
}

impl InboxSettings {
    pub(super) fn new(options: &InboxOptions, debounce: Option<&DebounceOptions>) -> Result<Self> {
        let concurrency = positive("concurrency", options.concurrency, 64)?;
        let max_pending = positive("maxPending", options.max_pending, 10_000)?;
        check_account(&options.channel, options.account_id.as_deref())?;
        Ok(Self {
            name: queue_name(QueueKind::Inbox, &options.channel, options.account_id.as_deref()),
            concurrency: concurrency.try_into().unwrap_or(usize::MAX),
            max_pending: max_pending.try_into().unwrap_or(i64::MAX),
            retries: retries(options.max_attempts, 5, options.retry_delay_ms)?,
            turn_timeout: duration(positive("turnTimeoutMs", options.turn_timeout_ms, 600_000)?),
            retention_ms: options.retention_ms.map(duration).map_or(DEFAULT_RETENTION_MS, millis),
            max_age: options.max_age_ms.map(duration),
            debounce_ms: debounce.map(|debounce| millis(duration(debounce.ms))),
            rerun_interrupted: options.rerun_interrupted == Some(true),
        })
    }
}

pub(super) fn retries(
    attempts: Option<u64>,
    default: u64,
    delay_ms: Option<u64>,
) -> Result<Retries> {
    Ok(Retries {
        max_attempts: positive("maxAttempts", attempts, default)?.try_into().unwrap_or(u32::MAX),
        first_delay: duration(delay_ms.unwrap_or(500)),
    })
}

pub(super) fn positive(path: &str, value: Option<u64>, default: u64) -> Result<u64> {
    match value {
        Some(0) => Err(Error::invalid(path, "must be at least 1")),
        value => Ok(value.unwrap_or(default)),
    }
}

pub(super) fn duration(ms: u64) -> Duration {
    Duration::from_millis(ms.min(LONGEST_MS))
}

pub(super) fn queue_name(kind: QueueKind, channel: &str, account_id: Option<&str>) -> QueueName {
    let account = non_blank(account_id).unwrap_or("default");
    QueueName { kind, channel: channel.to_owned(), account: account.to_owned() }
}

pub(super) fn check_account(channel: &str, account_id: Option<&str>) -> Result<()> {
    check_name("channel", channel)?;
    non_blank(account_id).map_or(Ok(()), |account_id| check_name("accountId", account_id))
}

pub(super) fn check_name(path: &str, name: &str) -> Result<()> {
    match name.len() {
        0 => Err(Error::invalid(path, "is empty")),
        1..=MAX_NAME_BYTES => Ok(()),
        _ => {
            let problem = format!("{path}: is longer than {MAX_NAME_BYTES} bytes");
            Err(Error::new(ErrorCode::LimitExceeded, problem))
        }
    }
}
