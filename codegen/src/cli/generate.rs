//! `turnkit-codegen generate`

use std::path::PathBuf;
use std::process::ExitCode;

use turnkit_codegen::{Config, Schemas};

/// Loads the schemas of a config.
#[derive(clap::Args)]
pub struct Args {
    /// The config to read.
    #[arg(long, value_name = "FILE", default_value = Config::DEFAULT_PATH)]
    config: PathBuf,
}

pub fn run(args: Args) -> super::Outcome {
    for target in Config::load(args.config)?.targets {
        Schemas::load(target.schema)?;
    }
    Ok(ExitCode::SUCCESS)
}
