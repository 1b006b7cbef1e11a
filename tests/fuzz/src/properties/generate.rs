use std::fs;

use turnkit_codegen::Target;

/// A schema is refused with a place in it, or gives every output.
pub fn generate(input: &[u8]) {
    generate_from("schema.json", input);
}

pub(super) fn generate_from(file: &str, input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path(file), input).unwrap();
    let mut target = Target::new(path(file));
    (target.rust, target.ts) = (Some(path("types.rs")), Some(path("types.ts")));
    (target.markdown, target.schemars_feature) = (Some(path("types.md")), Some("schemars".into()));
    target.validators = Some(path("validators.ts"));
    match turnkit_codegen::generate(&target) {
        Ok(generated) => assert!(generated.files.iter().all(|file| !file.text.is_empty())),
        Err(error) => {
            let message = error.to_string();
            assert!(error.place().is_some() || message.ends_with("defines no type"), "{message}");
            assert!(!message.contains("in Rust"), "{message}");
        }
    }
}
