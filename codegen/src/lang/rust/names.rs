//! Identifiers in Rust.

use std::collections::HashMap;
use std::path::Path;

use heck::ToSnakeCase;

use crate::load::files::file_stem;
use crate::model::names::{Scope, ascii, type_name, unique_type_names};
use crate::model::{Model, Rest, Struct, TypeId};

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static \
    struct super trait true try type typeof unsafe unsized use virtual where while yield";

pub(crate) fn type_names(model: &Model) -> HashMap<TypeId, String> {
    // A tuple struct by one of these names would hide the prelude's variant.
    let reserved = ["Some", "None", "Ok", "Err"];
    let spell = |name: &str| identifier(&type_name(name)).to_owned();
    unique_type_names(model, reserved, spell).into_iter().collect()
}

/// The identifier for a name in `PascalCase`.
pub(crate) fn identifier(name: &str) -> &str {
    if name == "Self" { "Self_" } else { name }
}

/// The name of each field, by its key.
pub(super) fn field_names(object: &Struct) -> HashMap<&str, String> {
    let mut scope = Scope::new("_", matches!(object.rest, Rest::Keep(_)).then_some("additional"));
    object.fields.iter().map(|field| (&*field.key, scope.claim(field_name(&field.key)))).collect()
}

/// The module for each schema file.
pub(super) fn module_names<'p>(files: impl Iterator<Item = &'p Path>) -> Vec<String> {
    // A module would hide a crate or a primitive type of its name, and `lib.rs` is a crate's root.
    let reserved = "bool codec core i64 lib main regress schemars serde serde_json std str u64";
    let mut scope = Scope::new("_", reserved.split(' '));
    files.map(|file| scope.claim(field_name(&file_stem(file)))).collect()
}

fn field_name(key: &str) -> String {
    match ascii(key).to_snake_case() {
        name if name.is_empty() => "field".to_owned(),
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("field_{name}"),
        name if KEYWORDS.split(' ').any(|keyword| keyword == name) => name + "_",
        name => name,
    }
}
