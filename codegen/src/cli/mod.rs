//! Parses the command line. Each subcommand is a module with its `Args` and a `run`.

mod compat;
mod completions;
mod generate;
mod sample;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

/// Generates Rust and TypeScript types from JSON Schema and OpenAPI, and checks schema changes for compatibility.
#[derive(Parser)]
#[command(name = "turnkit-codegen", version)]
#[command(after_help = "Examples:
  turnkit-codegen generate api.json --rust src/types.rs --ts src/types.ts
  turnkit-codegen generate openapi.yaml --validators src/api.ts
  turnkit-codegen generate --check
  turnkit-codegen compat old.json new.json --mode strict
  turnkit-codegen compat --against main

Exit codes: 0 fine, 1 breaking or stale, 2 bad input, 3 undecided.")]
enum Command {
    Generate(generate::Args),
    Compat(compat::Args),
    Sample(sample::Args),
    Completions(completions::Args),
}

/// The exit code of a subcommand that ran to its end. Any error exits with 2.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

pub fn run() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Generate(args) => generate::run(args),
        Command::Compat(args) => compat::run(args),
        Command::Sample(args) => sample::run(args),
        Command::Completions(args) => completions::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

/// Writes to standard output. A reader that has seen enough, as `head` has, is no error.
fn print(text: &str) -> std::io::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
