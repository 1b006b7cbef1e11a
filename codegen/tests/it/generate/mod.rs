//! The generator: its command, its output, and what the two compilers make of that output.

mod command;
pub mod compilers;
mod decoding;
mod lockstep;
mod oracle;
mod output;
mod settings;
mod validators;

use std::path::{Path, PathBuf};

use turnkit_codegen::{Config, Generated, Target, generate};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("generate")
}

/// A target, generated in memory into every kind of output.
pub struct Module {
    name: String,
    target: Target,
    generated: Generated,
    validators: String,
}

impl Module {
    fn new(mut target: Target) -> Self {
        let stem = target.schema.file_stem().unwrap().to_string_lossy();
        let name = format!("m_{}", stem.replace('-', "_"));
        let output = |suffix: &str| Some(scratch().join("modules").join(format!("{name}{suffix}")));
        (target.rust, target.ts) =
            (output(if target.rust_modules { "/mod.rs" } else { ".rs" }), output(".ts"));
        (target.ts_shapes, target.markdown) = (output("_shapes.ts"), output(".md"));
        target.schemars_feature = Some("schemars".to_owned());
        // Apart, because with validators a target no longer warns of what they check.
        let mut checking = target.clone();
        (checking.rust, checking.validators) = (None, output("_validators.ts"));
        let validators = generate(&checking).unwrap().files.swap_remove(1).text;
        Self { validators, generated: generate(&target).unwrap(), name, target }
    }

    fn text(&self, suffix: &str) -> &str {
        let name = format!("{}{suffix}", self.name);
        &self.generated.files.iter().find(|file| file.path.ends_with(&name)).unwrap().text
    }
}

fn turnkit_targets() -> Vec<Target> {
    Config::load(repository().join(Config::DEFAULT_PATH)).unwrap().targets
}

/// The one of the public schema.
fn turnkit_target() -> Target {
    turnkit_targets().remove(0)
}

fn fixture_targets() -> Vec<Target> {
    Config::load(repository().join("codegen/tests/fixtures/generate/codegen.toml")).unwrap().targets
}
