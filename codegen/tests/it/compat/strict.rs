//! Strict mode on labelled pairs of schemas.

use std::collections::BTreeSet;

use serde_json::Value;
use turnkit_codegen::Schemas;
use turnkit_codegen::compat::{Direction, Options, Verdict, compare};

use super::{judge, validator};

/// Asks both questions of each pair, each as `backward` and as `forward`, and checks every witness.
fn check_pairs(lines: &str) {
    let mut wrong = Vec::new();
    for line in lines.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        for (writer, reader, label) in [("old", "new", "old_in_new"), ("new", "old", "new_in_old")]
        {
            let (writer, reader) = (&case[writer], &case[reader]);
            let expected =
                if case[label] == true { Verdict::Compatible } else { Verdict::Breaking };
            let mut forward = Options::strict();
            forward.direction = Some(Direction::Forward);
            for report in
                [judge(writer, reader, &Options::strict()), judge(reader, writer, &forward)]
            {
                let separates = |value: &Value| {
                    validator(writer).is_valid(value) && !validator(reader).is_valid(value)
                };
                let is_proven = report
                    .findings
                    .iter()
                    .all(|finding| finding.witness.as_ref().is_some_and(separates));
                if report.verdict != expected || !is_proven {
                    wrong.push(format!("{} {label}\n{report}", case["name"]));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn decides_the_pairs_of_each_family() {
    check_pairs(include_str!("../../fixtures/compat/cases.jsonl"));
}

#[test]
fn decides_the_corner_cases() {
    check_pairs(include_str!("../../fixtures/compat/corners.jsonl"));
}

#[test]
#[ignore = "needs ../shared"]
fn decides_every_definition_of_two_mcp_revisions() {
    let folder = crate::generate::repository().join("../shared/compat/mcp");
    let paths = ["2024-11-05.json", "2025-03-26.json"].map(|name| folder.join(name));
    let [old, new] = paths.each_ref().map(|path| Schemas::load(path).unwrap());
    let report = compare(&old, &new, &Options::strict()).unwrap();

    let known = std::fs::read_to_string(folder.join("breaks.jsonl")).unwrap();
    let name = |line| {
        serde_json::from_str::<Value>(line).unwrap()["definition"].as_str().unwrap().to_owned()
    };
    let known: BTreeSet<String> = known.lines().map(name).collect();
    assert_eq!(report.definitions.len(), 78);
    for (name, verdict) in &report.definitions {
        assert_eq!(
            *verdict,
            if known.contains(name) { Verdict::Breaking } else { Verdict::Compatible },
            "{name}"
        );
    }
    let mut proven = BTreeSet::new();
    for finding in report.findings {
        for (name, witness) in
            finding.affects.into_iter().chain(finding.definition.zip(finding.witness))
        {
            let accepted = paths.each_ref().map(|path| {
                let mut schema: Value =
                    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
                schema["$ref"] = format!("#/definitions/{name}").into();
                validator(&schema).is_valid(&witness)
            });
            assert_eq!(accepted, [true, false], "{name}");
            proven.insert(name);
        }
    }
    assert_eq!(proven, known);
}
