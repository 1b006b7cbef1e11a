use turnkit_codegen::{
    Schemas,
    compat::{Options, Verdict, compare},
};

/// A document generates or is refused with a place, does not break itself, and has each witness confirmed.
///
/// The input is two documents in YAML, with `---` on a line between them.
pub fn openapi(input: &[u8]) {
    let Some((old, new)) = str::from_utf8(input).ok().and_then(|it| it.split_once("\n---\n"))
    else {
        return;
    };
    super::generate::generate_from("api.yaml", new.as_bytes());
    let load = |text: &str| Schemas::from_sources([("api.yaml", text)]);
    let (Ok(old), Ok(new)) = (load(old), load(new)) else { return };
    for options in [Options::default(), Options::strict()] {
        if let Ok(report) = compare(&old, &new, &options) {
            assert!(!report.to_string().contains("did not confirm"), "{report}");
        }
        if let Ok(report) = compare(&new, &new, &options) {
            assert_ne!(report.verdict, Verdict::Breaking, "{report}");
        }
    }
}
