//! SDK mode's rules, and the compilers' word that they are right.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use turnkit_codegen::compat::{Options, Report, Rule, Surface, compare};
use turnkit_codegen::{Schemas, Target, UnknownKeys, generate};

use crate::generate::compilers::{MANIFEST, succeed, take_turn, tsc, write_if_changed};
use crate::generate::{repository, scratch};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    defs: String,
    edits: Vec<(String, String)>,
    rules: Vec<Rule>,
    rules_without_rust: Option<Vec<Rule>>,
    rust: String,
    ts: String,
}

fn cases() -> Vec<Case> {
    let mut file: std::collections::BTreeMap<String, Vec<Case>> =
        toml::from_str(include_str!("../../fixtures/compat/sdk.toml")).unwrap();
    file.remove("case").unwrap()
}

/// A target with turnkit's own settings.
fn target(schema: &str, has_rust: bool) -> Target {
    let mut target = Target::new(scratch().join("compat").join(format!("{schema}.json")));
    (target.unknown_keys, target.null_is_absent) = (UnknownKeys::Ignore, true);
    target.ts = Some(target.schema.with_extension("ts"));
    target.rust = has_rust.then(|| target.schema.with_extension("rs"));
    target
}

impl Case {
    fn versions(&self) -> [String; 2] {
        let edited =
            self.edits.iter().fold(self.defs.clone(), |text, (from, to)| text.replace(from, to));
        assert_ne!(edited, self.defs, "{}", self.name);
        [&self.defs, &edited].map(|defs| format!("{{\"$defs\": {defs}}}"))
    }

    fn report(&self, has_rust: bool) -> Report {
        let [old, new] =
            self.versions().map(|text| Schemas::from_sources([("types.json", text)]).unwrap());
        compare(&old, &new, &Options::sdk(target(&self.name, has_rust))).unwrap()
    }
}

#[test]
fn each_edit_gets_its_findings_and_no_others() {
    let mut wrong = String::new();
    for case in cases() {
        for (has_rust, expected) in
            [(true, &case.rules), (false, case.rules_without_rust.as_ref().unwrap_or(&case.rules))]
        {
            let report = case.report(has_rust);
            if !report.findings.iter().map(|finding| &finding.rule).eq(expected) {
                wrong += &format!("{}, Rust target {has_rust}:\n{report}\n", case.name);
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Generates both versions of each case as the modules `NAME_old` and `NAME_new`, and returns their names.
fn generate_modules(cases: &[Case]) -> Vec<(String, &Case)> {
    let mut modules = Vec::new();
    for case in cases {
        for (version, schema) in ["old", "new"].into_iter().zip(case.versions()) {
            let name = format!("{}_{version}", case.name);
            let target = target(&name, true);
            write_if_changed(&target.schema, &schema);
            generate(&target).unwrap().write().unwrap();
            modules.push((name, case));
        }
    }
    modules
}

/// The modules whose program the compiler refused, from lines that start with `PREFIX` and the module's name.
fn refused(output: &[u8], prefix: &str) -> BTreeSet<String> {
    let output = String::from_utf8_lossy(output).replace('\\', "/");
    let module = |line: &str| Some(line.strip_prefix(prefix)?.split_once('.')?.0.to_owned());
    output
        .lines()
        .filter(|line| line.contains(": error"))
        .map(|line| module(line).unwrap_or_else(|| panic!("{line}")))
        .collect()
}

#[test]
#[ignore = "compiles a hundred generated modules"]
fn old_programs_compile_exactly_when_the_rules_say_so() {
    let (cases, folder) = (cases(), scratch().join("compat"));
    let modules = generate_modules(&cases);
    let (mut library, mut main) = (String::new(), "#![allow(warnings)]\nfn main() {}\n".to_owned());
    for (name, case) in &modules {
        // The types are in a crate of their own, as `#[non_exhaustive]` binds only other crates.
        library += &format!("#[path = \"../{name}.rs\"] pub mod {name};\n");
        main += &format!("#[path = \"../programs/{name}.rs\"] mod {name};\n");
        let program = folder.join("programs").join(name);
        write_if_changed(
            &program.with_extension("rs"),
            &format!("use sdk::{name}::*;\nfn program() {{ {} }}\n", case.rust),
        );
        write_if_changed(
            &program.with_extension("ts"),
            &format!("import type * as t from \"../{name}\";\n{}\n", case.ts),
        );
    }
    write_if_changed(&folder.join("Cargo.toml"), &MANIFEST.replace("NAME", "sdk"));
    write_if_changed(&folder.join("src/lib.rs"), &library);
    write_if_changed(&folder.join("src/main.rs"), &main);
    fs::copy(repository().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();

    let cargo = |part: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "check",
            "--message-format=short",
            "--color=never",
            "--no-default-features",
            part,
        ]);
        cargo.current_dir(&folder).env("CARGO_TARGET_DIR", scratch().join("target"));
        cargo
    };
    let turn = take_turn("cargo");
    succeed(&mut cargo("--lib"));
    let rust = refused(&cargo("--bins").output().unwrap().stderr, "src/../programs/");
    drop(turn);
    let mut node = Command::new("node");
    node.arg(tsc()).args(
        "--strict --noEmit --target es2022 --module preserve --lib es2022 --pretty false"
            .split(' '),
    );
    node.args(modules.iter().map(|(name, _)| format!("programs/{name}.ts"))).current_dir(&folder);
    let typescript = refused(&node.output().unwrap().stdout, "programs/");

    for (surface, refused) in [(Surface::Rust, rust), (Surface::TypeScript, typescript)] {
        let breaks = |case: &&Case| {
            case.report(true).findings.iter().any(|finding| finding.breaks.contains(&surface))
        };
        let predicted: BTreeSet<String> =
            cases.iter().filter(breaks).map(|case| format!("{}_new", case.name)).collect();
        let (missed, false_alarms) = (&refused - &predicted, &predicted - &refused);
        assert!(
            missed.is_empty() && false_alarms.is_empty(),
            "{surface}: missed {missed:?}, false alarms {false_alarms:?}"
        );
    }
}
