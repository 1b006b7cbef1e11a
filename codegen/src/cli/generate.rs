//! `turnkit-codegen generate`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgGroup;
use turnkit_codegen::{Config, Target, generate};

/// Writes Rust types, TypeScript types and validators, and a Markdown reference for a schema.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("output").multiple(true).requires("schema"))]
pub struct Args {
    /// A JSON Schema or OpenAPI file, in JSON or YAML, or a folder of them. Without it, every target of the config is generated.
    #[arg(requires = "output")]
    schema: Option<PathBuf>,
    /// Where the Rust module goes.
    #[arg(long, value_name = "FILE", group = "output")]
    rust: Option<PathBuf>,
    /// Where the TypeScript types go.
    #[arg(long, value_name = "FILE", group = "output")]
    ts: Option<PathBuf>,
    /// Where the TypeScript validators go. The file holds the types too, and imports nothing.
    #[arg(long, value_name = "FILE", group = "output")]
    validators: Option<PathBuf>,
    /// Where the Markdown reference goes.
    #[arg(long, value_name = "FILE", group = "output")]
    markdown: Option<PathBuf>,
    /// The config to read.
    #[arg(long, value_name = "FILE", default_value = Config::DEFAULT_PATH, conflicts_with = "schema")]
    config: PathBuf,
    /// Write nothing; show a diff and exit with 1 if a file is stale.
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> super::Outcome {
    let targets = match args.schema {
        Some(schema) => {
            let mut target = Target::new(schema);
            (target.rust, target.ts, target.markdown) = (args.rust, args.ts, args.markdown);
            target.validators = args.validators;
            vec![target]
        }
        None => Config::load(args.config)?.targets,
    };
    // A fault in any target stops the run before a file is touched.
    let generated = targets.iter().map(generate).collect::<Result<Vec<_>, _>>()?;
    // Standard error has no buffer, and a large document has thousands of these.
    let warnings = generated.iter().flat_map(|target| &target.warnings);
    eprint!("{}", warnings.map(|warning| format!("warning: {warning}\n")).collect::<String>());
    let files: Vec<_> = generated.iter().flat_map(|target| &target.files).collect();
    if let Some(twice) = files
        .iter()
        .enumerate()
        .find(|(index, file)| files[..*index].iter().any(|other| other.path == file.path))
    {
        return Err(format!("two targets write {}", twice.1.path.display()).into());
    }
    let mut code = ExitCode::SUCCESS;
    for file in files {
        if !args.check {
            eprintln!(
                "{} {}",
                if file.write()? { "wrote" } else { "unchanged" },
                file.path.display()
            );
        } else if let Some(diff) = file.diff()? {
            // A reader such as `head` may leave early; the exit code still has to tell.
            let _ = std::io::stdout().write_all(diff.as_bytes());
            eprintln!("{} is stale; run the command again without --check", file.path.display());
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
