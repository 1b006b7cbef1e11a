//! `x-entry-points` and `x-import-paths`: the functions and modules that plugins rely on.

use std::collections::BTreeMap;

use super::findings::Findings;
use super::subject::{Subject, Subjects};
use super::{Direction, Finding, Rule, Surface};
use crate::error::Result;
use crate::load::{Node, Schemas};

const ENTRY_POINTS: &str = "x-entry-points";
const IMPORT_PATHS: &str = "x-import-paths";

fn listed<'a>(schemas: &'a Schemas, keyword: &str) -> BTreeMap<&'a str, Node<'a>> {
    schemas.roots().filter_map(|root| root.get(keyword)).flat_map(|list| list.entries()).collect()
}

/// The parameters and results that an entry point has in both versions.
pub(super) fn signatures<'a>(old: &'a Schemas, new: &'a Schemas) -> Vec<Subject<'a>> {
    let kept = listed(new, ENTRY_POINTS);
    let mut subjects = Vec::new();
    for (name, old) in listed(old, ENTRY_POINTS) {
        for (part, direction) in [("params", Direction::Backward), ("result", Direction::Forward)] {
            if let (Some(old), Some(new)) =
                (old.get(part), kept.get(name).and_then(|new| new.get(part)))
            {
                subjects.push(Subject {
                    name: Some(format!("{name} {part}")),
                    old,
                    new,
                    direction,
                    operations: Vec::new(),
                });
            }
        }
    }
    subjects
}

pub(super) fn compare(subjects: &Subjects<'_>, findings: &mut Findings<'_>) -> Result<()> {
    for schemas in [subjects.old, subjects.new] {
        check_form(schemas)?;
    }
    let mut changes = Vec::new();
    let lists = [
        (ENTRY_POINTS, "entry point", Rule::EntryPointRemoved),
        (IMPORT_PATHS, "import path", Rule::ImportPathRemoved),
    ];
    for (keyword, noun, removal) in lists {
        let mut added = listed(subjects.new, keyword);
        for (name, old) in listed(subjects.old, keyword) {
            match added.remove(name) {
                None => {
                    let message = format!("the {noun} `{name}` was removed or renamed");
                    changes.push(
                        Finding::new(removal, subjects.place_of_removed(&old), message).named(name),
                    );
                }
                Some(new) if keyword == ENTRY_POINTS => {
                    changes.extend(signature_changes(name, &old, &new))
                }
                Some(new) => changes.extend(export_changes(name, &old, &new)),
            }
        }
        let note = |(name, new): (&str, Node<'_>)| {
            Finding::new(Rule::Added, new.place(), format!("the {noun} `{name}` is new"))
                .named(name)
        };
        changes.extend(added.into_iter().map(note));
    }
    for finding in changes {
        let surface = (finding.rule != Rule::Added).then_some(Surface::TypeScript);
        findings.push(finding.breaking(surface));
    }
    Ok(())
}

fn check_form(schemas: &Schemas) -> Result<()> {
    let is_names = |list: &Node<'_>| {
        list.value.as_array().is_some_and(|names| names.iter().all(|name| name.is_string()))
    };
    for root in schemas.roots() {
        let faulty = |keyword, is_fine: &dyn Fn(&Node<'_>) -> bool| {
            let list = root.get(keyword)?;
            let member = list
                .entries()
                .into_iter()
                .map(|(_, member)| member)
                .find(|member| !is_fine(member));
            if list.value.is_object() { member } else { Some(list) }
        };
        if let Some(node) = faulty(ENTRY_POINTS, &|entry| entry.value.is_object()) {
            return Err(node.error(format!("`{ENTRY_POINTS}` must map each name to an object")));
        }
        if let Some(node) = faulty(IMPORT_PATHS, &is_names) {
            return Err(
                node.error(format!("`{IMPORT_PATHS}` must map each path to a list of names"))
            );
        }
    }
    Ok(())
}

fn signature_changes(name: &str, old: &Node<'_>, new: &Node<'_>) -> Vec<Finding> {
    let change = |part| {
        let (rule, change) = match (old.get(part).is_some(), new.get(part).is_some()) {
            (true, false) => (Rule::EntryPointChanged, "no longer has"),
            (false, true) if part == "params" => (Rule::EntryPointChanged, "now has"),
            (false, true) => (Rule::Added, "now has"),
            _ => return None,
        };
        Some(
            Finding::new(rule, new.place(), format!("the entry point `{name}` {change} `{part}`"))
                .named(name),
        )
    };
    ["params", "result"].into_iter().filter_map(change).collect()
}

fn export_changes(path: &str, old: &Node<'_>, new: &Node<'_>) -> Vec<Finding> {
    let sides = [
        (old, new, Rule::ExportRemoved, "no longer exports"),
        (new, old, Rule::Added, "now exports"),
    ];
    let mut findings = Vec::new();
    for (list, other, rule, change) in sides {
        let only_here = list
            .items()
            .into_iter()
            .filter(|name| other.value.as_array().is_some_and(|all| !all.contains(name.value)));
        for name in only_here.filter_map(|name| name.value.as_str()) {
            findings.push(
                Finding::new(rule, new.place(), format!("`{path}` {change} `{name}`")).named(name),
            );
        }
    }
    findings
}
