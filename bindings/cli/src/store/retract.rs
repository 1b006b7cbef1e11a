//! `turnkit retract`

use std::process::ExitCode;

use serde_json::json;
use turnkit::types::EventState;

use super::Options;
use crate::{Outcome, terminal};

/// Takes a message back: ends its event, and erases its text from the store.
#[derive(clap::Args)]
pub struct Args {
    /// The channel of its inbox, such as irc.
    channel: String,
    /// The key that the plugin gave to `accept`.
    key: String,
    /// The bot account [default: default].
    #[arg(long, value_name = "ID")]
    account: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub async fn run(Args { channel, key, account, options }: Args) -> Outcome {
    options
        .with_store(async |admin| {
            let state = admin.retract(&channel, account.as_deref(), &key).await?;
            if options.json {
                terminal::print_json(&json!({ "key": key, "found": state }))?;
            } else {
                terminal::print(format!(
                    "Retracted {}. {}\n",
                    terminal::escape(&key),
                    describe(state)
                ))?;
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
}

fn describe(found: Option<EventState>) -> &'static str {
    match found {
        None => "The inbox did not know it, and will take it for a duplicate.",
        Some(EventState::Waiting) => "It was waiting. Only replies that are stored already go out.",
        Some(EventState::Running) => "It was running. Only replies that are stored already go out.",
        Some(EventState::Failed | EventState::Interrupted) => {
            "It was a dead letter, and is discarded."
        }
        Some(_) => "It had finished.",
    }
}
