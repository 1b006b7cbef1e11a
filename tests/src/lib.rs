//! Gets the Node side of the repository ready, for tests and for the demo.

mod node;

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};
pub use node::Node;

/// The repository's root.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ lies in the repository")
}

/// Runs a command to its end, and returns its standard output.
///
/// # Errors
/// If it cannot be started or fails. The error holds everything that it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(output.status.success(), "{command:?} ended with {}\n{stdout}{stderr}", output.status);
    Ok(stdout.into_owned())
}
