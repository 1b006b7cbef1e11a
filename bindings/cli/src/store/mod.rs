//! The operator's commands. Each is safe beside a running gateway.

mod meter;
pub mod pairing;
pub mod retract;
pub mod send;
pub mod sessions;
pub mod status;
pub mod stuck;
mod table;
mod transcript;
pub mod why;

use std::time::{Duration, UNIX_EPOCH};

use turnkit::admin::Admin;

use crate::{Failure, Outcome};

/// Rows in one read of a list, which bounds memory whatever the store holds.
const PAGE: usize = 1000;

/// The options of every command that opens a store.
#[derive(clap::Args)]
#[command(next_help_heading = "Store options")]
pub struct Options {
    /// A SQLite path, or a PostgreSQL URL or keyword string [default: $TURNKIT_STORE, else .turnkit/store.db].
    #[arg(long, value_name = "LOCATION", global = true)]
    store: Option<String>,
    /// Print JSON: one object, or one object a line for a list.
    #[arg(long, global = true)]
    json: bool,
}

impl Options {
    /// Runs `work` on a store that exists, and closes it.
    async fn with_store(&self, work: impl AsyncFnOnce(&Admin) -> Outcome) -> Outcome {
        closing(Admin::open(self.store.clone()).await?, work).await
    }
}

async fn closing(admin: Admin, work: impl AsyncFnOnce(&Admin) -> Outcome) -> Outcome {
    let outcome: Result<_, Failure> = work(&admin).await;
    admin.close().await;
    outcome
}

/// Milliseconds since the epoch as a UTC time, or as they are if no calendar has them.
fn time(milliseconds: i64) -> String {
    const YEAR_10000: u64 = 253_402_300_800_000;
    match u64::try_from(milliseconds) {
        Ok(since @ ..YEAR_10000) => {
            humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(since)).to_string()
        }
        _ => milliseconds.to_string(),
    }
}
