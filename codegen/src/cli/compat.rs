//! `turnkit-codegen compat`

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use turnkit_codegen::compat::{
    Direction, Mode, Options, Report, Rule, Verdict, compare, compare_dropped_targets,
    compare_with_baseline, compare_with_revision,
};
use turnkit_codegen::{Config, Schemas, Target};

/// Checks whether a change to a schema breaks anything.
///
/// Without paths, each target of the config is compared with its baseline.
#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 compatible, 1 breaking, 2 bad input, 3 undecided.")]
pub struct Args {
    /// The old schema, a file or a folder. With --against, the schema to check.
    old: Option<PathBuf>,
    /// The new schema.
    #[arg(conflicts_with = "against")]
    new: Option<PathBuf>,
    /// Compare the schema with what it was at this git revision.
    #[arg(long, value_name = "GIT_REF")]
    against: Option<String>,
    /// The question to ask.
    #[arg(long, value_enum, default_value = "sdk")]
    mode: ModeName,
    /// Which version writes what the other reads [default: backward if strict, else each type's `x-direction`].
    #[arg(long, value_enum)]
    direction: Option<DirectionName>,
    /// How to print the report.
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// The config to read [default without paths: schema/codegen.toml].
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Say what a rule means, and exit.
    #[arg(long, value_name = "RULE", exclusive = true)]
    explain: Option<String>,
    /// Print every rule as Markdown, and exit.
    #[arg(long, exclusive = true)]
    list_rules: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ModeName {
    /// Do programs that use the generated types break?
    Sdk,
    /// Is every value of one schema a value of the other?
    Strict,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DirectionName {
    /// Old values must be valid under the new schema.
    Backward,
    /// New values must be valid under the old schema.
    Forward,
    /// Both must hold.
    Both,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    Github,
}

pub fn run(args: Args) -> super::Outcome {
    if args.list_rules {
        super::print(&Rule::markdown())?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(rule) = &args.explain {
        let rule: Rule = rule.parse()?;
        let fix =
            if rule.fix().is_empty() { String::new() } else { format!("  fix: {}\n", rule.fix()) };
        super::print(&format!("{rule}\n  {}\n{fix}", rule.purpose()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut report = Report::default();
    for target in args.targets()? {
        report.merge(args.check(target)?);
    }
    if let (None, Some(revision)) = (&args.old, &args.against) {
        let options = args.options(Target::default());
        report.merge(compare_dropped_targets(args.config_path(), &options, revision)?);
    }
    super::print(&match args.format {
        Format::Human => report.to_string(),
        Format::Json => report.to_json(),
        Format::Github => report.to_github(),
    })?;
    Ok(ExitCode::from(match report.verdict {
        Verdict::Compatible => 0,
        Verdict::Breaking => 1,
        Verdict::Unknown => 3,
    }))
}

impl Args {
    fn config_path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(Config::DEFAULT_PATH))
    }

    fn targets(&self) -> Result<Vec<Target>, Box<dyn Error>> {
        let schema = match (&self.old, &self.new, &self.against) {
            (None, ..) => {
                let mut targets = Config::load(self.config_path())?.targets;
                if self.against.is_none() && targets.iter().any(|target| target.baseline.is_some())
                {
                    for target in targets.extract_if(.., |target| target.baseline.is_none()) {
                        eprintln!(
                            "note: {} has no `baseline`, and is not checked",
                            target.schema.display()
                        );
                    }
                }
                return Ok(targets);
            }
            (Some(_), None, None) => {
                return Err("give both OLD and NEW, or one schema and --against".into());
            }
            (Some(schema), None, Some(_)) | (_, Some(schema), _) => schema,
        };
        let Some(config) = &self.config else { return Ok(vec![Target::new(schema)]) };
        let mut targets = Config::load(config)?.targets;
        if targets.len() > 1 {
            targets
                .retain(|target| target.schema.canonicalize().ok() == schema.canonicalize().ok());
        }
        let mut target = targets.into_iter().next().ok_or_else(|| {
            format!("no target of {} has the schema {}", config.display(), schema.display())
        })?;
        target.schema.clone_from(schema);
        Ok(vec![target])
    }

    fn options(&self, target: Target) -> Options {
        let mut options = Options::sdk(target);
        options.mode = match self.mode {
            ModeName::Sdk => Mode::Sdk,
            ModeName::Strict => Mode::Strict,
        };
        options.direction = self.direction.map(|direction| match direction {
            DirectionName::Backward => Direction::Backward,
            DirectionName::Forward => Direction::Forward,
            DirectionName::Both => Direction::Both,
        });
        options
    }

    fn check(&self, target: Target) -> turnkit_codegen::Result<Report> {
        let options = self.options(target);
        let schema = &options.target.schema;
        match (&self.against, &self.old) {
            (None, None) => compare_with_baseline(&options),
            (None, Some(old)) => {
                let (old, new) = std::thread::scope(|scope| {
                    let (old, new) = (scope.spawn(|| Schemas::load(old)), Schemas::load(schema));
                    (old.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), new)
                });
                compare(&old?, &new?, &options)
            }
            (Some(revision), _) => {
                Ok(compare_with_revision(&options, revision)?.unwrap_or_else(|| {
                    let schema = schema.display();
                    eprintln!("note: {schema} is new since `{revision}`, so it can break nothing");
                    Report::default()
                }))
            }
        }
    }
}
