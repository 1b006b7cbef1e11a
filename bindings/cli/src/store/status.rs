//! `turnkit status`

use std::process::ExitCode;

use serde::Serialize;
use turnkit::admin::{QueueKind, QueueStatus, Status};

use super::{Options, table::Table, time};
use crate::{
    Outcome,
    terminal::{self, Fields},
};

/// Counts the sessions of a store, and what waits in each inbox and outbox.
#[derive(clap::Args)]
#[command(after_help = "Columns:
  WORKERS  Live processes that work on the queue
  FAILED   Given up; they wait for the operator
  UNSURE   Interrupted events and unknown sends; they wait for the operator too
  EMPTY    Events whose agent returned nothing without choosing silence
  FULL     How often the inbox turned an event away
  OLDEST   When the oldest waiting or running item was stored")]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

#[derive(Serialize)]
struct Located<'a> {
    store: &'a str,
    #[serde(flatten)]
    status: &'a Status,
}

pub async fn run(Args { options }: Args) -> Outcome {
    options
        .with_store(async |admin| {
            let status = admin.status().await?;
            if options.json {
                terminal::print_json(&Located { store: admin.location(), status: &status })?;
            } else {
                print(admin.location(), &status)?;
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
}

fn print(location: &str, status: &Status) -> std::io::Result<()> {
    let mut fields = Fields::under(location);
    fields.add("format", status.format_version);
    fields.add("sessions", status.sessions);
    fields.add("history", status.history_entries);
    fields.print()?;
    terminal::print("\n")?;

    let headings = [
        "QUEUE", "CHANNEL", "ACCOUNT", "WORKERS", "WAITING", "RUNNING", "DONE", "FAILED", "UNSURE",
        "EMPTY", "FULL", "OLDEST",
    ];
    let mut table = Table::new(false, headings, |queue: &QueueStatus| {
        [
            if queue.kind == QueueKind::Inbox { "inbox" } else { "outbox" }.to_owned(),
            queue.channel.clone(),
            queue.account_id.clone(),
            queue.workers.to_string(),
            queue.waiting.to_string(),
            queue.running.to_string(),
            queue.done.to_string(),
            queue.failed.to_string(),
            queue.interrupted.to_string(),
            queue.empty.to_string(),
            queue.refused.to_string(),
            queue.oldest_pending_at.map(time).unwrap_or_default(),
        ]
    });
    table.print(&status.queues)?;
    table.end("No inbox or outbox has used this store.")?;

    for (kind, command) in [(QueueKind::Inbox, "dead-letters"), (QueueKind::Outbox, "sends")] {
        let queues = status.queues.iter().filter(|queue| queue.kind == kind);
        let stuck: u64 = queues.map(|queue| queue.failed + queue.interrupted).sum();
        if stuck > 0 {
            terminal::print(format!("{stuck} for the operator: turnkit {command} list\n"))?;
        }
    }
    Ok(())
}
