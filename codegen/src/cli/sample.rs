//! `turnkit-codegen sample`

use std::path::PathBuf;
use std::process::ExitCode;

use turnkit_codegen::{Sampling, Schemas, sample};

/// Prints valid values of a type, one JSON value a line.
#[derive(clap::Args)]
pub struct Args {
    /// A JSON Schema or OpenAPI file, or a folder of them.
    schema: PathBuf,
    /// The name of a definition or a component, `file.json#/$defs/Name`, or `#` for the root.
    #[arg(value_name = "TYPE")]
    name: String,
    /// The same seed gives the same values.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many values to print, up to 100000.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(..=100_000))]
    count: u32,
    /// Also give open objects keys that they do not declare.
    #[arg(long)]
    unknown_keys: bool,
}

pub fn run(args: Args) -> super::Outcome {
    let mut sampling = Sampling::new(args.seed, args.count as usize);
    sampling.unknown_keys = args.unknown_keys;
    let values = sample(&Schemas::load(args.schema)?, &args.name, &sampling)?;
    super::print(&values.iter().map(|value| format!("{value}\n")).collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}
