//! Random edits to random schemas: no value may separate a pair that is called compatible.
//!
//! `COMPAT_ROUNDS=100000 cargo test --release -p turnkit-codegen soundness -- --nocapture` runs it long.

use std::collections::BTreeMap;

use serde_json::Value;
use turnkit_codegen::compat::{Options, Verdict};

use super::random::Random;
use super::{judge, validator};

const VALUES_PER_PAIR: usize = 400;

#[test]
fn no_value_separates_a_compatible_pair() {
    let rounds: u64 = std::env::var("COMPAT_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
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
