//! The files of a git revision.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::process::Command;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::load::Schemas;
use crate::load::files::{Files, decode, or_current, schema_files};

/// What git exports to a hook. Each describes the hook's own folder, and misleads git in any other.
const LOCATING_VARIABLES: [&str; 7] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];
const MAX_LINKS: usize = 40;

/// Loads the file or folder at `path` as `revision` has it. `None` if it does not exist there.
///
/// This runs `git`, in the repository that holds the schema. Symbolic links are followed as they were at the revision.
pub fn load_revision(path: impl AsRef<Path>, revision: &str) -> Result<Option<Schemas>> {
    Revision::open(path.as_ref(), revision)?.load(path.as_ref())
}

/// A way to run git on one repository.
struct Repository {
    /// The root of the working tree.
    top: PathBuf,
    /// Whether the environment names the repository, which then holds for the current folder only.
    is_from_environment: bool,
}

impl Repository {
    fn holding(folder: &Path) -> Result<Result<Self, String>> {
        let find = |is_from_environment| {
            let start = Self { top: folder.to_owned(), is_from_environment };
            let top = start.run(&["rev-parse", "--show-toplevel"])?;
            Ok(top.map(|top| Self { top: line(&top).into(), is_from_environment }))
        };
        let is_set = |name| std::env::var_os(name).is_some();
        let found = find(false)?;
        if is_set("GIT_WORK_TREE") || is_set("GIT_DIR") && found.is_err() {
            let holds = |named: &Self| {
                let [top, folder] = [&named.top, folder].map(|path| path.canonicalize().ok());
                top.zip(folder).is_some_and(|(top, folder)| folder.starts_with(top))
            };
            if let Some(named) = find(true)?.ok().filter(holds) {
                return Ok(Ok(named));
            }
        }
        Ok(found)
    }

    /// What git printed if it succeeded, and otherwise its complaint.
    fn run(&self, arguments: &[&str]) -> Result<Result<Vec<u8>, String>> {
        let mut git = Command::new("git");
        if !self.is_from_environment {
            git.arg("-C").arg(&self.top);
            for name in LOCATING_VARIABLES {
                git.env_remove(name);
            }
        }
        let output = git.args(arguments).env("GIT_OPTIONAL_LOCKS", "0").output();
        let output = output.map_err(|cause| Error::new(format!("cannot run git: {cause}")))?;
        Ok(if output.status.success() { Ok(output.stdout) } else { Err(line(&output.stderr)) })
    }

    fn commit(&self, revision: &str) -> Result<String> {
        let name = format!("{revision}^{{commit}}");
        if let Ok(commit) =
            self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name])?
        {
            return Ok(line(&commit));
        }
        let is_shallow = self.run(&["rev-parse", "--is-shallow-repository"])?;
        Err(Error::new(if is_shallow.is_ok_and(|answer| answer.starts_with(b"true")) {
            format!(
                "this shallow clone does not have `{revision}`; fetch it, or check out with `fetch-depth: 0` in GitHub Actions"
            )
        } else {
            format!("git knows no revision `{revision}`; check its spelling, or fetch it")
        }))
    }
}

fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches(['\r', '\n']).to_owned()
}

enum Entry {
    File { object: String },
    Link { object: String },
    Folder,
    Submodule,
}

pub(super) struct Revision {
    /// As the user wrote it.
    pub name: String,
    repository: Repository,
    commit: String,
    /// By their paths from the repository's root.
    entries: BTreeMap<String, Entry>,
}

