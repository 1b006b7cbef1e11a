//! Names in ASCII that differ from each other.

use std::collections::HashMap;

use heck::ToPascalCase;

use super::{Model, TypeId};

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

    /// Takes a name as it is, even if it is taken already.
    pub fn reserve(&mut self, name: String) -> String {
        self.taken.entry(name.clone()).or_insert(1);
        name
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

/// JSON text that is the same whether or not another crate turns on `serde_json/preserve_order`.
pub(crate) fn canonical(value: &serde_json::Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}
