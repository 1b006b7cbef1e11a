//! `turnkit new`

mod sdk;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use self::sdk::Sdk;
use crate::{Failure, Outcome, terminal};

/// Writes a small channel plugin that builds, chats and passes its tests. It overwrites nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  turnkit new pager --lang ts
  turnkit new pager --lang ts --sdk turnkit-0.2.0.tgz
  turnkit new plugins/pager --lang rust --sdk ../turnkit")]
pub struct Args {
    /// The folder to write. Its last part names the package and the channel.
    name: PathBuf,
    /// The plugin's language.
    #[arg(long, value_enum)]
    lang: Language,
    /// Where the plugin gets turnkit: a checkout, a package's folder, an npm tarball or a git URL
    /// [default: the checkout that this command was built from].
    #[arg(long, value_name = "PLACE", value_hint = clap::ValueHint::AnyPath)]
    sdk: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Language {
    Rust,
    #[value(alias = "typescript")]
    Ts,
}

/// A file's path in the plugin, and its template. Manifests are stored under other names, so that
/// cargo and npm do not take the templates for packages.
macro_rules! files {
    ($language:literal: $($path:literal $(= $stored:literal)?),+ $(,)?) => {
        &[$(($path, files!(@text $language, $path $(, $stored)?))),+]
    };
    (@text $language:literal, $path:literal, $stored:literal) => { files!(@text $language, $stored) };
    (@text $language:literal, $stored:literal) => {
        include_str!(concat!("../../templates/", $language, "/", $stored))
    };
}

impl Language {
    fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Rust => files!("rust":
                "Cargo.toml" = "Cargo.toml.txt", ".gitignore" = "gitignore.txt", "README.md",
                "src/adapter.rs", "src/main.rs", "src/plugin.rs", "src/terminal.rs", "src/tests.rs",
            ),
            Self::Ts => files!("ts":
                "package.json" = "package.json.txt", "tsconfig.json" = "tsconfig.json.txt",
                ".gitignore" = "gitignore.txt", "README.md", "src/adapter.ts",
                "src/adapter.test.ts", "src/main.ts", "src/plugin.ts", "src/terminal.ts",
            ),
        }
    }

    fn first_commands(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["cargo run", "cargo test"],
            Self::Ts => &["npm install", "npm start", "npm test"],
        }
    }
}

/// The plugin's own dependencies, and what cargo keeps for its folders.
const TAKEN_NAMES: [&str; 10] = [
    "turnkit",
    "serde",
    "tokio",
    "uuid",
    "typescript",
    "node_modules",
    "build",
    "deps",
    "examples",
    "incremental",
];

pub fn run(Args { name: folder, lang, sdk }: Args) -> Outcome {
    let name = package_name(&folder)?;
    let sdk = Sdk::find(sdk.as_deref(), lang)?;
    let dependency = sdk.dependency(lang);
    let files = Vec::from_iter(lang.files().iter().map(|(path, template)| {
        (folder.join(path), template.replace("my-plugin", name).replace("TURNKIT_SDK", &dependency))
    }));
    // Before anything is written, so that a refusal leaves no half of a project.
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(format!("{} exists, and `new` never overwrites a file", path.display()).into());
    }
    let unwritable =
        |path: &Path, cause: io::Error| format!("cannot write {}: {cause}", path.display());
    let sources = folder.join("src");
    fs::create_dir_all(&sources).map_err(|cause| unwritable(&sources, cause))?;
    for (path, text) in &files {
        let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|cause| unwritable(path, cause))?;
    }

    let mut steps = Vec::from_iter(
        sdk.unbuilt(lang).map(|it| format!("(cd {} && npm ci && npm run build)", quote(it))),
    );
    steps.push(format!("cd {}", quote(&folder)));
    steps.extend(lang.first_commands().iter().map(|&it| it.to_owned()));
    let steps =
        String::from_iter(steps.iter().map(|step| format!("  {}\n", terminal::escape(step))));
    terminal::print(format!("Wrote the plugin {name}. Next:\n{steps}"))?;
    Ok(ExitCode::SUCCESS)
}

/// A name that is safe as it stands in a crate, an npm package, a string and a session key.
fn package_name(folder: &Path) -> Result<&str, Failure> {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or("");
    let is_allowed =
        |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || matches!(it, '-' | '_');
    let is_valid =
        name.starts_with(|it: char| it.is_ascii_lowercase()) && name.chars().all(is_allowed);
    if !is_valid || name.len() > 64 {
        let rule = "use up to 64 of a-z, 0-9, - and _, and begin with a letter";
        return Err(format!("`{}` cannot name a plugin: {rule}", folder.display()).into());
    }
    if TAKEN_NAMES.contains(&name) {
        return Err(format!("the name `{name}` is taken by cargo, npm or a dependency").into());
    }
    Ok(name)
}

/// A path as a shell reads it, for a command that the user may paste.
fn quote(path: &Path) -> String {
    let path = path.to_string_lossy();
    if cfg!(windows) {
        return format!("\"{path}\"");
    }
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), Into::into)
}