impl Revision {
    /// Opens a revision of the repository that holds `path`.
    pub fn open(path: &Path, name: &str) -> Result<Self> {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(Path::new("")) };
        let repository = Repository::holding(or_current(folder))?.map_err(|complaint| {
            Error::new(format!("cannot compare with `{name}`: {complaint}"))
        })?;
        let commit = repository.commit(name)?;
        let mut this = Self { name: name.to_owned(), repository, commit, entries: BTreeMap::new() };
        let listing = this.git(&["ls-tree", "-r", "-t", "-z", "--full-tree", &this.commit])?;
        let entry = |record: &str| {
            let (details, path) = record.split_once('\t')?;
            let object = details.rsplit(' ').next()?.to_owned();
            let entry = match details.split(' ').next()? {
                "040000" => Entry::Folder,
                "120000" => Entry::Link { object },
                "160000" => Entry::Submodule,
                _ => Entry::File { object },
            };
            Some((path.to_owned(), entry))
        };
        this.entries = String::from_utf8_lossy(&listing).split('\0').filter_map(entry).collect();
        this.entries.insert(String::new(), Entry::Folder);
        Ok(this)
    }

    /// The schema at `path`, or `None` if the revision has none there.
    pub fn load(&self, path: &Path) -> Result<Option<Schemas>> {
        if !self.entries.contains_key(&self.resolve(path)?) {
            // The path may be a new link to an old schema.
            let real = path.canonicalize().ok().filter(|real| real != path);
            return real.map_or(Ok(None), |real| self.load(&real));
        }
        let paths = schema_files(self, path)?;
        if paths.is_empty() {
            return Ok(None);
        }
        Schemas::link(paths, self).map(Some).map_err(|error| {
            let message = format!("as of `{}`: {}", self.name, error.message());
            error
                .place()
                .map_or_else(|| Error::new(&message), |place| Error::at(place.clone(), &message))
        })
    }

    /// The config at `path`, if the revision has one there that can be read.
    pub fn config(&self, path: &Path) -> Option<Config> {
        Config::parse(path, &self.read(path)?.ok()?).ok()
    }

    /// Whether two paths lead to the same place in the revision.
    pub fn is_same_path(&self, a: &Path, b: &Path) -> bool {
        a == b || matches!((self.resolve(a), self.resolve(b)), (Ok(a), Ok(b)) if a == b)
    }

    /// Whether git is told never to commit a path.
    pub fn ignores(&self, path: &Path) -> Result<bool> {
        let absolute =
            std::path::absolute(path).map_err(|cause| Error::io("locate", path, &cause))?;
        Ok(self
            .repository
            .run(&["check-ignore", "--quiet", "--", &absolute.to_string_lossy()])?
            .is_ok())
    }

    /// The files of the revision that the working tree has lost.
    pub fn deleted_files(&self) -> Result<Vec<PathBuf>> {
        let options = "diff --name-only -z --no-renames --no-relative --diff-filter=D".split(' ');
        let names = self.git(&options.chain([&*self.commit, "--"]).collect::<Vec<_>>())?;
        let current = std::env::current_dir().unwrap_or_default();
        let paths = String::from_utf8_lossy(&names);
        let paths = paths.split_terminator('\0').map(|name| self.repository.top.join(name));
        let shortened = |path: PathBuf| path.strip_prefix(&current).unwrap_or(&path).to_owned();
        Ok(paths.filter(|path| !path.exists()).map(shortened).collect())
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.repository.run(arguments)?;
        output.map_err(|complaint| Error::new(format!("cannot read `{}`: {complaint}", self.name)))
    }

    /// The key in `entries` that a path leads to. Inside the repository, the links are the revision's.
    fn resolve(&self, path: &Path) -> Result<String> {
        let fault = |cause: &str| {
            Error::new(format!("cannot read {} as of `{}`: {cause}", path.display(), self.name))
        };
        let key = |path: &Path| {
            let inside = path.strip_prefix(&self.repository.top).ok()?;
            Some(inside.to_string_lossy().replace(MAIN_SEPARATOR, "/"))
        };
        let reversed = |path: &Path| -> Vec<OsString> {
            let parts = path.components().filter(|part| *part != Component::CurDir);
            parts.rev().map(|part| part.as_os_str().to_owned()).collect()
        };
        let absolute = std::path::absolute(or_current(path));
        let mut pending = reversed(&absolute.map_err(|cause| Error::io("locate", path, &cause))?);
        let (mut current, mut links) = (PathBuf::new(), 0);
        while let Some(part) = pending.pop() {
            if part == ".." {
                current.pop();
                continue;
            }
            current.push(part);
            let target = match key(&current).map(|key| self.entries.get(&key)) {
                Some(Some(Entry::Link { object })) => {
                    Some(PathBuf::from(line(&self.git(&["cat-file", "blob", object])?)))
                }
                Some(Some(Entry::Submodule)) => return Err(fault("it is in a submodule")),
                Some(_) => None,
                None => current.read_link().ok(),
            };
            if let Some(target) = target {
                links += 1;
                if links > MAX_LINKS {
                    return Err(fault("its symbolic links go round in a circle"));
                }
                current.pop();
                pending.extend(reversed(&target));
            }
        }
        key(&current).ok_or_else(|| fault("it is outside the repository"))
    }

    /// The object that holds the file at a path.
    fn object(&self, path: &Path) -> Result<Option<&str>> {
        Ok(match self.entries.get(&self.resolve(path)?) {
            Some(Entry::File { object }) => Some(object),
            _ => None,
        })
    }
}

impl Files for Revision {
    fn read(&self, path: &Path) -> Option<Result<String>> {
        let object = self.object(path).transpose()?;
        Some(object.and_then(|object| decode(path, self.git(&["cat-file", "blob", object])?)))
    }

    fn list(&self, folder: &Path) -> Option<Result<Vec<PathBuf>>> {
        let key = self.resolve(folder).ok()?;
        let Entry::Folder = self.entries.get(&key)? else { return None };
        let prefix = if key.is_empty() { key } else { key + "/" };
        let below = self.entries.range(prefix.clone()..);
        let names = below.map_while(|(path, _)| path.strip_prefix(&prefix));
        let paths = names.filter(|name| !name.contains('/')).map(|name| folder.join(name));
        // A link that cannot be followed stays, so that reading it says why.
        Some(Ok(paths.filter(|path| !matches!(self.object(path), Ok(None))).collect()))
    }
}
