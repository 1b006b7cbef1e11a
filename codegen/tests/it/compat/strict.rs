//! Strict mode on labelled pairs of schemas.

use serde_json::Value;
use turnkit_codegen::compat::{Direction, Options, Verdict};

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
    check_pairs(include_str!("../../compat/cases.jsonl"));
}

#[test]
fn decides_the_corner_cases() {
    check_pairs(include_str!("../../compat/corners.jsonl"));
}
