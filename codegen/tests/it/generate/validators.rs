//! The TypeScript validators accept exactly what the generated Rust decodes.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};
use turnkit_codegen::{Sampling, Schemas, Target, sample};

use super::compilers::{Compiled, OWN, succeed, tsc};
use super::lockstep::mutant;
use super::{Module, repository};

const SAMPLES: usize = 8;
const MUTANTS_PER_SAMPLE: usize = 12;

/// Prints, for each `[type, value]` of a file, the first issue or `null`.
const RUNNER: &str = r#"
import { readFileSync } from "node:fs";
import * as validators from "./validators.mjs";
const answer = ([name, text]) => {
  const value = JSON.parse(text);
  const result = validators[name]["~standard"].validate(value);
  if (!result.issues && result.value !== value) throw new Error("the value was changed");
  if (validators[name].is(value) === "issues" in result) throw new Error("`is` disagrees");
  return result.issues?.[0] ?? null;
};
console.log(JSON.stringify(JSON.parse(readFileSync("cases.json", "utf8")).map(answer)));
"#;

fn node(folder: &tempfile::TempDir, args: &[&str]) -> String {
    String::from_utf8(succeed(Command::new("node").args(args).current_dir(folder)).stdout).unwrap()
}

/// Bundles a program that may import `./validators`, as an ES module.
fn bundle(folder: &tempfile::TempDir, module: &Module, program: &str) -> String {
    fs::write(folder.path().join("validators.ts"), &module.validators).unwrap();
    fs::write(folder.path().join("program.ts"), program).unwrap();
    let esbuild = json!(tsc().ancestors().nth(3).unwrap().join("esbuild"));
    let options = "entryPoints: ['program.ts'], bundle: true, format: 'esm'";
    node(
        folder,
        &[
            "--eval",
            &format!("require({esbuild}).buildSync({{ {options}, outfile: 'validators.mjs' }})"),
        ],
    );
    fs::read_to_string(folder.path().join("validators.mjs")).unwrap()
}

fn issues(module: &Module, cases: &[(&str, String)]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    bundle(&folder, module, "export * from './validators';");
    fs::write(folder.path().join("cases.json"), json!(cases).to_string()).unwrap();
    serde_json::from_str(&node(&folder, &["--input-type=module", "--eval", RUNNER])).unwrap()
}

/// A copy in which one value is near its limits, `null`, or has another key or item.
fn near_miss(value: &Value, rng: &mut Rng) -> Value {
    match value {
        Value::Object(members) if !members.is_empty() && rng.u8(..5) > 0 => {
            let (mut copy, (key, member)) = (value.clone(), rng.choice(members).unwrap());
            copy[key] = near_miss(member, rng);
            copy
        }
        _ if rng.u8(..4) == 0 => Value::Null,
        Value::Object(_) => {
            let mut copy = value.clone();
            copy[rng.choice(["extra", "constructor", "__proto__"]).unwrap()] = json!(1);
            copy
        }
        Value::Array(items) => {
            items.iter().cloned().chain(items.first().map(|it| near_miss(it, rng))).collect()
        }
        Value::String(text) if rng.bool() => text.repeat(2).into(),
        Value::String(_) => "🦀".repeat(rng.usize(..9)).into(),
        _ => {
            rng.choice([json!(0), json!(-1), json!(101), json!(10_u64.pow(19)), json!(1e20)]).into()
        }
    }
}

pub fn agree_with_rust(compiled: &Compiled) {
    let folder = tempfile::tempdir().unwrap();
    let strict = "--strict --exactOptionalPropertyTypes --noUncheckedIndexedAccess --noUnusedLocals --noImplicitReturns \
                  --declaration --noEmit --target es2022 --module node16 --lib es2022";
    let mut args = vec![tsc().to_string_lossy().into_owned()];
    args.extend(strict.split_whitespace().map(str::to_owned));
    for module in &compiled.modules {
        args.push(format!("{}.ts", module.name));
        fs::write(folder.path().join(&args[args.len() - 1]), &module.validators).unwrap();

        let (schemas, mut rng) = (Schemas::load(&module.target.schema).unwrap(), Rng::with_seed(7));
        let mut cases = Vec::new();
        for ty in &module.generated.types {
            let (sampling, place) = (Sampling::new(rng.u64(..), SAMPLES), &ty.place);
            let by_place = |_| {
                sample(&schemas, &format!("{}#{}", place.file.display(), place.pointer), &sampling)
            };
            for value in sample(&schemas, &ty.name, &sampling).or_else(by_place).unwrap() {
                let change = |index| {
                    if index % 2 == 0 {
                        mutant(&value, &mut rng)
                    } else {
                        near_miss(&value, &mut rng)
                    }
                };
                let values = (0..MUTANTS_PER_SAMPLE).map(change).chain([value.clone()]);
                cases.extend(values.map(|value| (ty.name.as_str(), value.to_string())));
            }
        }
        let (decoded, issues) = (compiled.decode(&module.name, &cases), issues(module, &cases));
        for (index, ((case, decoded), issue)) in cases.iter().zip(&decoded).zip(&issues).enumerate()
        {
            assert_eq!(
                decoded.is_ok(),
                issue.is_null(),
                "{} {case:?}: {decoded:?}, {issue}",
                module.name
            );
            let is_sample = index % (MUTANTS_PER_SAMPLE + 1) == MUTANTS_PER_SAMPLE;
            assert!(
                !is_sample || issue.is_null(),
                "{} refuses the sample {case:?}: {issue}",
                module.name
            );
        }
        let refused = decoded.iter().filter(|decoded| decoded.is_err()).count();
        println!(
            "{}: both accept {} values, and refuse {refused}",
            module.name,
            cases.len() - refused
        );
        assert!(refused > module.generated.types.len());
    }
    node(&folder, &Vec::from_iter(args.iter().map(String::as_str)));
}

