//! `turnkit completions`

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Command, Outcome, terminal};

/// Prints a completion script for a shell.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(turnkit completions bash)
  turnkit completions zsh > \"${fpath[1]}/_turnkit\"
  turnkit completions fish > ~/.config/fish/completions/turnkit.fish")]
pub struct Args {
    /// The shell to complete in.
    shell: Shell,
}

pub fn run(args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Command::command(), "turnkit", &mut script);
    terminal::print(String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
