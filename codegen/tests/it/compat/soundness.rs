//! Random edits to random schemas: no value may separate a pair that is called compatible.
//!
//! `COMPAT_ROUNDS=20000 cargo test --release -p turnkit-codegen soundness -- --nocapture` runs it long.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use turnkit_codegen::compat::{Direction, Options, Verdict};

use super::random::Random;
use super::{judge, validator};

const VALUES_PER_PAIR: usize = 400;

fn rounds() -> u64 {
    std::env::var("COMPAT_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap())
}

#[test]
fn no_value_separates_a_compatible_pair() {
    let rounds = rounds();
    let mut verdicts = BTreeMap::<Verdict, u64>::new();
    for seed in 0..rounds {
        let mut random = Random::new(seed);
        let first = random.root();
        let mut second = first.clone();
        (0..=seed % 2).for_each(|_| random.mutate(&mut second));
        let (schemas, validators) = ([&first, &second], [validator(&first), validator(&second)]);
        let mut values: Vec<Value> =
            (0..VALUES_PER_PAIR).map(|n| random.value(2 + n % 2)).collect();

        let reports = [(0, 1), (1, 0)]
            .map(|(old, new)| (old, new, judge(schemas[old], schemas[new], &Options::strict())));
        for (old, new, report) in reports {
            let context =
                format!("seed {seed}\nold: {}\nnew: {}\n{report}", schemas[old], schemas[new]);
            let separates = |value: &&Value| {
                validators[old].is_valid(value) && !validators[new].is_valid(value)
            };
            match report.verdict {
                Verdict::Compatible => assert_eq!(values.iter().find(separates), None, "{context}"),
                Verdict::Unknown => println!("{context}"),
                Verdict::Breaking => {
                    let witnesses =
                        report.findings.iter().map(|finding| finding.witness.clone().unwrap());
                    values.extend(
                        witnesses.inspect(|witness| assert!(separates(&witness), "{context}")),
                    );
                }
            }
            *verdicts.entry(report.verdict).or_default() += 1;
        }
    }
    println!("{verdicts:?}");
    let share =
        |verdict| verdicts.get(&verdict).map_or(0.0, |&count| count as f64 / (2 * rounds) as f64);
    assert!(share(Verdict::Compatible) > 0.2 && share(Verdict::Breaking) > 0.2, "{verdicts:?}");
    assert!(share(Verdict::Unknown) < 0.001, "{verdicts:?}");
}

#[test]
fn sdk_mode_gives_true_witnesses_on_any_schema() {
    let mut witnessed = 0;
    for seed in 0..rounds() / 4 {
        let mut random = Random::new(seed);
        let old = random.root();
        let mut new = old.clone();
        random.mutate(&mut new);
        let mut options = Options::default();
        options.target.rust = Some("types.rs".into());
        let report = judge(&old, &new, &options);
        let context = format!("seed {seed}\nold: {old}\nnew: {new}\n{report}");
        assert!(!report.to_string().contains("did not confirm"), "{context}");
        for finding in &report.findings {
            let Some(witness) = &finding.witness else { continue };
            let accepted = [&old, &new].map(|schema| {
                let mut schema = schema.clone();
                schema["$id"] = "urn:example:root".into();
                let target = finding.definition.as_ref().map_or(String::new(), |name| format!("/$defs/{name}"));
                validator(&json!({ "$ref": format!("urn:example:root#{target}"), "$defs": { "root": schema } })).is_valid(witness)
            });
            let is_backward = finding.direction == Some(Direction::Backward);
            assert_eq!(accepted, [is_backward, !is_backward], "{context}");
            witnessed += 1;
        }
    }
    assert!(witnessed > rounds() / 20);
}
