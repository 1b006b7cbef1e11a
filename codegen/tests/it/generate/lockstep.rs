//! Rust, TypeScript and the schema agree on samples of every definition, and on broken copies of them.

use fastrand::Rng;
use serde_json::{Value, json};
use turnkit_codegen::{Sampling, Schemas, Target, UnknownKeys, sample};

use super::compilers::{Compiled, OWN, refused_by_tsc};
use super::oracle::{Language, Oracle};
use super::{Module, repository};

const SAMPLES: usize = 8;
const MUTANTS_PER_SAMPLE: usize = 8;

#[test]
fn both_languages_agree_with_turnkits_schema_and_the_fixtures() {
    agree(&OWN);
}

#[test]
#[ignore = "needs ../shared and clippy"]
fn both_languages_agree_with_acp_and_mcp() {
    let schemas =
        ["schemas/acp-v1.json", "compat/mcp/2024-11-05.json", "compat/mcp/2025-03-26.json"];
    let modules =
        schemas.map(|path| Module::new(Target::new(repository().join("../shared").join(path))));
    let outside = Compiled::new("outside", modules.into());
    agree(&outside);
    super::validators::agree_with_rust(&outside);
    outside.cargo(&["clippy", "--lib"]);
}

#[test]
#[ignore = "needs clippy"]
fn clippy_has_nothing_to_say() {
    OWN.cargo(&["clippy", "--lib"]);
    OWN.cargo(&["clippy", "--lib", "--no-default-features"]);
}

#[test]
fn no_description_becomes_a_doctest() {
    assert!(OWN.cargo(&["test", "--doc"]).contains("running 0 tests"));
}

struct Case {
    /// An index into the module's types.
    ty: usize,
    value: Value,
    is_sample: bool,
    rust_must_refuse: bool,
    tsc_must_refuse: bool,
}

fn agree(compiled: &Compiled) {
    let mut faults = Vec::new();
    // The oracle reads plain JSON Schema. OpenAPI is held to the validators.
    for module in compiled.modules.iter().filter(|module| !module.name.ends_with("openapi")) {
        let cases = cases(module);
        let texts: Vec<_> = cases
            .iter()
            .map(|case| (module.generated.types[case.ty].name.as_str(), case.value.to_string()))
            .collect();
        let (decoded, refused) =
            (compiled.decode(&module.name, &texts), refused_by_tsc(module, &texts));
        let schemars: Vec<_> = compiled
            .schemas(module)
            .iter()
            .map(|schema| jsonschema::validator_for(schema).unwrap())
            .collect();
        for (index, (case, decoded)) in cases.iter().zip(decoded).enumerate() {
            let normal = |value| normal(value, module.target.null_is_absent);
            let (tsc_refuses, schemars_accepts) =
                (refused.contains(&index), schemars[case.ty].is_valid(&case.value));
            let fault = match &decoded {
                Err(error) if case.is_sample => format!("Rust refuses a sample: {error}"),
                Ok(decoded)
                    if case.is_sample && normal(&decoded.encoded) != normal(&case.value) =>
                {
                    format!("Rust encodes {}", decoded.encoded)
                }
                Ok(_) if case.rust_must_refuse => "Rust accepts a broken value".to_owned(),
                _ if case.is_sample && tsc_refuses => "tsc refuses a sample".to_owned(),
                _ if case.tsc_must_refuse && !tsc_refuses => {
                    "tsc accepts a broken value".to_owned()
                }
                _ if schemars_accepts != decoded.is_ok() => {
                    "the schemars schema and Rust disagree".to_owned()
                }
                _ => continue,
            };
            faults.push(format!("{}::{} {}: {fault}", module.name, texts[index].0, texts[index].1));
        }
        let count = |test: fn(&Case) -> bool| cases.iter().filter(|case| test(case)).count();
        let (types, broken) = (module.generated.types.len(), count(|case| case.tsc_must_refuse));
        println!(
            "{}: {types} types, {} samples, {broken} values that both refuse",
            module.name,
            count(|case| case.is_sample)
        );
        assert!(broken > types, "{} has too few broken values to prove anything", module.name);
    }
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(40)].join("\n")
    );
}

fn cases(module: &Module) -> Vec<Case> {
    let schemas = Schemas::load(&module.target.schema).unwrap();
    let oracles =
        [Language::Rust, Language::TypeScript].map(|language| Oracle::new(module, language));
    let mut rng = Rng::with_seed(5);
    let mut cases = Vec::new();
    for (ty, generated) in module.generated.types.iter().enumerate() {
        let place = &generated.place;
        let [rust, typescript] = oracles.each_ref().map(|oracle| oracle.validator(place));
        let mut sampling = Sampling::new(rng.u64(..), SAMPLES);
        sampling.unknown_keys = module.target.unknown_keys == UnknownKeys::Keep;
        let mut samples =
            sample(&schemas, &format!("{}#{}", place.file.display(), place.pointer), &sampling)
                .unwrap();
        samples.dedup();
        for value in samples {
            for value in (0..MUTANTS_PER_SAMPLE).map(|_| mutant(&value, &mut rng)) {
                if !rust.is_valid(&value) {
                    let tsc_must_refuse = !typescript.is_valid(&value);
                    cases.push(Case {
                        ty,
                        value,
                        is_sample: false,
                        rust_must_refuse: true,
                        tsc_must_refuse,
                    });
                }
            }
            cases.push(Case {
                ty,
                value,
                is_sample: true,
                rust_must_refuse: false,
                tsc_must_refuse: false,
            });
        }
    }
    cases
}

/// A copy in which one value has another type, is an unknown tag, or is missing.
pub fn mutant(value: &Value, rng: &mut Rng) -> Value {
    let mut copy = value.clone();
    let mut spot = &mut copy;
    loop {
        let size = spot
            .as_object()
            .map(|object| object.len())
            .or(spot.as_array().map(Vec::len))
            .unwrap_or(0);
        if size == 0 || rng.u8(..8) == 0 {
            let strangers =
                [json!("no-such-tag"), json!(-7), json!(0.5), json!(true), json!([[]]), json!({})];
            *spot = rng.choice(strangers).unwrap();
            return copy;
        }
        let index = rng.usize(..size);
        let key = spot.as_object().and_then(|object| object.keys().nth(index).cloned());
        match (key, rng.u8(..3) == 0) {
            (Some(key), true) => {
                spot.as_object_mut().unwrap().remove(&key);
                return copy;
            }
            (Some(key), false) => spot = &mut spot[key],
            (None, _) => spot = &mut spot[index],
        }
    }
}

fn normal(value: &Value, null_is_absent: bool) -> Value {
    match value {
        Value::Object(object) => {
            let present = object.iter().filter(|(_, value)| !(null_is_absent && value.is_null()));
            present.map(|(key, value)| (key, normal(value, null_is_absent))).collect()
        }
        Value::Array(items) => items.iter().map(|item| normal(item, null_is_absent)).collect(),
        _ => value.clone(),
    }
}
