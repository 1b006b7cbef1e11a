//! Installs and builds the TypeScript SDK when it is out of date, and runs Node on it.

use std::{
    env::{self, consts},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Command,
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};

use crate::{output, root};

const SDK: &str = "bindings/node";
const OLDEST_NODE: u32 = 20;
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// Proof that the SDK is built, with its debug addon.
pub struct Node(());

impl Node {
    /// Builds the SDK unless it is current. Any number of threads and processes may call this at once.
    ///
    /// # Errors
    /// If Node or npm is missing, or the SDK does not build.
    pub fn prepare() -> Result<Self> {
        check_node()?;
        let node = Self(());
        node.install(SDK)?;
        let _lock = lock(SDK)?;
        let (library, stamp) = (addon_library()?, root().join(SDK).join("debug/built-from"));
        if fs::read_to_string(&stamp).ok() != Some(fingerprint(&library)?) {
            let build = ["scripts/build.mjs", "--debug", "--library"];
            output(node.node(SDK).args(build).arg(&library))?;
            fs::write(&stamp, fingerprint(&library)?)?;
        }
        Ok(node)
    }

    /// Runs `npm ci` in `folder`, given from the repository's root, unless it is current.
    pub fn install(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = root().join(folder);
        let _lock = lock(&folder)?;
        let installed = modified(&folder.join("node_modules/.package-lock.json"))?;
        if installed.is_none() || installed < modified(&folder.join("package-lock.json"))? {
            version_of(NPM)?;
            output(self.npm(&folder).args(["ci", "--include=dev", "--no-audit", "--no-fund"]))?;
        }
        Ok(())
    }

    /// A `node` command in `folder`, given from the repository's root, that loads the debug addon.
    pub fn node(&self, folder: impl AsRef<Path>) -> Command {
        command("node", folder.as_ref())
    }

    /// As [`Self::node`], for `npm`.
    pub fn npm(&self, folder: impl AsRef<Path>) -> Command {
        command(NPM, folder.as_ref())
    }
}

fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root().join(folder));
    command.env("TURNKIT_ADDON", root().join(SDK).join("debug/turnkit.node"));
    command
}

fn version_of(program: &str) -> Result<String> {
    output(Command::new(program).arg("--version")).with_context(|| {
        format!(
            "the TypeScript side needs Node.js {OLDEST_NODE} or later, with `{program}` on PATH"
        )
    })
}

fn check_node() -> Result<()> {
    let version = version_of("node")?;
    let version = version.trim();
    let major = version.trim_start_matches('v').split('.').next().and_then(|it| it.parse().ok());
    ensure!(
        major >= Some(OLDEST_NODE),
        "the TypeScript side needs Node.js {OLDEST_NODE} or later, and `node` is {version}"
    );
    Ok(())
}

/// Keeps other threads and processes from changing a package until the result is dropped.
fn lock(package: impl AsRef<Path>) -> Result<File> {
    let path = root().join(package).join(".prepare.lock");
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    file.lock()?;
    Ok(file)
}

/// The addon that cargo built as a dependency of the running test or example.
fn addon_library() -> Result<PathBuf> {
    let name = format!("{}turnkit_node{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    let program = env::current_exe()?;
    let mut candidates = program.ancestors().map(|folder| folder.join("deps").join(&name));
    candidates.find(|it| it.is_file()).with_context(|| format!("cargo has built no {name}"))
}

/// Changes when anything that the build reads or writes does.
fn fingerprint(library: &Path) -> Result<String> {
    let mut times = vec![modified(library)?];
    for part in
        ["src", "scripts", "tsconfig.json", "package-lock.json", "dist", "debug/turnkit.node"]
    {
        times.push(modified(&root().join(SDK).join(part))?);
    }
    Ok(format!("{times:?}"))
}

/// When a file, or anything in a folder, last changed. `None` if it does not exist.
fn modified(path: &Path) -> io::Result<Option<SystemTime>> {
    if !path.try_exists()? {
        return Ok(None);
    }
    let mut latest = Some(path.metadata()?.modified()?);
    if path.is_dir() {
        for entry in path.read_dir()? {
            latest = latest.max(modified(&entry?.path())?);
        }
    }
    Ok(latest)
}
