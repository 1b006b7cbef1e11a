//! Generates the files of a target, and writes or checks them.

mod file;

use std::path::PathBuf;

use crate::config::Target;
use crate::error::{Error, Place, Result, Warning};
use crate::lang::{markdown, rust, typescript};
use crate::load::Schemas;
use crate::model::Model;
use crate::stack::on_deep_stack;
pub use file::GeneratedFile;

/// What [`generate`] made. Nothing is on disk until [`write`](Self::write) is called.
#[derive(Clone, Debug)]
#[must_use = "nothing is written until `write` is called"]
#[non_exhaustive]
pub struct Generated {
    /// One file for each output that the target names, and with `rust_modules` one for each module.
    pub files: Vec<GeneratedFile>,
    /// The type of each definition.
    pub types: Vec<GeneratedType>,
    /// What the schema says and the types do not, in the order of the schema.
    pub warnings: Vec<Warning>,
    /// The schema files that were read, for `cargo::rerun-if-changed`.
    pub inputs: Vec<PathBuf>,
}

/// What a definition is called in each language.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GeneratedType {
    /// The name that TypeScript exports: the definition's own, unless the config renames it.
    pub name: String,
    /// The name in Rust, which differs where the other is not ASCII in `PascalCase`.
    pub rust_name: String,
    /// Where the definition is.
    pub place: Place,
}

impl Generated {
    /// Writes each file that is stale.
    pub fn write(&self) -> Result<()> {
        self.files.iter().try_for_each(|file| file.write().map(drop))
    }
}

/// Generates a target's files in memory. The same schema always gives the same text.
///
/// ```no_run
/// // In build.rs:
/// use turnkit_codegen::{Target, generate};
///
/// let mut target = Target::new("schema/protocol.json");
/// target.rust = Some(std::path::Path::new(&std::env::var("OUT_DIR")?).join("protocol.rs"));
/// generate(&target)?.write()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn generate(target: &Target) -> Result<Generated> {
    on_deep_stack(|| render(target))
}

type Emit = fn(&Model) -> Result<String>;

fn render(target: &Target) -> Result<Generated> {
    let schemas = Schemas::load(&target.schema)?;
    let model = Model::build(&schemas, target)?;
    if model.types().next().is_none() {
        return Err(Error::new(format!("{} defines no type", target.schema.display())));
    }
    let inputs: Vec<_> = schemas.paths().map(PathBuf::from).collect();
    let mut texts = match &target.rust {
        Some(path) => rust::render(&model, target, path)?,
        None => Vec::new(),
    };
    if let Some(path) = &target.ts {
        texts.push((path.clone(), typescript::render(&model, target)?));
    }
    let single_files: [(_, Emit); 3] = [
        (&target.validators, typescript::validators::render),
        (&target.ts_shapes, typescript::shapes::render),
        (&target.markdown, markdown::render),
    ];
    for (path, render) in single_files {
        if let Some(path) = path {
            texts.push((path.clone(), render(&model)?));
        }
    }
    let mut files: Vec<GeneratedFile> = Vec::new();
    for (path, text) in texts {
        if inputs
            .iter()
            .chain(files.iter().map(|file| &file.path))
            .any(|other| file::is_same(other, &path))
        {
            return Err(Error::new(format!(
                "{} is already a schema or another output",
                path.display()
            )));
        }
        files.push(GeneratedFile { path, text });
    }
    let mut rust_names = rust::names::type_names(&model);
    let definitions = model.types().filter(|(_, def)| def.is_definition);
    let types = definitions
        .map(|(id, def)| GeneratedType {
            name: def.name.clone(),
            rust_name: rust_names.remove(&id).unwrap_or_default(),
            place: def.place.clone(),
        })
        .collect();
    Ok(Generated { files, types, warnings: model.warnings, inputs })
}
