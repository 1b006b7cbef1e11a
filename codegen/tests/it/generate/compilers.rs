//! Puts generated code through cargo and tsc.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

use super::{Module, fixture_targets, repository, scratch, turnkit_target};

/// turnkit's schema and the fixtures.
pub static OWN: LazyLock<Compiled> = LazyLock::new(|| {
    Compiled::new(
        "own",
        fixture_targets().into_iter().chain([turnkit_target()]).map(Module::new).collect(),
    )
});

pub const MANIFEST: &str = r#"
[package]
name = "NAME"
edition = "2024"

[features]
default = ["schemars"]

[dependencies]
regress = "0.12"
schemars = { version = "1", default-features = false, optional = true }
serde = "1"
serde_json = { version = "1", features = ["float_roundtrip"] }

[profile.dev]
debug = false

[workspace]
"#;

/// Modules, built into a program that decodes values as any of their types.
pub struct Compiled {
    pub modules: Vec<Module>,
    name: &'static str,
}

/// A value as Rust decoded it.
#[derive(Debug, serde::Deserialize)]
pub struct Decoded {
    pub debug: String,
    pub encoded: Value,
}

impl Compiled {
    pub fn new(name: &'static str, modules: Vec<Module>) -> Self {
        let _turn = take_turn("cargo");
        let (mut library, mut arms) = (
            "//! Generated modules.\n#![deny(warnings, missing_docs)]\n".to_owned(),
            String::new(),
        );
        for Module { name: module, generated, target, .. } in &modules {
            generated.write().unwrap();
            // As a build script's output is used.
            library += &format!(
                "/// Types.\npub mod {module} {{ include!({:?}); }}\n",
                target.rust.as_ref().unwrap()
            );
            for ty in &generated.types {
                arms += &format!(
                    "({module:?}, {:?}) => run::<{name}::{module}::{}>(json),\n",
                    ty.name, ty.rust_name
                );
            }
        }
        let folder = scratch().join(name);
        write_if_changed(&folder.join("Cargo.toml"), &MANIFEST.replace("NAME", name));
        write_if_changed(&folder.join("src/lib.rs"), &library);
        write_if_changed(
            &folder.join("src/main.rs"),
            &include_str!("decoder.rs.txt").replace("// ARMS", &arms),
        );
        if !folder.join("Cargo.lock").exists() {
            fs::copy(repository().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        }
        let compiled = Self { modules, name };
        compiled.cargo(&["build"]);
        compiled
    }

    /// Runs cargo on the crate, and returns what it printed.
    pub fn cargo(&self, args: &[&str]) -> String {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(args)
            .current_dir(scratch().join(self.name))
            .env("CARGO_TARGET_DIR", scratch().join("target"));
        String::from_utf8(succeed(&mut cargo).stdout).unwrap()
    }

    /// Decodes each `(type, JSON text)`.
    pub fn decode(&self, module: &str, cases: &[(&str, String)]) -> Vec<Result<Decoded, String>> {
        let requests: Vec<_> =
            cases.iter().map(|(ty, json)| (module, *ty, Some(json.as_str()))).collect();
        self.ask(&requests)
    }

    /// What `schemars` gives for each type.
    pub fn schemas(&self, module: &Module) -> Vec<Value> {
        let requests: Vec<_> = module
            .generated
            .types
            .iter()
            .map(|ty| (module.name.as_str(), ty.name.as_str(), None))
            .collect();
        self.ask(&requests)
    }

    fn ask<T: serde::de::DeserializeOwned>(
        &self,
        requests: &[(&str, &str, Option<&str>)],
    ) -> Vec<T> {
        let input = tempfile::NamedTempFile::new().unwrap();
        fs::write(&input, serde_json::to_string(requests).unwrap()).unwrap();
        let output =
            succeed(Command::new(scratch().join("target/debug").join(self.name)).arg(input.path()));
        let answers: Vec<T> = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(answers.len(), requests.len());
        answers
    }
}

/// The indices of the `(type, expression)` pairs that `tsc --strict` refuses. Panics on a fault in the module itself.
pub fn refused_by_tsc(module: &Module, cases: &[(&str, String)]) -> BTreeSet<usize> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("types.ts"), module.text(".ts")).unwrap();
    fs::write(folder.path().join("shapes.ts"), module.text("_shapes.ts")).unwrap();
    let types = &module.generated.types;
    let imports: Vec<_> = types
        .iter()
        .enumerate()
        .map(|(index, ty)| format!("{} as T{index}", Value::from(&*ty.name)))
        .collect();
    let mut source = format!("import type {{ {} }} from \"./types\";\n", imports.join(", "));
    for (index, (name, expression)) in cases.iter().enumerate() {
        let ty = types.iter().position(|ty| ty.name == *name).unwrap();
        source += &format!(
            "export const value{index}: T{ty} = {};\n",
            expression.replace('\u{2028}', "\\u2028")
        );
    }
    fs::write(folder.path().join("cases.ts"), source).unwrap();

    let mut node = Command::new("node");
    node.arg(tsc()).args([
        "--strict",
        "--exactOptionalPropertyTypes",
        "--noEmit",
        "--target",
        "es2022",
        "--module",
        "preserve",
        "--lib",
        "es2022",
        "--skipLibCheck",
        "--pretty",
        "false",
        "cases.ts",
        "shapes.ts",
    ]);
    let output =
        node.current_dir(folder.path()).output().expect("these tests need Node 20 or later");
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() || !report.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let case = |error: &str| {
        error.strip_prefix("cases.ts(")?.split(',').next()?.parse::<usize>().ok()?.checked_sub(2)
    };
    let errors = report.lines().filter(|line| !line.starts_with(' '));
    errors.map(|error| case(error).unwrap_or_else(|| panic!("{}: {error}", module.name))).collect()
}

/// The Node package's compiler, which is installed on first use.
pub fn tsc() -> PathBuf {
    let _turn = take_turn("npm");
    let package = repository().join("bindings/node");
    let tsc = package.join("node_modules/typescript/bin/tsc");
    if !tsc.exists() {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        succeed(Command::new(npm).args(["ci", "--no-audit", "--no-fund"]).current_dir(package));
    }
    tsc
}

/// Keeps other tests out, also those in other processes, until the result is dropped.
pub fn take_turn(name: &str) -> File {
    fs::create_dir_all(scratch()).unwrap();
    let file = File::create(scratch().join(format!("{name}.lock"))).unwrap();
    file.lock().unwrap();
    file
}

pub fn write_if_changed(path: &Path, text: &str) {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

pub fn succeed(command: &mut Command) -> Output {
    let output = command
        .output()
        .unwrap_or_else(|cause| panic!("these tests need {:?}: {cause}", command.get_program()));
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?} failed:\n{stderr}\n{stdout}");
    output
}