fn shop() -> &'static Module {
    OWN.modules.iter().find(|module| module.name == "m_shop_openapi").unwrap()
}

#[test]
fn validators_agree_with_rust_on_turnkits_schema_and_the_fixtures() {
    agree_with_rust(&OWN);
}

#[test]
#[ignore = "needs ../shared and clippy"]
fn both_languages_compile_and_agree_on_real_openapi_documents() {
    let module = |name| Module::new(Target::new(repository().join("../shared/openapi").join(name)));
    let documents = ["museum-new.yaml", "petstore-old.yaml", "transfers-new.json"];
    let compiled = Compiled::new("documents", documents.map(module).into());
    agree_with_rust(&compiled);
    compiled.cargo(&["clippy", "--lib"]);
}

#[test]
fn openapis_keywords_have_their_meaning_and_an_issue_has_its_path() {
    let cases = [
        ("Order", json!({ "count": 1, "gift": null }), Value::Null),
        ("Order", json!({ "count": 0 }), json!(["count"])),
        ("Order", json!({ "id": "o1", "secret": "s" }), json!(["count"])),
        ("Order", json!({ "count": 1, "payment": { "method": "Cash", "last4": 1 } }), Value::Null),
        (
            "Order",
            json!({ "count": 1, "payment": { "method": "card", "last4": 1 } }),
            json!(["payment", "last4"]),
        ),
        (
            "Order",
            json!({ "count": 1, "payment": { "method": "Card" } }),
            json!(["payment", "method"]),
        ),
        ("PutNotesRequest", json!({ "text": null }), Value::Null),
        ("PutNotesRequest", json!({ "mood": null }), json!(["mood"])),
        (
            "ListOrdersResponse200",
            json!({ "pet": { "kind": "cat", "lives": "9" } }),
            json!(["pet", "lives"]),
        ),
        ("ListOrdersResponse200", json!({ "pet": { "kind": "Dog", "lives": "9" } }), Value::Null),
        ("Shape", json!({ "form": "Circle", "radius": "1" }), json!(["radius"])),
    ];
    let texts: Vec<_> = cases.iter().map(|(ty, value, _)| (*ty, value.to_string())).collect();
    let answers = issues(shop(), &texts).into_iter().zip(OWN.decode(&shop().name, &texts));
    for ((_, value, path), (issue, decoded)) in cases.iter().zip(answers) {
        assert_eq!((&issue["path"], decoded.is_ok()), (path, path.is_null()), "{value}");
    }
}

#[test]
fn a_bundle_holds_only_the_validators_that_it_uses() {
    let bundled =
        bundle(&tempfile::tempdir().unwrap(), shop(), "export { Cash } from './validators';");
    assert!(bundled.contains("change") && !bundled.contains("last4"), "{bundled}");
    for word in ["import ", "require(", "eval(", "Function("] {
        assert!(!shop().validators.contains(word), "{word}");
    }
}

#[test]
fn a_value_that_contains_itself_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let schema =
        r##"{ "title": "Chain", "type": "object", "properties": { "next": { "$ref": "#" } } }"##;
    fs::write(folder.path().join("chain.json"), schema).unwrap();
    let program = "import { Chain } from './validators'; const loop: Chain = {}; loop.next = loop; console.log(Chain.is(loop));";
    bundle(&folder, &Module::new(Target::new(folder.path().join("chain.json"))), program);
    assert_eq!(node(&folder, &["validators.mjs"]), "false\n");
}

#[test]
fn the_manuals_validator_prints_what_the_manual_shows() {
    let manual = include_str!("../../../../docs/codegen.md");
    let block =
        |text: &'static str, start| text.split(start).nth(1).unwrap().split("```").next().unwrap();
    let program = block(manual.split("## Validators").nth(1).unwrap(), "```ts\n");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("orders.json"), block(manual, "```json\n")).unwrap();
    let module = Module::new(Target::new(folder.path().join("orders.json")));
    bundle(&folder, &module, &program.replace("./orders", "./validators"));
    assert_eq!(node(&folder, &["validators.mjs"]), program.rsplit("// ").next().unwrap());
}
