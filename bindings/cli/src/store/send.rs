//! `turnkit send`

use std::{
    io::{self, Read},
    process::ExitCode,
    time::{SystemTime, UNIX_EPOCH},
};

use serde_json::json;
use turnkit::{
    admin::Admin,
    types::{CancelSendParams, SendParams, SendResult, SendTarget},
};

use super::Options;
use crate::{Outcome, terminal};

/// Just past the most that a text may hold, so that the kernel refuses an endless input.
const MOST_INPUT_BYTES: u64 = (4 << 20) + 4;

/// Stores a message for a running gateway to send, now or at a set time.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  turnkit send irc '#ops' 'Deploy 412 is out'
  turnkit send irc '#ops' 'Stand-up in 5' --at 2030-01-07T08:55:00Z --key standup
  turnkit send irc --cancel standup")]
pub struct Args {
    /// A channel's id, such as irc.
    channel: String,
    /// The conversation's address, as the channel's sender takes it.
    #[arg(required_unless_present = "cancel", allow_negative_numbers = true)]
    to: Option<String>,
    /// The text, or - to read it from standard input.
    #[arg(required_unless_present = "cancel")]
    text: Option<String>,
    /// The bot account [default: default].
    #[arg(long, value_name = "ID")]
    account: Option<String>,
    /// The thread within the conversation.
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// Names the message, to cancel it. A second one with this key is not sent.
    #[arg(long)]
    key: Option<String>,
    /// Not before this UTC time, wait (such as 90m) or number of milliseconds since the epoch.
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    at: Option<u64>,
    /// The key of the session whose transcript it joins.
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// Withdraw the message with this key instead, unless it has begun to go out.
    #[arg(long, value_name = "KEY", conflicts_with_all = ["to", "thread", "key", "at", "session"])]
    cancel: Option<String>,
    #[command(flatten)]
    options: Options,
}

fn parse_time(text: &str) -> Result<u64, &'static str> {
    let after_wait = || SystemTime::now().checked_add(humantime::parse_duration(text).ok()?);
    let by_calendar = || {
        let time = humantime::parse_rfc3339(text).ok().or_else(after_wait)?;
        time.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok()
    };
    text.parse()
        .ok()
        .or_else(by_calendar)
        .ok_or("expected a time such as 2030-01-07T08:55:00Z, or a wait such as 90m")
}

pub async fn run(args: Args) -> Outcome {
    let work = async |admin: &Admin| match &args.cancel {
        Some(key) => cancel(admin, &args, key).await,
        None => send(admin, &args).await,
    };
    args.options.with_store(work).await
}

async fn send(admin: &Admin, args: &Args) -> Outcome {
    let text = match args.text.as_deref() {
        Some("-") => read_input()?,
        text => text.unwrap_or_default().to_owned(),
    };
    let mut target = SendTarget::new(args.to.as_deref().unwrap_or_default());
    target.thread_id = args.thread.clone().map(Into::into);
    let mut params = SendParams::new(&*args.channel, target, text);
    (params.account_id, params.key) = (args.account.clone(), args.key.clone());
    (params.at, params.session_key) = (args.at.map(Into::into), args.session.clone());
    let result = admin.send(&params).await?;
    if args.options.json {
        terminal::print_json(&json!({ "result": result }))?;
    } else if result == SendResult::Duplicate {
        terminal::print("A message with that key is known already. Nothing was added.\n")?;
    } else {
        let when = args.at.map(|at| format!(" for {}", super::time(at.cast_signed())));
        terminal::print(format!("Stored{}.\n", when.unwrap_or_default()))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn read_input() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MOST_INPUT_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}

async fn cancel(admin: &Admin, args: &Args, key: &str) -> Outcome {
    let mut params = CancelSendParams::new(&*args.channel, key);
    params.account_id.clone_from(&args.account);
    if !admin.cancel_send(&params).await? {
        terminal::print_error(format!(
            "no message waits under the key `{key}`: it is unknown, or has begun to go out"
        ));
        return Ok(ExitCode::FAILURE);
    }
    if args.options.json {
        terminal::print_json(&json!({ "cancelled": key }))?;
    } else {
        terminal::print("Cancelled.\n")?;
    }
    Ok(ExitCode::SUCCESS)
}
