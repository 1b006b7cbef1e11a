//! Checks the options of an inbox or a sender, and fills in their defaults.

use std::time::Duration;

use super::backoff::Retries;
use crate::{
    error::{Error, Result},
    limits::check_text,
    store::queue::{DEFAULT_RETENTION_MS, Debounce, Limits, QueueKind, QueueName},
    text::non_blank,
    types::{ChunkOptions, DebounceOptions, ErrorCode, InboxOptions, SenderOptions},
};

/// Keys and lanes are indexed, and PostgreSQL bounds the size of an index entry.
const MAX_NAME_BYTES: usize = 1024;

/// A century. Longer waits mean "never", and would overflow a timer.
const LONGEST_MS: u64 = 100 * 365 * 24 * 60 * 60 * 1000;

const MINUTE_MS: u64 = 60_000;

pub(super) struct InboxSettings {
    pub name: QueueName,
    pub concurrency: usize,
    pub limits: Limits,
    pub retries: Retries,
    pub turn_timeout_ms: i64,
    pub retention_ms: i64,
    pub max_age_ms: Option<i64>,
    pub max_outage_ms: i64,
    pub debounce: Option<Debounce>,
    pub rerun_interrupted: bool,
    pub failure_reply: Option<String>,
}

impl InboxSettings {
    pub(super) fn new(options: &InboxOptions, debounce: Option<&DebounceOptions>) -> Result<Self> {
        let count = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
        let concurrency = positive("concurrency", options.concurrency)?.unwrap_or(64);
        let limits = Limits {
            in_all: positive("maxPending", options.max_pending)?.map_or(10_000, count),
            per_lane: positive("maxPendingPerLane", options.max_pending_per_lane)?.map(count),
        };
        let turn_timeout_ms = positive("turnTimeoutMs", options.turn_timeout_ms)?;
        check_account(&options.channel, options.account_id.as_deref())?;
        check_text("failureReply", options.failure_reply.as_deref())?;
        if options.failure_reply.as_deref().is_some_and(|text| non_blank(Some(text)).is_none()) {
            return Err(Error::invalid("failureReply", "is blank; leave it out to send nothing"));
        }
        Ok(Self {
            name: queue_name(QueueKind::Inbox, &options.channel, options.account_id.as_deref()),
            concurrency: concurrency.try_into().unwrap_or(usize::MAX),
            limits,
            retries: retries(options.max_attempts, 5, options.retry_delay_ms)?,
            turn_timeout_ms: bounded_ms(turn_timeout_ms.unwrap_or(10 * MINUTE_MS)),
            retention_ms: options.retention_ms.map_or(DEFAULT_RETENTION_MS, bounded_ms),
            max_age_ms: options.max_age_ms.map(bounded_ms),
            max_outage_ms: bounded_ms(options.max_outage_ms.unwrap_or(60 * MINUTE_MS)),
            debounce: debounce.map(|debounce| Debounce {
                quiet_ms: bounded_ms(debounce.ms),
                max_ms: debounce.max_ms.map(bounded_ms),
            }),
            rerun_interrupted: options.rerun_interrupted == Some(true),
            failure_reply: options.failure_reply.clone(),
        })
    }
}

pub(super) struct SenderSettings {
    pub retries: Retries,
    /// A send is tried for at least this long, however many attempts that takes.
    pub least_effort_ms: i64,
    pub timeout: Duration,
    pub is_idempotent: bool,
    pub can_edit: bool,
    pub can_remove: bool,
    /// How unprompted messages are split.
    pub chunk: Option<ChunkOptions>,
    pub max_age_ms: Option<i64>,
}

impl SenderSettings {
    pub(super) fn new(options: &SenderOptions) -> Result<Self> {
        check_account(&options.channel, options.account_id.as_deref())?;
        positive("chunk.limit", options.chunk.as_ref().map(|chunk| chunk.limit))?;
        let timeout_ms = positive("sendTimeoutMs", options.send_timeout_ms)?;
        Ok(Self {
            retries: retries(options.max_attempts, 12, options.retry_delay_ms)?,
            least_effort_ms: bounded_ms(options.max_attempts.map_or(15 * MINUTE_MS, |_| 0)),
            timeout: duration(timeout_ms.unwrap_or(2 * MINUTE_MS)),
            chunk: options.chunk.clone(),
            is_idempotent: options.idempotent == Some(true),
            can_edit: options.can_edit == Some(true),
            can_remove: options.can_remove == Some(true),
            max_age_ms: options.max_age_ms.map(bounded_ms),
        })
    }
}

fn retries(attempts: Option<u64>, default: u64, delay_ms: Option<u64>) -> Result<Retries> {
    let attempts = positive("maxAttempts", attempts)?.unwrap_or(default);
    Ok(Retries {
        max_attempts: attempts.try_into().unwrap_or(u32::MAX),
        first_delay_ms: bounded_ms(delay_ms.unwrap_or(500)),
    })
}

fn positive(path: &str, value: Option<u64>) -> Result<Option<u64>> {
    match value {
        Some(0) => Err(Error::invalid(path, "must be at least 1")),
        value => Ok(value),
    }
}

fn bounded_ms(ms: u64) -> i64 {
    ms.min(LONGEST_MS).cast_signed()
}

pub(super) fn duration(ms: u64) -> Duration {
    Duration::from_millis(ms.min(LONGEST_MS))
}

pub(crate) fn queue_name(kind: QueueKind, channel: &str, account_id: Option<&str>) -> QueueName {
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
