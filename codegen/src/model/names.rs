//! Which schemas are definitions, and what everything is called.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use heck::ToPascalCase;

use super::{Model, TypeId};

use crate::config::Target;
use crate::error::{Error, Result};
use crate::load::{Node, Schemas};

/// Hands out names that differ, by numbering the later ones.
pub(crate) struct Scope {
    separator: &'static str,
    /// For each name, the last number that was tried after it.
    taken: HashMap<String, usize>,
}

impl Scope {
    pub fn new<'r>(separator: &'static str, reserved: impl IntoIterator<Item = &'r str>) -> Self {
        Self { separator, taken: reserved.into_iter().map(|name| (name.to_owned(), 1)).collect() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.taken.contains_key(name)
    }

    pub fn claim(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while self.has(&name) {
            let number =
                self.taken.entry(wanted.clone()).and_modify(|number| *number += 1).or_insert(2);
            name = format!("{}{}{number}", wanted.trim_end_matches('_'), self.separator);
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}

/// Compilers warn of mixed scripts and look-alike letters in identifiers, so names are spelled in ASCII.
pub(crate) fn ascii(text: &str) -> String {
    deunicode::deunicode_with_tofu(text, " ")
}

pub(super) fn pascal_words(text: &str) -> String {
    let is_pascal = text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric());
    if is_pascal { text.to_owned() } else { ascii(text).to_pascal_case() }
}

pub(crate) fn type_name(text: &str) -> String {
    match pascal_words(text) {
        name if name.starts_with(|c: char| c.is_ascii_alphabetic()) => name,
        name => format!("V{name}"),
    }
}

/// The variant for a constant. Signs are spelled out where they may be all that tells two apart.
pub(super) fn value_name(value: &str) -> String {
    const SIGNS: [(char, &str); 10] = [
        ('-', "Minus"),
        ('+', "Plus"),
        ('*', "Star"),
        ('/', "Slash"),
        ('=', "Equal"),
        ('<', "Less"),
        ('>', "Greater"),
        ('!', "Not"),
        ('&', "And"),
        ('|', "Or"),
    ];
    let signs = value.chars().take_while(|c| !c.is_alphanumeric());
    let signs: String =
        signs.filter_map(|c| Some(SIGNS.iter().find(|(sign, _)| *sign == c)?.1)).collect();
    type_name(&if value.is_empty() {
        "Empty".to_owned()
    } else {
        signs + &ascii(value).to_pascal_case()
    })
}

/// Markdown that shows `text` as code, on one line.
pub(crate) fn code_span(text: &str) -> String {
    let text = crate::error::Printable(text).to_string();
    let ticks = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let pad = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A name in `PascalCase` for each type, all different. Definitions that are written that way choose first.
pub(crate) fn unique_type_names<'r>(
    model: &Model,
    reserved: impl IntoIterator<Item = &'r str>,
    spell: impl Fn(&str) -> String,
) -> Vec<(TypeId, String)> {
    let mut scope = Scope::new("", reserved);
    let mut order = model.order.clone();
    order.sort_by_cached_key(|&id| {
        (!model[id].is_definition, spell(&model[id].name) != model[id].name)
    });
    order.into_iter().map(|id| (id, scope.claim(spell(&model[id].name)))).collect()
}

/// Numbers the types that are written in place, where their names collide.
pub(super) fn settle(model: &mut Model) {
    for (id, name) in unique_type_names(model, [], type_name) {
        if !model[id].is_definition {
            model.types[id.0].name = name;
        }
    }
}

/// Each definition with its name after renames: every `$defs` entry, and each root that describes a value.
pub(super) fn definitions<'a>(
    schemas: &'a Schemas,
    target: &Target,
) -> Result<Vec<(String, Node<'a>)>> {
    let mut found = Vec::new();
    for root in schemas.roots() {
        if describes_value(&root) || schemas.all().nth(1).is_none() {
            let stem = file_stem(&root.file().path);
            found.push((type_name(root.text("title").unwrap_or(&stem)), root.clone(), false));
        }
        collect(&root, &mut found);
    }

    let mut unused: HashSet<_> = target.rename.keys().collect();
    let mut names: HashMap<String, Node<'a>> = HashMap::new();
    let mut named = Vec::new();
    let written: HashSet<_> =
        found.iter().filter(|(.., is_top)| *is_top).map(|(name, ..)| name.clone()).collect();
    for (name, node, is_top) in found {
        let address = address(&node);
        let rename = [&address, &name].into_iter().find_map(|key| target.rename.get_key_value(key));
        let name = match rename {
            Some((key, new_name)) => {
                unused.remove(key);
                new_name.clone()
            }
            // Roots and nested definitions give way, since nobody refers to them by name alone.
            None if !is_top => {
                let suffixed =
                    (1..).map(|n| if n == 1 { name.clone() } else { format!("{name}{n}") });
                suffixed
                    .into_iter()
                    .find(|name| !written.contains(name) && !names.contains_key(name))
                    .unwrap_or(name)
            }
            None => name,
        };
        if let Some(first) = names.insert(name.clone(), node.clone()) {
            let fix = format!("`rename = {{ \"{address}\" = \"NewName\" }}`");
            let place = first.place();
            return Err(node.error(format!(
                "`{name}` is also defined at {place}; give the config's target {fix}"
            )));
        }
        named.push((name, node));
    }
    if let Some(key) = unused.into_iter().min() {
        return Err(Error::new(format!(
            "the config renames `{key}`, which {} does not define",
            target.schema.display()
        )));
    }
    Ok(named)
}

/// A file's name without `.json` or `.schema.json`.
pub(crate) fn file_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().trim_end_matches(".schema").to_owned()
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

fn collect<'a>(node: &Node<'a>, found: &mut Vec<(String, Node<'a>, bool)>) {
    for definitions in ["$defs", "definitions"].into_iter().filter_map(|keyword| node.get(keyword))
    {
        let is_top = node.location.pointer.is_empty();
        found.extend(
            definitions.entries().into_iter().map(|(name, node)| (name.to_owned(), node, is_top)),
        );
    }
    node.subschemas().iter().for_each(|child| collect(child, found));
}

/// How `rename` names a schema: `file.json#/$defs/Name`, or `file.json` for a root.
pub(crate) fn address(node: &Node<'_>) -> String {
    let file = Path::new(node.file().path.file_name().unwrap_or_default()).display();
    if node.location.pointer.is_empty() {
        file.to_string()
    } else {
        format!("{file}#{}", node.location.pointer)
    }
}
