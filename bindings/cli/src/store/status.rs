//! `turnkit status`

use std::process::ExitCode;

use serde::Serialize;
use turnkit::{
    admin::{QueueKind, QueueStatus, Status},
    types::ErrorCode,
};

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
    /// For a monitor: exit with 1 if the store cannot be reached, or a queue has work and no live worker.
    #[arg(long)]
    check: bool,
}

#[derive(Serialize)]
struct Located<'a> {
    store: &'a str,
    #[serde(flatten)]
    status: &'a Status,
}

pub async fn run(Args { options, check }: Args) -> Outcome {
    let outcome = options.with_store(async |admin| {
        let status = admin.status().await?;
        let printed = if options.json {
            terminal::print_json(&Located { store: admin.location(), status: &status })
        } else {
            print(admin.location(), &status)
        };
        // The verdict stands even if nobody reads the table.
        if check && !all_have_workers(&status.queues) {
            return Ok(ExitCode::FAILURE);
        }
        printed.map(|()| ExitCode::SUCCESS).map_err(Into::into)
    });
    match outcome.await {
        Err(failure) if check && failure.downcast_ref().is_some_and(is_outage) => {
            terminal::print_error(failure);
            Ok(ExitCode::FAILURE)
        }
        outcome => outcome,
    }
}

fn is_outage(error: &turnkit::Error) -> bool {
    matches!(error.code(), ErrorCode::StoreFailed | ErrorCode::StoreDamaged)
}

/// Complains of each queue that has work and no worker.
fn all_have_workers(queues: &[QueueStatus]) -> bool {
    let unattended = queues.iter().filter(|it| it.workers == 0 && it.waiting + it.running > 0);
    let complaints = unattended.inspect(|QueueStatus { kind, channel, account_id, waiting, running, .. }| {
        terminal::print_error(format_args!(
            "the {} of channel `{channel}`, account `{account_id}` has {} waiting and no live worker",
            kind.as_str(),
            waiting + running
        ));
    });
    complaints.count() == 0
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

    let scheduled: u64 = status.queues.iter().map(|queue| queue.scheduled).sum();
    if scheduled > 0 {
        terminal::print(format!("{scheduled} scheduled for later\n"))?;
    }
    for (kind, command) in [(QueueKind::Inbox, "dead-letters"), (QueueKind::Outbox, "sends")] {
        let queues = status.queues.iter().filter(|queue| queue.kind == kind);
        let stuck: u64 = queues.map(|queue| queue.failed + queue.interrupted).sum();
        if stuck > 0 {
            terminal::print(format!("{stuck} for the operator: turnkit {command} list\n"))?;
        }
    }
    Ok(())
}
