//! Parses the command line. Each subcommand is a module with its `Args` and a `run`.

mod generate;

use std::process::ExitCode;

use clap::Parser;

/// Generates Rust and TypeScript types from JSON Schema, and checks schema changes for compatibility.
#[derive(Parser)]
#[command(name = "turnkit-codegen", version)]
#[command(after_help = "Exit codes: 0 fine, 1 breaking or stale, 2 bad input, 3 undecided.")]
enum Command {
    Generate(generate::Args),
}

/// The exit code of a subcommand that ran to its end. Any error exits with 2.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

pub fn run() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Generate(args) => generate::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
