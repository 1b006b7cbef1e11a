//! `turnkit-codegen completions`

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Command, Outcome};

/// Prints a completion script for a shell.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(turnkit-codegen completions bash)
  turnkit-codegen completions zsh > \"${fpath[1]}/_turnkit-codegen\"
  turnkit-codegen completions fish > ~/.config/fish/completions/turnkit-codegen.fish")]
pub struct Args {
    /// The shell to complete in.
    shell: Shell,
}

pub fn run(args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Command::command(), "turnkit-codegen", &mut script);
    super::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
