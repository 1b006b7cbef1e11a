//! The `turnkit` command. Each subcommand is a module with its `Args` and a `run`.

mod completions;
mod new;
mod play;
mod store;
mod terminal;

use std::{
    env,
    process::{self, ExitCode},
};

use clap::Parser;

use crate::store::stuck::Kind;

/// Starts channel plugins, shows what the kernel does with a message, and looks after a store.
#[derive(Parser)]
#[command(name = "turnkit", version)]
#[command(after_help = "Examples:
  turnkit new pager --lang ts
  turnkit chat --room '#ops'
  turnkit why 4711 --store gateway.db

Exit codes: 0 fine, 1 not found or a turn failed, 2 bad input or a store error.")]
enum Command {
    New(new::Args),
    Chat(play::chat::Args),
    Replay(play::replay::Args),
    Status(store::status::Args),
    Why(store::why::Args),
    /// Lists, shows, retries and discards the events that failed or were interrupted.
    DeadLetters(store::stuck::Args),
    /// Lists, shows, retries and discards the stored replies that are unknown or failed.
    Sends(store::stuck::Args),
    Retract(store::retract::Args),
    Send(store::send::Args),
    Sessions(store::sessions::Args),
    Pairing(store::pairing::Args),
    Completions(completions::Args),
}

/// Whatever stops a command. It exits with 2.
type Failure = Box<dyn std::error::Error>;

/// The exit code of a command that ran to its end.
type Outcome = Result<ExitCode, Failure>;

const BAD_INPUT: u8 = 2;

/// Prints clap's help or error. An error quotes arguments, so it is made again from escaped ones.
fn exit_over_arguments(error: clap::Error) -> ! {
    let escaped = env::args_os().map(|argument| terminal::escape(argument.to_string_lossy()));
    let error = Command::try_parse_from(escaped).err().unwrap_or(error);
    if !error.use_stderr() {
        error.exit();
    }
    for line in error.to_string().lines() {
        terminal::note(terminal::escape(line) + "\n");
    }
    process::exit(BAD_INPUT.into())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = match Command::try_parse().unwrap_or_else(|error| exit_over_arguments(error)) {
        Command::New(args) => new::run(args),
        Command::Chat(args) => play::chat::run(args).await,
        Command::Replay(args) => play::replay::run(args).await,
        Command::Status(args) => store::status::run(args).await,
        Command::Why(args) => store::why::run(args).await,
        Command::DeadLetters(args) => store::stuck::run(Kind::DeadLetter, args).await,
        Command::Sends(args) => store::stuck::run(Kind::Send, args).await,
        Command::Retract(args) => store::retract::run(args).await,
        Command::Send(args) => store::send::run(args).await,
        Command::Sessions(args) => store::sessions::run(args).await,
        Command::Pairing(args) => store::pairing::run(args).await,
        Command::Completions(args) => completions::run(args),
    };
    outcome.unwrap_or_else(|failure| {
        if terminal::reader_left(&failure) {
            return ExitCode::SUCCESS;
        }
        terminal::print_error(failure);
        ExitCode::from(BAD_INPUT)
    })
}
