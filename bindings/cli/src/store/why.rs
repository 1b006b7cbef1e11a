//! `turnkit why`

use std::{io, process::ExitCode};

use turnkit::{
    admin::{QueueKind, Record, RecordState, Trace},
    types::{AdmissionKind, NoReplyReason},
};

use super::{Options, time};
use crate::{
    Outcome,
    play::describe_admission,
    terminal::{self, Fields},
};

/// Says what became of a message: its admission, attempts, error and replies.
#[derive(clap::Args)]
pub struct Args {
    /// The key that the plugin gave to `inbox.accept`, or the id of a send.
    #[arg(allow_hyphen_values = true)]
    key: String,
    #[command(flatten)]
    options: Options,
}

pub async fn run(Args { key, options }: Args) -> Outcome {
    options
        .with_store(async |admin| {
            let trace = admin.why(&key).await?;
            if options.json {
                terminal::print_json(&trace)?;
            } else {
                print(&key, &trace)?;
            }
            if trace.events.is_empty() && trace.refusals.is_empty() {
                terminal::print_error(format!(
                    "{} has no record of `{key}`: no inbox accepted it, or its retention has passed",
                    admin.location()
                ));
                return Ok(ExitCode::FAILURE);
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
}

fn print(key: &str, trace: &Trace) -> io::Result<()> {
    for refusal in &trace.refusals {
        let heading = format!(
            "{key} on {}/{}: turned away, because the inbox was full",
            refusal.channel, refusal.account_id
        );
        let mut fields = Fields::under(heading);
        fields.add("at", time(refusal.refused_at));
        fields.print()?;
    }
    let mut records =
        trace.events.iter().flat_map(|it| std::iter::once(&it.record).chain(&it.sends));
    records.try_for_each(|record| describe(record).print())
}

/// All that is known of an event or a send, but its body.
pub(super) fn describe(record: &Record) -> Fields {
    let Record { key, channel, account_id, .. } = record;
    let (noun, command) = match record.kind {
        QueueKind::Inbox => ("event", "dead-letters"),
        _ => ("send", "sends"),
    };
    let mut fields =
        Fields::under(format!("{noun} {key} on {channel}/{account_id}: {}", verdict(record)));
    fields.add("id", record.id);
    fields.add("state", record.state.as_str());
    fields.add("lane", &record.lane);
    fields
        .add_each("answers", record.event_key.as_ref().filter(|_| record.kind != QueueKind::Inbox));
    fields.add_each("admission", record.admission.as_ref().map(describe_admission));
    fields.add("attempts", record.attempts);
    fields.add("delivered", record.delivered);
    fields.add_each("receipt", record.receipt.iter().flat_map(|it| &it.platform_message_ids));
    fields.add("stored", time(record.created_at));
    fields.add_each("next try", record.retry_at.map(time));
    fields.add_each("ended", record.ended_at.map(time));
    fields.add_each("error", &record.error);
    let is_stuck = matches!(
        record.state,
        RecordState::Failed | RecordState::Interrupted | RecordState::Unknown
    );
    if is_stuck && !record.discarded {
        fields.add("to settle", format!("turnkit {command} retry|discard {}", record.id));
    }
    fields
}

fn verdict(record: &Record) -> &'static str {
    match record.state {
        _ if record.discarded => "discarded by the operator",
        RecordState::Waiting if record.retry_at.is_some() => "waits to be tried again",
        RecordState::Waiting => "waits for its lane or a worker",
        RecordState::Running => "is running, or was when its process died",
        RecordState::Done if record.kind == QueueKind::Inbox => outcome(record),
        RecordState::Done => "sent",
        RecordState::Failed => "failed, and was given up",
        RecordState::Interrupted => "cut off after a reply may have gone out",
        RecordState::Unknown => "may or may not have arrived",
        other => other.as_str(),
    }
}

fn outcome(event: &Record) -> &'static str {
    match (event.admission.as_ref().map(|it| it.kind()), &event.no_reply) {
        (Some(AdmissionKind::Drop), _) => "dropped",
        (Some(AdmissionKind::Handled), _) => "handled by the plugin",
        (Some(AdmissionKind::ObserveOnly), _) => "observed, so nothing was sent",
        (_, Some(NoReplyReason::Silent)) => "the agent chose silence",
        (_, Some(NoReplyReason::Empty)) => "the agent returned nothing",
        (_, Some(NoReplyReason::Aborted)) => "aborted by an interrupt",
        _ if event.delivered > 0 => "answered",
        _ => "finished, with no reply known to have arrived",
    }
}
