use std::fs;

use turnkit_codegen::Target;

/// A schema is refused with a place in it, or gives every output.
pub fn generate(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("schema.json"), input).unwrap();
    let mut target = Target::new(path("schema.json"));
    (target.rust, target.ts) = (Some(path("types.rs")), Some(path("types.ts")));
    (target.markdown, target.schemars_feature) = (Some(path("types.md")), Some("schemars".into()));
    match turnkit_codegen::generate(&target) {
        Ok(generated) => assert!(generated.files.iter().all(|file| !file.text.is_empty())),
        Err(error) => {
            let message = error.to_string();
            assert!(error.place().is_some() || message.ends_with("defines no type"), "{message}");
            assert!(!message.contains("in Rust"), "{message}");
        }
    }
}
