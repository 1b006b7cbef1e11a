use serde_json::Value;
use turnkit_codegen::{
    Sampling, Schemas,
    compat::{Options, Verdict, compare},
    sample,
};

/// A schema does not break itself, each witness is confirmed, and no sample disproves `compatible`.
///
/// The input is `[old, new]`.
pub fn compat(input: &[u8]) {
    let Ok(pair) = serde_json::from_slice::<[Value; 2]>(input) else { return };
    let load = |schema: &Value| Schemas::from_sources([("schema.json", schema.to_string())]);
    let (Ok(old), Ok(new)) = (load(&pair[0]), load(&pair[1])) else { return };

    let mut sdk = Options::default();
    sdk.target.rust = Some("types.rs".into());
    if let Ok(report) = compare(&old, &new, &sdk) {
        assert!(!report.to_string().contains("did not confirm"), "{report}");
        assert!(pair[0] != pair[1] || report.verdict != Verdict::Breaking, "{report}");
    }

    let report = compare(&old, &new, &Options::strict()).unwrap();
    assert!(!report.to_string().contains("did not confirm"), "{report}");
    assert!(pair[0] != pair[1] || report.verdict != Verdict::Breaking, "{report}");
    if report.verdict == Verdict::Compatible
        && let Ok(samples) = sample(&old, "#", &Sampling::new(0, 6))
        && let [Some(old), Some(new)] = pair.each_ref().map(validator)
    {
        let separates = |value: &&Value| old.is_valid(value) && !new.is_valid(value);
        assert_eq!(samples.iter().find(separates), None);
    }
}

/// `None` where the crate asserts more than the draft does.
fn validator(schema: &Value) -> Option<jsonschema::Validator> {
    let text = schema.to_string();
    let is_plain = !text.contains("\"content") && !text.contains("\"dependencies\"");
    let options = jsonschema::options().offline().should_validate_formats(false);
    is_plain.then(|| options.build(schema).ok()).flatten()
}
