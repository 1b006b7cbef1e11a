//! Lays the Rust out in one file, or in a module for each schema file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Code;
use super::names::module_names;
use crate::lang::HEADER;
use crate::model::Model;

const CODEC: &str = "\n/// What the types above share to decode and encode themselves.\n\
                     #[allow(dead_code, unused_imports)]\nmod codec";

pub(super) fn single(Code { import, types, patterns, codec }: Code) -> String {
    let types: String = types.into_iter().map(|(_, text)| text).collect();
    let mut text = format!("// {HEADER}\n{import}{types}{patterns}");
    if let Some(codec) = codec {
        text.extend([CODEC, " {\n"]);
        for line in codec.lines() {
            text.extend([if line.is_empty() { "" } else { "    " }, line, "\n"]);
        }
        text += "}\n";
    }
    text
}

/// The modules are private and `root` re-exports them, so each type has the path that it has in one file.
pub(super) fn by_schema_file(code: Code, model: &Model, root: &Path) -> Vec<(PathBuf, String)> {
    let start = format!("// {HEADER}\n\n#[allow(unused_imports)]\nuse super::*;\n");
    let (mut texts, mut file) = (BTreeMap::<&Path, String>::new(), Path::new(""));
    for (id, text) in &code.types {
        let def = &model[*id];
        // A type that is written in place follows the definition that uses it.
        if def.is_definition {
            file = &def.place.file;
        }
        texts.entry(file).or_insert_with(|| start.clone()).push_str(text);
    }
    let names = module_names(texts.keys().copied());
    let mut index = format!("// {HEADER}\n\n");
    index.extend(names.iter().map(|name| format!("mod {name};\n")));
    index.push('\n');
    index.extend(names.iter().map(|name| format!("pub use self::{name}::*;\n")));
    index += &code.import;
    index += &code.patterns;
    index.extend(code.codec.as_ref().map(|_| format!("{CODEC};\n")));

    let is_folders_own = ["mod.rs", "lib.rs"].iter().any(|name| root.ends_with(name));
    let folder = if is_folders_own { root.with_file_name("") } else { root.with_extension("") };
    let codec = code.codec.map(|codec| ("codec".to_owned(), format!("// {HEADER}\n\n{codec}")));
    let modules = names.into_iter().zip(texts.into_values()).chain(codec);
    let modules = modules.map(|(name, text)| (folder.join(format!("{name}.rs")), text));
    [(root.to_owned(), index)].into_iter().chain(modules).collect()
}
