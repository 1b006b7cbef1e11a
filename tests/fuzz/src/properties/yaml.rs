use serde_json::{Value, json};
use turnkit_codegen::{Sampling, Schemas, sample};

/// YAML is read or refused with a line in it, and JSON means the same when it is read as YAML.
pub fn yaml(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Err(error) = Schemas::from_sources([("schema.yaml", text)]) {
        let lines = 1..=text.split(['\n', '\r']).count() + 1;
        assert!(error.place().is_some_and(|place| lines.contains(&place.line)), "{error}");
    }
    let Ok(value) = serde_json::from_str::<Value>(text) else { return };
    let read = |name: &str| {
        let schemas = Schemas::from_sources([(name, json!({ "const": value }).to_string())]);
        sample(&schemas.ok()?, "#", &Sampling::new(0, 1)).ok()
    };
    if let Some(expected) = read("schema.json") {
        assert_eq!(read("schema.yaml"), Some(expected));
    }
}
