//! Which schemas are definitions, and what each is called.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::names::{Scope, pascal_words, type_name};
use crate::config::Target;
use crate::error::{Error, Result};
use crate::load::files::file_stem;
use crate::load::{Node, Schemas};

pub(super) struct Named<'a> {
    pub name: String,
    pub node: Node<'a>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// An entry of a file's `$defs`, or a component.
    Listed,
    /// A root, or an entry of a nested `$defs`.
    Other,
    Body,
}

/// Each definition with its name after renames: every `$defs` entry, each root that describes a value, and the
/// components and bodies of OpenAPI. With `entry_path`, the file that was asked for counts as having that path.
pub(super) fn named<'a>(
    schemas: &'a Schemas,
    target: &Target,
    entry_path: Option<&Path>,
) -> Result<Vec<Named<'a>>> {
    let mut all = find(schemas);
    let mut unused: HashSet<_> = target.rename.keys().collect();
    let mut rename = |named: &Named<'_>| {
        let keys = [&address(&named.node), &named.name];
        let (key, name) = keys.into_iter().find_map(|key| target.rename.get_key_value(key))?;
        unused.remove(key);
        Some(name.clone())
    };
    let renames: Vec<Option<String>> = all.iter().map(&mut rename).collect();
    if let Some(key) = unused.into_iter().min() {
        let schema = target.schema.display();
        return Err(Error::new(format!(
            "the config renames `{key}`, which {schema} does not define"
        )));
    }
    let listed =
        all.iter().filter(|named| named.origin == Origin::Listed).map(|named| named.name.clone());
    let written: Vec<String> = listed.collect();
    let mut taken = Scope::new("", written.iter().map(String::as_str));
    let kept = all.iter_mut().zip(&renames).filter(|(_, rename)| rename.is_none());
    qualify_clashes(kept.map(|(named, _)| named).collect(), &mut taken, entry_path);

    let mut places: HashMap<String, Node<'a>> = HashMap::new();
    for (named, rename) in all.iter_mut().zip(renames) {
        match rename {
            Some(name) => named.name = taken.reserve(name),
            // These give way, since nobody refers to them by name alone.
            None if named.origin != Origin::Listed => named.name = taken.claim(named.name.clone()),
            None => {}
        }
        if let Some(first) = places.insert(named.name.clone(), named.node.clone()) {
            let fix = format!("`rename = {{ \"{}\" = \"NewName\" }}`", address(&named.node));
            let (name, place) = (&named.name, first.place());
            return Err(named.node.error(format!(
                "`{name}` is also defined at {place}; give the config's target {fix}"
            )));
        }
    }
    Ok(all)
}

/// The schema of the type that is generated under this name, if there is no config.
pub(crate) fn definition_named<'a>(schemas: &'a Schemas, name: &str) -> Option<Node<'a>> {
    let all = named(schemas, &Target::default(), None).ok()?;
    all.into_iter().find(|named| named.name == name).map(|named| named.node)
}

fn find(schemas: &Schemas) -> Vec<Named<'_>> {
    let mut found = Vec::new();
    for root in schemas.schema_roots() {
        if describes_value(&root) || schemas.all().nth(1).is_none() {
            let name = type_name(root.text("title").unwrap_or(&file_stem(&root.file().path)));
            found.push(Named { name, node: root.clone(), origin: Origin::Other });
        }
        collect(&root, &mut found);
    }
    for definition in schemas.api_definitions() {
        let (name, origin) = match definition.is_body {
            true => (
                type_name(&definition.name.split(' ').map(pascal_words).collect::<String>()),
                Origin::Body,
            ),
            false => (definition.name.to_owned(), Origin::Listed),
        };
        found.push(Named { name, node: definition.node.clone(), origin });
        collect(&definition.node, &mut found);
    }
    let mut seen = HashSet::new();
    found.retain(|named| seen.insert(named.node.id()));
    found
}

/// Puts its file's name before a name that several files list, and its folder's if the files share a name too.
fn qualify_clashes(mut all: Vec<&mut Named<'_>>, taken: &mut Scope, entry_path: Option<&Path>) {
    all.retain(|named| named.origin == Origin::Listed);
    let path = |node: &Node<'_>| {
        entry_path.filter(|_| node.file().is_entry).unwrap_or(&node.file().path).to_owned()
    };
    let mut stems: HashMap<String, Vec<String>> = HashMap::new();
    for named in &all {
        stems.entry(named.name.clone()).or_default().push(file_stem(&path(&named.node)));
    }
    for named in all {
        let (stems, file) = (&stems[&named.name], named.node.file());
        // The components of the document itself are the names that its readers know.
        let is_component =
            file.is_entry && file.is_openapi() && named.node.schemas().entry_roots().count() == 1;
        if stems.len() > 1 && !is_component {
            let path = path(&named.node);
            let stem = file_stem(&path);
            let is_shared =
                stems.iter().filter(|other| **other == stem).count() > 1 && !file.is_entry;
            let folder =
                path.parent().and_then(Path::file_name).filter(|_| is_shared).unwrap_or_default();
            let words = [&*folder.to_string_lossy(), &stem, &named.name].map(pascal_words).concat();
            named.name = taken.claim(type_name(&words));
        }
    }
}

/// False for a root that only holds definitions, or only points at one of them.
fn describes_value(root: &Node<'_>) -> bool {
    let holds_definitions =
        ["$defs", "definitions"].iter().any(|keyword| root.get(keyword).is_some());
    let is_definition = |node: Node<'_>| {
        matches!(node.location.pointer.rsplit_once('/'), Some(("/$defs" | "/definitions", _)))
    };
    root.keywords().iter().any(|(keyword, node)| match *keyword {
        "type" => !holds_definitions || node.value != "object",
        "$ref" => !holds_definitions || !root.target().is_some_and(is_definition),
        _ => true,
    })
}

fn collect<'a>(node: &Node<'a>, found: &mut Vec<Named<'a>>) {
    for definitions in ["$defs", "definitions"].into_iter().filter_map(|keyword| node.get(keyword))
    {
        let origin = if node.location.pointer.is_empty() { Origin::Listed } else { Origin::Other };
        found.extend(definitions.entries().into_iter().map(|(name, node)| Named {
            name: name.to_owned(),
            node,
            origin,
        }));
    }
    node.subschemas().iter().for_each(|child| collect(child, found));
}

/// How `rename` names a schema: `file.json#/$defs/Name`, or `file.json` for a root.
pub(crate) fn address(node: &Node<'_>) -> String {
    let file = Path::new(node.file().path.file_name().unwrap_or_default()).display();
    if node.location.pointer.is_empty() {
        file.to_string()
    } else {
        format!("{file}#{}", node.place().pointer)
    }
}
