//! The `turnkit` command. Each subcommand is a module with its `Args` and a `run`.

mod completions;
mod play;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// Starts channel plugins, shows what the kernel does with a message, and looks after a store.
#[derive(Parser)]
#[command(name = "turnkit", version)]
#[command(
    after_help = "Exit codes: 0 fine, 1 not found or a turn failed, 2 bad input or a store error."
)]
enum Command {
    Chat(play::chat::Args),
    Replay(play::replay::Args),
    Completions(completions::Args),
}

/// Whatever stops a command. It exits with 2.
type Failure = Box<dyn std::error::Error>;

/// The exit code of a command that ran to its end.
type Outcome = Result<ExitCode, Failure>;

const BAD_INPUT: u8 = 2;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Chat(args) => play::chat::run(args).await,
        Command::Replay(args) => play::replay::run(args).await,
        Command::Completions(args) => completions::run(args),
    };
    outcome.unwrap_or_else(|failure| {
        if terminal::reader_left(&failure) {
            return ExitCode::SUCCESS;
        }
        terminal::complain(failure);
        ExitCode::from(BAD_INPUT)
    })
}
