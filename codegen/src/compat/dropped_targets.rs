//! Finds the targets that a config has lost, so that deleting one hides no break.

use std::path::Path;

use super::git::Revision;
use super::renames::{Predecessor, predecessor};
use super::{Finding, Options, Report, Rule, compare};
use crate::config::{Config, Target};
use crate::error::{Place, Result};
use crate::load::Schemas;

/// Reports on each target that the config at `path` had at a git revision, and has no successor for.
///
/// Only the mode and the direction of `options` count.
#[doc(hidden)]
pub fn compare_dropped_targets(path: &Path, options: &Options, revision: &str) -> Result<Report> {
    let mut report = Report::default();
    // A config may be outside the repository of its schemas, and then the revision has none.
    let Ok(revision) = Revision::open(path, revision) else { return Ok(report) };
    let targets = Config::load(path)?.targets;
    let dropped = match revision.config(path) {
        Some(config) => without_successor(config.targets, &targets, &revision)?,
        None => dropped_from_moved_config(&targets, &revision)?,
    };
    for mut target in dropped {
        let Some(old) = revision.load(&target.schema)? else { continue };
        // They were for changes that the revision already has.
        target.waivers.clear();
        let options = Options { target, ..options.clone() };
        let (schema, place) = (&options.target.schema, Place::at_line(path, 1));
        let name = schema.display();
        let finding = if schema.exists() {
            report.merge(compare(&old, &Schemas::load(schema)?, &options)?);
            let message = format!("{name} is no target any more, so later changes go unchecked");
            Finding::new(Rule::NotCompared, place, message)
        } else {
            let message = format!(
                "the target {name} and its schema are gone; if nobody relies on them, remove the target first, and the schema in a later change"
            );
            Finding { fix: "", ..Finding::new(Rule::Undecided, place, message) }
        };
        report.merge(Report::of([finding], &options));
    }
    Ok(report)
}

/// A deleted config was today's if one of its targets has a successor.
fn dropped_from_moved_config(targets: &[Target], revision: &Revision) -> Result<Vec<Target>> {
    let mut deleted = revision.deleted_files()?;
    deleted.retain(|path| path.extension().is_some_and(|it| it == "toml"));
    let mut dropped = Vec::new();
    for config in deleted.iter().filter_map(|path| revision.config(path)) {
        let count = config.targets.len();
        let rest = without_successor(config.targets, targets, revision)?;
        if rest.len() < count {
            dropped.extend(rest);
        }
    }
    Ok(dropped)
}

fn without_successor(
    mut former: Vec<Target>,
    targets: &[Target],
    revision: &Revision,
) -> Result<Vec<Target>> {
    let covers = |new: &Target, old: &Path| {
        // A folder's files make up its schema.
        let folder = old.parent().filter(|_| old.is_file());
        [old].into_iter().chain(folder).any(|old| revision.is_same_path(old, &new.schema))
    };
    former.retain(|old| !targets.iter().any(|new| covers(new, &old.schema)));
    for target in targets {
        if !former.is_empty()
            && let new = Schemas::load(&target.schema)?
            && let Predecessor::Renamed(old_path, _) = predecessor(target, &new, revision)?
        {
            former.retain(|old| !revision.is_same_path(&old.schema, &old_path));
        }
    }
    Ok(former)
}
