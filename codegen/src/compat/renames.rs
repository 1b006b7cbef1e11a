//! Finds what a schema was called before, so that a rename hides no break.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::git::Revision;
use super::outline::Outline;
use super::{Finding, Options, Report, Rule, compare};
use crate::config::Target;
use crate::error::{Error, Place, Result};
use crate::load::Schemas;
use crate::load::files::may_be_schema;

/// Each takes a run of git to read.
const MAX_DELETED_FILES: usize = 500;

/// Compares the schema of `options.target` with what it was at a git revision, under its own or an earlier name.
///
/// `None` if the schema is new since then. If it may as well be a deleted schema under another name, the
/// verdict is [`Unknown`](super::Verdict::Unknown).
pub fn compare_with_revision(options: &Options, revision: &str) -> Result<Option<Report>> {
    let path = &options.target.schema;
    let new = Schemas::load(path)?;
    let revision = Revision::open(path, revision)?;
    Ok(match predecessor(&options.target, &new, &revision)? {
        Predecessor::None => None,
        Predecessor::SamePath(old) => Some(compare(&old, &new, options)?),
        Predecessor::Uncertain(gone) => Some(unpaired(path, &gone, options)),
        Predecessor::Renamed(old_path, old) => {
            let mut report = compare(&old, &new, options)?;
            let message =
                format!("this is compared with {} of `{}`", old_path.display(), revision.name);
            let note = Finding::new(Rule::Refactored, start(&new, path), message);
            report.merge(Report::of([note], options));
            Some(report)
        }
    })
}

/// What a revision had in the place of a schema.
pub(super) enum Predecessor {
    None,
    SamePath(Schemas),
    Renamed(PathBuf, Schemas),
    /// Says what is gone, as the start of a sentence.
    Uncertain(String),
}

pub(super) fn predecessor(
    target: &Target,
    new: &Schemas,
    revision: &Revision,
) -> Result<Predecessor> {
    let path = &target.schema;
    if let Some(old) = revision.load(path)? {
        return Ok(Predecessor::SamePath(old));
    }
    if revision.ignores(path)? {
        let cause = "so no revision has it; commit it, or compare two files";
        return Err(Error::new(format!("git ignores {}, {cause}", path.display())));
    }
    if let Some((old_path, old)) = configured_before(target, revision)? {
        return Ok(Predecessor::Renamed(old_path, old));
    }
    let mut deleted = revision.deleted_files()?;
    deleted.retain(|path| may_be_schema(path));
    if deleted.len() > MAX_DELETED_FILES {
        return Ok(Predecessor::Uncertain(format!("{} files are", deleted.len())));
    }
    let mut gone = deleted_schemas(deleted, path.is_dir(), revision);
    let Some((first, _)) = gone.first() else { return Ok(Predecessor::None) };
    let outlines: Vec<_> = gone.iter().map(|(_, old)| Outline::of(old.roots())).collect();
    Ok(match Outline::of(new.roots()).closest(&outlines) {
        Some(index) => {
            let (old_path, old) = gone.swap_remove(index);
            Predecessor::Renamed(old_path, old)
        }
        None => Predecessor::Uncertain(format!("{} is", first.display())),
    })
}

fn start(schemas: &Schemas, path: &Path) -> Place {
    Place::at_line(schemas.paths().next().unwrap_or(path), 1)
}

fn unpaired(path: &Path, gone: &str, options: &Options) -> Report {
    let message = format!(
        "this schema is new and {gone} gone, so it may be a rename; compare the two as OLD and NEW, or delete and add in separate changes"
    );
    Report::of([Finding::new(Rule::Undecided, Place::at_line(path, 1), message)], options)
}

/// The schema from which the revision's config generated one of the target's files.
fn configured_before(target: &Target, revision: &Revision) -> Result<Option<(PathBuf, Schemas)>> {
    let config = target.config.as_ref().and_then(|path| revision.config(path));
    let shares_output =
        |old: &Target| old.outputs().any(|path| target.outputs().any(|other| other == path));
    let old = config.and_then(|config| config.targets.into_iter().find(shares_output));
    let Some(Target { schema, .. }) = old else { return Ok(None) };
    Ok(revision.load(&schema)?.map(|old| (schema, old)))
}

/// The deleted files that were schemas or, if `as_folders`, the folders of those.
fn deleted_schemas(
    deleted: Vec<PathBuf>,
    as_folders: bool,
    revision: &Revision,
) -> Vec<(PathBuf, Schemas)> {
    let load = |path: PathBuf| {
        let schemas = revision.load(&path).ok()??;
        let is_schema = schemas.entry_roots().any(|root| root.describes_values());
        is_schema.then_some((path, schemas))
    };
    let files: Vec<_> = deleted.into_iter().filter_map(load).collect();
    if !as_folders {
        return files;
    }
    let folders: BTreeSet<_> = files.iter().filter_map(|(path, _)| path.parent()).collect();
    let folders: Vec<_> = folders.into_iter().map(PathBuf::from).filter_map(load).collect();
    if folders.is_empty() { files } else { folders }
}
