//! `x-entry-points` and `x-import-paths`: the functions and modules that plugins rely on.

use super::findings::Findings;
use super::subject::{ENTRY_POINTS, Subjects, listed};
use super::{Finding, Rule, Surface};
use crate::error::Result;
use crate::load::{Node, Schemas};

const IMPORT_PATHS: &str = "x-import-paths";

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
